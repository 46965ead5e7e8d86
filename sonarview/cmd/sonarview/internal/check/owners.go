package check

import (
	"cmp"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
)

// judgeKeyOwner looks for the field that says whose a key is. It runs after the
// statuses, which may show how the provider writes our organization.
func (c *checker) judgeKeyOwner() {
	if c.keys.rows == 0 {
		return
	}
	var own []int // the keys that may be one organization's
	for row := range c.keys.rows {
		if c.scopeOf(row) != events.ScopeAccount {
			own = append(own, row)
		}
	}
	if len(own) == 0 || c.current["secrets.scope"] == none {
		c.note(keyOwner, untried, "The list has no key that is one organization's alone, so no origin is proven.")
		return
	}

	ours := c.organization()
	namesUs := func(f *field) bool { return f.has(ours) }
	if c.current["secrets.organization"] == none {
		c.judgeOwnKeys(own, namesUs)
		return
	}
	// The account's key has no owner, and a key of unknown scope may be the account's.
	path := c.current["secrets.organization"]
	ownerless := c.keys.blank(path) || c.keys.at(path) == nil && c.given["secrets.organization"] != ""
	if ownerless && !slices.ContainsFunc(own, func(row int) bool { return c.scopeOf(row) != "" }) {
		c.note(keyOwner, untried, "No key has a value in %q, which is right for a key of the account. The scope of the keys must be known first.", path)
		return
	}
	c.show(keyOwner, c.secrets.json)
	c.keys.owner, _ = c.settle(keyOwner, c.keys.table, question{
		key: "secrets.organization", meaning: "the organization that owns a key", without: "Without it, no origin is proven.", mild: true,
		ifNone: `Use this only if the provider confirms that your list never has another organization's key. Otherwise it gives false proofs. ` +
			`With it, also set "organization" at the top of the profile to your organization's id.`,
		fits:   (*field).filled,
		could:  shaped(isID),
		likely: namesUs,
		// A field with our id on every key may name the caller, and not the owner.
		certain: theOne(func(f *field) bool { return distinctive(ours) && namesUs(f) && f.varies() }),
	})
	if c.keys.owner == nil {
		return
	}
	c.note(keyOwner, holds, "")
	if slices.ContainsFunc(own, func(row int) bool { return c.scopeOf(row) != "" && c.keys.owner.text(row) == "" }) {
		c.note(keyOwner, warning, "A key of organization scope has no owner (secrets.organization), so it proves no origin.")
	}
}

// judgeOwnKeys looks for evidence against the profile's statement that the
// list has no sibling organization's key.
func (c *checker) judgeOwnKeys(own []int, namesUs func(*field) bool) {
	if c.current["organization"] == "" {
		c.note(keyOwner, missing, "secrets.organization is %q, but the profile does not say which organization is yours, so no origin is proven.", none)
		c.offer(c.organizationChoice())
		return
	}
	ours := c.organization()
	for _, f := range keep(c.keys.fields, namesUs) {
		namesOther := func(row int) bool { return c.scopeOf(row) != "" && f.text(row) != "" && f.text(row) != ours }
		if distinctive(ours) && slices.ContainsFunc(own, namesOther) {
			c.note(keyOwner, fails, "secrets.organization is %q, but the field %q shows that the list has another organization's key. That key would give false proofs.", none, f.path)
			c.offer(choice{key: "secrets.organization", ask: "Which field holds the organization that owns a key?", options: []option{{value: f.path}}})
			return
		}
	}
	c.note(keyOwner, untried, "The profile states that every key of organization scope in the list is yours. Only the provider can confirm that.")
}

// organization returns the id of the user's organization, or "" if unknown.
func (c *checker) organization() string {
	return cmp.Or(c.statusOwner.text(0), c.current["organization"])
}

// signingOrganization returns the owner of the key that signed the delivery,
// or "" if that key is not known to be one organization's.
func (c *checker) signingOrganization() string {
	switch {
	case c.scopeOf(c.keys.signer) != events.ScopeOrganization:
		return ""
	case c.current["secrets.organization"] == none:
		return c.current["organization"]
	}
	return c.keys.owner.text(c.keys.signer)
}

// judgeBodyOwner looks for the owner in the delivery, and compares its spelling.
func (c *checker) judgeBodyOwner(d *delivery) {
	byKey, byStatus := c.signingOrganization(), c.organization()
	expected := cmp.Or(byKey, byStatus)
	agrees := func(f *field) bool { return f.has(expected) }
	could := func(f *field) bool { return f.all(isID) && !documented(f) }

	c.show(bodyOwner, d.json)
	owner, _ := c.settle(bodyOwner, d.table, question{
		key: "event.organization", meaning: "the organization that owns the document", without: "Without it, the SDK cannot refuse a delivery that names the wrong owner.",
		fits:    func(f *field) bool { return f.filled() && (agrees(f) || len(keep(keep(d.fields, could), agrees)) == 0) },
		could:   could,
		likely:  agrees,
		certain: theOne(func(f *field) bool { return distinctive(expected) && agrees(f) }),
	})
	if owner == nil {
		return
	}
	c.note(bodyOwner, holds, "")
	switch {
	case byKey == "":
		c.note(spelling, untried, "The key that signed the delivery is not known to be one organization's.")
	case owner.has(byKey):
		c.note(spelling, holds, "The secrets list and the delivery write the organization in the same way.")
	default:
		c.note(spelling, fails, "The key's owner and the delivery's owner differ, so the SDK refuses this delivery with 403. "+
			"Check organization, secrets.organization and event.organization. If the provider writes one organization in two ways, set event.organization to %q.", none)
	}
	if byStatus != "" && !owner.has(byStatus) {
		c.note(spelling, fails, "The status and the delivery name different owners. Check status.organization and event.organization.")
	}
}
