package inbox_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func TestAViewThatFailedIsRetriedByTheProviderAlone(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.failWith(errBug)
		w.must(w.View(w.loan("loan-1").ID, 0))
		testkit.Equal(t, w.answer(), 503)
		w.failWith(nil)
		w.check()
		w.checkFor(2*time.Hour, time.Hour)
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, w.effects(), 1)
		w.wantHealthy()
	})
}

func TestIdenticalViewsThatWaitTogetherRunOnce(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		for range 3 {
			testkit.Equal(t, w.send(r, &events.DocViewed{Signer: ana}), 200)
		}
		w.track(recordOf(r))
		w.check()
		testkit.Equal(t, w.effects(), 1)
		testkit.Equal(t, w.delivery("loan-1").Arrivals, 3)

		w.send(r, &events.DocViewed{Signer: ana})
		testkit.Equal(t, w.effects(), 2)
	})
}

func TestViewsThatNobodyTakesCostNoCallAndRaiseNoAlarm(t *testing.T) {
	onEachStore(t, setup{receiver: signedOnly, stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.check()
		w.breakStatus()
		w.queries.Store(0)
		for i := range 200 {
			testkit.Equal(t, w.send(r, &events.DocViewed{Signer: events.Person{Name: fmt.Sprint(i), Email: ana.Email}}), 200)
		}
		w.checkFor(time.Hour, time.Hour)
		testkit.Equal(t, w.queries.Load(), 0)
		w.wantHealthy()
	})
}

// It measures the whole process, so it runs alone.
func TestASiblingsViewsAreBoundedAndEraseFreesTheirRoom(t *testing.T) {
	const mebibyte, budget = 1 << 20, 8 << 20
	s := setup{stores: bothDatabases, options: inbox.Options{MaxHeldBytes: budget}}
	for _, kind := range s.kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			w := newWorld(t, kind, s)
			r, key := w.loan("loan-1"), w.Key("")
			w.must(w.View(r.ID, 0))
			view := func(r sonarview.Request, n int) int {
				body := payload(key, r, &events.DocViewed{Signer: ana})
				return w.post(key, append(body, bytes.Repeat([]byte(" "), 1_000_000+n)...))
			}
			for n := range 16 {
				view(r, n)
			}
			if stored := rig.Count(t, w.db, `SELECT sum(length(body)) FROM sonarsign_deliveries`); stored > budget+mebibyte {
				t.Errorf("%d bytes are stored", stored)
			}
			testkit.Equal(t, view(w.create("held"), 0), 503)

			if allocated := testkit.Allocated(func() { w.must(w.Erase(w.ctx, "loan-1")) }); allocated > mebibyte {
				t.Errorf("Erase allocated %d bytes", allocated)
			}
			testkit.Equal(t, view(w.create("held"), 0), 200)
			w.wantHealthy()
		})
	}
}
