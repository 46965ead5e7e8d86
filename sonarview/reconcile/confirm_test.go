package reconcile_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var ana = events.Person{Name: "Ana", Email: "ana@example.com"}

// account has organization A, which receives behind Confirm and Once, and its
// sibling B.
type account struct {
	*sonarviewtest.Server
	ours     sonarview.Request
	records  sync.Map // from token to reconcile.Record
	got      inbox
	receiver webhook.Receiver
	handler  http.Handler
}

func newAccount(t *testing.T, scope events.Scope) *account {
	t.Helper()
	a := &account{Server: sonarviewtest.NewServer(&sonarviewtest.Options{Organization: "A", Scope: scope})}
	t.Cleanup(a.Close)
	a.ours = a.Create(sonarviewtest.Document{ExternalID: "order-1", Signers: []events.Person{ana}})
	a.store(a.ours)
	a.receiver = reconcile.Confirm(a.Client().Status, func(_ context.Context, e events.Event) (reconcile.Record, error) {
		if record, ok := a.records.Load(e.Common().Token); ok {
			return record.(reconcile.Record), nil
		}
		if e.Common().ClaimedOrganization == "A" {
			return reconcile.Record{}, errors.New("not stored yet")
		}
		return reconcile.Record{}, webhook.ErrSkip
	}, dedupe.Once(dedupe.NewMemory(nil), &a.got))
	a.handler, _ = listen(t, a.Server, a.receiver)
	return a
}

func (a *account) store(r sonarview.Request) {
	a.records.Store(r.Token, reconcile.Record{RequestID: r.ID, Organization: r.Organization, ExternalID: r.ExternalID})
}

func (a *account) send(key webhook.Secret, e events.Event, base events.Base) int {
	base.Type = e.Common().Type
	*e.Common() = base
	w := httptest.NewRecorder()
	a.handler.ServeHTTP(w, webhooktest.NewRequest(key, e))
	return w.Code
}

func claim(token, externalID string, scope events.Scope, organization string) events.Base {
	return events.Base{
		Envelope: events.Envelope{Token: token, ExternalID: externalID, Signers: []events.Signer{{Name: ana.Name, Email: ana.Email}}},
		Origin:   events.Origin{SignedScope: scope, ClaimedOrganization: organization},
	}
}

func TestASiblingCannotForge(t *testing.T) {
	const org, acct = events.ScopeOrganization, events.ScopeAccount
	a := newAccount(t, acct)
	shared := a.Key("")
	a.SetScope(org)
	own := a.Key("B")
	a.SetScope(acct)
	theirs := a.Create(sonarviewtest.Document{Organization: "B", ExternalID: "order-1"})
	testkit.Must(t, a.Complete(theirs.ID))

	for name, c := range map[string]struct {
		key    webhook.Secret
		base   events.Base
		status int
	}{
		"shared key, the owner's ids":   {shared, claim(a.ours.Token, "order-1", acct, "A"), 503},
		"shared key, claims proof":      {shared, claim(a.ours.Token, "order-1", org, "A"), 503},
		"shared key, other external id": {shared, claim(a.ours.Token, "order-2", acct, "A"), 403},
		"shared key, own name":          {shared, claim(a.ours.Token, "order-1", acct, "B"), 403},
		"own key, the owner's ids":      {own, claim(a.ours.Token, "order-1", org, "A"), 403},
		"own key, the owner's token":    {own, claim(a.ours.Token, "", org, "B"), 403},
		"own key, names nobody":         {own, claim(a.ours.Token, "order-1", org, ""), 403},
		"own key, lowers its proof":     {own, claim(a.ours.Token, "order-1", acct, ""), 403},
		"own key, the external id":      {own, claim(theirs.Token, "order-1", org, "B"), 200},
	} {
		for _, typ := range events.Types() {
			if got := a.send(c.key, webhooktest.Event(typ), c.base); got != c.status {
				t.Errorf("%s, %s: got %d, want %d", name, typ, got, c.status)
			}
		}
	}
	testkit.Equal(t, a.send(shared, &events.Unknown{}, claim(a.ours.Token, "", acct, "A")), 200)
	testkit.Equal(t, len(a.got.take()), 0)

	testkit.Must(t, a.Complete(a.ours.ID)) // The forgeries have not swallowed it.
	testkit.Equal(t, len(a.got.take()), 2)
}

