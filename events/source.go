package events

import (
	"cmp"
	"strings"

	"github.com/go-faster/jx"
)

// Source is what is known of a body apart from its bytes: who holds the key
// that signed it, and how the provider writes an origin. Package webhook fills
// it in once a signature has held, so a receiver has no need of it.
type Source struct {
	// KeyScope and KeyOrganization are copied to the event's [Origin].
	KeyScope        Scope
	KeyOrganization string
	// ScopeWords maps the provider's words for signed_scope to ours, in any
	// letter case. Our own words need no entry, and cannot be remapped.
	ScopeWords map[string]Scope
	// OrganizationField is the owner's dotted path in the body. "" means
	// organization_id, and "-" means that the body names no owner.
	OrganizationField string
}

// ownerPath returns "" if the body names no owner.
func (s *Source) ownerPath() string {
	if s.OrganizationField == "-" {
		return ""
	}
	return cmp.Or(s.OrganizationField, "organization_id")
}

// scope translates the body's word. A word with no meaning, or with two, stays
// as it is, and so proves nothing.
func (s *Source) scope(word string) Scope {
	for _, ours := range [...]Scope{ScopeOrganization, ScopeAccount} {
		if strings.EqualFold(word, string(ours)) {
			return ours
		}
	}
	var meaning Scope
	for theirs, ours := range s.ScopeWords {
		if word == "" || !strings.EqualFold(word, theirs) {
			continue
		}
		if meaning != "" && meaning != ours {
			return Scope(word)
		}
		meaning = ours
	}
	return cmp.Or(meaning, Scope(word))
}

// readOwner reads the value at the rest of the owner's path.
//
// The user's code may read the body again with a parser that ignores letter
// case, as encoding/json does, or that picks another of a repeated key. So every
// value at the path is a claim, and no later one hides a claim that contradicts
// the key.
func (d *decoder) readOwner(path string) error {
	if path != "" {
		if d.Next() != jx.Object {
			return d.Skip()
		}
		name, rest, _ := strings.Cut(path, ".")
		return d.ObjBytes(func(_ *jx.Decoder, key []byte) error {
			if strings.EqualFold(string(key), name) {
				return d.readOwner(rest)
			}
			return d.Skip()
		})
	}

	var claim span
	err := d.readText(&claim)
	if claim.start < claim.end && !d.contradicted {
		d.organization = claim
		d.contradicted = d.source.KeyOrganization != "" && string(d.text[claim.start:claim.end]) != d.source.KeyOrganization
	}
	return err
}
