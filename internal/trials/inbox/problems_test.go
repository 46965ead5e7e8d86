package inbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// remedy is a way to cause one kind of problem, and to do what Health then advises.
type remedy struct {
	setup  setup
	cause  func(*world, sonarview.Request) // It gets a signature request that is not tracked yet.
	advice string
	cure   func(*world, sonarview.Request)
	runs   int // the effects that there should be at the end
}

func trackIt(w *world, r sonarview.Request) { w.track(recordOf(r)) }

func completeIt(w *world, r sonarview.Request) { w.must(w.Complete(r.ID)) }

// receiverReturns makes a completion meet that error.
func receiverReturns(err error) func(*world, sonarview.Request) {
	return func(w *world, r sonarview.Request) { trackIt(w, r); w.failWith(err); completeIt(w, r) }
}

// mendAndRetry ends every fault that a test can inject.
func mendAndRetry(w *world, _ sonarview.Request) {
	w.failWith(nil)
	w.interceptAll(nil)
	testkit.Equal(w.t, w.retry(), 1)
}

var remedies = map[inbox.ProblemKind]remedy{
	inbox.ProblemReceiverFailed:    {cause: receiverReturns(errBug), advice: "Problems has the errors", cure: mendAndRetry, runs: 1},
	inbox.ProblemReceiverRefused:   {cause: receiverReturns(events.ErrWrongOrganization), advice: "Retry", cure: mendAndRetry, runs: 1},
	inbox.ProblemCompletionSkipped: {cause: receiverReturns(webhook.ErrSkip), advice: "DocCompleted", cure: mendAndRetry, runs: 1},
	inbox.ProblemPDFFailed: {
		setup: setup{archive: true},
		cause: func(w *world, r sonarview.Request) {
			w.interceptAll(onDownloads(answering(500)))
			trackIt(w, r)
			completeIt(w, r)
		},
		advice: "PDFs", cure: mendAndRetry, runs: 1,
	},
	inbox.ProblemAPIFailed: {
		cause: func(w *world, r sonarview.Request) {
			w.interceptAll(answering(500))
			trackIt(w, r)
			w.completeUnheard(r)
		},
		advice: "status queries", cure: mendAndRetry, runs: 1,
	},
	inbox.ProblemNotFound: {
		cause:  func(w *world, r sonarview.Request) { w.track(inbox.Request{ID: 99, Token: r.Token}) },
		advice: "set Done", cure: func(w *world, r sonarview.Request) { w.track(inbox.Request{Token: r.Token, Done: true}) },
	},
	inbox.ProblemWrongRecord: {
		cause: func(w *world, r sonarview.Request) {
			w.track(inbox.Request{ID: w.create("").ID, Token: r.Token})
			w.completeUnheard(r)
		},
		advice: "correct each with Track", cure: trackIt, runs: 1,
	},
	inbox.ProblemUnnumbered: {
		cause:  func(w *world, r sonarview.Request) { w.track(inbox.Request{Token: r.Token}); w.completeUnheard(r) },
		advice: "Match", runs: 1,
		cure: func(w *world, r sonarview.Request) { _, err := w.Match(w.ctx, r.ID); w.must(err) },
	},
	inbox.ProblemUnconfirmable: {
		setup:  setup{profile: sonarview.Options{Fields: sonarview.Fields{Status: sonarview.StatusFields{Signers: "-"}}}},
		cause:  func(w *world, r sonarview.Request) { trackIt(w, r); w.must(w.Refuse(r.ID, 0, "the rate")) },
		advice: "SoleOrganization", runs: 1,
		cure: func(w *world, _ sonarview.Request) { w.options.SoleOrganization = true; w.restart(); w.pass(time.Hour) },
	},
	inbox.ProblemStray: {cause: completeIt, advice: "Track", cure: trackIt, runs: 1},
	inbox.ProblemImported: {
		cause:  func(w *world, r sonarview.Request) { w.loans(20); trackIt(w, r); w.completeUnheard(r) },
		advice: "Release", cure: func(w *world, r sonarview.Request) { w.must(w.Release(w.ctx, r.Token)) }, runs: 1,
	},
	inbox.ProblemAdoptFailed: {
		setup: setup{proven: true},
		cause: func(w *world, r sonarview.Request) {
			w.adoptWith(func(context.Context, events.Event) (*inbox.Request, error) { return nil, errBug })
			completeIt(w, r)
		},
		advice: "Adopt", cure: func(w *world, r sonarview.Request) { w.adoptWith(mine); mendAndRetry(w, r) }, runs: 1,
	},
	inbox.ProblemSameExternalID: {
		setup:  setup{proven: true, options: inbox.Options{Adopt: mine}},
		cause:  func(w *world, r sonarview.Request) { w.loan(r.ExternalID); completeIt(w, r) },
		advice: "Track", cure: trackIt, runs: 1,
	},
}

