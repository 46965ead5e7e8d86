package check

import (
	"slices"

	"github.com/sonarview-go/sonarsign/events"
)

// judgeOrganization looks for the user's own organization, which the profile
// names at its top.
func (c *checker) judgeOrganization() {
	if ours := c.current["organization"]; ours != "" {
		if c.statusOwner.has(ours) {
			c.note(ownOrganization, holds, "The status names the profile's organization as the owner.")
		}
		return
	}
	c.note(ownOrganization, warning, `The profile has no "organization" at its top. Without it, the inbox proves no origin from the start, `+
		"and it may not notice your own signature requests that you did not track.")

	// The API may also answer about a sibling's signature request, so a status alone is not enough.
	owners := c.requestOwners()
	if len(owners) == 1 && distinctive(owners[0]) && c.statusOwner.has(owners[0]) && slices.Equal(owners, c.keyOwners()) {
		c.note(ownOrganization, warning, "The status and the secrets list name one organization, and no other.")
		c.add("organization", owners[0])
		return
	}
	ch := c.organizationChoice()
	ch.keep = true
	if len(ch.options) == 0 {
		c.note(ownOrganization, warning, "%s", whereIsOurID)
		return
	}
	c.offer(ch)
}

const whereIsOurID = "To find your organization's id, run sonarview status -json with a signature request of yours, and read organization_id. " +
	"If it is not there, look in the body of a delivery for one of yours, or ask the provider."

func (c *checker) organizationChoice() choice {
	ch := choice{key: "organization", ask: "What is the id of your organization?"}
	for _, id := range c.requestOwners() {
		ch.options = append(ch.options, option{id, "It owns a signature request that you gave. Use it if that one is yours, and not another organization's."})
	}
	if listed := showable(c.keyOwners()); len(ch.options) == 0 && len(listed) == 1 {
		ch.options = []option{{listed[0], "It is the only organization in the secrets list. Use it if the provider confirms that it is yours."}}
	}
	if len(ch.options) == 0 {
		ch.ask += " " + whereIsOurID
	}
	return ch
}

// requestOwners returns whose the given signature requests are, as their
// statuses show it, or else the key that signed the delivery.
func (c *checker) requestOwners() []string {
	if owners := c.statusOwner.texts(); len(owners) > 0 {
		return showable(owners)
	}
	return showable([]string{c.signingOrganization()})
}

// keyOwners returns the owners of the keys that are known to be one organization's.
func (c *checker) keyOwners() (owners []string) {
	for row := range c.keys.rows {
		if owner := c.keys.owner.text(row); c.scopeOf(row) == events.ScopeOrganization && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// showable drops what is not shaped like an id, since the profile may name a
// field that holds private data.
func showable(ids []string) []string {
	const maxLength = 64
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" || id == none || len(id) > maxLength || !isID(id) })
}
