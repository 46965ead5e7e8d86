package inbox_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestADeliveryWhoseTwinRanGetsNo200UntilItIsStored(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, receiver: everything}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.completeUnheard(r)
		w.beforeEach(func(_ context.Context, e events.Event) error {
			if e.Common().Type == events.TypeDocCompleted {
				return errBug
			}
			return nil
		})
		testkit.Equal(t, w.send(r, &events.DocSigned{}), 503)

		w.failWith(nil)
		rig.Exec(t, w.db, `CREATE TRIGGER refuse BEFORE INSERT ON sonarsign_deliveries BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		rig.Exec(t, w.db, `DROP TRIGGER refuse`)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

func TestRunIgnoredLeavesAnEventThatCommitsMeanwhile(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.completeUnheard(r)
		started, start := w.gate()
		resumed, resume := w.gate()
		w.beforeEach(func(context.Context, events.Event) error { start(); <-resumed; return nil })
		var live sync.WaitGroup
		live.Go(func() { w.send(r, &events.DocCompleted{}) })
		<-started
		w.track(inbox.Request{Token: r.Token, Done: true})

		// RunIgnored has found no mark by the time that it asks the API.
		w.intercept(func(http.ResponseWriter, *http.Request) bool { resume(); live.Wait(); return false })
		report, err := w.RunIgnored(w.ctx, r.Token, events.TypeDocCompleted)
		w.must(err)
		testkit.Equal(t, report.Replayed, 0)
		testkit.Equal(t, len(w.take()), 1)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

func TestALeaseFromAClockThatRanAheadDelaysNoCheck(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		w.loan("loan-1")
		w.check()
		asked, ask := w.gate()
		resumed, resume := w.gate()
		var taken atomic.Bool
		w.intercept(func(http.ResponseWriter, *http.Request) bool {
			if !taken.Swap(true) {
				ask()
				<-resumed
			}
			return false
		})
		var stuck sync.WaitGroup
		defer stuck.Wait()
		defer resume()
		w.ahead.Store(int64(2 * day))
		other := w.replica()
		stuck.Go(func() { _, _ = other.Check(w.ctx) })
		<-asked

		w.ahead.Store(int64(day + 2*time.Hour))
		testkit.Equal(t, w.check().Checked, 1)
	})
}

func TestASkippedCompletionIsNoProblemOnceItsDocSignedHasRun(t *testing.T) {
	onlySigned := func(w *world) webhook.Receiver {
		return &webhook.Router{DocSigned: func(ctx context.Context, e *events.DocSigned) error { return w.Receive(ctx, e) }}
	}
	onEachStore(t, setup{stores: bothDatabases, proven: true, receiver: onlySigned}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.failWith(errBug)
		w.must(w.Complete(r.ID))
		w.SetEndpoint("")
		w.checkFor(3*day, day)

		w.failWith(nil)
		rig.Exec(t, w.db, `UPDATE sonarsign_tasks SET due_at = 1 WHERE task = 'doc_signed'`) // Jitter has made it the first.
		w.checkFor(2*time.Minute, time.Minute)
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, r))
		w.wantHealthy()
	})
}
