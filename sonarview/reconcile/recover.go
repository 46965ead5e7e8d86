package reconcile

import (
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// ErrUnknownStatus is a status, of an envelope or a signer, that this version
// does not know. The daily check fails on it, since it could hide an event.
var ErrUnknownStatus = errors.New("reconcile: unknown status")

// recoverEvents returns the events that a request's state implies: its
// refusals, then its end.
func recoverEvents(id sonarview.RequestID, r *sonarview.Request) []events.Event {
	base := events.Base{Envelope: r.Envelope, RequestID: id, Recovered: true}
	if r.Organization != "" {
		base.Origin = events.Origin{
			SignedScope: events.ScopeOrganization, ClaimedOrganization: r.Organization,
			KeyScope: events.ScopeOrganization, KeyOrganization: r.Organization,
		}
	}

	var list []events.Event
	for _, s := range r.Declined() {
		refusal := &events.DocRefused{Base: base, Signer: s.Person()}
		refusal.Type = events.TypeDocRefused
		list = append(list, refusal)
	}
	if final := finalEvent(base); final != nil {
		list = append(list, final)
	}
	return list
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
		return fmt.Errorf("%w %.48q", ErrUnknownStatus, r.Status)
	}
	for _, s := range r.Signers {
		// Everyone signed a completed envelope, so there it hides no refusal.
		if !s.Status.Known() && r.Status != events.StatusCompleted {
			return fmt.Errorf("%w %.48q of a signer", ErrUnknownStatus, s.Status)
		}
	}
	return nil
}
