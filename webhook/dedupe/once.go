// Package dedupe makes a receiver run once for each event, though the provider
// repeats deliveries and the daily check finds the same events again.
//
// With a [SQL] ledger, the mark that an event is done commits in the same
// transaction as what the receiver writes through [Tx]. Those writes happen
// exactly once, through crashes and on any number of replicas. Every other
// effect, such as an e-mail or a call to a payment API, happens at least once:
// the process can die between the effect and the mark. Give such systems the
// event's [Key] as an idempotency key.
package dedupe

import (
	"context"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/receipt"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Ledger remembers which events are done. Check one of your own with
// package dedupetest.
type Ledger interface {
	// Do runs fn unless key is done, and marks it done only if fn returns nil.
	// It returns fn's error, or nil if key was done. While fn runs, another Do
	// for the same key waits or fails. If Do cannot tell, it fails and runs nothing.
	Do(ctx context.Context, key Key, fn func(context.Context) error) error
	// Forget removes the marks of one envelope, so that a resend is processed again.
	Forget(ctx context.Context, token string) error
}

// Once returns a receiver that calls next unless the event is done in l. For a
// duplicate it returns nil, and only once the first has succeeded. An error,
// [webhook.ErrSkip] or a panic from next leaves no mark.
//
// Events with no identity (see [KeyOf]) always reach next.
func Once(l Ledger, next webhook.Receiver) webhook.Receiver {
	if l == nil || next == nil {
		panic("dedupe: Once needs a Ledger and a Receiver")
	}
	return webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		ran := false
		fn := func(ctx context.Context) error {
			ran = true
			return next.Receive(ctx, e)
		}

		key, ok := KeyOf(e)
		if !ok {
			if s, isSQL := l.(*SQL); isSQL {
				return s.run(ctx, nil, fn) // Tx works for these events too.
			}
			return fn(ctx)
		}
		err := l.Do(ctx, key, fn)
		if err == nil {
			receipt.Note(ctx, !ran)
		}
		return err
	})
}
