package inbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

// pass is one run of Check, or of a method that works through several tasks.
type pass struct {
	*Inbox
	run           *sweep.Run[reconcile.Failure]
	importWarning sync.Once
}

func (b *Inbox) newPass(ctx context.Context) *pass {
	opts := sweep.Options[reconcile.Failure]{Concurrency: b.opts.Concurrency, Pause: &b.pause}
	if b.opts.Progress != nil {
		opts.Progress = func(r sweep.Report[reconcile.Failure]) { b.opts.Progress(Report(r)) }
	}
	return &pass{Inbox: b, run: sweep.Start(ctx, opts)}
}

func (p *pass) finish() (Report, error) {
	report, err := p.run.Finish("inbox", "tasks")
	return Report(report), err
}

func (p *pass) job(token string, cause cause, tally *sweep.Tally) *job {
	tally.Token = token
	return &job{Inbox: p.Inbox, pass: p, token: token, cause: cause, tally: tally}
}

// These parts of a check are no lanes, but one check at a time is enough for them too.
const (
	changes = "changes"
	chores  = "chores"
)

// alone does a part of a check, unless another check of this process is doing it.
func (p *pass) alone(part string, do func()) {
	if _, busy := p.busy.LoadOrStore(part, true); !busy {
		defer p.busy.Delete(part)
		do()
	}
}

// drain works through the tasks of one lane that are due now.
func (p *pass) drain(ctx context.Context, lane lane) {
	stopped := func() bool { return ctx.Err() != nil || p.run.Stopped() && lane != laneLocal }
	start := p.now()
	tasks := func(yield func(sweep.Task, error) bool) {
		for !stopped() {
			start = min(start, p.now()) // After a clock is set back, all that is put off would still be due at start.
			taken, err := p.tables.takeDue(ctx, lane, start, p.lease(lane))
			if err != nil {
				yield(nil, err)
			}
			if len(taken) == 0 {
				return
			}
			for _, t := range taken {
				yield(func(tally *sweep.Tally) error { return p.work(ctx, t, byTask, tally) }, nil)
			}
		}
	}
	p.alone(string(lane), func() { p.run.Each(tasks) })
}

// lease returns how long a worker may keep what it takes. After a crash, another takes
// it then. A batch is small, so that replicas share the work and no lease runs out in line.
func (b *Inbox) lease(lane lane) lease {
	length, most := min(max(5*time.Minute, 10*min(b.opts.Verifier.Timeout, time.Hour)), time.Hour), 4*b.opts.Concurrency
	if lane == lanePDF {
		length, most = length+min(b.archiver.Timeout, time.Hour), b.opts.Concurrency
	}
	now := b.now()
	return lease{until: after(now, min(length, b.opts.Every)), horizon: after(now, min(longestLease, b.opts.Every)+time.Minute), most: most}
}

// longestLease is that of a PDF, under any replica's settings.
const longestLease = 2 * time.Hour

// work does a task that has been taken.
func (p *pass) work(ctx context.Context, t task, cause cause, tally *sweep.Tally) error {
	j := p.job(t.token, cause, tally)
	j.taken = t
	defer func() {
		if ctx.Err() != nil { // It may have been cut short before it could give the task back.
			ctx, cancel := database.Finishing(ctx)
			defer cancel()
			p.run.Fail(p.tables.endLease(ctx, t))
		}
	}()
	if ctx.Err() != nil {
		return nil
	}
	switch t.name {
	case taskCheck:
		j.cause = byCheck
		return j.examine(ctx)
	case taskPDF:
		return j.keepPDF(ctx)
	}
	return j.count(ctx, j.advance(ctx, t.name))
}

// count adds an event's result to the report, and returns its error if it failed.
func (j *job) count(ctx context.Context, d decision) error {
	switch {
	case d.outcome == OutcomeProcessed && d.source != nil:
		j.tally.Delivered++
	case d.outcome == OutcomeProcessed:
		j.tally.Recovered++
	case d.outcome == OutcomeDuplicate:
		j.tally.Duplicates++
	case d.problem == ProblemImported && j.cause == byCheck:
		j.warnOfImport(ctx)
	case d.problem == ProblemCompletionSkipped:
		return fmt.Errorf("%w (%s)", reconcile.ErrCompletionSkipped, d.err.Error())
	case d.outcome == OutcomeSkipped:
		j.tally.Skipped++
		if usercode.Explained(d.err, webhook.ErrSkip) {
			j.log().WarnContext(ctx, "sonarsign: skipped an event", "token", j.token, "reason", d.err)
		}
	case d.outcome == OutcomeFailed, d.problem == ProblemAdoptFailed:
		return j.worthReporting(d)
	}
	return nil
}

// warnOfImport logs once for each check.
func (j *job) warnOfImport(ctx context.Context) {
	j.pass.importWarning.Do(func() {
		j.log().WarnContext(ctx, "sonarsign: over 20 signature requests waited for their first check, so they count as an import, "+
			"and the events that no webhook brought wait for a person; see Problems, and call Release or set Done", "first_token", j.token)
	})
}

// worthReporting returns a failure's error, unless it says only that the work was put
// off. A person who waits for the work is told of that too.
func (j *job) worthReporting(d decision) error {
	if errors.Is(d.err, errTaken) || !d.ran && isPutOff(d.err) && (j.cause == byTask || j.cause == byCheck) {
		return nil
	}
	return d.err
}
