package inbox_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

var byToken = sonarview.Routes{StatusByToken: "/v1/requests/by-token/{token}"}

func TestWithNoWayToAskAnEventIsHeld(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{Token: r.Token})
		w.must(w.Refuse(r.ID, 0, "the rate"))
		testkit.Equal(t, w.answer(), 503)
		testkit.Contains(t, &w.log, "give its number", "status_by_token", "SoleOrganization")
		testkit.Equal(t, w.delivery(r.Token).Outcome, inbox.OutcomeHeld)
		testkit.Equal(t, w.health().Unconfirmable, 1)
		_, err := w.failingCheck()
		testkit.ErrorIs(t, err, inbox.ErrNoNumber)
		testkit.ErrorIs(t, w.Resend(w.ctx, r.Token), inbox.ErrNoNumber)

		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestStatusByTokenConfirmsAndSavesTheNumber(t *testing.T) {
	onEachStore(t, setup{profile: sonarview.Options{Routes: byToken}}, func(t *testing.T, w *world) {
		heard, resent, missed := w.create("heard"), w.create("resent"), w.create("missed")
		w.track(inbox.Request{Token: heard.Token}, inbox.Request{Token: resent.Token}, inbox.Request{Token: missed.Token})
		testkit.Equal(t, len(w.health().Unnumbered), 0)

		w.must(w.Complete(heard.ID))
		testkit.Equal(t, takeOne[*events.DocCompleted](w).RequestID, heard.ID)

		w.unheard(func() error { return w.Complete(resent.ID) })
		w.reconnect()
		w.must(w.Resend(w.ctx, resent.Token))
		testkit.Equal(t, takeOne[*events.DocCompleted](w).RequestID, resent.ID)

		w.unheard(func() error { return w.Complete(missed.ID) })
		w.check()
		testkit.Equal(t, takeOne[*events.DocCompleted](w).RequestID, missed.ID)

		for _, r := range []sonarview.Request{heard, resent, missed} {
			testkit.Equal(t, w.history(r.Token).ID, r.ID)
		}
	})
}

func TestAStatusWithNoNumberStillConfirms(t *testing.T) {
	profile := sonarview.Options{Routes: byToken}
	profile.Fields.Status.ID = "-"
	onEachStore(t, setup{profile: profile}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{Token: r.Token})
		w.must(w.Complete(r.ID))
		testkit.Equal(t, w.effects(), 1)
		testkit.Contains(t, w.Resend(w.ctx, r.Token), "no number", "status.id")
	})
}

func TestWithNoSignersOnlyEndingsAreConfirmed(t *testing.T) {
	var profile sonarview.Options
	profile.Fields.Status.Signers = "-"
	onlyEndingsAreConfirmed(t, profile)
}

func TestWithNoSignerStatusOnlyEndingsAreConfirmed(t *testing.T) {
	var profile sonarview.Options
	profile.Fields.Status.SignerStatus = "-"
	onlyEndingsAreConfirmed(t, profile)
}

func onlyEndingsAreConfirmed(t *testing.T, profile sonarview.Options) {
	onEachStore(t, setup{profile: profile}, func(t *testing.T, w *world) {
		r, missed := w.loan("loan-1"), w.loan("missed")
		w.must(w.View(r.ID, 0))
		testkit.Equal(t, w.answer(), 200)
		w.must(w.Refuse(r.ID, 0, "the rate"))
		testkit.Equal(t, w.answer(), 503)
		testkit.Contains(t, &w.log, "status.signers")
		w.must(w.Cancel(r.ID))
		takeOne[*events.DocCanceled](w)

		w.unheard(func() error { return w.Complete(missed.ID) })
		w.check()
		takeOne[*events.DocCompleted](w)
		testkit.Equal(t, w.health().Unconfirmable, 1)

		w.options.SoleOrganization = true
		w.restart()
		w.pass(day)
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
	})
}

func TestTheOwnersPathComesFromTheProfile(t *testing.T) {
	profile := sonarview.Options{Words: sonarview.Words{Scopes: map[string]events.Scope{"empresa": events.ScopeOrganization}}}
	profile.Fields.EventOrganization = "dono.id"
	onEachStore(t, setup{profile: profile, proven: true}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.must(w.Cancel(r.ID))
		body := w.delivery(r.Token).Body
		testkit.Contains(t, string(body), `"dono"`, `"empresa"`)
		testkit.Equal(t, w.post(w.Key(sister), body), 403)

		w.track(recordOf(r))
		w.check()
		owner, _ := takeOne[*events.DocCanceled](w).ProvenOrganization()
		testkit.Equal(t, owner, ours)
		testkit.Equal(t, w.history("loan-1").Deliveries[0].Standing, inbox.StandingProven)
		testkit.Equal(t, w.post(w.Key(""), bytes.Replace(body, []byte(ours), []byte(sister), 1)), 403)
	})
}

func TestARequestMayNameItsOwnOrganization(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.Create(sonarviewtest.Document{Organization: "branch"})
		w.track(inbox.Request{ID: r.ID, Token: r.Token, Organization: "branch"})
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 403)
		w.must(w.Cancel(r.ID))
		takeOne[*events.DocCanceled](w)
		testkit.Equal(t, w.queries.Load(), 0)
	})
}

func TestAUUIDIsOneTokenInAnyLetterCase(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		capitals := r
		capitals.Token = strings.ToUpper(r.Token)
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			_, _ = fmt.Fprintf(rw, `{"token": %q, "status": "completed", "signers": []}`, capitals.Token)
			return true
		})
		w.track(recordOf(capitals))
		testkit.Equal(t, w.send(capitals, &events.DocCompleted{}), 200)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200)
		testkit.Equal(t, w.check().Duplicates, 1)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
		testkit.Equal(t, len(w.history(capitals.Token).Deliveries), 2)

		w.track(inbox.Request{Token: "Abc", Done: true}) // Any other token keeps its case.
		_, err := w.Find(w.ctx, "abc")
		testkit.ErrorIs(t, err, inbox.ErrNotFound)
	})
}
