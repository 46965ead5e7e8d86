package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestARequestIsDueAtOnceAndThenAfterEvery(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{Every: 6 * time.Hour}}, func(t *testing.T, w *world) {
		w.loan("loan-1")
		testkit.Equal(t, w.check().Checked, 1)
		w.pass(5 * time.Hour)
		testkit.Equal(t, w.check().Checked, 0)
		w.pass(time.Hour)
		testkit.Equal(t, w.check().Checked, 1)
		testkit.Equal(t, w.queries.Load(), 2)
		testkit.Equal(t, w.history("loan-1").Status, events.StatusSent)
	})
}

func TestAWrongNumberIsAFailureAndNeverAnEvent(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r, other := w.create("loan-1"), w.create("loan-1")
		w.unheard(func() error { return w.Complete(other.ID) })
		w.track(inbox.Request{ID: other.ID, Token: r.Token})
		testkit.Contains(t, w.Resend(w.ctx, r.Token), "another token")
		report, _ := w.failingCheck()
		failure := only(t, report.Failures)
		testkit.Equal(t, failure.Token, r.Token)
		testkit.Equal(t, failure.RequestID, other.ID)
		testkit.Contains(t, w.history(r.Token).Failure, "another token")
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		testkit.Equal(t, w.effects(), 0)

		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, w.effects(), 0)
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestAnUnknownStatusKeepsTheRequestOpen(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			_, _ = fmt.Fprintf(rw, `{"token": %q, "status": "canceled", "signers": [{"name": "Ana", "status": "recusou"}]}`, r.Token)
			return true
		})
		_, err := w.failingCheck()
		testkit.ErrorIs(t, err, reconcile.ErrUnknownStatus)
		testkit.Equal(t, w.history("loan-1").Open, true)
		testkit.Equal(t, w.effects(), 0)
	})
}

func TestAnExitInAChecksReceiverIsAFailure(t *testing.T) {
	onEachStore(t, setup{connections: 2}, func(t *testing.T, w *world) {
		held, missed := w.create("held"), w.loan("missed")
		w.must(w.Cancel(held.ID))
		w.track(recordOf(held))
		w.unheard(func() error { return w.Cancel(missed.ID) })
		w.beforeEach(func(context.Context, events.Event) error { runtime.Goexit(); return nil })
		report, err := w.failingCheck()
		testkit.Contains(t, err, "Goexit")
		testkit.Equal(t, len(report.Failures), 2)

		w.failWith(nil)
		w.pass(time.Hour)
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, held, missed))
	})
}

// backoffs are the waits after each failure in a row. Jitter takes up to a fifth off.
var backoffs = []time.Duration{5 * time.Minute, 20 * time.Minute, 80 * time.Minute, 320 * time.Minute, 1280 * time.Minute, day, day}

func (w *world) wantBackoffs(waits []time.Duration) {
	w.t.Helper()
	for i, wait := range waits {
		if _, err := w.Check(w.ctx); err == nil {
			w.t.Fatalf("try %d was not made", i+1)
		}
		shortest := wait*4/5 - time.Minute
		w.pass(shortest)
		if _, err := w.Check(w.ctx); err != nil {
			w.t.Fatalf("try %d came before %v had passed: %v", i+2, wait, err)
		}
		w.pass(wait - shortest)
	}
}

func TestAFailingRequestIsTriedLessAndLessOften(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.loan("loan-1")
		w.breakStatus()
		w.wantBackoffs(backoffs)
		w.intercept(nil)
		testkit.Equal(t, w.check().Checked, 1)
		testkit.Equal(t, w.history("loan-1").Failure, "")
	})
}

func TestAFailingDeliveryIsTriedLessAndLessOften(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.failWith(errBug)
		w.send(r, &events.DocCanceled{})
		w.wantBackoffs(backoffs[:3]) // Later, the daily check of its signature request tries it too.
		w.failWith(nil)
		testkit.Equal(t, w.check().Delivered, 1)
	})
}

