package inbox_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func (w *world) checkOnThreeReplicas() {
	w.t.Helper()
	replicas := []*inbox.Inbox{w.Inbox, w.replica(), w.replica()}
	w.must(together(3, func(i int) error {
		_, err := replicas[i].Check(w.ctx)
		return err
	}))
}

func TestThreeReplicasAskAboutEachRequestOnce(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		loans := w.loans(120)
		w.check()
		w.pass(day)
		for _, r := range loans[:40] {
			w.unheard(func() error { return w.Complete(r.ID) })
		}
		var asked sync.Map
		w.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if _, again := asked.LoadOrStore(r.URL.Path, true); again {
				t.Errorf("%s was asked for twice", r.URL.Path)
			}
			return false
		})
		w.checkOnThreeReplicas()
		testkit.Equal(t, w.queries.Load(), 2*120)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans[:40]...))
	})
}

// A view has no mark, so only the taking of its row keeps it from running twice.
func TestThreeReplicasTakeEachHeldDeliveryOnce(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		for range 50 {
			w.must(w.View(w.create("").ID, 0))
		}
		for _, r := range w.Requests() {
			w.track(recordOf(r))
		}
		w.checkOnThreeReplicas()
		testkit.Equal(t, w.effectsOf(events.TypeDocViewed), times(1, w.Requests()...))
	})
}

func TestDeliveriesAndChecksThatRaceApplyEachEventOnce(t *testing.T) {
	onEachStore(t, setup{receiver: everything}, func(t *testing.T, w *world) {
		loans, key := w.loans(8), w.Key("")
		for _, r := range loans {
			w.unheard(func() error { return w.Complete(r.ID) })
		}
		replicas := []*inbox.Inbox{w.Inbox, w.replica(), w.replica()}
		w.must(together(3+6*len(loans), func(i int) error {
			box := replicas[i%3]
			if i >= 6*len(loans) {
				_, err := box.Check(w.ctx)
				return err
			}
			body := payload(key, loans[i/6], []events.Event{&events.DocSigned{}, &events.DocCompleted{}}[i%2])
			return untilAcknowledged(w.ctx, box, body, webhooktest.Sign(key, body))
		}))
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))
		testkit.Equal(t, w.effectsOf(events.TypeDocSigned), times(1, loans...))
	})
}

// untilAcknowledged tries a few times, since a burst may fill the pool.
func untilAcknowledged(ctx context.Context, box *inbox.Inbox, body []byte, signature string) error {
	var status int
	for range 4 {
		if status = box.Dispatch(ctx, body, signature).StatusCode; status == 200 {
			return nil
		}
	}
	return fmt.Errorf("the answer is still %d", status)
}

func TestAReceiverMayUseThePool(t *testing.T) {
	for _, connections := range []int{1, 2} {
		t.Run(fmt.Sprint("a pool of ", connections), func(t *testing.T) {
			onEachStore(t, setup{proven: true, connections: connections}, func(t *testing.T, w *world) {
				loans, key := w.loans(12), w.Key("")
				for _, r := range loans {
					w.unheard(func() error { return w.Cancel(r.ID) })
				}
				w.beforeEach(func(ctx context.Context, _ events.Event) error {
					return w.store.Exec(ctx, `INSERT INTO effects VALUES ('own', 'pool')`)
				})
				w.must(together(1+2*len(loans), func(i int) error {
					if i == 2*len(loans) {
						_, err := w.Check(w.ctx)
						return err
					}
					body := payload(key, loans[i/2], &events.DocCanceled{})
					return untilAcknowledged(w.ctx, w.Inbox, body, webhooktest.Sign(key, body))
				}))
				testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, loans...))
				testkit.Equal(t, w.effectsOf("pool"), map[string]int{"own": 12})
			})
		})
	}
}

// A running receiver locks its delivery's row. A check that waited for the row
// would hold the pool's last connection.
func TestACheckDoesNotWaitForARunningReceiver(t *testing.T) {
	s := setup{proven: true, only: dedupe.PostgreSQL, connections: 2, options: inbox.Options{KeepBodies: time.Hour}}
	onEachStore(t, s, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.failWith(webhook.ErrSkip)
		testkit.Equal(t, w.send(r, &events.DocCanceled{}), 200)
		w.pass(31 * day)
		w.beforeEach(func(context.Context, events.Event) error {
			ctx, cancel := context.WithTimeout(w.ctx, 20*time.Second)
			defer cancel()
			_, err := w.Check(ctx)
			return err
		})
		testkit.Equal(t, w.send(r, &events.DocCanceled{}), 200)
		testkit.Equal(t, w.delivery("loan-1").Outcome, inbox.OutcomeProcessed)

		erased := w.loan("erased")
		w.must(w.Erase(w.ctx, "erased"))
		testkit.Equal(t, w.send(erased, &events.DocCanceled{}), 200)
	})
}
