package inbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func (w *world) wantAge(what string, at time.Time, want time.Duration) {
	w.t.Helper()
	if age := w.now().Sub(at); age < want || age > want+10*time.Minute {
		w.t.Errorf("%s was %v ago, want %v", what, age, want)
	}
}

func TestHealthCountsAndDates(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		testkit.Equal(t, w.health().LastDelivery, time.Time{})
		loans := w.loans(3)
		w.must(w.Cancel(loans[0].ID))
		w.pass(time.Hour)
		w.check()
		w.must(w.Erase(w.ctx, loans[0].Token))
		w.pass(15 * time.Minute)
		h := w.health()
		testkit.ErrorIs(t, h.Err(), nil)
		testkit.Equal(t, h.Open, 2)
		w.wantAge("the last delivery", h.LastDelivery, 75*time.Minute)
		w.wantAge("the last check", h.LastCheck, 15*time.Minute)
		w.wantAge("the fetch of the secrets", h.SecretsFetchedAt, 75*time.Minute)

		w.pass(2 * day)
		testkit.Equal(t, w.health().Overdue, 2)
		testkit.Contains(t, w.health().Err(), "overdue")

		w.breakStatus()
		_, _ = w.failingCheck()
		testkit.Equal(t, w.health().Overdue, 0)
		testkit.Equal(t, w.health().Failing, 2)
		testkit.Contains(t, w.health().Err(), "failing")
	})
}

func TestHealthSaysThatWebhooksHaveStopped(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return w.Complete(r.ID) })
		w.check()
		testkit.Equal(t, w.health().Recovered, 1)
		testkit.Contains(t, w.health().Err(), "webhooks seem to have stopped")

		w.reconnect()
		w.pass(time.Hour) // It was only late.
		w.check()
		testkit.Equal(t, w.health().Recovered, 1)
		testkit.ErrorIs(t, w.health().Err(), nil)

		w.pass(2 * day)
		testkit.Equal(t, w.health().Recovered, 0)
	})
}

func TestHealthNamesAnUntrackedEndingOfOurs(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		hers, viewed, ended := w.Create(sonarviewtest.Document{Organization: sister}), w.create("viewed"), w.create("ended")
		w.must(errors.Join(w.Complete(hers.ID), w.View(viewed.ID, 0)))
		testkit.ErrorIs(t, w.health().Err(), nil)

		w.must(w.Complete(ended.ID))
		testkit.Equal(t, w.health().Held, 3)
		testkit.Equal(t, w.health().Strays, []string{ended.Token})
		testkit.Contains(t, w.health().Err(), "not tracked", ended.Token)

		w.track(inbox.Request{Token: ended.Token, Done: true})
		w.check()
		testkit.ErrorIs(t, w.health().Err(), nil)
		testkit.Equal(t, w.effects(), 0)
	})
}

func (w *world) faults() (kinds []inbox.FaultKind) {
	w.t.Helper()
	for _, fault := range w.health().Faults {
		kinds = append(kinds, fault.Kind)
	}
	return kinds
}

func TestAStrayIsRememberedAfterItsBodyExpires(t *testing.T) {
	for name, proven := range map[string]bool{"proven": true, "unproven": false} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, setup{proven: proven, stores: bothDatabases}, func(t *testing.T, w *world) {
				r := w.create("loan-1")
				w.must(w.Complete(r.ID))
				w.checkFor(93*day, 31*day)
				w.wantProblems(inbox.ProblemStray)
				testkit.Equal(t, w.health().Strays, []string{r.Token})
				testkit.Equal(t, w.health().HeldBytes > 0, !proven)

				w.track(recordOf(r))
				w.check()
				takeOne[*events.DocCompleted](w)
				w.wantProblems()
			})
		})
	}
}

func TestHealthSaysWithinHalfAnHourThatTheAPIKeyIsRevoked(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.interceptAll(answering(401))
		testkit.Equal(t, w.send(r, &events.DocViewed{}), 503)
		w.restart() // Any replica can tell.
		w.checkFor(30*time.Minute, 5*time.Minute)
		testkit.Equal(t, w.faults(), []inbox.FaultKind{inbox.FaultNoKeys})
		testkit.Contains(t, w.health().Err(), "API key")

		w.interceptAll(nil)
		w.eventually("the alarm to end", func() bool { w.checkFor(time.Minute, time.Minute); return w.health().Err() == nil })
	})
}

func TestHealthSaysWithinHalfAnHourThatTheDatabaseIsReadOnly(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		if w.kind.Dialect == dedupe.SQLite {
			w.database.Source += "&mode=ro"
		} else {
			w.database = w.database.With(t, "default_transaction_read_only", "on")
		}
		w.restart()
		testkit.Equal(t, w.send(r, &events.DocViewed{}), 503)
		w.checkFor(30*time.Minute, 5*time.Minute)
		testkit.Equal(t, w.faults(), []inbox.FaultKind{inbox.FaultNoChecks})
		testkit.Contains(t, w.health().Err(), "writes")
	})
}

func TestHealthSaysWithinHalfAnHourThatChecksHaveStopped(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		w.pass(30 * time.Minute)
		testkit.Equal(t, w.faults(), []inbox.FaultKind{inbox.FaultNoChecks})
		w.check()
		w.wantHealthy()
	})
}
