package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestACheckStaysOpenBesideATaskThatMayRejectItsEvent(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		r, other := w.loan("loan-1"), w.replica()
		w.breakStatus()
		testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503) // It is planted.
		var overtaken atomic.Bool
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			if overtaken.Swap(true) {
				return false
			}
			w.completeUnheard(r) // This happens while the answer below is on its way.
			_, err := other.Check(w.ctx)
			w.must(err)
			_, _ = fmt.Fprintf(rw, `{"token": %q, "status": "sent", "signers": []}`, r.Token)
			return true
		})
		w.checkFor(2*day, day)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

func TestManyCopiesOfASkippedEventComeToAnEnd(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		r, key := w.create("loan-1"), w.Key("")
		w.unheard(func() error { return w.Cancel(r.ID) })
		body := payload(key, r, &events.DocCanceled{})
		for range 20 {
			body = append(body, ' ')
			testkit.Equal(t, w.post(key, body), 200)
		}
		w.failWith(webhook.ErrSkip)
		w.track(recordOf(r))
		w.checkFor(2*day, day/2)
		testkit.Equal(t, w.history("loan-1").Open, false)
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestWorkThatTheDatabaseRefusesBacksOff(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, archive: true}, func(t *testing.T, w *world) {
		const loans = 20
		for i := range loans {
			r := w.create(fmt.Sprint("loan-", i))
			w.must(w.Complete(r.ID))
			w.track(recordOf(r))
		}
		rig.Exec(t, w.db, `ALTER TABLE sonarsign_pdfs RENAME TO away`)
		_, _ = w.failingCheck()
		testkit.Equal(t, w.queries.Load(), 2*loans) // One is the delivery's, and one the check's.
		testkit.Equal(t, w.health().Problems[inbox.ProblemReceiverStuck], loans)
	})
}

func TestAPDFWhoseTryCannotBeCountedBacksOff(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, proven: true, archive: true}, func(t *testing.T, w *world) {
		w.paid(1)
		rig.Exec(t, w.db, `CREATE TRIGGER refuse BEFORE UPDATE ON sonarsign_tasks WHEN NEW.state = 'running'
			BEGIN SELECT RAISE(ABORT, 'the database refuses'); END`)
		ctx, cancel := context.WithTimeout(w.ctx, 20*time.Second)
		defer cancel()
		report, err := w.Check(ctx)
		testkit.Contains(t, err, "the database refuses")
		testkit.Equal(t, len(report.Failures), 1)
		testkit.Equal(t, w.health().Problems[inbox.ProblemPDFFailed], 1)

		rig.Exec(t, w.db, `DROP TRIGGER refuse`)
		w.checkFor(time.Hour, 10*time.Minute)
		testkit.Equal(t, w.history("loan-0").PDF != nil, true)
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestASkippedCompletionLeadsToItsDocSigned(t *testing.T) {
	onlySigned := func(w *world) webhook.Receiver {
		return &webhook.Router{DocSigned: func(ctx context.Context, e *events.DocSigned) error { return w.Receive(ctx, e) }}
	}
	onEachStore(t, setup{stores: oneStore, proven: true, receiver: onlySigned}, func(t *testing.T, w *world) {
		dismissed, left := w.loan("dismissed"), w.loan("left")
		w.check()
		w.completeUnheard(dismissed, left)
		testkit.Equal(t, w.send(dismissed, &events.DocCompleted{}), 200)
		testkit.Equal(t, w.send(left, &events.DocCompleted{}), 200)
		w.must(w.Dismiss(w.ctx, "dismissed", ""))
		w.checkFor(time.Hour, 10*time.Minute)
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, dismissed, left))
		testkit.ErrorIs(t, w.health().Err(), nil)
	})
}

func TestAnUnprovenCopyDoesNotEndTheRetryOfAdopt(t *testing.T) {
	var failed atomic.Bool
	failOnce := func(context.Context, events.Event) (*inbox.Request, error) {
		if !failed.Swap(true) {
			return nil, errBug
		}
		return &inbox.Request{}, nil
	}
	onEachStore(t, setup{stores: oneStore, options: inbox.Options{Adopt: failOnce}}, func(t *testing.T, w *world) {
		r, shared, own := w.create("loan-1"), w.Key(""), w.ownKey(ours)
		testkit.Equal(t, w.post(own, payload(own, r, &events.DocCompleted{})), 503)
		testkit.Equal(t, w.post(shared, payload(shared, r, &events.DocCompleted{})), 200)
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
	})
}

