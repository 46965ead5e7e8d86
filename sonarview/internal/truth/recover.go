package truth

import (
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// ErrUnknownStatus is reconcile.ErrUnknownStatus.
var ErrUnknownStatus = errors.New("reconcile: unknown status")

// Recover returns the events that a signature request's state implies: its
// refusals, then its end. If the state could hide an event, it returns an error
// beside the refusals, and no end, so that the signature request stays open.
func Recover(id sonarview.RequestID, r *sonarview.Request) ([]events.Event, error) {
	base := events.Base{Envelope: r.Envelope, RequestID: id, Recovered: true}
	if r.Organization != "" {
		base.Origin = events.Origin{
			SignedScope: events.ScopeOrganization, ClaimedOrganization: r.Organization,
			KeyScope: events.ScopeOrganization, KeyOrganization: r.Organization,
		}
	}

	var list []events.Event
	declined := r.Declined()
	for i, s := range declined {
		refusal := &events.DocRefused{Base: base, Signer: s.Person()}
		refusal.Type = events.TypeDocRefused
		if eventkey.PeersOf(s.Person(), r.Signers).Twins > 1 {
			refusal.Ordinal = eventkey.PeersOf(s.Person(), declined[:i+1]).Twins
		}
		refusal.Reason = s.Reason
		list = append(list, refusal)
	}
	err := blindSpot(r)
	if final := finalEvent(base); final != nil && err == nil {
		list = append(list, final)
	}
	return list, err
}

// finalEvent returns the event for base's status, or nil if that is not final.
func finalEvent(base events.Base) events.Event {
	switch base.Status {
	case events.StatusCompleted:
		base.Type = events.TypeDocCompleted
		return &events.DocCompleted{Base: base}
	case events.StatusCanceled:
		base.Type = events.TypeDocCanceled
		return &events.DocCanceled{Base: base}
	case events.StatusExpired:
		base.Type = events.TypeDocExpired
		return &events.DocExpired{Base: base}
	}
	return nil
}

// blindSpot returns an error if r may hold an event that we cannot see.
func blindSpot(r *sonarview.Request) error {
	if !r.Status.Known() {
		return fmt.Errorf("%w %.48q; map it under words.statuses in the profile", ErrUnknownStatus, r.Status)
	}
	for _, s := range r.Signers {
		// Everyone signed a completed envelope, so there it hides no refusal.
		if !s.Status.Known() && r.Status != events.StatusCompleted {
			return fmt.Errorf("%w %.48q of a signer; map it under words.signer_statuses in the profile", ErrUnknownStatus, s.Status)
		}
	}
	return nil
}
