package inbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
)

// ErrImported is a Resend that would run an event which may have been paid before the
// inbox knew the signature request.
var ErrImported = errors.New("inbox: the signature request was imported with events that your system may have handled already; " +
	"call Release to run them, or Track with Done")

// Resend asks the provider to deliver a completion again, as
// [sonarview.Client.Resend] does. ref is a token or an external id. It needs the
// signature request's number, and saves one that it gets by token.
//
// An event that is done does not run again. For that, use [Inbox.Replay].
func (b *Inbox) Resend(ctx context.Context, ref string) error {
	r, err := b.one(ctx, ref)
	if err != nil {
		return err
	}
	if err := b.refuseImport(ctx, r); err != nil {
		return err
	}
	// A number that no check has tried may be another envelope's. But if the status
	// query is only down, the resend may still work.
	if r.ID == 0 || r.status == "" {
		a := (&job{Inbox: b, token: r.Token, cause: bySync}).ask(ctx, r)
		err := b.rules.misfit(r, a)
		if err != nil && (r.ID == 0 || errors.Is(err, truth.ErrUnconfirmed)) {
			return err
		}
		if err == nil {
			r.ID = cmp.Or(r.ID, a.state.ID)
		}
	}
	if r.ID == 0 {
		return errors.New("inbox: the signature request has no number, and the API's reply gives none; " +
			"give the number to Track, or set status.id in the profile")
	}
	if err := b.client.Resend(ctx, r.ID); err != nil {
		return err
	}
	return b.tables.recordAction(ctx, r.Token, Action{Kind: ActionResend})
}

// refuseImport fails if a delivery would run an import's past.
func (b *Inbox) refuseImport(ctx context.Context, r *record) error {
	p := b.newPass(ctx)
	p.run.Fail(p.seePast(ctx, r, new(sweep.Tally)))
	if _, err := p.finish(); err != nil || r.Done {
		return err
	}
	tasks, err := b.tables.tasksOf(ctx, r.Token)
	if slices.ContainsFunc(tasks, func(t task) bool { return t.state == stateImported }) {
		return ErrImported
	}
	return err
}

// Match finds the numbers of signature requests that you tracked by token alone.
// Give it the numbers in the provider's delivery logs, where they are called
// envelopeId. It asks the API about each one, and saves those whose token is
// tracked. It returns how many it saved.
//
// A number that fails does not stop the others, and makes Match return an error.
func (b *Inbox) Match(ctx context.Context, numbers ...sonarview.RequestID) (matched int, err error) {
	p := b.newPass(ctx)
	var saved atomic.Int64
	match := func(id sonarview.RequestID, tally *sweep.Tally) error {
		tally.RequestID, tally.Checked = id, 1
		var state *sonarview.Request
		err := p.run.Ask(sweep.Routine, func(ctx context.Context) (err error) {
			state, err = b.client.Status(ctx, id)
			return err
		})
		if err != nil {
			return err
		}
		changed, err := b.tables.renumber(ctx, eventkey.Canonical(state.Token), id)
		if changed {
			saved.Add(1)
		}
		return err
	}

	p.run.Each(func(yield func(sweep.Task, error) bool) {
		seen := make(map[sonarview.RequestID]bool, len(numbers))
		for _, id := range numbers {
			if seen[id] { // The logs have a line for each attempt.
				continue
			}
			seen[id] = true
			if p.run.Stopped() || !yield(func(tally *sweep.Tally) error { return match(id, tally) }, nil) {
				return
			}
		}
	})
	_, err = p.finish()
	return int(saved.Load()), err
}
