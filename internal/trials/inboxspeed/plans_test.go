package inboxspeed_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// counters may read every row that is open, held or a problem, since they count them.
var counters = []string{"vitals", "countProblems", "strays", "recountOpen", "recountHeldBytes"}

// After five runs of a prepared statement, PostgreSQL may keep a generic plan, which it makes without the values.
var planners = map[inbox.Dialect][]struct {
	name       string
	statistics bool
	cacheMode  string
}{
	inbox.SQLite: {{"no-statistics", false, ""}, {"statistics", true, ""}},
	inbox.PostgreSQL: {
		{"no-statistics", false, "force_custom_plan"}, {"statistics", true, "force_custom_plan"},
		{"no-statistics-generic", false, "force_generic_plan"}, {"statistics-generic", true, "force_generic_plan"},
	},
}

// Each run does all that an inbox can do to a few signature requests, among many others.
func TestNoStatementReadsAWholeTable(t *testing.T) {
	crowds := []struct {
		name  string
		crowd population
		waits bool
	}{
		{"closed", population{closed: 10_000}, false},
		{"waiting", population{open: 5_000, problems: 5_000, held: 5_000, closed: 10_000}, true},
	}
	for _, kind := range []rig.StoreKind{onSQL, onSQLite} {
		for _, c := range crowds {
			for _, planner := range planners[kind.Dialect] {
				t.Run(kind.Name+"/"+c.name+"/"+planner.name, func(t *testing.T) {
					t.Parallel()
					d := rig.NewDatabase(t, kind.Dialect)
					c.crowd.fillWith(t, d, withoutAutovacuum(d.Dialect), slices.Concat(seedRows, seedHistory, seedViews))
					if planner.statistics {
						analyze(t, d)
					}
					db, m := openMetered(t, d, planner.cacheMode)
					tellStory(t, d, inbox.SQL(db, d.Dialect, "loans"), func(sweeping bool) { m.excused.Store(sweeping && c.waits) })
					exempt := counters
					if d.Dialect == inbox.PostgreSQL && !planner.statistics { // It expects few problems, and sorts them all.
						exempt = append([]string{"problems"}, counters...)
					}
					for statement, w := range m.wasted {
						if w.evidence != "" && (!c.waits || !slices.Contains(exempt, w.method)) {
							t.Errorf("in %s, %s:\n%s", w.method, w.evidence, statement)
						}
					}
					for _, method := range methodsWithSQL(t) {
						if !m.reached[method] {
							t.Errorf("the story never reaches tables.%s", method)
						}
					}
				})
			}
		}
	}
}

// seedHistory fills the tables that the benchmarks leave empty.
var seedHistory = []string{
	`INSERT INTO sonarsign_inbox_state (name, counted_at) VALUES ('loans', {now} - {day} / 24)`,
	`INSERT INTO sonarsign_pdfs (name, envelope, file, size, sha256, kept_at)
	SELECT 'loans', envelope, token, 1, token, at FROM seed WHERE role = 'closed'`,
	`INSERT INTO sonarsign_actions (name, envelope, acted_at, stamp, action, type, actor, note)
	SELECT 'loans', envelope, at, 1, 'dismiss', '', 'support', 'She called us.' FROM seed WHERE role = 'closed'`,
	`INSERT INTO sonarsign_erasures (name, envelope, erased_at)
	SELECT 'loans', envelope, at FROM seed WHERE role = 'closed' AND at < {now} - 7 * {day}`,
}

// seedViews gives one token that is not tracked 2,000 held views, if any delivery is held.
var seedViews = []string{
	`CREATE TEMPORARY TABLE views AS SELECT {digest} AS envelope, token, 'unmarked:' || i AS event, digest, at
	FROM (SELECT i, envelope AS digest, at, '` + muchViewed + `' AS token FROM seed WHERE role = 'held' LIMIT 2000) held`,
	`INSERT INTO sonarsign_deliveries (name, envelope, event, digest, token, type, external_id, body, signature, origin, proves,
		standing, outcome, error, size, kept, arrivals, first_at, last_at)
	SELECT 'loans', envelope, event, digest, token, 'doc_viewed', '', digest, '', {origin}, false,
		'unchecked', 'untracked', '', 600, false, 1, at, at FROM views`,
	`INSERT INTO sonarsign_tasks (name, envelope, task, token, type, lane, state, due_at, stamp)
	SELECT 'loans', envelope, event, token, 'doc_viewed', 'local', 'untracked', 0, 1 FROM views`,
}

var endOfTable = regexp.MustCompile(`(?m)^\);`)

func withoutAutovacuum(dialect inbox.Dialect) string {
	if dialect == inbox.SQLite {
		return inbox.Schema(dialect)
	}
	return endOfTable.ReplaceAllString(inbox.Schema(dialect), `) WITH (autovacuum_enabled = false);`)
}

// methodsWithSQL reads the source, so that a new statement cannot be left out of the story.
func methodsWithSQL(t *testing.T) (names []string) {
	files, err := filepath.Glob(filepath.Join(rig.Root(), "sonarview", "inbox", "tables_*.go"))
	testkit.Must(t, err)
	method := regexp.MustCompile(`(?m)^func \(t \*tables\) (\w+)\(ctx .*error\)? {$`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		testkit.Must(t, err)
		for _, found := range method.FindAllSubmatch(source, -1) {
			names = append(names, string(found[1]))
		}
	}
	if len(names) < 50 {
		t.Fatalf("only %d methods were found", len(names))
	}
	return names
}
