package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestAProvenEventRunsOnceAndIsStored(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r, key := w.loan("loan-1"), w.Key("")
		r.ExternalID = "" // The record supplies it.
		body := append(payload(key, r, &events.DocCompleted{SignedFile: "https://files.example.invalid/1.pdf"}), " \r\n"...)
		for range 3 {
			testkit.Equal(t, w.post(key, body), 200)
		}

		e := takeOne[*events.DocCompleted](w)
		testkit.Equal(t, e.RequestID, r.ID)
		testkit.Equal(t, e.ExternalID, "loan-1")
		testkit.Equal(t, e.SignedFile, "https://files.example.invalid/1.pdf")
		testkit.Equal(t, w.effects(), 1)
		testkit.Equal(t, w.queries.Load(), 0)

		d := w.delivery("loan-1")
		if !d.LastAt.After(d.FirstAt) {
			t.Errorf("it first came at %v, and last at %v", d.FirstAt, d.LastAt)
		}
		testkit.Equal(t, d, inbox.Delivery{
			Delivery:  webhook.Delivery{Body: body, KeyID: key.KeyID, KeyScope: events.ScopeOrganization, KeyOrganization: ours, OrganizationField: d.OrganizationField},
			Signature: webhooktest.Sign(key, body), Type: events.TypeDocCompleted,
			Standing: inbox.StandingProven, Outcome: inbox.OutcomeProcessed, Arrivals: 3, FirstAt: d.FirstAt, LastAt: d.LastAt,
		})

		testkit.Equal(t, w.post(w.RotateKey(), body), 200)
		testkit.Equal(t, w.history("loan-1").Deliveries[1].Outcome, inbox.OutcomeDuplicate)
	})
}

func TestAnUnprovenEventIsConfirmedAndItsDuplicatesAreNot(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		testkit.Equal(t, takeOne[*events.DocCompleted](w).SignedFile, "") // A sibling could have written it.
		testkit.Equal(t, w.history("loan-1").Deliveries[0].Standing, inbox.StandingConfirmed)
		testkit.Equal(t, w.queries.Load(), 1)

		w.must(w.client().Resend(w.ctx, r.ID))
		testkit.Equal(t, w.answer(), 200)
		testkit.Equal(t, w.queries.Load(), 1)
		testkit.Equal(t, w.effects(), 1)
	})
}

func TestNothingUnverifiedIsStored(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		key := w.Key("")
		body := payload(key, w.loan("loan-1"), &events.DocCompleted{})
		testkit.Equal(t, w.post(webhook.NewSecret(key.KeyID, "a guess"), body), 401)
		testkit.Equal(t, w.post(webhook.NewSecret("unlisted", "a guess"), body), 401)
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM sonarsign_deliveries`), 0)
	})
}

func TestABodyThatDoesNotDecodeIsKept(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		body := fmt.Appendf(nil, `{"token": %q, "signers": [%s`, strings.ToUpper(r.Token), "\x00\xff")
		testkit.Equal(t, w.post(w.Key(""), body), 503)
		d := w.delivery("loan-1")
		testkit.Equal(t, d.Body, body)
		testkit.Equal(t, d.Outcome, inbox.OutcomeRejected)
		testkit.Equal(t, w.check().Delivered, 0)

		testkit.Equal(t, w.post(w.Key(""), nil), 503)
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM sonarsign_deliveries`), 2)
	})
}

func TestAwkwardTextIsStoredAndProcessed(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan(`o'Brien @name $1 ?1 {bytes} ç`)
		w.failWith(errors.New("cut \xff\x00 " + strings.Repeat("long ", 1000)))
		w.must(w.Refuse(r.ID, 0, "a\x00b"))
		testkit.Contains(t, w.delivery(r.ExternalID).Failure, "cut")
		w.failWith(nil)
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "a\uFFFDb")

		r.Token = strings.Repeat("\x00long", 20_000)
		testkit.Equal(t, w.send(r, &events.DocCanceled{}), 200)
	})
}

