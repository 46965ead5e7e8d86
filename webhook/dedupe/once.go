// Package dedupe makes a receiver run once for each event, though the provider
// repeats deliveries and the daily check finds the same events again.
//
// With a [SQL] ledger, the mark that an event is done commits in the same
// transaction as what the receiver writes through [Tx]. Those writes happen
// exactly once, through crashes and on any number of replicas. Every other
// effect, such as an e-mail or a call to a payment API, happens at least once:
// the process can die between the effect and the mark. Give such systems the
// event's [Key] as an idempotency key.
//
// Package inbox includes all of this. Use [Once] if you assemble the parts yourself.
package dedupe

import (
	"context"
	"errors"
	"reflect"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/usercode"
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
	// [Once] marks a UUID in lower case. This package's ledgers forget it in either
	// letter case; to one of your own, pass it in lower case.
	Forget(ctx context.Context, token string) error
}

// Once returns a receiver that calls next unless the event is done in l. For a
// duplicate it returns nil, but only after the first has succeeded. An error,
// [webhook.ErrSkip] or a panic from next leaves no mark. Events with no identity
// (see [KeyOf]) always reach next. A token that is a UUID names the same envelope
// in any letter case.
//
// A ledger has one mark for each event. So if a receiver calls two Onces, each
// needs a ledger of its own. If they share one, the second fails. That check
// needs the context that a webhook.Verifier or reconcile.Run gives the receiver,
// so it cannot protect a queue worker that calls Receive itself.
func Once(l Ledger, next webhook.Receiver) webhook.Receiver {
	if l == nil || next == nil {
		panic("dedupe: Once needs a Ledger and a Receiver")
	}
	o := &once{ledger: l, next: next}
	o.marks = o
	if holder, ok := l.(marks.Holder); ok {
		o.sql = marks.Of(holder)
		o.marks = sqlMarks{o.sql.DB.Shared, o.sql.Name}
	} else if reflect.ValueOf(l).Comparable() {
		o.marks = l
	}
	return o
}

type once struct {
	ledger Ledger
	next   webhook.Receiver
	sql    *marks.Ledger // if the ledger is, or embeds, one in a database
	marks  any           // equal for two ledgers that keep the same marks
}

// sqlMarks stands for the marks under one name in one database.
type sqlMarks struct {
	pool *database.Shared
	name string
}

// use is one mark of one ledger. As a context key, it says that the mark's
// receiver is running.
type use struct {
	marks any
	key   Key
}

var (
	errSharedMark = errors.New("dedupe: two Onces use the same ledger for one event, so the second would never run; " +
		"give each a ledger with its own SQLOptions.Name")
	errNested   = errors.New("dedupe: one Once inside another on the same ledger would wait for itself; call them one after the other, each with its own SQLOptions.Name")
	errUnmarked = errors.New("dedupe: there is no such mark")
)

func (o *once) Receive(ctx context.Context, e events.Event) error {
	token := eventkey.Canonical(e.Common().Token)
	id, ok := eventkey.Of(token, e)
	if !ok {
		return o.unmarked(ctx, e)
	}
	u := use{o.marks, Key{token, id.Event}}
	if ctx.Value(u) != nil {
		return errNested
	}
	seen := usercode.ReceiptFrom(ctx)
	if !seen.Claim(u, o) {
		return errSharedMark
	}
	ran, err := o.run(ctx, u, e)
	if err != nil {
		seen.Release(u)
		return err
	}
	seen.Note(!ran)
	return nil
}

// run calls the receiver unless the event's mark exists, or one that stands for it.
func (o *once) run(ctx context.Context, u use, e events.Event) (ran bool, err error) {
	for _, alias := range aliases(u.key, e) {
		if done, err := o.has(ctx, alias); done || err != nil {
			return false, err
		}
	}
	err = o.ledger.Do(ctx, u.key, func(ctx context.Context) error {
		ran = true
		return o.next.Receive(context.WithValue(ctx, u, true), e)
	})
	return ran, err
}

func (o *once) has(ctx context.Context, key Key) (bool, error) {
	if o.sql != nil {
		return o.sql.Has(ctx, key.Token, key.Event)
	}
	// A Ledger has no way to look, but a function that fails leaves no mark.
	err := o.ledger.Do(ctx, key, func(context.Context) error { return errUnmarked })
	if errors.Is(err, errUnmarked) {
		return false, nil
	}
	return err == nil, err
}

// unmarked gives an event with no identity a transaction too, where there is one.
func (o *once) unmarked(ctx context.Context, e events.Event) error {
	if o.sql == nil {
		return o.next.Receive(ctx, e)
	}
	_, err := o.sql.Run(ctx, marks.Job{Unmarked: true}, func(ctx context.Context) error { return o.next.Receive(ctx, e) })
	return err
}
