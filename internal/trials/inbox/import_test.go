package inbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// imported tracks n signature requests that were completed before the inbox knew them, and runs a check.
func (w *world) imported(n int) []sonarview.Request {
	w.t.Helper()
	list := w.loans(n)
	w.completeUnheard(list...)
	w.Advance(8 * day) // The provider gives their webhooks up.
	w.reconnect()
	w.check()
	return list
}

func nOf(n int, kind inbox.ProblemKind) []inbox.ProblemKind {
	return slices.Repeat([]inbox.ProblemKind{kind}, n)
}

func TestAnImportRunsNoneOfItsPast(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		w.imported(500)
		testkit.Equal(t, w.effects(), 0)
		w.wantProblems(nOf(500, inbox.ProblemImported)...)
		testkit.Contains(t, w.health().Err(), "Release", "Done")
	})
}

func TestTwentyNewRequestsAreNoImport(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for i := range 5 { // The API cannot be asked about these, so they do not count.
			w.track(inbox.Request{Token: fmt.Sprint("unnumbered-", i)}, inbox.Request{ID: 999, Token: fmt.Sprint("done-", i), Done: true})
		}
		list := w.loans(20)
		w.completeUnheard(list...)
		w.attempt()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, list...))
		testkit.Equal(t, w.history("loan-0").Imported, false)
	})
}

func TestAnImportsPastWaitsForReleaseDoneOrADelivery(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		list := w.imported(21)
		released, done, delivered := list[0], list[1], list[2]
		testkit.Equal(t, w.history(released.Token).Imported, true)

		testkit.Equal(t, w.retry(), 0)
		testkit.Equal(t, w.retry(released.Token), 0)
		_, _ = w.Sync(w.ctx, released.Token)
		testkit.ErrorIs(t, w.Resend(w.ctx, released.Token), inbox.ErrImported)
		w.checkFor(2*day, day)
		testkit.Equal(t, w.effects(), 0)
		w.wantProblems(nOf(21, inbox.ProblemImported)...)

		for range 2 {
			w.must(w.Release(w.ctx, released.ExternalID))
		}
		w.track(inbox.Request{Token: done.Token, Done: true})
		w.must(w.Release(w.ctx, done.Token))
		testkit.Equal(t, w.send(delivered, &events.DocCompleted{}), 200)
		w.checkFor(day, day)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, released, delivered))
		w.wantProblems(nOf(18, inbox.ProblemImported)...)
		testkit.Equal(t, w.health().Open, 18)
		testkit.Equal(t, len(w.health().Faults), 0) // A released event is no sign that webhooks have stopped.
	})
}

func TestAnImportIsFlaggedAtOnceAndForGood(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		list := w.loans(25)
		w.completeUnheard(list...)
		var answered atomic.Int64
		w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			return answered.Add(1) > 15 && answering(500)(rw, r)
		})
		w.attempt()
		w.intercept(nil)
		w.pass(time.Hour)
		w.checkOnThreeReplicas() // Only ten have had no answer by now.
		testkit.Equal(t, w.effects(), 0)
		w.wantProblems(nOf(25, inbox.ProblemImported)...)
	})
}

func TestSyncBeforeTheFirstCheckRunsNoImport(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		list := w.loans(21)
		w.completeUnheard(list...)
		_, _ = w.Sync(w.ctx, "loan-0")
		w.reconnect()
		testkit.ErrorIs(t, w.Resend(w.ctx, "loan-1"), inbox.ErrImported)
		testkit.Equal(t, w.effects(), 0)
	})
}

func TestWhatFollowsAnImportRunsAsUsual(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		held := w.create("held")
		w.must(w.Complete(held.ID))
		w.track(recordOf(held))
		later := w.loans(21)[0]
		w.check()
		w.completeUnheard(later)
		w.checkFor(day, day)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, held, later))
		w.wantProblems()
	})
}

func TestAForgeryReleasesNoImport(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		r, hers := w.imported(21)[0], w.ownKey(sister)
		testkit.Equal(t, w.post(hers, payload(hers, r, &events.DocCompleted{})), 403)
		testkit.Equal(t, w.send(r, &events.DocCanceled{}), 503)
		w.checkFor(2*day, day)
		testkit.Equal(t, w.effects(), 0)
		w.wantProblems(nOf(21, inbox.ProblemImported)...)
	})
}
