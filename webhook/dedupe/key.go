package dedupe

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/sonarview-go/sonarsign/events"
)

// Key is an event's identity. It is the same for a first delivery, a retry, a
// resend and the daily check, whatever their bytes, link or signing key. Ledgers
// store it, so it will not change between versions.
type Key struct {
	// Token is the envelope's. It is the sender's text, so store it as bytes.
	Token string
	// Event is the type and, for a refusal, a colon and a digest that stands for
	// the signer. It is short, and ASCII.
	Event string
}

// KeyOf returns e's identity: its token and type and, for a refusal, the
// signer's [events.Person.Identity]. Views have none, since two real ones can be
// identical. Nor have unknown types, or a refusal that does not say whose it is.
func KeyOf(e events.Event) (key Key, ok bool) {
	token := e.Common().Token
	switch e := e.(type) {
	case *events.DocSigned:
		return Key{token, string(events.TypeDocSigned)}, true
	case *events.DocCompleted:
		return Key{token, string(events.TypeDocCompleted)}, true
	case *events.DocCanceled:
		return Key{token, string(events.TypeDocCanceled)}, true
	case *events.DocExpired:
		return Key{token, string(events.TypeDocExpired)}, true
	case *events.DocRefused:
		if who := e.Who().Identity(); who != "" {
			// The token salts the digest, so it links no signer across envelopes.
			return Key{token, string(events.TypeDocRefused) + ":" + hexDigest(token, who)}, true
		}
	}
	return Key{}, false
}

// String returns the key as 32 hex digits, to use as an idempotency key.
func (k Key) String() string { return hexDigest(k.Token, k.Event) }

func hexDigest(token, detail string) string {
	sum := sha256.Sum256([]byte(token + "\n" + detail)) // No detail holds a line break.
	return hex.EncodeToString(sum[:16])
}

// envelopeID stands for a token in our ledgers. Its size is fixed whatever the
// sender wrote, and without the token nobody can test guesses at a signer.
type envelopeID [sha256.Size]byte

func digestToken(token string) envelopeID { return sha256.Sum256([]byte(token)) }
