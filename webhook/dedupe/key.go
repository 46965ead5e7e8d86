package dedupe

import (
	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// Key is an event's identity. It is the same for a first delivery, a retry, a
// resend and the daily check, whatever their bytes, link or signing key. Ledgers
// store it, so it will not change between versions.
type Key struct {
	// Token is the envelope's, in the letter case that the event has. It is the
	// sender's text, so store it as bytes.
	Token string
	// Event is the type and, for a refusal, a colon and a digest that stands for
	// the signer. It is short, and ASCII.
	Event string
}

// KeyOf returns e's identity: its token, its type and, for a refusal, the signer.
// Signers who share an e-mail address, or a name, each have a key of their own.
//
// A view has no identity, because two real views can be identical. Nor has an
// unknown type, or a refusal that does not say whose it is.
//
// If the API and the deliveries write a UUID in different letter cases, their keys
// differ, though [Once] still takes them for one event. To get one idempotency key
// from both, put the event's Token in lower case before you call KeyOf.
func KeyOf(e events.Event) (key Key, ok bool) {
	token := e.Common().Token
	id, ok := eventkey.Of(token, e)
	if !ok {
		return Key{}, false
	}
	return Key{token, id.Event}, true
}

// String returns the key as 32 hex digits, to use as an idempotency key.
func (k Key) String() string { return eventkey.Digest(k.Token, k.Event) }

// aliases returns the other keys whose mark also means that e, with that key, is done.
func aliases(key Key, e events.Event) []Key {
	var keys []Key
	for _, token := range eventkey.Spellings(e.Common().Token) {
		id, _ := eventkey.Of(token, e)
		for _, alias := range []Key{{token, id.Event}, {token, id.Shared}} {
			if alias != key && alias.Event != "" {
				keys = append(keys, alias)
			}
		}
	}
	return keys
}