func TestWorkThatAReplicaNeverFinishesIsTakenOver(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return w.Complete(r.ID) })
		asked, wake, ended := make(chan struct{}), make(chan struct{}), make(chan struct{})
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			close(asked)
			<-wake
			rw.WriteHeader(500)
			return true
		})
		frozen := w.replica()
		go func() { defer close(ended); _, _ = frozen.Check(w.ctx) }()
		<-asked
		w.intercept(nil)

		testkit.Equal(t, w.check().Checked, 0)
		w.pass(time.Hour)
		w.check()
		w.eventually("another worker", func() bool { return !w.history("loan-1").Open }) // It may be one of the frozen replica's.
		testkit.Equal(t, w.effects(), 1)

		close(wake)
		<-ended
		testkit.Equal(t, w.history("loan-1").Open, false) // The late failure changes nothing.
	})
}

func TestADeliveryWhoseProcessDiedIsLeftToTheProvider(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r, refusal := w.loan("loan-1"), &events.DocRefused{Signer: ana, Reason: "the rate"}
		w.beforeEach(func(context.Context, events.Event) error { runtime.Goexit(); return nil })
		died := make(chan struct{})
		go func() { defer close(died); w.send(r, refusal) }()
		<-died
		w.failWith(nil)
		testkit.Equal(t, w.history("loan-1").DeliveryCount, 0) // It had no answer either.

		testkit.Equal(t, w.send(r, refusal), 200)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
	})
}

func TestAStoppedCheckGivesItsWorkBack(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.loans(60)
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool { rw.WriteHeader(401); return true })
		report, err := w.failingCheck()
		testkit.Contains(t, err, "stopped early", "credentials")
		w.intercept(nil)
		testkit.Equal(t, w.check().Checked, 60-len(report.Failures))
	})
}

func TestARequestClosesAndOpensAgain(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Expire(r.ID))
		testkit.Equal(t, w.history("loan-1").Open, true) // No check has seen it end.
		w.check()
		testkit.Equal(t, w.history("loan-1").Open, false)
		w.pass(day)
		testkit.Equal(t, w.check().Checked, 0)

		w.send(r, &events.DocExpired{})
		w.SetScope(events.ScopeAccount)
		w.send(r, planted())
		testkit.Equal(t, w.history("loan-1").Open, false) // Neither is a new event that passes.

		w.SetScope(events.ScopeOrganization)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200) // It was renewed.
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
		testkit.Equal(t, w.history("loan-1").Open, true)
	})
}

func TestASkippedCompletionIsAFailureAndOtherSkipsAreNot(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		completed, canceled := w.loan("completed"), w.loan("canceled")
		w.failWith(webhook.ErrSkip)
		w.must(errors.Join(w.Complete(completed.ID), w.Cancel(canceled.ID)))
		testkit.Equal(t, w.delivery("canceled").Outcome, inbox.OutcomeSkipped)
		report, err := w.failingCheck()
		testkit.ErrorIs(t, err, reconcile.ErrCompletionSkipped)
		testkit.Equal(t, report.Skipped, 1)
		testkit.Equal(t, w.history("canceled").Open, false)
		testkit.Equal(t, w.history("completed").Open, true)

		w.failWith(nil)
		w.pass(time.Hour)
		w.check()
		takeOne[*events.DocCompleted](w)
	})
}

func TestARefusalWaitsForItsReason(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return errors.Join(w.Refuse(r.ID, 0, "the rate"), w.Cancel(r.ID)) })
		w.check()
		takeOne[*events.DocCanceled](w) // An ending does not wait.
		testkit.Equal(t, w.history("loan-1").Open, true)

		w.reconnect()
		w.pass(day)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.Equal(t, w.check(), inbox.Report{Checked: 1, Duplicates: 2})
		testkit.Equal(t, w.history("loan-1").Open, false)
	})
}