func TestAForgeryThatRacesTheRealEventCarriesOnlyTheTruth(t *testing.T) {
	a := newAccount(t, events.ScopeAccount)
	a.SetEndpoint("")
	testkit.Must(t, a.Complete(a.ours.ID))
	forged := claim(a.ours.Token, "", events.ScopeAccount, "A")
	forged.Signers[0].Name = "Mallory"
	const link = "https://files.example.invalid/theirs.pdf"
	testkit.Equal(t, a.send(a.Key(""), &events.DocCompleted{SignedFile: link}, forged), 200)
	testkit.Equal(t, a.send(a.Key(""), &events.DocSigned{SignedFile: link}, forged), 200)
	testkit.Equal(t, a.send(a.Key(""), &events.DocCanceled{}, forged), 503)

	truth, err := a.Client().Status(t.Context(), a.ours.ID)
	testkit.Must(t, err)
	base := func(typ events.Type) events.Base {
		return events.Base{Type: typ, Envelope: truth.Envelope, RequestID: a.ours.ID,
			Origin: events.Origin{SignedScope: events.ScopeAccount, ClaimedOrganization: "A", KeyScope: events.ScopeAccount}}
	}
	testkit.Equal(t, a.got.take(), []events.Event{
		&events.DocCompleted{Base: base(events.TypeDocCompleted)},
		&events.DocSigned{Base: base(events.TypeDocSigned), Signer: ana},
	})
}

func TestRealEventsPassUnderEitherScope(t *testing.T) {
	for _, scope := range []events.Scope{events.ScopeAccount, events.ScopeOrganization} {
		t.Run(string(scope), func(t *testing.T) {
			a := newAccount(t, scope)
			second, third := a.Create(sonarviewtest.Document{}), a.Create(sonarviewtest.Document{})
			a.store(second)
			a.store(third)
			testkit.Must(t, a.View(a.ours.ID, 0))
			a.SetOutage(scope == events.ScopeOrganization) // A proven event needs no query.
			testkit.Must(t, errors.Join(a.Refuse(a.ours.ID, 0, "no"), a.Cancel(a.ours.ID), a.Expire(second.ID), a.Complete(third.ID)))
			got := a.got.take()
			testkit.Equal(t, len(got), 6)
			testkit.Equal(t, got[1].(*events.DocRefused).Reason, "no")
			testkit.Equal(t, got[5].Common().RequestID, third.ID)
			testkit.Equal(t, got[5].(*events.DocCompleted).SignedFile != "", scope == events.ScopeOrganization)

			a.SetOutage(false)
			report, err := reconcile.Run(t.Context(), a.Client().Status, upTo(3), a.receiver, nil)
			testkit.Must(t, err)
			testkit.Equal(t, report, reconcile.Report{Checked: 3, Duplicates: 4})
		})
	}
}

func TestTheRecordSuppliesAMissingExternalID(t *testing.T) {
	a := newAccount(t, events.ScopeAccount)
	recovered := &events.DocCanceled{Base: events.Base{Envelope: events.Envelope{Token: a.ours.Token}, Recovered: true}}
	testkit.Must(t, a.receiver.Receive(t.Context(), recovered))
	testkit.Equal(t, a.got.take()[0].Common().ExternalID, "order-1")
}

func TestAnEarlyEventIsProcessedLater(t *testing.T) {
	a := newAccount(t, events.ScopeAccount)
	early := a.Create(sonarviewtest.Document{})
	testkit.Must(t, a.Cancel(early.ID))
	testkit.Equal(t, a.Attempts()[0].StatusCode, 503)
	a.store(early)
	a.Advance(time.Minute)
	testkit.Equal(t, len(a.got.take()), 1)
}

func TestAWrongRecordConfirmsNothing(t *testing.T) {
	a := newAccount(t, events.ScopeAccount)
	other := a.Create(sonarviewtest.Document{})
	a.SetEndpoint("")
	testkit.Must(t, a.Complete(other.ID))
	e := &events.DocCompleted{Base: events.Base{Type: events.TypeDocCompleted, Envelope: a.ours.Envelope}}

	a.records.Store(a.ours.Token, reconcile.Record{RequestID: other.ID})
	testkit.ErrorIs(t, a.receiver.Receive(t.Context(), e), reconcile.ErrUnconfirmed)
	a.records.Store(a.ours.Token, reconcile.Record{})
	testkit.Contains(t, a.receiver.Receive(t.Context(), e), "no RequestID")
}
