package check

import (
	"context"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
	"github.com/sonarview-go/sonarsign/webhook"
)

// delivery is a POST that came to the listener. Anyone may have sent it, so it
// is evidence only if it has the right token and a listed secret verifies it.
type delivery struct {
	body   []byte
	header string
	keyID  string
	json   any
	*table
	event *events.Base // nil if the body is not an event

	headerErr, eventErr error
}

func newDelivery(body []byte, header string) *delivery {
	d := &delivery{body: body, header: header, json: decode(body)}
	d.table = newTable(d.json)
	d.exact = true

	// The verifier asks for a key only once it has read the header.
	err := d.verify(func(keyID string) string { d.keyID = keyID; return "" })
	if d.keyID == "" {
		d.headerErr = err
	}
	var e events.Event
	if e, d.eventErr = events.Parse(body); d.eventErr == nil {
		d.event = e.Common()
	}
	return d
}

// secretFunc is a store that gives the value for any key id.
type secretFunc func(keyID string) string

func (f secretFunc) Secret(_ context.Context, keyID string) (webhook.Secret, error) {
	return webhook.NewSecret(keyID, f(keyID)), nil
}

func (d *delivery) verify(store secretFunc) error {
	_, err := webhook.NewVerifier(store, nil).Verify(d.body, d.header)
	return err
}

// encodingOf returns the encoding under which text verifies the delivery, or "".
func (d *delivery) encodingOf(text string) string {
	if d == nil || text == d.keyID { // The id is public.
		return ""
	}
	for _, encoding := range profiletext.SecretEncodings() {
		if secret, ok := profiletext.DecodeSecret(encoding, text); ok && d.verify(func(string) string { return secret }) == nil {
			return encoding
		}
	}
	return ""
}

// signedBy returns the row in which some field verifies the delivery, or -1.
func (d *delivery) signedBy(keys *table) int {
	for row := range keys.rows {
		// Two keys could share a secret, so the row must have the delivery's keyId too.
		if d != nil && slices.ContainsFunc(keys.fields, func(f *field) bool { return f.text(row) == d.keyID }) &&
			slices.ContainsFunc(keys.fields, func(f *field) bool { return d.encodingOf(f.text(row)) != "" }) {
			return row
		}
	}
	return -1
}

// isAbout reports whether the delivery's token is in a status. In a payload of
// another shape, any UUID may be the token.
func (d *delivery) isAbout(status *table) bool {
	tokens := keep(d.fields, shaped(isUUID))
	if token := d.at("token"); token != nil {
		tokens = []*field{token}
	}
	for _, token := range tokens {
		// A sender could guess the status's other values, such as its number.
		if text := token.text(0); len(text) >= minTokenLength && !isWord(text) && isID(text) &&
			slices.ContainsFunc(status.fields, func(f *field) bool { return strings.EqualFold(f.text(0), text) }) {
			return true
		}
	}
	return false
}

const minTokenLength = 12

func (d *delivery) scope() string { return d.at("signed_scope").text(0) }

// documented reports whether the provider's pages give a field another meaning.
func documented(f *field) bool {
	top, _, _ := strings.Cut(f.path, ".")
	return slices.Contains([]string{"event_type", "token", "external_id", "status", "signer_who_signed", "rejected_reason",
		"signed_file", "signed_scope", "notification_type", "days_to_expire"}, top)
}

func (c *checker) judgeDelivery() {
	d := c.delivery
	if d == nil {
		return
	}
	for _, row := range []assumption{secretEncoding, payload, bodyScope, bodyOwner, spelling, origin} {
		c.note(row, untried, "A delivery came, but other rows must hold first.")
	}
	if d.headerErr != nil {
		c.note(digest, fails, "%v. No line of the profile changes how the header is read.", d.headerErr)
		return
	}
	c.note(digest, holds, "")
	if c.keys.signer < 0 {
		if c.keys.rows > 0 {
			c.note(secretEncoding, fails, "No key in the list has this delivery's keyId and verifies it, whether as text, base64 or hex. "+
				"Check that the API key is of the sending account, and that no proxy changes the body.")
		}
		return
	}

	c.show(payload, d.json)
	if d.event == nil {
		c.note(payload, fails, "%v. Verifier.Middleware and Verify still work, since they need only the signature.", d.eventErr)
		return
	}
	c.judgePayload(d)
	c.judgeBodyScope(d)
	c.judgeBodyOwner(d)
	c.judgeOrigin(d)
}

func (c *checker) judgePayload(d *delivery) {
	e, _ := events.Parse(d.body) // It parsed on arrival.
	if _, unknown := e.(*events.Unknown); unknown {
		c.note(payload, fails, "The event_type is none of the six that are documented, so this event reaches only Router.Default.")
	} else {
		c.note(payload, holds, "The delivery is a %s event.", d.event.Type)
	}
	if !d.event.Status.Known() {
		c.note(payload, fails, "The delivery's status is none of those that are documented. The profile's words apply only to the API's replies.")
	}
	if len(d.event.Signers) == 0 {
		c.note(payload, warning, "The delivery lists no signers.")
	}
}

func (c *checker) judgeBodyScope(d *delivery) {
	if d.scope() == "" {
		c.note(bodyScope, warning, "The delivery has no signed_scope, so no origin is proven.")
		return
	}
	c.note(bodyScope, holds, "")
	c.judgeWords(bodyScope, scopeWords, d.scope())
	if inBody, inList := events.Scope(c.translate(scopeWords, d.scope())), c.scopeOf(c.keys.signer); inBody != "" && inList != "" && inBody != inList {
		c.note(bodyScope, fails, "The delivery's signed_scope means %s, but the list gives its key the scope %s. Check secrets.scope and words.scopes.", inBody, inList)
	}
}

// judgeOrigin gives the delivery to the SDK, set up as a service would have it.
func (c *checker) judgeOrigin(d *delivery) {
	if c.failed() {
		return
	}
	verifier := webhook.NewVerifier(webhook.StaticSecrets(c.keys.parsed...), &webhook.Options{OrganizationField: c.current["event.organization"]})
	verified, err := verifier.Verify(d.body, d.header)
	var e events.Event
	if err == nil {
		e, err = verified.Event()
	}
	if err != nil {
		c.note(origin, fails, "The SDK refuses this delivery with this profile: %v", err)
		return
	}
	if _, proven := e.Common().ProvenOrganization(); proven {
		c.note(origin, holds, "The SDK accepts the delivery, and its origin is proven.")
	} else {
		c.note(origin, warning, "The SDK accepts the delivery, but its origin is not proven. Use the inbox or reconcile.Confirm, which ask the API.")
	}
}
