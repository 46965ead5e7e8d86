package inbox_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func planted() *events.DocRefused { return &events.DocRefused{Signer: ana, Reason: "planted"} }

// ownKey lists a key of that organization alone, and leaves the account's in use.
func (w *world) ownKey(organization string) webhook.Secret {
	w.SetScope(events.ScopeOrganization)
	defer w.SetScope(events.ScopeAccount)
	return w.Key(organization)
}

func TestASiblingCannotForge(t *testing.T) {
	onEachStore(t, setup{receiver: everything}, func(t *testing.T, w *world) {
		const org, account = events.ScopeOrganization, events.ScopeAccount
		r, shared, hers := w.loan("loan-1"), w.Key(""), w.ownKey(sister)
		for name, c := range map[string]struct {
			key               webhook.Secret
			scope             events.Scope
			owner, externalID string
			status            int
		}{
			"shared key, our ids":           {shared, account, ours, "loan-1", 503},
			"shared key, claims proof":      {shared, org, ours, "loan-1", 503},
			"shared key, other external id": {shared, account, ours, "loan-2", 403},
			"shared key, her name":          {shared, account, sister, "loan-1", 403},
			"her key, our name":             {hers, org, ours, "loan-1", 403},
			"her key, her name":             {hers, org, sister, "loan-1", 403},
			"her key, lowers its proof":     {hers, account, "", "loan-1", 403},
		} {
			for _, kind := range events.Types() {
				e := webhooktest.Event(kind)
				*e.Common() = events.Base{Type: kind,
					Envelope: events.Envelope{Token: r.Token, ExternalID: c.externalID, Signers: []events.Signer{{Name: ana.Name, Email: ana.Email}}},
					Origin:   events.Origin{SignedScope: c.scope, ClaimedOrganization: c.owner}}
				if got := w.post(c.key, webhooktest.Payload(e)); got != c.status {
					t.Errorf("%s, %s: got %d, want %d", name, kind, got, c.status)
				}
			}
		}
		for _, d := range w.history("loan-1").Deliveries {
			testkit.Equal(t, d.Standing, inbox.StandingContradicted)
		}
		w.check()
		testkit.Equal(t, w.effects(), 0)

		w.must(w.Complete(r.ID))
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

// wantOnlyTheTrueRefusal lets Ana decline unheard, and runs the checks of two days.
func (w *world) wantOnlyTheTrueRefusal(ref string) {
	w.t.Helper()
	w.unheard(func() error { return w.Refuse(w.history(ref).ID, 0, "the rate") })
	for range 2 {
		w.pass(day)
		w.check()
	}
	e := takeOne[*events.DocRefused](w)
	testkit.Equal(w.t, e.Reason, "")
	testkit.Equal(w.t, e.Recovered, true)
	testkit.Equal(w.t, w.delivery(ref).Standing, inbox.StandingContradicted)
}

func TestAPlantedRefusalNeverPassesLater(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("tracked")
		testkit.Equal(t, w.send(r, planted()), 503)
		w.breakStatus()
		testkit.Equal(t, w.send(r, planted()), 503) // A repeat that learns nothing clears nothing.
		w.intercept(nil)
		w.wantOnlyTheTrueRefusal("tracked")

		early := w.create("planted before Track")
		testkit.Equal(t, w.send(early, planted()), 200)
		w.track(recordOf(early))
		w.check()
		w.wantOnlyTheTrueRefusal(early.ExternalID)
	})
}

func TestHeldRefusalsThatDisagreeGiveNoReason(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		testkit.Equal(t, w.send(r, planted()), 200) // It is held, so nothing contradicts it.
		w.must(w.Refuse(r.ID, 0, "the rate"))
		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "")
		testkit.Equal(t, len(w.history("loan-1").Deliveries), 2)
	})
}

func TestASlowRepeatDoesNotReviveAContradictedDelivery(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		var overtaken atomic.Bool
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			if overtaken.Swap(true) {
				return false
			}
			w.send(r, planted()) // This one is contradicted while the first still waits.
			rw.WriteHeader(500)
			return true
		})
		testkit.Equal(t, w.send(r, planted()), 503)
		w.wantOnlyTheTrueRefusal("loan-1")
	})
}

func TestANewArrivalIsJudgedAfresh(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		refusal := &events.DocRefused{Signer: ana, Reason: "the rate"}
		testkit.Equal(t, w.send(r, refusal), 503) // The API lags.
		w.unheard(func() error { return w.Refuse(r.ID, 0, "the rate") })
		testkit.Equal(t, w.send(r, refusal), 200)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.Equal(t, w.delivery("loan-1").Standing, inbox.StandingConfirmed)
	})
}

func TestAProvenDeliveryGoesBeforeAnUnprovenOne(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		own := w.ownKey(ours)
		for _, plantedWhen := range []string{"before Track", "after Track"} {
			r := w.create(plantedWhen)
			w.unheard(func() error { return w.Refuse(r.ID, 0, "the rate") })
			if plantedWhen == "before Track" {
				w.send(r, planted())
			}
			w.post(own, payload(own, r, &events.DocRefused{Signer: ana, Reason: "the rate"}))
			w.track(recordOf(r))
			if plantedWhen == "after Track" {
				w.send(r, planted())
			}
			w.check()
			if reason := takeOne[*events.DocRefused](w).Reason; reason != "the rate" {
				t.Errorf("planted %s: the reason is %q", plantedWhen, reason)
			}
			testkit.ErrorIs(t, w.health().Err(), nil)
		}
	})
}

func TestSoleOrganizationNeedsNoQuery(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{SoleOrganization: true}}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{Token: r.Token, ExternalID: "loan-1"})
		other := r
		other.ExternalID = "loan-2"
		testkit.Equal(t, w.send(other, &events.DocCanceled{}), 403)

		w.must(w.Complete(r.ID))
		testkit.Contains(t, takeOne[*events.DocCompleted](w).SignedFile, w.URL)
		testkit.Equal(t, w.queries.Load(), 0)
	})
}

func TestSoleOrganizationLapses(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{SoleOrganization: true}}, func(t *testing.T, w *world) {
		r, early := w.loan("loan-1"), w.create("early")
		w.ownKey(sister)
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		testkit.Contains(t, &w.log, "SoleOrganization no longer counts")
		testkit.Equal(t, w.send(early, &events.DocCompleted{}), 200)

		w.restart() // This replica has not read the list.
		w.track(recordOf(early))
		w.check()
		testkit.Equal(t, w.effects(), 0)

		w.must(w.Complete(r.ID))
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}
