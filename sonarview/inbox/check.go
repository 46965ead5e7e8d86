package inbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Report is what a check, a Sync or a ReplayAll did.
type Report = reconcile.Report

// Run calls [Inbox.Check] at once and then each minute, and logs what fails. Start it
// on every replica. When ctx ends, it lets the receivers that are running use their
// time, and returns ctx's error. Wait for that before your program exits.
func (b *Inbox) Run(ctx context.Context) error {
	b.running.Add(1)
	defer b.running.Add(-1)
	var checks sync.WaitGroup
	defer checks.Wait()
	tick := time.NewTicker(min(time.Minute, b.opts.Every))
	defer tick.Stop()

	// A check that is slow in one lane must not delay the next one in the others.
	slots := make(chan struct{}, len(lanes)+1)
	for {
		select {
		case slots <- struct{}{}:
			checks.Go(func() {
				defer func() { <-slots }()
				b.checkAndLog(ctx)
			})
		default:
		}
		select {
		case <-tick.C:
		case <-b.nudge:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// checkNow makes Run start a check without waiting for the minute.
func (b *Inbox) checkNow() {
	select {
	case b.nudge <- struct{}{}:
	default:
	}
}

func (b *Inbox) checkAndLog(ctx context.Context) {
	report, err := b.Check(ctx)
	if report.Recovered > 0 {
		b.log().WarnContext(ctx, "sonarsign: the check found events that no webhook had brought", "recovered", report.Recovered)
	}
	if err != nil && ctx.Err() == nil {
		b.log().ErrorContext(ctx, "sonarsign: the check failed", "error", err)
	}
}

// Check does the work that is due now. [Inbox.Run] calls it for you. If you use your
// own scheduler, call it every few minutes: with nothing due, it makes no API call.
// Replicas that call it at once share the work.
//
// It first processes the stored deliveries that are held or have failed. Then it asks
// the API about each signature request that is due, runs the refusals and the ending
// that are not done yet, and keeps the PDFs. It pauses and stops as [reconcile.Run] does.
//
// A signature request is due when it is tracked, and then after each Options.Every.
// Whatever fails is due again in about 5 minutes, and then less often. A signature
// request closes when a check has seen it end, all its events are done or skipped, and
// its PDF is kept.
//
// Unless the API gives its reason, a refusal that only the API shows waits one
// Options.Every for the webhook, which has it.
func (b *Inbox) Check(ctx context.Context) (Report, error) {
	if b.tables.ledger.Inside(ctx) {
		return Report{}, marks.ErrNested
	}
	s, err := b.tables.startCheck(ctx)
	if err != nil {
		return Report{}, err
	}
	countIsOld := b.countIsOld(s.countedAt)
	p := b.newPass(ctx)
	if s.keysFailing {
		p.run.Fail(b.probeKeys(ctx))
	}
	if !s.work && !countIsOld {
		return p.finish()
	}

	p.run.Fail(b.tables.pullBack(ctx, b.lease(laneLocal).horizon))
	p.alone(changes, func() { p.run.Fail(b.tables.noticeChanges(ctx)) })
	p.drain(ctx, laneLocal)
	p.drain(ctx, laneConfirm)
	var pdfs sync.WaitGroup
	pdfs.Go(func() { p.drain(ctx, lanePDF) })
	p.drain(ctx, laneCheck)
	pdfs.Wait()
	p.drain(ctx, lanePDF) // These are of the completions that the status checks have just found.
	if ctx.Err() == nil {
		p.alone(chores, func() { p.run.Fail(b.tidy(ctx, s.countedAt, countIsOld)) })
	}
	return p.finish()
}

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
	return lease{until: after(now, min(length, b.opts.Every)), horizon: after(now, b.opts.Every+time.Minute), most: most}
}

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