// eachProblem runs test in a world that has one problem, for each kind.
func eachProblem(t *testing.T, stores []string, test func(*testing.T, *world, remedy, sonarview.Request)) {
	t.Parallel()
	for _, kind := range inbox.ProblemKinds() {
		if kind == inbox.ProblemReceiverStuck { // It is slow, and has the tests of a hang and of a kill.
			continue
		}
		t.Run(string(kind), func(t *testing.T) {
			remedy, ok := remedies[kind]
			if !ok {
				t.Fatal("no test causes this kind")
			}
			remedy.setup.stores = stores
			onEachStore(t, remedy.setup, func(t *testing.T, w *world) {
				r := w.create("troubled")
				remedy.cause(w, r)
				w.attempt()
				w.wantProblems(kind)
				testkit.Equal(t, only(t, w.problems()).Token, r.Token)
				test(t, w, remedy, r)
			})
		})
	}
}

func TestEachKindOfProblemIsCuredByWhatItAdvises(t *testing.T) {
	eachProblem(t, nil, func(t *testing.T, w *world, remedy remedy, r sonarview.Request) {
		testkit.Contains(t, w.health().Err(), remedy.advice)
		testkit.Equal(t, w.history(r.Token).Problems, w.problems())
		remedy.cure(w, r)
		w.check()
		w.wantProblems()
		testkit.Equal(t, w.effects(), remedy.runs)

		w.reconnect()
		w.checkFor(3*day, 3*day)
		w.wantHealthy()
		testkit.Equal(t, w.effects(), remedy.runs)
	})
}

func TestEachKindOfProblemLastsUntilItIsDismissed(t *testing.T) {
	eachProblem(t, bothDatabases, func(t *testing.T, w *world, _ remedy, r sonarview.Request) {
		before := only(t, w.problems())
		w.checkFor(40*day, 10*day)
		testkit.Equal(t, only(t, w.problems()).Since, before.Since)

		w.must(w.Dismiss(w.ctx, r.Token, "settled by hand"))
		testkit.Equal(t, only(t, w.history(r.Token).Problems).Dismissed, true)
		w.checkFor(3*day, day)
		w.wantHealthy()
		testkit.Contains(t, w.history(r.Token).Actions, "settled by hand")
	})
}

func TestAProblemSaysWhatFailedAndWhenItIsTriedAgain(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.failWith(errBug)
		w.must(w.Cancel(r.ID))
		w.SetEndpoint("")
		w.checkFor(time.Hour, time.Hour)

		problem := only(t, w.problems())
		w.wantAge("the first failure", problem.Since, time.Hour)
		w.wantAge("the next try", problem.NextTry, -5*time.Minute)
		problem.Since, problem.NextTry = time.Time{}, time.Time{}
		testkit.Equal(t, problem, inbox.Problem{Kind: inbox.ProblemReceiverFailed, Token: r.Token, ExternalID: "loan-1", Tracked: true,
			Type: events.TypeDocCanceled, Attempts: 2, Failure: errBug.Error()})
	})
}

func TestProblemsComeOldestFirstAndEachCanBeActedOnAsItComes(t *testing.T) {
	onEachStore(t, setup{connections: 1, stores: bothDatabases}, func(t *testing.T, w *world) {
		var want, got []string
		for range 210 {
			r := w.create("")
			w.send(r, &events.DocCanceled{})
			want = append(want, r.Token)
		}
		for problem, err := range w.ProblemsOf(w.ctx, inbox.ProblemImported) {
			t.Fatalf("ProblemsOf gave %+v, %v", problem, err)
		}
		for problem, err := range w.ProblemsOf(w.ctx, inbox.ProblemStray) {
			w.must(err)
			if got = append(got, problem.Token); len(got)%2 == 0 {
				w.must(w.Dismiss(w.ctx, problem.Token, ""))
			}
		}
		testkit.Equal(t, got, want)
		w.wantProblems(nOf(105, inbox.ProblemStray)...)
	})
}

