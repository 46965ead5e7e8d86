package inboxspeed_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestRoundTrips(t *testing.T) {
	for _, kind := range []rig.StoreKind{onPgx, onSQL} {
		t.Run(kind.Name, func(t *testing.T) {
			direct := rig.NewDatabase(t, kind.Dialect)
			network, database := newProxy(t, direct, 0)
			s := newService(t, kind, database, nil)
			testkit.Must(t, s.Track(t.Context(), requestsUpTo(10)...))
			hand := byHand(t, database, s.store)

			// The least of several leaves out a driver's pings and first preparations.
			trips := func(h http.Handler) int64 {
				least := int64(100)
				for n := range 10 {
					before := network.trips.Load()
					deliver(t, h, n+1)
					least = min(least, network.trips.Load()-before)
				}
				return least
			}
			type counts struct{ New, Duplicate int64 }
			testkit.Equal(t, counts{trips(s), trips(s)}, counts{New: 5, Duplicate: 2})
			testkit.Equal(t, counts{trips(hand), trips(hand)}, counts{New: 6, Duplicate: 5})
			testkit.Equal(t, s.queries.Load(), 0)
			testkit.Equal(t, rig.Count(t, direct.Open(t, 1), `SELECT count(*) FROM payouts`), 20)
		})
	}
}

// BenchmarkInbox compares with hand-written SQL on the same driver. PostgreSQL is
// behind a proxy that adds 1 ms to each round trip.
func BenchmarkInbox(b *testing.B) {
	const tracked, repeated = 100_000, 200
	for _, kind := range []rig.StoreKind{onPgx, onSQL, onSQLite} {
		b.Run(kind.Name, func(b *testing.B) {
			network, database := new(proxy), rig.NewDatabase(b, kind.Dialect)
			population{open: tracked}.fill(b, database)
			if kind.Dialect == dedupe.PostgreSQL {
				analyze(b, database)
				network, database = newProxy(b, database, time.Millisecond)
			}
			s := newService(b, kind, database, nil)
			hand := byHand(b, database, s.store)

			fresh := func(h http.Handler) func() {
				var last atomic.Int64
				next := func() {
					if n := last.Add(1); n <= tracked {
						deliver(b, h, int(n))
					} else {
						b.Error("every signature request is used; ask for fewer rounds")
					}
				}
				for range repeated {
					next()
				}
				return next
			}
			again := func(h http.Handler) func() {
				var last atomic.Int64
				return func() { deliver(b, h, int(last.Add(1))%repeated+1) }
			}
			for _, c := range []struct {
				name       string
				ours, hand func()
			}{{"new", fresh(s), fresh(hand)}, {"duplicate", again(s), again(hand)}} {
				for _, senders := range []int{1, 16} {
					b.Run(fmt.Sprintf("%s/%d-senders", c.name, senders), func(b *testing.B) {
						network.trips.Store(0)
						network.waited.Store(0)
						rig.Compare(b, senders, 200*time.Millisecond, c.ours, rig.Contender{Name: "hand", Do: c.hand})
						b.ReportMetric(float64(network.waited.Load()/max(network.trips.Load(), 1))/1e6, "ms/trip")
					})
				}
			}
		})
	}
}
