package inboxspeed_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// bySize runs work once on a small number of items, and once on ten times as many.
// work returns its nanoseconds. If it is linear, growth is 1.
func bySize(b *testing.B, small int, work func(items int) float64) {
	few, many := work(small), work(10*small)
	reportOnce(b, map[string]float64{"items": float64(10 * small), "ms": many / 1e6, "ms-tenth": few / 1e6, "growth": many / few / 10})
}

// BenchmarkInboxBulk times each call that works through many items.
func BenchmarkInboxBulk(b *testing.B) {
	for _, kind := range databases {
		for _, c := range []struct {
			name  string
			small int
			time  func(*testing.B, rig.StoreKind, int) float64
		}{
			{"Track", 5_000, timeTrack},
			{"first-Check", 1_000, timeFirstCheck},
			{"Retry", 2_000, timeRetry},
			{"Release", 100, timeRelease},
			{"ReplayAll", 300, timeReplayAll},
			{"ReplayAll-DryRun", 10_000, timeDryRun},
			{"Export", 1_000, timeExport},
			{"Erase", 1_000, timeErase},
			{"upgrade", 10_000, timeUpgrade},
		} {
			b.Run(kind.Name+"/"+c.name, func(b *testing.B) {
				bySize(b, c.small, func(items int) float64 { return c.time(b, kind, items) })
			})
		}
	}
}

func timeTrack(b *testing.B, kind rig.StoreKind, requests int) float64 {
	s, list := newService(b, kind, rig.NewDatabase(b, kind.Dialect), nil), requestsUpTo(requests)
	return elapsed(func() { testkit.Must(b, s.Track(b.Context(), list...)) })
}

// timeFirstCheck is that of an import, of which a tenth is completed and waits for Release.
func timeFirstCheck(b *testing.B, kind rig.StoreKind, requests int) float64 {
	s := newService(b, kind, rig.NewDatabase(b, kind.Dialect), nil)
	testkit.Must(b, s.Track(b.Context(), requestsUpTo(requests)...))
	defer func() { testkit.Equal(b, s.health(b).Problems[inbox.ProblemImported], requests/10) }()
	return elapsed(func() { testkit.Equal(b, s.check(b).Checked, requests) })
}

// timeRetry has as many problems again that Retry must leave alone.
func timeRetry(b *testing.B, kind rig.StoreKind, failures int) float64 {
	s, _ := population{problems: 2 * failures}.serve(b, kind, nil)
	return elapsed(func() {
		retried, err := s.Retry(b.Context())
		testkit.Must(b, err)
		testkit.Equal(b, retried, failures)
	})
}

func timeRelease(b *testing.B, kind rig.StoreKind, requests int) float64 {
	d := rig.NewDatabase(b, kind.Dialect)
	s := newService(b, kind, d, nil)
	list, refs := make([]inbox.Request, requests), make([]string, requests)
	for i := range list {
		list[i] = requestOf(10 * (i + 1))
		refs[i] = list[i].ExternalID
	}
	testkit.Must(b, s.Track(b.Context(), list...))
	s.check(b)
	defer func() { testkit.Equal(b, rig.Count(b, d.Open(b, 1), `SELECT count(*) FROM payouts`), requests) }()
	return elapsed(func() { testkit.Must(b, s.Release(b.Context(), refs...)) })
}

func replayAll(b *testing.B, kind rig.StoreKind, completions int, dryRun bool) (report inbox.Report, nanoseconds float64) {
	s, _ := population{closed: completions}.serve(b, kind, nil)
	all := inbox.Selection{Type: events.TypeDocCompleted, From: time.Unix(1, 0), To: time.Now(), DryRun: dryRun}
	nanoseconds = elapsed(func() {
		var err error
		report, err = s.ReplayAll(b.Context(), all)
		testkit.Must(b, err)
	})
	return report, nanoseconds
}

func timeReplayAll(b *testing.B, kind rig.StoreKind, completions int) float64 {
	report, nanoseconds := replayAll(b, kind, completions, false)
	testkit.Equal(b, report.Replayed, completions)
	return nanoseconds
}

func timeDryRun(b *testing.B, kind rig.StoreKind, completions int) float64 {
	report, nanoseconds := replayAll(b, kind, completions, true)
	testkit.Equal(b, report.Checked, completions)
	return nanoseconds
}