func TestAnEventThatTheReceiverRefusesIsNotRetried(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		runs := w.observe()
		r := w.loan("loan-1")
		w.check()
		w.completeUnheard(r)
		w.failWith(events.ErrWrongOrganization)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 403)
		w.checkFor(3*day, day)
		testkit.Equal(t, len(runs()), 1)
		w.wantProblems(inbox.ProblemReceiverRefused)
		testkit.Equal(t, only(t, w.problems()).NextTry, time.Time{})
	})
}

func TestRetryMakesDueOnlyWhatItNames(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		loans := w.loans(4)
		w.completeUnheard(loans[:3]...)
		w.failWith(errBug)
		w.attempt()
		w.failWith(nil)

		_, err := w.Retry(w.ctx, "loan-0", "nobody")
		testkit.ErrorIs(t, err, inbox.ErrNotFound)
		testkit.Equal(t, w.retry("loan-3"), 0)
		testkit.Equal(t, w.retry("loan-1"), 1)
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans[1]))
		testkit.Equal(t, w.retry(), 2)
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans[:3]...))
	})
}

func TestRetryRevivesNoContradictedDelivery(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		testkit.Equal(t, w.send(r, planted()), 503)
		testkit.Equal(t, w.retry(), 0)
		w.unheard(func() error { return w.Refuse(r.ID, 0, "the rate") })
		w.failWith(errBug)
		w.checkFor(2*day, day)
		w.failWith(nil)
		testkit.Equal(t, w.retry("loan-1"), 1)
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "")
	})
}

func TestDismissStopsBothEventsOfAFailedCompletionUntilRelease(t *testing.T) {
	onEachStore(t, setup{receiver: everything, archive: true}, func(t *testing.T, w *world) {
		r := w.completed("loan-1")
		w.failWith(errBug)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503) // No doc_signed has come yet.
		w.must(w.Dismiss(w.ctx, "loan-1", "paid by hand"))
		w.failWith(nil)

		w.reconnect()
		testkit.Equal(t, w.retry()+w.retry("loan-1"), 0)
		w.checkFor(2*day, day)
		w.sync("loan-1")
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, w.effects(), 0)
		w.wantPDF(r)
		w.wantHealthy()
		testkit.Equal(t, w.history("loan-1").DeliveryCount, 3)

		for range 2 {
			w.must(w.Release(w.ctx, "loan-1"))
		}
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, r))
		testkit.Equal(t, w.history("loan-1").Problems, nil, cmpopts.EquateEmpty())
	})
}

func TestAfterDismissChecksAndNewEventsGoOn(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.failWith(errBug)
		w.must(w.Refuse(r.ID, 0, "the rate"))
		w.must(w.Dismiss(w.ctx, "loan-1", "called her"))
		w.wantProblems()

		w.unheard(func() error { return w.Cancel(r.ID) })
		w.attempt()
		testkit.Equal(t, only(t, w.problems()).Type, events.TypeDocCanceled)
		w.failWith(nil)
		w.checkFor(day, day)
		takeOne[*events.DocCanceled](w)
		testkit.Contains(t, string(w.delivery("loan-1").Body), "the rate")
	})
}

func TestDismissStopsNoEventWhoseReceiverNeverRan(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		unconfirmed, stray := w.loan("unconfirmed"), w.create("stray")
		w.breakStatus()
		w.must(errors.Join(w.Complete(unconfirmed.ID), w.Complete(stray.ID)))
		w.SetEndpoint("")
		w.attempt()
		w.must(errors.Join(w.Dismiss(w.ctx, "unconfirmed", ""), w.Dismiss(w.ctx, stray.Token, "")))
		w.wantProblems()

		w.intercept(nil)
		trackIt(w, stray)
		w.checkFor(time.Hour, time.Hour)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, unconfirmed, stray))
	})
}

func TestADismissedImportStillWaitsForRelease(t *testing.T) {
	onEachStore(t, setup{receiver: everything, stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.imported(21)[0]
		w.must(w.Dismiss(w.ctx, r.Token, "later"))
		w.checkFor(day, day)
		testkit.Equal(t, w.effects(), 0)
		w.must(w.Release(w.ctx, r.Token))
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, r))
	})
}
