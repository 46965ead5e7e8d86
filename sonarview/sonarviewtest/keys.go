package sonarviewtest

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Key returns the key that now signs an organization's events; "" means
// Options.Organization. Use it with package webhooktest to send what the fake
// never would.
func (s *Server) Key(organization string) webhook.Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.key(s.scope, organization)
}

// RotateKey signs all that follows with new keys, and returns the one for
// Options.Organization. The old keys stay listed until they are revoked.
func (s *Server) RotateKey() webhook.Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.signing)
	return s.key(s.scope, "")
}

// RevokeKey takes a key off the list. If it was in use, the next delivery
// brings a new one.
func (s *Server) RevokeKey(keyID string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = slices.DeleteFunc(s.listed, func(k webhook.Secret) bool { return k.KeyID == keyID })
	maps.DeleteFunc(s.signing, func(_ string, k webhook.Secret) bool { return k.KeyID == keyID })
}

// SetScope signs later events with each organization's own key, for
// events.ScopeOrganization, or else with the account's. Retries keep the scope
// that their payload states.
func (s *Server) SetScope(scope events.Scope) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scope = scope
	s.key(scope, "")
}

// key returns the signing key, which it makes and lists if there is none.
func (s *Server) key(scope events.Scope, organization string) webhook.Secret {
	holder := ""
	if scope == events.ScopeOrganization {
		holder = cmp.Or(organization, s.opts.Organization)
	} else {
		scope = events.ScopeAccount
	}
	key, ok := s.signing[holder]
	if !ok {
		key = s.list("key-"+rand.Text()[:8], rand.Text(), scope, holder)
		s.signing[holder] = key
	}
	return key
}

// list adds a key to the list, and returns it as the API client would.
func (s *Server) list(id, value string, scope events.Scope, holder string) webhook.Secret {
	key := webhook.NewSecret(id, value).WithScopeWords(s.profile.Words.Scopes)
	key.Scope, key.Organization = scope, holder
	s.listed = append(s.listed, key)
	return key
}
