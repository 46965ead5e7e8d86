package inboxspeed_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// BenchmarkInboxScale compares an inbox that holds 1,000,000 closed signature
// requests with one that holds 100,000, with no proxy. Each also has 10,000 open ones.
func BenchmarkInboxScale(b *testing.B) {
	const open = 10_000
	for _, kind := range stores {
		b.Run(kind.Name, func(b *testing.B) {
			prepare := func(closed int) map[string]func() {
				database := rig.NewDatabase(b, kind.Dialect)
				fillClosed(b, database, closed)
				s := newService(b, kind, database)
				testkit.Must(b, s.Track(b.Context(), requestsUpTo(open)...))
				check := func() { _, err := s.Check(b.Context()); testkit.Must(b, err) }
				check()
				if kind.Dialect == dedupe.PostgreSQL {
					rig.Exec(b, database.Open(b, 1), `VACUUM ANALYZE sonarsign_requests, sonarsign_deliveries, sonarsign_marks, sonarsign_events`)
				}

				var last, repeat, found int64
				return map[string]func(){
					"new": func() {
						if last++; last > open {
							b.Fatal("every signature request is used; ask for fewer rounds")
						}
						deliver(b, s, last)
					},
					"duplicate": func() { repeat++; deliver(b, s, repeat%100+1) },
					"Find": func() {
						found += 7919
						_, err := s.Find(b.Context(), fmt.Sprint("loan-", found%open+1))
						testkit.Must(b, err)
					},
					"Health":     func() { _, err := s.Health(b.Context()); testkit.Must(b, err) },
					"idle-Check": check,
				}
			}
			small, large := prepare(100_000), prepare(1_000_000)
			for _, name := range []string{"new", "duplicate", "Find", "Health", "idle-Check"} {
				b.Run(name, func(b *testing.B) {
					rig.Compare(b, 1, 50*time.Millisecond, large[name], rig.Contender{Name: "100k", Do: small[name]})
				})
			}
		})
	}
}

// fillClosed adds closed signature requests, each with a delivery, a mark and an event.
func fillClosed(b *testing.B, database rig.Database, n int) {
	digest, body := `sha256(CAST(CAST(i AS text) AS bytea))`, `CAST(repeat('x', 700) AS bytea)`
	if database.Dialect == dedupe.SQLite {
		digest, body = `randomblob(32)`, `zeroblob(700)`
		database = database.With(b, "_cache_size", "-2000000")
		database.Driver = "sqlite3" // The C library fills it several times as fast.
	}
	db := database.Open(b, 1)
	rig.Exec(b, db, inbox.Schema(database.Dialect))
	for _, statement := range []string{
		`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {n})
		INSERT INTO sonarsign_requests (name, envelope, token, number, external_id, organization, done, tracked_at, status)
		SELECT 'loans', {digest}, 'old-token-' || i, 1000000 + i, 'old-loan-' || i, '', false, i, 'completed' FROM n`,
		`INSERT INTO sonarsign_deliveries (name, envelope, digest, token, type, event, body, signature, origin, organization, proves,
			standing, outcome, first_at, last_at, tried_at, weight)
		SELECT name, envelope, envelope, token, 'doc_completed', 'doc_completed', {body}, '', '{}', 'org-1', true,
			'proven', 'processed', tracked_at, tracked_at, tracked_at, 0 FROM sonarsign_requests`,
		`INSERT INTO sonarsign_marks (name, envelope, event) SELECT name, envelope, 'doc_completed' FROM sonarsign_requests`,
		`INSERT INTO sonarsign_events (name, envelope, event, type, delivery, processed_at)
		SELECT name, envelope, 'doc_completed', 'doc_completed', envelope, tracked_at FROM sonarsign_requests`,
	} {
		rig.Exec(b, db, strings.NewReplacer("{n}", fmt.Sprint(n), "{digest}", digest, "{body}", body).Replace(statement))
	}
	testkit.Must(b, db.Close()) // Two SQLite libraries in one process do not see each other's locks.
}

// BenchmarkInboxMemory tracks 100,000 signature requests in one call, and checks
// them. It runs once, whatever the number of rounds.
func BenchmarkInboxMemory(b *testing.B) {
	const count = 100_000
	for _, kind := range stores {
		b.Run(kind.Name, func(b *testing.B) {
			s := newService(b, kind, rig.NewDatabase(b, kind.Dialect))
			measure := func(fn func()) (megabytes, seconds float64) {
				start := time.Now()
				return float64(testkit.PeakHeap(fn)) / 1e6, time.Since(start).Seconds()
			}
			requests := requestsUpTo(count)
			trackMB, trackSeconds := measure(func() { testkit.Must(b, s.Track(b.Context(), requests...)) })
			requests = nil
			checkMB, checkSeconds := measure(func() {
				report, err := s.Check(b.Context())
				testkit.Must(b, err)
				testkit.Equal(b, report.Checked, count)
				testkit.Equal(b, report.Recovered, count/10)
			})
			for b.Loop() {
				continue
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(trackMB, "Track-MB")
			b.ReportMetric(trackSeconds, "Track-s")
			b.ReportMetric(checkMB, "Check-MB")
			b.ReportMetric(checkSeconds, "Check-s")
		})
	}
}
