// Package truth compares events with the status query, which the provider calls
// the source of truth. Packages reconcile and inbox share it.
package truth

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// ErrUnconfirmed is reconcile.ErrUnconfirmed.
var ErrUnconfirmed = errors.New("reconcile: the API does not confirm the event")

// ErrDenied is the ErrUnconfirmed in which the API answered about the right
// signature request, and said that the event has not happened.
var ErrDenied = fmt.Errorf("%w; it is forged, or the API is behind", ErrUnconfirmed)

// ErrUnconfirmable is an event that no status query could confirm.
var ErrUnconfirmable = fmt.Errorf("the event's type is unknown and its origin is not proven, so the API cannot confirm it: %w", webhook.ErrSkip)

// Record is what the user stored about a signature request.
type Record struct {
	RequestID    sonarview.RequestID
	Organization string
	ExternalID   string
}

// Admit returns events.ErrWrongOrganization if an event contradicts the record.
func (r Record) Admit(b *events.Base) error {
	switch {
	case Differ(r.Organization, b.ClaimedOrganization):
		return fmt.Errorf("%w: the body names organization %.48q, and your record names %.48q", events.ErrWrongOrganization, b.ClaimedOrganization, r.Organization)
	case r.otherExternalID(b.ExternalID):
		return fmt.Errorf("the event has another external id than your record; correct the record if it is wrong, and otherwise: %w", events.ErrWrongOrganization)
	case Differ(r.Organization, keyHolder(b)):
		return fmt.Errorf("%w: the key is organization %.48q's, and your record names %.48q", events.ErrWrongOrganization, b.KeyOrganization, r.Organization)
	}
	return nil
}

// Match returns an error unless the API's answer is about the record's envelope.
func (r Record) Match(token string, request *sonarview.Request) error {
	var field string
	switch {
	case eventkey.Canonical(request.Token) != eventkey.Canonical(token):
		field = "token"
	case Differ(r.Organization, request.Organization):
		field = "organization"
	case r.otherExternalID(request.ExternalID):
		field = "external id"
	default:
		return nil
	}
	return fmt.Errorf("%w: it gives signature request %d another %s than your record; check what you stored, and the fields under status in the profile", ErrUnconfirmed, cmp.Or(r.RequestID, request.ID), field)
}

// Stamp gives e the record's number, and its external id if e has none.
func (r Record) Stamp(e events.Event) {
	b := e.Common()
	b.RequestID, b.ExternalID = r.RequestID, cmp.Or(b.ExternalID, r.ExternalID)
}

// Confirm returns e as the API tells it: with the API's envelope and signer, its
// reason if it gives one, and no link. It calls ask unless e is of an unknown type.
func (r Record) Confirm(e events.Event, ask func() (*sonarview.Request, error)) (events.Event, error) {
	if _, unknown := e.(*events.Unknown); unknown {
		return nil, ErrUnconfirmable
	}
	request, err := ask()
	if err != nil {
		return nil, err
	}
	base := *e.Common()
	if err := r.Match(base.Token, request); err != nil {
		return nil, err
	}
	if Differ(request.Organization, base.ClaimedOrganization) || Differ(request.Organization, keyHolder(&base)) {
		return nil, fmt.Errorf("%w: the API names another owner than the body or its key", events.ErrWrongOrganization)
	}

	base.Envelope = request.Envelope
	base.Token = e.Common().Token // The record was found by this spelling.
	if confirmed := retell(e, base); confirmed != nil {
		return confirmed, nil
	}
	if blind := blindSpot(request); blind != nil { // A word that we cannot read denies nothing.
		return nil, fmt.Errorf("%w: %w", ErrUnconfirmed, blind)
	}
	return nil, fmt.Errorf("%w (the status is %.48q)", ErrDenied, request.Status)
}

// Differ reports whether both are stated, and disagree.
func Differ(a, b string) bool { return a != "" && b != "" && a != b }

// otherExternalID ignores the space that a form or a file adds around an id.
func (r Record) otherExternalID(id string) bool {
	return Differ(strings.TrimSpace(r.ExternalID), strings.TrimSpace(id))
}

func keyHolder(b *events.Base) string {
	if b.KeyScope != events.ScopeOrganization {
		return ""
	}
	return b.KeyOrganization
}

// retell rebuilds e on base, or returns nil if base's envelope says otherwise.
func retell(e events.Event, base events.Base) events.Event {
	switch e := e.(type) {
	case *events.DocViewed:
		s, ok := base.FindSigner(e.Signer)
		if ok && (s.Status == events.SignerViewed || s.Status == events.SignerSigned || s.Status == events.SignerDeclined) {
			return &events.DocViewed{Base: base, Signer: s.Person()}
		}
	case *events.DocRefused:
		peers, ordinal := eventkey.PeersOf(e.Who(), base.Signers), eventkey.Ordinal(e)
		if ordinal <= peers.DeclinedTwins {
			refusal := &events.DocRefused{Base: base, Signer: peers.Who, Reason: e.Reason}
			if peers.Twins > 1 {
				refusal.Ordinal = ordinal
			}
			refusal.Reason = cmp.Or(Reason(refusal), e.Reason)
			return refusal
		}
	case *events.DocSigned:
		if base.Status == events.StatusCompleted {
			s, _ := base.FindSigner(e.Signer) // The provider too may leave the signer blank.
			return &events.DocSigned{Base: base, Signer: s.Person()}
		}
	default:
		if final := finalEvent(base); final != nil && final.Common().Type == base.Type {
			return final
		}
	}
	return nil
}