func TestASignatureOfACompletedEnvelopeIsItsCompletion(t *testing.T) {
	onEachStore(t, setup{proven: true, receiver: everything}, func(t *testing.T, w *world) {
		signature, completion := events.TypeDocSigned, events.TypeDocCompleted
		for name, c := range map[string]struct{ sent, want []events.Type }{
			"doc_signed alone":    {[]events.Type{signature, signature}, []events.Type{signature, completion}},
			"doc_signed first":    {[]events.Type{signature, completion}, []events.Type{signature, completion}},
			"doc_completed first": {[]events.Type{completion, signature}, []events.Type{completion, signature}},
		} {
			r := w.loan(name)
			for _, kind := range c.sent {
				w.send(r, webhooktest.Event(kind))
			}
			if got := typesOf(w.take()); fmt.Sprint(got) != fmt.Sprint(c.want) {
				t.Errorf("%s: the receiver got %v, want %v", name, got, c.want)
			}
		}

		w.send(w.loan("unfinished"), &events.DocSigned{Base: events.Base{Envelope: events.Envelope{Status: events.StatusInProgress}}})
		takeOne[*events.DocSigned](w)
	})
}

func TestOfTwoEventsInADeliveryOnlyTheFailedOneRunsAgain(t *testing.T) {
	onEachStore(t, setup{proven: true, receiver: everything}, func(t *testing.T, w *world) {
		for _, failing := range []events.Type{events.TypeDocSigned, events.TypeDocCompleted} {
			w.beforeEach(func(_ context.Context, e events.Event) error {
				return map[events.Type]error{failing: errBug}[e.Common().Type]
			})
			testkit.Equal(t, w.send(w.loan(string(failing)), &events.DocSigned{}), 503)
			testkit.Equal(t, len(w.take()), 1)
			w.failWith(nil)
			w.check()
			testkit.Equal(t, typesOf(w.take()), []events.Type{failing})
			testkit.Equal(t, w.delivery(string(failing)).Failure, "")
		}
	})
}

func TestViewsAndUnknownTypesRunAtEachArrival(t *testing.T) {
	onEachStore(t, setup{proven: true, receiver: everything}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		for range 2 {
			testkit.Equal(t, w.send(r, &events.DocViewed{}), 200)
			testkit.Equal(t, w.send(r, webhooktest.Event("doc_renewed")), 200)
		}
		testkit.Equal(t, w.effectsOf(events.TypeDocViewed), times(2, r))
		testkit.Equal(t, w.effectsOf("doc_renewed"), times(2, r))

		w.SetScope(events.ScopeAccount)
		testkit.Equal(t, w.send(r, webhooktest.Event("doc_renewed")), 200) // Nothing can confirm it.
		w.pass(day)
		w.check()
		testkit.Equal(t, w.effects(), 4)
	})
}

func TestAFailedDeliveryIsRetriedWithoutTheProvider(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.beforeEach(func(ctx context.Context, _ events.Event) error {
			panic(errors.Join(errBug, w.kind.Write(ctx, `INSERT INTO effects VALUES ('half', 'done')`)))
		})
		testkit.Equal(t, w.send(r, &events.DocRefused{Signer: ana, Reason: "the rate"}), 503)
		testkit.Equal(t, w.effects(), 0)
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeFailed)
		testkit.Contains(t, w.delivery("loan-1").Failure, errBug.Error())
		testkit.Equal(t, w.health().Failing, 1)

		w.failWith(nil)
		w.RevokeKey(w.Key("").KeyID) // The origin counts as it stood at arrival.
		w.restart()
		testkit.Equal(t, w.check(), inbox.Report{Checked: 1, Delivered: 1})
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeProcessed)
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestProcessedIsNeverOverwritten(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		testkit.Equal(t, w.send(r, &events.DocViewed{}), 200)
		w.failWith(errBug)
		testkit.Equal(t, w.send(r, &events.DocViewed{}), 503)
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeProcessed)
	})
}

