package inboxspeed_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
)

const shortTurn = 20 * time.Millisecond

// operation is one thing that an inbox does again and again.
type operation struct {
	name string
	do   func(testing.TB)
	// weight, for a page, is the bytes of the last one.
	weight *int
}

// BenchmarkInboxGrowth compares an inbox of 1,000,000 signature requests with one of
// 100,000. In each, 10,000 are open and 10,000 more have a problem.
func BenchmarkInboxGrowth(b *testing.B) {
	for _, kind := range databases {
		b.Run(kind.Name, func(b *testing.B) {
			prepare := func(requests int) []operation {
				p := population{open: 10_000, problems: 10_000, closed: requests - 20_000}
				s, d := p.serve(b, kind, nil)
				addViews(b, s, d, p.open, manyViews)
				return append(everydayWork(s, p), consolePages(s, p)...)
			}
			small, large := prepare(100_000), prepare(1_000_000)
			for i := range large {
				b.Run(large[i].name, func(b *testing.B) {
					rig.Compare(b, 1, shortTurn, func() { large[i].do(b) }, rig.Contender{Name: "100k", Do: func() { small[i].do(b) }})
					if large[i].weight != nil {
						b.ReportMetric(float64(*large[i].weight)/1e3, "KB")
					}
				})
			}
		})
	}
}

// anyClosed returns a function that jumps about among the closed signature requests, so that no cache holds the next one.
func (p population) anyClosed() func() int {
	calls := 0
	return func() int {
		calls++
		return p.firstClosed() + calls*7919%p.closed
	}
}

func everydayWork(s *service, p population) []operation {
	closed, open := p.anyClosed(), &supply{size: p.open - 1}
	return []operation{
		{name: "50-problems", do: func(t testing.TB) {
			seen := 0
			for _, err := range s.Problems(t.Context()) {
				if seen++; err != nil || seen == 50 {
					testkit.Must(t, err)
					return
				}
			}
			t.Errorf("there are only %d problems", seen)
		}},
		{name: "Search", do: func(t testing.TB) {
			_, err := s.Search(t.Context(), fmt.Sprint("loan-", closed()))
			testkit.Must(t, err)
		}},
		{name: "Health", do: func(t testing.TB) { s.health(t) }},
		{name: "Activity", do: func(t testing.TB) {
			_, err := s.Activity(t.Context(), time.UTC)
			testkit.Must(t, err)
		}},
		{name: "idle-Check", do: func(t testing.TB) { s.check(t) }},
		{name: "new", do: func(t testing.TB) { deliver(t, s, open.take(t, 1)) }},
		{name: "duplicate", do: func(t testing.TB) { deliver(t, s, closed()) }},
	}
}

// BenchmarkInboxHeld shows what the deliveries of a sibling organization cost the rest.
func BenchmarkInboxHeld(b *testing.B) {
	for _, kind := range databases {
		b.Run(kind.Name+"/Health-300k-open", func(b *testing.B) {
			s, d := population{open: 300_000, held: 3_000}.serve(b, kind, nil)
			db := d.Open(b, 1)
			// The same rows serve both turns: under another name, the held ones are not this inbox's.
			turn := func(from, to string, held int) func() float64 {
				return func() float64 {
					rig.Exec(b, db, `UPDATE sonarsign_tasks SET name = $1 WHERE name = $2 AND state IN ('untracked', 'adopting', 'foreign')`, to, from)
					testkit.Equal(b, s.health(b).Held, held)
					return elapsed(func() { s.health(b) })
				}
			}
			rig.CompareTimed(b, turn("other", "loans", 3_000), rig.Timed{Name: "none-held", Do: turn("loans", "other", 0)})
		})

		b.Run(kind.Name+"/store-after-10k-arrivals", func(b *testing.B) {
			store := func(arrivals int) func() {
				s, _ := withOneRequest(b, kind)
				burst(2, arrivals, func(n int) { send(b, s, viewOf(n, 0)) })
				n := arrivals + 1
				return func() { n++; send(b, s, viewOf(n, 0)) }
			}
			rig.Compare(b, 1, shortTurn, store(10_000), rig.Contender{Name: "none", Do: store(0)})
		})

		b.Run(kind.Name+"/views-of-one-token", func(b *testing.B) {
			bySize(b, 200, func(views int) float64 {
				s, _ := withOneRequest(b, kind)
				return elapsed(func() {
					burst(1, views, func(i int) { send(b, s, viewOf(2, i)) })
					testkit.Must(b, s.Track(b.Context(), requestOf(2)))
					s.check(b)
					testkit.Equal(b, int(s.views.Load()), views)
				})
			})
		})
	}
}