func TestARefusalWaitsOnlyOneEvery(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return w.Refuse(r.ID, 0, "the rate") })
		testkit.Equal(t, w.check().Recovered, 0)
		w.pass(time.Hour)
		w.track(inbox.Request{Token: r.Token, Organization: ours}) // An early check does not end the wait.
		testkit.Equal(t, w.check(), inbox.Report{Checked: 1})
		w.pass(day)
		testkit.Equal(t, w.check().Recovered, 1)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "")

		w.reconnect()
		w.pass(day)
		testkit.Equal(t, w.effects(), 1)
		testkit.Contains(t, string(w.delivery("loan-1").Body), "the rate")
	})
}

func TestSignersWhoLookAlikeRefuseOnceEach(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for name, signers := range lookalikes {
			r := w.Create(sonarviewtest.Document{Signers: signers})
			w.track(recordOf(r))
			w.reconnect()
			w.must(w.Refuse(r.ID, 1, "no"))
			w.unheard(func() error { return w.Refuse(r.ID, 0, "nor I") })
			_, err := w.Sync(w.ctx, r.Token)
			w.must(err)
			w.reconnect()
			w.pass(time.Hour)
			if got := len(w.take()); got != 2 {
				t.Errorf("%s: the receiver got %d refusals", name, got)
			}
		}
	})
}

func TestRunChecksUntilItsContextEnds(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{Every: 50 * time.Millisecond}}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.breakStatus()
		w.unheard(func() error { return w.Complete(r.ID) })
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() { result <- w.Run(ctx) }()

		testkit.Eventually(t, time.Minute, "a second check", func() bool { return w.queries.Load() > 1 })
		w.eventually("a line in the log", func() bool { return strings.Contains(w.log.String(), "the check failed") })
		w.intercept(nil)
		testkit.Eventually(t, time.Minute, "the completion", func() bool { return w.effects() == 1 })
		cancel()
		testkit.ErrorIs(t, <-result, context.Canceled)
	})
}

func TestProgressFollowsTheCheck(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		var checked []int
		w.options.Progress = func(r inbox.Report) { checked = append(checked, r.Checked) }
		w.restart()
		w.loans(3)
		w.check()
		testkit.Equal(t, checked, []int{1, 2, 3})
	})
}

func TestARequestThatTheProviderDeletedClosesOnlyIfItsEndingIsDone(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		paid, open := w.loan("paid"), w.loan("open")
		w.must(w.Complete(paid.ID))
		w.intercept(answering(404))
		w.attempt()
		testkit.Equal(t, w.history("paid").Open, false)
		problem := only(t, w.problems())
		testkit.Equal(t, problem.Token, open.Token)
		testkit.Equal(t, problem.Kind, inbox.ProblemNotFound)
		testkit.Contains(t, problem.Failure, "deleted", "Done")
	})
}

func TestAClockThatRanAheadOnceDelaysNoCheck(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		lost, failed := w.loan("lost"), w.loan("failed")
		w.failWith(errBug)
		w.must(w.Cancel(failed.ID))
		w.ahead.Add(int64(30 * day))
		w.attempt()
		w.ahead.Add(int64(-30 * day))

		w.failWith(nil)
		w.completeUnheard(lost)
		w.check()
		w.checkFor(day+time.Hour, 5*time.Hour)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, lost))
		testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, failed))
		w.wantProblems()
	})
}

func TestRunningReceiversGetTheirTimeWhenRunEnds(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.completeUnheard(w.loan("loan-1"))
		ctx, stop := context.WithCancel(w.ctx)
		defer stop()
		w.beforeEach(func(ctx context.Context, _ events.Event) error {
			stop()
			select {
			case <-ctx.Done():
			case <-time.After(100 * time.Millisecond): // This is time for a cancellation to arrive.
			}
			return ctx.Err()
		})
		testkit.ErrorIs(t, w.Run(ctx), context.Canceled)
		testkit.Equal(t, w.effects(), 1)
		w.wantProblems()
	})
}
