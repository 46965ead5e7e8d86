package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// ErrUnconfirmed is an event that the status query does not bear out. It may be
// forged, or the API may lag, so it is answered with 503.
var ErrUnconfirmed = errors.New("reconcile: the status query does not bear the event out")

// Record is what you stored when you created a request.
type Record struct {
	RequestID sonarview.RequestID
	// Organization is the owner. Without it, every event costs a status query.
	Organization string
	// ExternalID is the one you gave, if any.
	ExternalID string
}

// Confirm passes on only events that are true of your own envelopes. A signature
// proves who signed, not whose envelope it is: with an account-wide key, a
// sibling organization can write your ids. Put Confirm outside dedupe.Once, so
// that a forgery leaves no mark to swallow the real event.
//
// lookup finds your record by the event's token. It returns [webhook.ErrSkip] if
// the envelope is not yours, which acknowledges the event, and any other error
// if it cannot tell yet, which has it delivered again. Then:
//
//   - An organization or external id that contradicts the record is
//     [events.ErrWrongOrganization].
//   - An event proven for the record's organization, or recovered, passes.
//   - Any other passes if status bears it out, with the API's envelope and
//     signer in place of the body's and with no PDF link, so that Download gets a
//     fresh one. A refusal's Reason cannot be checked and stays the sender's word.
//     If status does not bear it out, the error is [ErrUnconfirmed].
//   - An unproven event of unknown type can never be borne out, and is skipped.
//
// Events reach next with RequestID set, and the record's ExternalID if they had none.
func Confirm(status StatusFunc, lookup func(context.Context, events.Event) (Record, error), next webhook.Receiver) webhook.Receiver {
	if status == nil || lookup == nil || next == nil {
		panic("reconcile: Confirm needs a status function, a lookup and a Receiver")
	}
	return webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		record, err := lookup(ctx, e)
		if err != nil {
			return fmt.Errorf("reconcile: looking up the envelope: %w", err)
		}
		if record.RequestID <= 0 {
			return errors.New("reconcile: lookup returned a record with no RequestID")
		}
		base := e.Common()
		if err := record.agrees(base.ExternalID, base.ClaimedOrganization); err != nil {
			return err
		}
		if base.KeyScope == events.ScopeOrganization && differ(record.Organization, base.KeyOrganization) {
			return fmt.Errorf("%w: the key is not that of request %d's owner", events.ErrWrongOrganization, record.RequestID)
		}

		if !base.Recovered && base.CheckOrganization(record.Organization) != nil {
			if e, err = borneOut(ctx, status, record, e); err != nil {
				return err
			}
		}
		base = e.Common()
		base.RequestID, base.ExternalID = record.RequestID, cmp.Or(base.ExternalID, record.ExternalID)
		return next.Receive(ctx, e)
	})
}

func (r Record) agrees(externalID, organization string) error {
	switch {
	case differ(r.Organization, organization):
		return fmt.Errorf("%w: request %d is not organization %.48q's", events.ErrWrongOrganization, r.RequestID, organization)
	case differ(r.ExternalID, externalID):
		return fmt.Errorf("%w: request %d has another external id", events.ErrWrongOrganization, r.RequestID)
	}
	return nil
}

// differ reports whether both are stated, and disagree.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// borneOut returns e as the API tells it.
func borneOut(ctx context.Context, status StatusFunc, record Record, e events.Event) (events.Event, error) {
	if _, unknown := e.(*events.Unknown); unknown {
		return nil, fmt.Errorf("reconcile: an unproven event of unknown type cannot be confirmed: %w", webhook.ErrSkip)
	}
	request, err := status.ask(ctx, record.RequestID)
	if err != nil {
		return nil, err
	}
	base := *e.Common()
	if request.Token != base.Token || record.agrees(request.ExternalID, request.Organization) != nil {
		return nil, fmt.Errorf("%w: the API gives request %d another token, owner or external id than your record", ErrUnconfirmed, record.RequestID)
	}
	if differ(request.Organization, base.ClaimedOrganization) {
		return nil, fmt.Errorf("%w: the API gives request %d another owner than the body", events.ErrWrongOrganization, record.RequestID)
	}

	base.Envelope = request.Envelope
	if confirmed := retell(e, base); confirmed != nil {
		return confirmed, nil
	}
	return nil, fmt.Errorf("%w: request %d is %.48q", ErrUnconfirmed, record.RequestID, request.Status)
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
		if s, ok := (events.Envelope{Signers: base.Declined()}).FindSigner(e.Who()); ok {
			return &events.DocRefused{Base: base, Signer: s.Person(), Reason: e.Reason}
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
