package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"hash"
	"log/slog"
	"maps"
	"strings"
	"sync"

	"github.com/sonarview-go/sonarsign/events"
)

// Secret is one signing key. Its value never shows in fmt, slog or JSON output.
// Copies share state that makes verifying cheap, so a store should keep its
// Secrets rather than make one for each lookup.
type Secret struct {
	KeyID string
	// Scope and Organization say who holds the key. They are the only source
	// of an event's proven origin.
	Scope        events.Scope
	Organization string

	key   *key                     // nil if the value is empty
	words *map[string]events.Scope // a pointer keeps Secret comparable
}

// key hides the value in closures: fmt prints unexported fields, and follows
// pointers under some verbs, without calling their methods.
type key struct {
	reveal func() string
	macs   sync.Pool // of *mac
}

type mac struct {
	hash.Hash
	sum [sha256.Size]byte
}

// NewSecret returns the key with that id. The value is used as text, byte for
// byte. An empty value verifies nothing.
func NewSecret(keyID, value string) Secret {
	// HMAC pads its key with zeros, so a key of zeros is the empty key.
	if strings.Trim(value, "\x00") == "" {
		return Secret{KeyID: keyID}
	}
	return Secret{KeyID: keyID, key: &key{
		reveal: func() string { return value },
		macs:   sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, []byte(value))} }},
	}}
}

// WithScopeWords returns a copy of s that knows the provider's words for scopes,
// such as {"org": events.ScopeOrganization}. They apply, in any letter case, to
// the signed_scope of each body that s signs. Our own words need no entry and
// cannot be remapped. A word with no entry proves nothing.
//
// The API client does this for you, with the words in its profile.
func (s Secret) WithScopeWords(words map[string]events.Scope) Secret {
	s.words = nil
	if len(words) > 0 {
		own := maps.Clone(words)
		s.words = &own
	}
	return s
}

func (s *Secret) scopeWords() map[string]events.Scope {
	if s.words == nil {
		return nil
	}
	return *s.words
}

// Reveal returns the value, for stores that persist it.
func (s Secret) Reveal() string {
	if s.key == nil {
		return ""
	}
	return s.key.reveal()
}

// Equal reports whether both have the same id, scope, organization, scope
// words and value.
func (s Secret) Equal(other Secret) bool {
	return s.KeyID == other.KeyID && s.Scope == other.Scope && s.Organization == other.Organization &&
		maps.Equal(s.scopeWords(), other.scopeWords()) && hmac.Equal([]byte(s.Reveal()), []byte(other.Reveal()))
}

// Format prints the key's id and holder, without its value, under every verb.
func (s Secret) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "Secret{KeyID:%q Scope:%q Organization:%q value:REDACTED}", s.KeyID, s.Scope, s.Organization)
}

// LogValue logs what Format prints.
func (s Secret) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(s)) }

// signed reports, in constant time, whether digest is the HMAC of body.
func (k *key) signed(body []byte, digest *[sha256.Size]byte) bool {
	m := k.macs.Get().(*mac)
	m.Reset()
	m.Write(body)
	ok := hmac.Equal(m.Sum(m.sum[:0]), digest[:])
	k.macs.Put(m)
	return ok
}

// SecretStore finds the key that a delivery names. It must be safe for
// concurrent use.
type SecretStore interface {
	// Secret returns [ErrUnknownKey] only when it is certain that the key does
	// not exist, since that delivery is refused. Any other error asks the
	// provider to try again. keyID is the sender's text, not yet verified.
	//
	// When a signature does not match, Secret is called a second time, in case
	// the secret has changed. A store that wraps a [SecretCache] must pass ctx
	// on, since ctx tells the cache to refresh.
	Secret(ctx context.Context, keyID string) (Secret, error)
}

// StaticSecrets returns a store of fixed keys, for tests and tools. A service
// needs a [SecretCache], or it stops receiving when the provider changes keys.
func StaticSecrets(secrets ...Secret) SecretStore { return newKeyring(secrets) }

// keyring is an immutable secrets list, by key id.
type keyring map[string]*Secret

func newKeyring(secrets []Secret) keyring {
	ring := make(keyring, len(secrets))
	for _, s := range secrets {
		if earlier, ok := ring[s.KeyID]; ok && !earlier.Equal(s) {
			s = Secret{KeyID: s.KeyID} // To pick one of the two could prove the wrong owner.
		}
		ring[s.KeyID] = &s
	}
	delete(ring, "")
	return ring
}

func (r keyring) Secret(_ context.Context, keyID string) (Secret, error) {
	s, ok := r[keyID]
	switch {
	case len(r) == 0:
		return Secret{}, errEmptyList
	case !ok:
		return Secret{}, ErrUnknownKey
	case s.key == nil:
		return Secret{}, ErrUnusableSecret
	}
	return *s, nil
}

func (r keyring) usable() bool {
	for _, s := range r {
		if s.key != nil {
			return true
		}
	}
	return false
}