func TestADoneRequestKeepsDeliveriesAndRunsNothing(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{Token: r.Token, Done: true})
		w.track(recordOf(r)) // It never undoes Done.
		w.must(w.Cancel(r.ID))
		testkit.Equal(t, w.answer(), 200)
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeIgnored)
		testkit.Equal(t, w.check(), inbox.Report{})
		_, err := w.Sync(w.ctx, "loan-1")
		w.must(err)
		testkit.Equal(t, w.effects(), 0)
		testkit.Equal(t, w.queries.Load(), 0)
	})
}

func TestDispatchAndObserve(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		var outcomes []webhook.Outcome
		w.options.Verifier.Observe = func(_ context.Context, o webhook.Observation) { outcomes = append(outcomes, o.Outcome) }
		w.restart()
		key := w.Key("")
		body := payload(key, w.loan("loan-1"), &events.DocExpired{})
		dispatch := func() webhook.Reply { return w.Dispatch(w.ctx, body, webhooktest.Sign(key, body)) }

		w.failWith(errBug)
		testkit.Equal(t, dispatch(), webhook.Reply{StatusCode: 503, Headers: map[string]string{"Retry-After": "30"}})
		w.failWith(nil)
		testkit.Equal(t, dispatch().StatusCode, 200)
		testkit.Equal(t, dispatch().StatusCode, 200)
		testkit.Equal(t, outcomes, []webhook.Outcome{webhook.OutcomeReceiverFailed, webhook.OutcomeProcessed, webhook.OutcomeDuplicate})
		testkit.Equal(t, w.delivery("loan-1").Body, body)
	})
}

func TestAHandlerBehindForwardGetsTrueEventsOnce(t *testing.T) {
	forward := func(w *world) webhook.Receiver {
		return webhook.Forward(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if e, err := events.Parse(body); err != nil || w.Receive(r.Context(), e) != nil {
				rw.WriteHeader(500)
			}
		}))
	}
	onEachStore(t, setup{receiver: forward}, func(t *testing.T, w *world) {
		heard, missed, forged := w.loan("heard"), w.loan("missed"), w.loan("forged")
		testkit.Equal(t, w.send(forged, &events.DocCompleted{}), 503)
		w.failWith(errBug)
		w.must(w.Complete(heard.ID))
		testkit.Equal(t, w.answer(), 503)
		w.failWith(nil)
		w.pass(time.Hour)
		w.unheard(func() error { return w.Complete(missed.ID) })
		testkit.Equal(t, w.check().Recovered, 2) // A completion is both events.
		w.must(w.Resend(w.ctx, "heard"))
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, heard, missed))
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, heard, missed))
	})
}

func TestDatabaseErrorsGive503(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		for _, table := range []string{"sonarsign_deliveries", "sonarsign_requests", "sonarsign_marks", "sonarsign_events", "effects"} {
			r, before := w.loan(table), w.effects()
			rig.Exec(t, w.db, `ALTER TABLE `+table+` RENAME TO away`)
			status := w.send(r, &events.DocCompleted{})
			rig.Exec(t, w.db, `ALTER TABLE away RENAME TO `+table)
			if status != 503 || w.effects() != before {
				t.Errorf("without %s: the answer is %d, with %d effects", table, status, w.effects()-before)
			}
			if status := w.send(r, &events.DocCompleted{}); status != 200 || w.effects() != before+1 {
				t.Errorf("with %s back: the answer is %d, with %d effects", table, status, w.effects()-before)
			}
		}

		r := w.loan("done")
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200)
		w.store.Close()
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		testkit.Equal(t, w.send(w.create("untracked"), &events.DocCompleted{}), 503)
		_, err := w.Check(w.ctx)
		testkit.Contains(t, err, "closed")
		_, err = w.Health(w.ctx)
		testkit.Contains(t, err, "closed")
	})
}
