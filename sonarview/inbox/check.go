package inbox

import (
	"context"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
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

	p.run.Fail(b.tables.pullBack(ctx, after(b.now(), b.opts.Every+time.Minute)))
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
