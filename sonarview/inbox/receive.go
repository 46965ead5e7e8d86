package inbox

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

var errNeverEnded = errors.New("inbox: the last try never ended: the process died, or your function hangs")

// receive runs the receiver under the event's mark.
func (j *job) receive(ctx context.Context, f *facts, d decision) decision {
	if j.cause != byArrival {
		done, err := j.takeTurn(ctx, f)
		if err != nil {
			return later(sweep.ErrStopped)
		}
		defer done()
	}
	marker, err := j.prepare(ctx, f, d)
	if err != nil {
		return j.hindered(err)
	}
	uncount, err := j.begin(ctx, f, stateRunning, ProblemReceiverStuck)
	if err != nil {
		return j.hindered(err)
	}

	e := d.event
	j.rules.truth(f.record).Stamp(e)
	e.Common().Replayed = j.cause == byReplay
	job := marks.Job{Token: j.token, Event: f.task.name, Marker: marker}
	var started atomic.Bool
	run := func(ctx context.Context) error { return j.runMarked(ctx, job, e, j.trigger(d), &started) }

	// With no sender to try again, it waits a whole timeout for a connection, a tenth at a time.
	err = j.call(ctx, run)
	for try := 1; try < database.BusyTries && j.cause != byArrival && !started.Load() && errors.Is(err, database.ErrBusy); try++ {
		err = j.call(ctx, run)
	}
	if !started.Load() {
		uncount()
	}
	if err == nil && d.source != nil {
		d.source.stored, d.source.outcome = true, OutcomeProcessed
	}
	result := j.rules.conclude(f, err, started.Load())
	result.source = d.source
	return result
}

// call runs the user's code. An arrival is already under the verifier's timeout.
func (j *job) call(ctx context.Context, fn func(context.Context) error) error {
	if j.cause == byArrival {
		return usercode.Catch(func() error { return fn(ctx) })
	}
	return j.caller.Detach(ctx, j.token, fn)
}

func (j *job) runMarked(ctx context.Context, job marks.Job, e events.Event, trigger Trigger, started *atomic.Bool) error {
	var start time.Time
	kind := e.Common().Type // The receiver may change the event.
	refused, err := j.tables.ledger.Run(ctx, job, func(ctx context.Context) error {
		start = time.Now()
		started.Store(true)
		return usercode.Catch(func() error { return j.receiver.Receive(ctx, e) })
	})
	if refused {
		err = errStale
	}
	if j.opts.Observe != nil && !start.IsZero() {
		o := Observation{Type: kind, Token: j.token, Trigger: trigger, Duration: time.Since(start), Err: err}
		if panicked := usercode.Catch(func() error { j.opts.Observe(ctx, o); return nil }); panicked != nil {
			j.log().ErrorContext(ctx, "sonarsign: Options.Observe panicked", "error", panicked)
		}
	}
	return err
}

func (j *job) trigger(d decision) Trigger {
	switch {
	case j.cause == byArrival:
		return TriggerLive
	case j.cause == byReplay:
		return TriggerReplayed
	case d.source == nil:
		return TriggerRecovered
	}
	return TriggerRetried
}

// takeTurn waits until background work may use a connection. Of the events whose last
// try never ended, one may kill the process, so they run one at a time.
func (j *job) takeTurn(ctx context.Context, f *facts) (done func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if f.task.state != stateRunning {
		return j.tables.ledger.DB.Background(ctx)
	}
	const suspects = "suspects"
	if err := j.locks.Lock(ctx, suspects); err != nil {
		return nil, err
	}
	release, err := j.tables.ledger.DB.Background(ctx)
	if err != nil {
		j.locks.Unlock(suspects)
		return nil, err
	}
	return func() { release(); j.locks.Unlock(suspects) }, nil
}

// begin counts a background attempt, and renews the lease. uncount takes the attempt out
// of f again, for work that turns out to be only put off.
func (j *job) begin(ctx context.Context, f *facts, s state, problem ProblemKind) (uncount func(), err error) {
	if j.cause == byArrival || j.cause == byReplay {
		return func() {}, nil
	}
	before, lease := f.task, j.lease(f.task.lane)
	t := j.rules.begin(before, s, problem, j.now(), lease.until)
	t.kind, t.leasedUntil = f.kind(), lease.until
	saved, err := j.tables.saveTask(ctx, &t)
	switch {
	case err != nil:
		return nil, err
	case !saved:
		return nil, errTaken
	}
	f.task = t
	before.stamp, before.leasedUntil = t.stamp, t.leasedUntil
	return func() { f.task = before }, nil
}

// prepare returns what commits with the receiver's writes.
func (j *job) prepare(ctx context.Context, f *facts, d decision) (marks.Marker, error) {
	r := run{record: f.record, name: f.task.name, kind: f.kind(), first: !f.marks.has(f.task.name), source: fromCheck, delivery: d.source}
	switch {
	case j.cause == byReplay:
		return j.tables.rerun(ctx, r, j.guard), nil
	case d.source == nil && j.cause == byRelease:
		r.source = fromPerson
	case d.source != nil:
		r.source = fromDelivery
		var err error
		if r.filing, err = j.filing(ctx, f, j.rules.judge(f, d.source), over(OutcomeProcessed, nil), true); err != nil {
			return nil, err
		}
	}

	// Something has happened since the last check closed the signature request, and more may follow.
	if d.source != nil && !f.record.hasCheck && !f.record.changed && f.task.attempts == 0 {
		if err := j.tables.wakeTask(ctx, j.token, taskCheck); err != nil {
			return nil, err
		}
	}
	return j.tables.firstRun(r), nil
}
