package inbox_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// signedOnly is a receiver for setup that acts on doc_signed and on nothing else.
func signedOnly(w *world) webhook.Receiver {
	return &webhook.Router{DocSigned: func(ctx context.Context, e *events.DocSigned) error { return w.Receive(ctx, e) }}
}

func TestALostCompletionReachesAReceiverThatTakesOnlyDocSigned(t *testing.T) {
	onEachStore(t, setup{receiver: signedOnly}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.completeUnheard(r)
		w.check()
		e := takeOne[*events.DocSigned](w)
		testkit.Equal(t, e.Recovered, true)
		testkit.Equal(t, e.Signer, events.Person{})
		testkit.Equal(t, w.history("loan-1").Open, false)

		w.reconnect()
		w.checkFor(2*day, day)
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, w.effects(), 1)
		w.wantHealthy()
	})
}

func TestASkipOfOneEventOfACompletionIsNoFailureIfTheOtherRan(t *testing.T) {
	onEachStore(t, setup{receiver: everything}, func(t *testing.T, w *world) {
		for _, skipped := range []events.Type{events.TypeDocSigned, events.TypeDocCompleted} {
			w.beforeEach(func(_ context.Context, e events.Event) error {
				if e.Common().Type == skipped {
					return webhook.ErrSkip
				}
				return nil
			})
			heard, lost := w.loan(""), w.loan("")
			w.reconnect()
			w.must(w.Complete(heard.ID))
			w.completeUnheard(lost)
			w.check()
			testkit.Equal(t, len(w.take()), 2)
			testkit.Equal(t, w.health().Open, 0)
			w.wantProblems()
		}
	})
}

func TestAFailingRefusalDoesNotHoldUpTheEnding(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.beforeEach(func(_ context.Context, e events.Event) error {
			if e.Common().Type == events.TypeDocRefused {
				return errBug
			}
			return nil
		})
		w.unheard(func() error { return w.Refuse(r.ID, 0, "the rate") })
		w.checkFor(2*day, day)
		w.wantProblems(inbox.ProblemReceiverFailed)

		w.unheard(func() error { return w.Cancel(r.ID) })
		w.checkFor(day, day)
		takeOne[*events.DocCanceled](w)
		w.wantProblems(inbox.ProblemReceiverFailed)
		testkit.Equal(t, w.history("loan-1").Open, true)
	})
}

func TestTheProvidersRetriesDoNotResetTheBackoff(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		runs := w.observe()
		w.failWith(errBug)
		w.must(w.Complete(w.loan("loan-1").ID))
		w.checkFor(7*day, time.Hour)

		own := slices.DeleteFunc(runs(), func(o inbox.Observation) bool { return o.Trigger == inbox.TriggerLive })
		if len(own) < 7 || len(own) > 14 {
			t.Errorf("in a week the inbox tried %d times by itself, want about once a day after the first few", len(own))
		}
		testkit.Equal(t, len(runs())-len(own), len(w.Attempts())) // No live delivery waited for the backoff.
		testkit.Equal(t, only(t, w.problems()).Attempts, len(runs()))
	})
}
