package events

import "errors"

// Scope says who shares a signing key. The two values are assumed, not
// documented; any other leaves an origin unproven.
type Scope string

const (
	// ScopeAccount is a key that all of an account's organizations share.
	ScopeAccount Scope = "account"
	// ScopeOrganization is a key that one organization alone holds.
	ScopeOrganization Scope = "organization"
)

var (
	// ErrUnproven means that the signature does not prove which organization
	// sent the event.
	ErrUnproven = errors.New("events: the signature proves no organization; confirm the event with the status query")
	// ErrWrongOrganization means that the event belongs to, or was signed by,
	// another organization than the one it should.
	ErrWrongOrganization = errors.New("events: the event is from the wrong organization; check who holds the signing key and who owns the envelope")
)

// Origin is what an event says of its owner, and what its key can prove.
// Whoever holds a key writes the body, so proof comes from the key's entry in
// the secrets list, and the body can only lower it.
type Origin struct {
	// SignedScope is the key's scope according to the body.
	SignedScope Scope `json:"signed_scope,omitempty"`
	// ClaimedOrganization is the owner according to the body.
	ClaimedOrganization string `json:"organization_id,omitempty"`
	// KeyScope comes from the secrets list. No payload can set it.
	KeyScope Scope `json:"-"`
	// KeyOrganization comes from the secrets list. No payload can set it.
	KeyOrganization string `json:"-"`
}

// ProvenOrganization returns the organization that signed the event, if the
// key is that organization's alone and the body agrees. That proves who signed,
// not that the envelope is theirs: compare id with your own record of the token.
func (o Origin) ProvenOrganization() (id string, ok bool) {
	if !o.ownKey() || o.contradicted() || o.SignedScope != ScopeOrganization {
		return "", false
	}
	return o.KeyOrganization, true
}

// CheckOrganization returns nil if the event is proven to come from id. It
// returns [ErrWrongOrganization] if it is proven to come from another, or if
// one organization's key signed another's name, and [ErrUnproven] otherwise.
func (o Origin) CheckOrganization(id string) error {
	proven, ok := o.ProvenOrganization()
	switch {
	case o.contradicted(), ok && proven != id:
		return ErrWrongOrganization
	case !ok:
		return ErrUnproven
	}
	return nil
}

func (o Origin) ownKey() bool {
	return o.KeyScope == ScopeOrganization && o.KeyOrganization != ""
}

func (o Origin) contradicted() bool {
	return o.ownKey() && o.ClaimedOrganization != "" && o.ClaimedOrganization != o.KeyOrganization
}
