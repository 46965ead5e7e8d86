package inbox

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Run calls [Inbox.Check] at once and then each minute, and logs what fails. Start
// it on every replica. When ctx ends, it waits for the receivers that are running,
// and returns ctx's error.
func (b *Inbox) Run(ctx context.Context) error {
	tick := time.NewTicker(min(time.Minute, b.opts.Every))
	defer tick.Stop()
	for {
		report, err := b.Check(ctx)
		if report.Recovered > 0 {
			b.log().WarnContext(ctx, "sonarsign: the check found events that no webhook had brought", "recovered", report.Recovered)
		}
		if err != nil && ctx.Err() == nil {
			b.log().ErrorContext(ctx, "sonarsign: the check failed", "error", err)
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Check does the work that is due now. [Inbox.Run] calls it for you. If you use
// your own scheduler, call it every few minutes: with nothing due, it makes no API
// call. Replicas that call it at once share the work.
//
// It first processes the stored deliveries that are held or have failed. Then it
// asks the API about each signature request that is due, and runs the refusals and
// the ending that are not done yet. It pauses and stops as [reconcile.Run] does.
//
// A signature request is due when it is tracked, and then after each Options.Every.
// After a failure it is due in 5 minutes, and then less often. It closes when a
// check has seen it end and all its events are done or skipped.
//
// The API does not know why a signer refused. So a refusal that only the API shows
// waits one more Options.Every for the webhook, which has the reason.
func (b *Inbox) Check(ctx context.Context) (reconcile.Report, error) {
	if err := b.stamp(ctx); err != nil {
		return reconcile.Report{}, err
	}
	c := b.newCheck(ctx)
	c.run.Fail(c.wake(ctx))
	// Proven deliveries come first, and need no API.
	c.run.Each(batches(func() bool { return ctx.Err() != nil },
		func() ([]delivery, error) { return c.takeDeliveries(ctx, true) }, c.deliveryTask(ctx)))
	c.run.Each(batches(c.run.Stopped,
		func() ([]delivery, error) { return c.takeDeliveries(ctx, false) }, c.deliveryTask(ctx)))
	c.run.Each(batches(c.run.Stopped,
		func() ([]tracked, error) { return c.takeRequests(ctx) }, c.requestTask(ctx)))
	if ctx.Err() == nil {
		c.run.Fail(b.tidy(ctx))
	}
	return c.finish()
}

// Sync checks one signature request now, even if it is closed. ref is its token or
// external id. A refusal does not wait for its webhook. A signature request that is
// Done is not checked, and the report's Checked is 0; see [Inbox.Replay].
func (b *Inbox) Sync(ctx context.Context, ref string) (reconcile.Report, error) {
	r, err := b.one(ctx, ref)
	if err != nil {
		return reconcile.Report{}, err
	}
	c := b.newCheck(ctx)
	c.urgent = true
	c.run.Each(func(yield func(sweep.Task, error) bool) {
		if taken, err := c.takeRequest(ctx, r.Token); err != nil {
			yield(nil, err)
		} else if len(taken) > 0 {
			yield(c.requestTask(ctx)(&taken[0]), nil)
		}
	})
	return c.finish()
}

// stamp records that checks are running.
func (b *Inbox) stamp(ctx context.Context) error {
	rows, err := b.exec(ctx, "starting the check", `UPDATE sonarsign_inboxes SET checked_at = @now WHERE name = @name`, nil)
	if err == nil && rows == 0 {
		return errNotMigrated
	}
	return err
}

// check is one run of Check, Sync, Replay or Match.
type check struct {
	*Inbox
	run    *sweep.Run[reconcile.Failure]
	start  moment // what falls due later is left for the next check
	urgent bool   // a person has asked, so nothing waits
}

func (b *Inbox) newCheck(ctx context.Context) *check {
	opts := sweep.Options[reconcile.Failure]{Concurrency: b.opts.Concurrency, Timeout: b.opts.Verifier.Timeout, Logger: b.opts.Logger}
	if b.opts.Progress != nil {
		opts.Progress = func(r sweep.Report[reconcile.Failure]) { b.opts.Progress(reconcile.Report(r)) }
	}
	return &check{Inbox: b, run: sweep.Start(ctx, opts), start: now()}
}

func (c *check) finish() (reconcile.Report, error) {
	report, err := c.run.Finish("inbox", "stored deliveries and signature requests")
	return reconcile.Report(report), err
}

// taking returns the values of a statement that takes work. A batch is small, so
// that replicas share the work and no lease runs out in the queue.
func (c *check) taking() args {
	return args{"start": c.start, "until": after(max(now(), c.start+1), c.lease()), "batch": int64(4 * c.run.Concurrency())}
}

// interrupted reports whether err says only that the check has stopped.
func (c *check) interrupted(err error) bool {
	return c.run.Stopped() && (errors.Is(err, context.Canceled) || errors.Is(err, sweep.ErrStopped))
}

// paced is the caller of a check.
type paced struct{ run *sweep.Run[reconcile.Failure] }

func (p paced) ask(_ context.Context, query func(context.Context) (*sonarview.Request, error)) (*sonarview.Request, error) {
	return p.run.Ask(query)
}

func (p paced) receive(ctx context.Context, e events.Event, r webhook.Receiver) error {
	_, err := p.run.Receive(ctx, e, r)
	return err
}

// batches yields a task for each row that take gives, until it gives none or the
// check has stopped. A row that is taken always gets its task, which gives it back.
func batches[T any](stopped func() bool, take func() ([]T, error), task func(*T) sweep.Task) iter.Seq2[sweep.Task, error] {
	return func(yield func(sweep.Task, error) bool) {
		for !stopped() {
			rows, err := take()
			if err != nil {
				yield(nil, err)
			}
			for i := range rows {
				if !yield(task(&rows[i]), nil) {
					return
				}
			}
			if len(rows) == 0 {
				return
			}
		}
	}
}
