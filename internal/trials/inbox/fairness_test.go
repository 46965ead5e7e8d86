package inbox_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// limitCalls lets one status query through each second, and counts those that it refuses.
func (w *world) limitCalls() (refused *atomic.Int64) {
	var mu sync.Mutex
	var last time.Time
	refused = new(atomic.Int64)
	w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) >= time.Second {
			last = time.Now()
			return false
		}
		refused.Add(1)
		rw.Header().Set("Retry-After", "1")
		return answering(429)(rw, r)
	})
	return refused
}

func TestARateLimitedSweepHoldsUpNoDelivery(t *testing.T) {
	onEachStore(t, setup{stores: []string{"pgxstore"}}, func(t *testing.T, w *world) {
		loans, held, own := w.loans(1000), w.create("held"), w.ownKey(ours)
		w.post(own, payload(own, held, &events.DocCompleted{}))
		refused := w.limitCalls()
		stop := w.run()
		w.eventually("the limit", func() bool { return refused.Load() > 0 })

		w.track(recordOf(held))
		w.retry() // Run starts its next check now, and not in a minute.
		w.eventually("the held completion", func() bool { return w.effects() == 1 })

		passed := 0
		for _, r := range loans[990:] {
			w.must(w.Cancel(r.ID))
			if w.answer() == 200 {
				passed++
			}
		}
		if passed < 9 {
			t.Errorf("%d of 10 live deliveries passed", passed)
		}
		testkit.Equal(t, w.health().Failing, 0)
		testkit.ErrorIs(t, stop(), context.Canceled)
		w.wantProblems()
	})
}

func TestSlowRetriesLeaveConnectionsForLiveDeliveries(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL, proven: true}, func(t *testing.T, w *world) {
		loans := w.loans(12)
		slow, live := loans[:8], loans[8:]
		w.failWith(errBug)
		for _, r := range slow {
			w.must(w.Cancel(r.ID))
		}
		var waiting atomic.Int64
		opened, open := w.gate()
		defer open()
		w.beforeEach(func(_ context.Context, e events.Event) error {
			if times(1, slow...)[e.Common().Token] > 0 {
				waiting.Add(1)
				<-opened
			}
			return nil
		})
		w.run()
		w.eventually("a slow retry", func() bool { return waiting.Load() > 0 })
		for _, r := range live {
			testkit.Equal(t, w.send(r, &events.DocCanceled{}), 200)
		}
		open()
		w.eventually("the retries", func() bool { return w.effects() == len(loans) })
	})
}

func TestAReceiverThatIgnoresItsContextHoldsUpNothingElse(t *testing.T) {
	s := setup{}
	s.options.Verifier.Timeout = 2 * time.Second
	onEachStore(t, s, func(t *testing.T, w *world) {
		loans := w.loans(4)
		hung, rest := loans[0], loans[1:]
		opened, open := w.gate()
		defer open()
		w.beforeEach(func(_ context.Context, e events.Event) error {
			if e.Common().Token == hung.Token {
				<-opened
				return errBug
			}
			return nil
		})
		w.completeUnheard(hung, rest[0])
		w.attempt()
		testkit.Equal(t, only(t, w.problems()).Token, hung.Token)
		w.wantProblems(inbox.ProblemReceiverStuck)

		w.completeUnheard(rest[1:]...)
		w.checkFor(day, day)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, rest...))
		w.wantProblems(inbox.ProblemReceiverStuck)

		w.failWith(nil)
		open()
		w.eventually("the cure", func() bool { w.retry(); w.attempt(); return len(w.problems()) == 0 })
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))
	})
}
