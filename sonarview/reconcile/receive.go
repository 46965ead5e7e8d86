package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/webhook"
)

// recipient calls a receiver as the handler would, with a timeout and a receipt.
type recipient struct {
	receiver webhook.Receiver
	caller   usercode.Caller
}

func (r *recipient) receive(ctx context.Context, e events.Event) (duplicate bool, err error) {
	for range database.BusyTries {
		var seen usercode.Receipt
		err = r.caller.Call(context.WithValue(ctx, usercode.ReceiptKey{}, &seen), e.Common().Token,
			func(ctx context.Context) error { return r.receiver.Receive(ctx, e) })
		if !errors.Is(err, database.ErrBusy) {
			return seen.Duplicate(), err
		}
	}
	return false, err
}

// hand gives the receiver a recovered event, and counts the result.
func (r *recipient) hand(ctx context.Context, e events.Event, tally *sweep.Tally) error {
	switch duplicate, err := r.receive(ctx, e); {
	case err == nil && duplicate:
		tally.Duplicates++
	case err == nil:
		tally.Recovered++
	case !usercode.Only(err, webhook.ErrSkip):
		return fmt.Errorf("%s: %w", e.Common().Type, err)
	case e.Common().Type == events.TypeDocCompleted:
		return fmt.Errorf("%w (%s)", ErrCompletionSkipped, err.Error())
	default:
		tally.Skipped++
		if usercode.Explained(err, webhook.ErrSkip) {
			option.Logger(r.caller.Logger).WarnContext(ctx, "sonarsign: skipped an event", "event", e, "reason", err)
		}
	}
	return nil
}
