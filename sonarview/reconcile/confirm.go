package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

// ErrUnconfirmed is an event that the API does not confirm. It may be forged, or
// the API may be behind, so it is answered with 503.
var ErrUnconfirmed = truth.ErrUnconfirmed

// Record is what you stored when you created a signature request.
type Record struct {
	RequestID sonarview.RequestID
	// Organization is the owner. Without it, every event costs a status query.
	Organization string
	// ExternalID is the one you gave, if any.
	ExternalID string
}

// Confirm passes on only events that are true of your own envelopes. A signature
// proves who signed, not whose envelope it is: a sibling organization that holds
// the account's key can write your ids. Put Confirm outside dedupe.Once, so that
// its API call is not made inside an open transaction.
//
// lookup finds your record by the event's token. It returns [webhook.ErrSkip] if
// the envelope is not yours, which acknowledges the event. It returns any other
// error if it cannot tell yet, and the provider delivers the event again. Then:
//
//   - If the event's organization or external id contradicts the record, the
//     error is [events.ErrWrongOrganization].
//   - An event that is proven for the record's organization, or recovered, passes.
//   - Any other event passes if status confirms it. It then has the API's envelope
//     and signer, and no PDF link, so Download gets a fresh one. A refusal's
//     Reason stays the sender's word, unless the API gives one (see the profile's
//     status.signer_reason). If status does not confirm the event, the error is
//     [ErrUnconfirmed].
//   - An unproven event of unknown type cannot be confirmed, and is skipped.
//
// Events reach next with RequestID set, and the record's ExternalID if they had none.
func Confirm(status StatusFunc, lookup func(context.Context, events.Event) (Record, error), next webhook.Receiver) webhook.Receiver {
	if status == nil || lookup == nil || next == nil {
		panic("reconcile: Confirm needs a status function, a lookup and a Receiver")
	}
	return webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		found, err := lookup(ctx, e)
		switch {
		case err == webhook.ErrSkip: //nolint:errorlint // Wrapped, it would be logged as a reason.
			return err
		case err != nil:
			return fmt.Errorf("reconcile: looking up the envelope: %w", err)
		case found.RequestID <= 0:
			return errors.New("reconcile: lookup returned a record with no RequestID")
		}

		record, base := truth.Record(found), e.Common()
		if err := record.Admit(base); err != nil {
			return err
		}
		if !base.Recovered && base.CheckOrganization(record.Organization) != nil {
			e, err = record.Confirm(e, func() (*sonarview.Request, error) { return status.ask(ctx, record.RequestID) })
			if err != nil {
				return err
			}
		}
		record.Stamp(e)
		return next.Receive(ctx, e)
	})
}
