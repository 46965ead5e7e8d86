package inbox_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
)

func TestAnUnmappedWordContradictsNothing(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			fmt.Fprintf(rw, `{"token":%q,"status":"sent","signers":[{"email":%q,"status":"recusou"}]}`, r.Token, ana.Email)
			return true
		})
		w.must(w.Refuse(r.ID, 0, "the rate"))
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeFailed)
		_, err := w.failingCheck()
		testkit.ErrorIs(t, err, reconcile.ErrUnknownStatus)
		testkit.Equal(t, time.Until(w.delivery("loan-1").RetryAt).Round(time.Minute), 5*time.Minute)

		w.intercept(nil) // The profile is corrected.
		_, err = w.Sync(w.ctx, "loan-1")
		w.must(err)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
	})
}

func TestReplayRunsWhatWasDoneByMistake(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{ID: r.ID, Token: r.Token, ExternalID: "loan-1", Done: true})
		w.must(w.Complete(r.ID))
		testkit.Equal(t, w.effects(), 0)

		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocCompleted))
		w.must(w.Resend(w.ctx, "loan-1"))
		testkit.Equal(t, w.effects(), 1)
		testkit.Equal(t, only(t, w.history("loan-1").Events).Recovered, true)
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestSpaceAroundAnExternalIDMeansNothing(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for _, id := range []struct{ atProvider, tracked string }{{"a", "a "}, {" b", "b"}} {
			r := w.create(id.atProvider)
			w.track(inbox.Request{ID: r.ID, Token: r.Token, ExternalID: id.tracked})
			w.must(w.Cancel(r.ID))
			testkit.Equal(t, w.delivery(id.atProvider).Outcome, inbox.OutcomeProcessed)
		}
	})
}

func TestAForgottenTrackShowsWithNoOrganizationInTheProfile(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.profile.Organization = ""
		w.restart()
		w.must(w.Complete(w.loan("tracked").ID))
		w.check()
		testkit.Equal(t, w.health().Open, 0)

		forgotten := w.create("forgotten")
		w.must(w.Complete(forgotten.ID))
		testkit.Equal(t, w.health().Strays, []string{forgotten.Token})
	})
}
