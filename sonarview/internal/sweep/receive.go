package sweep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/webhook"
)

// ErrCompletionSkipped is reconcile.ErrCompletionSkipped.
var ErrCompletionSkipped = errors.New("reconcile: the receiver skipped a completion; handle DocCompleted, not DocSigned")

// triesWhileBusy lets an event wait a whole timeout for a connection, a tenth at
// a time. Here no provider will try again.
const triesWhileBusy = 10

// Receive calls a receiver as the handler would, with a timeout and a receipt.
func (r *Run[F]) Receive(ctx context.Context, e events.Event, receiver webhook.Receiver) (duplicate bool, err error) {
	for range triesWhileBusy {
		if duplicate, err = r.receive(ctx, e, receiver); !errors.Is(err, database.ErrBusy) {
			break
		}
	}
	return duplicate, err
}

func (r *Run[F]) receive(ctx context.Context, e events.Event, receiver webhook.Receiver) (duplicate bool, err error) {
	var seen usercode.Receipt
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, usercode.ReceiptKey{}, &seen), r.opts.Timeout)
	defer cancel()
	about := e.Common().LogValue()
	defer time.AfterFunc(max(r.opts.Timeout, r.opts.Timeout+time.Second), func() {
		option.Logger(r.opts.Logger).ErrorContext(ctx,
			"sonarsign: the receiver is still running after its timeout; pass its context to every call that can block", "event", about)
	}).Stop()
	err = usercode.Isolate(func() error { return receiver.Receive(ctx, e) })
	return seen.Duplicate(), err
}

// Recover hands a recovered event to a receiver, and counts the result.
func (r *Run[F]) Recover(ctx context.Context, e events.Event, receiver webhook.Receiver, tally *Tally) error {
	switch duplicate, err := r.Receive(ctx, e, receiver); {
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
			option.Logger(r.opts.Logger).WarnContext(ctx, "sonarsign: skipped an event", "event", e, "reason", err)
		}
	}
	return nil
}