// withOneRequest returns a new service, in which signature request 1 is open.
func withOneRequest(b *testing.B, kind rig.StoreKind) (*service, rig.Database) {
	d := rig.NewDatabase(b, kind.Dialect)
	s := newService(b, kind, d, nil)
	testkit.Must(b, s.Track(b.Context(), requestOf(1)))
	s.check(b)
	return s, d
}

// withViews returns a service in which signature request 1 has that many views.
func withViews(b *testing.B, kind rig.StoreKind, views int) *service {
	s, d := withOneRequest(b, kind)
	addViews(b, s, d, 1, views)
	return s
}

// addViews sends one view of signature request n, which must be open, and copies its row.
func addViews(t testing.TB, s *service, d rig.Database, n, views int) {
	send(t, s, viewOf(n, 0))
	digest := `sha256(convert_to(CAST(i AS text), 'UTF8'))`
	if d.Dialect == inbox.SQLite {
		digest = `randomblob(32)`
	}
	rig.Exec(t, d.Open(t, 1), `WITH RECURSIVE copies (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM copies WHERE i < $1)
		INSERT INTO sonarsign_deliveries (name, envelope, event, digest, token, type, external_id, body, signature, origin, proves,
			standing, outcome, error, size, kept, arrivals, first_at, last_at)
		SELECT name, envelope, substr(event, 1, 65) || i, `+digest+`, token, type, external_id, body, signature, origin, proves,
			standing, outcome, error, size, kept, arrivals, first_at - i, last_at - i
		FROM sonarsign_deliveries CROSS JOIN copies WHERE name = 'loans' AND external_id <> '' AND external_id = $2`,
		views, requestOf(n).ExternalID)
}

func timeExport(b *testing.B, kind rig.StoreKind, views int) float64 {
	s := withViews(b, kind, views)
	return elapsed(func() { testkit.Must(b, s.Export(b.Context(), io.Discard, tokenOf(1))) })
}

func timeErase(b *testing.B, kind rig.StoreKind, views int) float64 {
	s := withViews(b, kind, views)
	return elapsed(func() { testkit.Must(b, s.Erase(b.Context(), tokenOf(1))) })
}

var seedVersion1 = []string{
	`INSERT INTO sonarsign_inboxes (name) VALUES ('loans')`,
	`INSERT INTO sonarsign_requests (name, envelope, token, number, external_id, organization, done, tracked_at, due_at, checked_at, status)
	SELECT 'loans', envelope, token, i, external_id, '', false, at, CASE role WHEN 'open' THEN due_at END, at,
		CASE role WHEN 'open' THEN 'sent' ELSE 'completed' END FROM seed WHERE role <> 'held'`,
	`INSERT INTO sonarsign_deliveries (name, envelope, digest, token, type, event, body, signature, origin, organization, proves,
		standing, outcome, first_at, last_at, tried_at, weight)
	SELECT 'loans', envelope, envelope, token, 'doc_completed', 'doc_completed', {body}, '', {origin}, 'org-1', true,
		CASE role WHEN 'held' THEN 'unchecked' ELSE 'proven' END, CASE role WHEN 'held' THEN 'untracked' ELSE 'processed' END,
		at, at, at, CASE role WHEN 'held' THEN 1300 ELSE 0 END FROM seed WHERE role <> 'open'`,
	seedMarks,
	`INSERT INTO sonarsign_events (name, envelope, event, type, delivery, processed_at)
	SELECT 'loans', envelope, 'doc_completed', 'doc_completed', envelope, at FROM seed WHERE role = 'closed'`,
}

// timeUpgrade is that of Migrate on the tables of version 1. A tenth of the signature requests is open, and a twentieth held.
func timeUpgrade(b *testing.B, kind rig.StoreKind, requests int) float64 {
	file := map[inbox.Dialect]string{inbox.PostgreSQL: "version1_postgresql.sql", inbox.SQLite: "version1_sqlite.sql"}[kind.Dialect]
	schema, err := os.ReadFile(filepath.Join(rig.Root(), "internal", "trials", "inbox", "testdata", file))
	testkit.Must(b, err)
	d, p := rig.NewDatabase(b, kind.Dialect), population{open: requests / 10, held: requests / 20, closed: requests * 17 / 20}
	p.fillWith(b, d, string(schema), seedVersion1)
	s := assemble(kind, kind.Open(b, d, "loans", connections), newAPI(b), nil)
	defer func() { testkit.Equal(b, s.health(b).Held, p.held) }()
	return elapsed(func() { testkit.Must(b, s.Migrate(b.Context())) })
}