func TestRequestsThatClosedOnA404AreNoImport(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, proven: true}, func(t *testing.T, w *world) {
		w.intercept(answering(404))
		for _, r := range w.loans(20) {
			w.must(w.Complete(r.ID))
		}
		w.check()
		w.intercept(nil)
		w.completeUnheard(w.loan("new"))
		testkit.Equal(t, w.check().Recovered, 1)
	})
}

func TestA429IsNoFailureOfAPDF(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, archive: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.must(w.Complete(r.ID))
		w.intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			rw.Header().Set("Retry-After", "1800")
			rw.WriteHeader(429)
			return true
		})
		_, err := w.failingCheck()
		testkit.Contains(t, err, "stopped early")
		testkit.ErrorIs(t, w.health().Err(), nil)

		w.intercept(nil)
		w.restart()
		w.check()
		testkit.Equal(t, w.history("loan-1").PDF.Size, int64(len(w.Server.PDF(r.ID))))
	})
}

// askingToWait is an interceptor that gives that status, with Retry-After, on the paths that hold a text.
func askingToWait(status int, path string) interceptor {
	return func(rw http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, path) {
			return false
		}
		rw.Header().Set("Retry-After", "3600")
		return answering(status)(rw, r)
	}
}

func TestAPDFThatAsksUsToWaitIsAProblemAndPausesNothingElse(t *testing.T) {
	onEachStore(t, setup{stores: oneStore, archive: true}, func(t *testing.T, w *world) {
		for name, fault := range map[string]interceptor{
			"the API has it not ready": askingToWait(503, "/signed-file"),
			"its host limits us":       askingToWait(429, "/_signed-files/"),
		} {
			slow, other := w.loan(name), w.loan("beside "+name)
			w.interceptAll(fault)
			w.must(w.Complete(slow.ID))
			w.attempt()
			w.wantProblems(inbox.ProblemPDFFailed)
			w.must(w.Cancel(other.ID))
			testkit.Equal(t, w.answer(), 200)

			w.interceptAll(nil)
			w.checkFor(time.Hour, time.Hour)
			w.wantPDF(slow)
			w.wantHealthy()
		}
	})
}

func TestADeliveryThatTheAPIKeepsPuttingOffIsAFault(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.intercept(askingToWait(503, "/"))
		w.must(w.Complete(r.ID))
		for range 3 {
			testkit.ErrorIs(t, w.health().Err(), nil)
			w.pass(9 * time.Minute)
			testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503) // A repeat does not start the wait anew.
			w.attempt()
		}
		testkit.Contains(t, w.health().Err(), "overdue", "the API limits you")
		testkit.Equal(t, len(w.problems()), 0)

		w.intercept(nil)
		w.restart()
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, r))
		w.wantHealthy()
	})
}

func TestRunIgnoredRunsEachRefusalThatHasNoMark(t *testing.T) {
	for name, proven := range map[string]bool{"proven": true, "confirmed": false} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, setup{stores: bothDatabases, proven: proven}, func(t *testing.T, w *world) {
				r := w.Create(sonarviewtest.Document{Organization: ours, Signers: []events.Person{{Name: "A"}, {Name: "B"}}})
				w.track(recordOf(r))
				w.must(w.Refuse(r.ID, 0, "first"))
				w.track(inbox.Request{Token: r.Token, Done: true})
				w.must(w.Refuse(r.ID, 1, "second"))
				w.take()

				for range 2 {
					_, err := w.RunIgnored(w.ctx, r.Token, events.TypeDocRefused)
					w.must(err)
				}
				testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "second")
			})
		})
	}
}

func TestARepeatBringsBackAnExpiredBodyButNoErasedOne(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		expired, erased := w.create("expired"), w.create("erased")
		w.must(errors.Join(w.Cancel(expired.ID), w.Cancel(erased.ID)))
		sent := []inbox.Delivery{w.delivery(expired.Token), w.delivery(erased.Token)}
		w.pass(31 * day)
		w.check()
		testkit.Equal(t, w.delivery(expired.Token).Body, nil)
		w.must(w.Erase(w.ctx, "erased"))

		for _, d := range sent {
			testkit.Equal(t, w.Dispatch(w.ctx, d.Body, d.Signature).StatusCode, 200)
		}
		testkit.Equal(t, w.delivery(expired.Token).Body, sent[0].Body)
		testkit.Equal(t, w.delivery(erased.Token).Body, nil)
	})
}
