package inboxspeed_test

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// population is the rows of an inbox that has been in use for 90 days. They are written
// by SQL, since a million real deliveries would take too long. Their numbers start at 1,
// and go through the fields in order.
type population struct {
	open     int // checked today, and not signed yet
	problems int // in turn: a failing receiver, a failing check, an import and a stray
	held     int // completions of a sibling's
	closed   int // paid, each with its delivery
}

func (p population) firstProblem() int { return p.open + 1 }
func (p population) firstClosed() int  { return p.open + p.problems + p.held + 1 }
func (p population) last() int         { return p.firstClosed() + p.closed - 1 }

const (
	seedTable = `CREATE TEMPORARY TABLE seed AS
		WITH RECURSIVE numbers (i) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT i + 1 FROM numbers WHERE i < {last})
		SELECT i, token, {digest} AS envelope, 'loan-' || i AS external_id, role, {now} + {day} / 2 + i AS due_at,
			CASE WHEN role = 'closed' THEN {now} - ({last} - i + 1) * {step} ELSE {now} - {day} / 4 + i END AS at
		FROM (SELECT i, {token} AS token, CASE WHEN i <= {open} THEN 'open' WHEN i >= {first closed} THEN 'closed'
			WHEN i > {open} + {problems} THEN 'held'
			WHEN (i - {open}) % 4 = 1 THEN 'receiver_failed' WHEN (i - {open}) % 4 = 2 THEN 'api_failed'
			WHEN (i - {open}) % 4 = 3 THEN 'imported' ELSE 'stray' END AS role FROM numbers) roles`
	seedMarks = `INSERT INTO sonarsign_marks (name, envelope, event)
		SELECT 'loans', envelope, 'doc_completed' FROM seed WHERE role = 'closed'`
)

var seedRows = []string{
	`INSERT INTO sonarsign_requests (name, envelope, token, number, external_id, organization, done, changed, imported, answered,
		tracked_at, checked_at, status)
	SELECT 'loans', envelope, token, i, external_id, '', false, false, role = 'imported', true,
		at, at, CASE WHEN role IN ('open', 'api_failed') THEN 'sent' ELSE 'completed' END FROM seed WHERE role NOT IN ('held', 'stray')`,
	`INSERT INTO sonarsign_deliveries (name, envelope, event, digest, token, type, external_id, body, signature, origin, proves,
		standing, outcome, error, size, kept, arrivals, first_at, last_at)
	SELECT 'loans', envelope, 'doc_completed', envelope, token, 'doc_completed', external_id, {body}, '', {origin}, true,
		CASE WHEN role IN ('held', 'stray') THEN 'unchecked' ELSE 'proven' END,
		CASE role WHEN 'closed' THEN 'processed' WHEN 'receiver_failed' THEN 'failed' ELSE 'untracked' END,
		'', 1300, role NOT IN ('held', 'stray'), 1, at, at FROM seed WHERE role IN ('closed', 'receiver_failed', 'held', 'stray')`,
	seedMarks,
	`INSERT INTO sonarsign_events (name, envelope, event, type, source, delivery, paired, processed_at)
	SELECT 'loans', envelope, 'doc_completed', 'doc_completed', 'delivery', envelope, true, at FROM seed WHERE role = 'closed'`,
	`INSERT INTO sonarsign_tasks (name, envelope, task, token, lane, state, due_at, stamp)
	SELECT 'loans', envelope, 'check', token, 'check', 'ready', due_at, 1 FROM seed WHERE role = 'open'`,
	`INSERT INTO sonarsign_tasks (name, envelope, task, token, lane, state, due_at, attempts, problem, problem_at, error, stamp)
	SELECT 'loans', envelope, 'check', token, 'check', 'ready', due_at, 3, role, at, 'the API answered 500', 1
	FROM seed WHERE role = 'api_failed'`,
	`INSERT INTO sonarsign_tasks (name, envelope, task, token, type, lane, state, due_at, attempts, problem, problem_at, error, stamp)
	SELECT 'loans', envelope, 'doc_completed', token, 'doc_completed', 'local',
		CASE role WHEN 'receiver_failed' THEN 'ready' WHEN 'imported' THEN 'imported' ELSE 'untracked' END,
		CASE role WHEN 'imported' THEN 0 ELSE due_at END, CASE role WHEN 'receiver_failed' THEN 3 ELSE 0 END,
		CASE role WHEN 'held' THEN '' ELSE role END, CASE role WHEN 'held' THEN 0 ELSE at END,
		CASE role WHEN 'receiver_failed' THEN 'the bank is closed' ELSE '' END, 1
	FROM seed WHERE role IN ('receiver_failed', 'imported', 'held', 'stray')`,
}

// fill adds the population to a new database, which then has no statistics.
func (p population) fill(t testing.TB, d rig.Database) {
	t.Helper()
	p.fillWith(t, d, inbox.Schema(d.Dialect), seedRows)
}

var (
	createTable = regexp.MustCompile(`CREATE TABLE IF NOT EXISTS (\w+)`)
	createIndex = regexp.MustCompile(`CREATE INDEX[^;]+;`)
)

// fillWith makes the indexes last, which is faster than to keep them up to date.
func (p population) fillWith(t testing.TB, d rig.Database, schema string, statements []string) {
	t.Helper()
	db := d.Open(t, 1)
	if d.Dialect == inbox.SQLite {
		db = openSeeder(t, d)
	} else {
		rig.Exec(t, db, `SET maintenance_work_mem = '256MB'`)
	}
	defer db.Close() // Two SQLite libraries in one process do not see each other's locks.
	rig.Exec(t, db, createIndex.ReplaceAllString(schema, ""))
	words := p.words(d.Dialect)
	for _, statement := range append([]string{seedTable}, statements...) {
		rig.Exec(t, db, words.Replace(statement))
	}
	rig.Exec(t, db, strings.Join(createIndex.FindAllString(schema, -1), "\n"))
}

func (p population) words(dialect inbox.Dialect) *strings.Replacer {
	const day = int64(24 * time.Hour / time.Microsecond)
	body := fmt.Sprintf(`replace(replace('%s', '%s', token), '%s', external_id)`, testkit.Bodies(1)[0].Bytes, webhooktest.Token, templateID)
	token, digest, bytes := `lpad(to_hex(i * 2654435761 % 4294967296), 8, '0') || '-0000-4000-8000-' || lpad(CAST(i AS text), 12, '0')`,
		`sha256(convert_to(token, 'UTF8'))`, `convert_to(`+body+`, 'UTF8')`
	if dialect == inbox.SQLite {
		token, digest, bytes = `printf('%08x-0000-4000-8000-%012d', i * 2654435761 % 4294967296, i)`, `sha256(token)`, `CAST(`+body+` AS blob)`
	}
	return strings.NewReplacer("{token}", token, "{digest}", digest, "{body}", bytes,
		"{origin}", `'{"KeyID":"k1","KeyScope":"organization","KeyOrganization":"org-1"}'`,
		"{open}", fmt.Sprint(p.open), "{problems}", fmt.Sprint(p.problems), "{first closed}", fmt.Sprint(p.firstClosed()),
		"{last}", fmt.Sprint(p.last()), "{now}", fmt.Sprint(time.Now().UnixMicro()), "{day}", fmt.Sprint(day),
		"{step}", fmt.Sprint(90*day/int64(max(p.closed, 1))))
}

func init() {
	digest := func(text string) []byte { sum := sha256.Sum256([]byte(text)); return sum[:] }
	sql.Register("seeder", &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		return c.RegisterFunc("sha256", digest, true)
	}})
}

// openSeeder uses the C library with no journal, which fills a file several times as fast.
func openSeeder(t testing.TB, d rig.Database) *sql.DB {
	t.Helper()
	d = d.With(t, "_cache_size", "-2000000").With(t, "_journal_mode", "OFF")
	d.Driver = "seeder"
	return d.Open(t, 1)
}

// analyze does what PostgreSQL's autovacuum does in time, and what SQLite does only when asked.
func analyze(t testing.TB, d rig.Database) {
	t.Helper()
	db := d.Open(t, 1)
	if d.Dialect == inbox.SQLite {
		rig.Exec(t, db, `ANALYZE`)
		return
	}
	const threshold = 50 // It leaves a smaller table alone.
	for _, table := range createTable.FindAllStringSubmatch(inbox.Schema(d.Dialect), -1) {
		if rig.Count(t, db, `SELECT count(*) FROM (SELECT 1 FROM `+table[1]+` LIMIT $1) some_rows`, threshold) == threshold {
			rig.Exec(t, db, `VACUUM ANALYZE `+table[1])
		}
	}
}

// serve returns a service on a new database with the population, as it is after a day of use.
func (p population) serve(t testing.TB, kind rig.StoreKind, opts *inbox.Options) (*service, rig.Database) {
	t.Helper()
	d := rig.NewDatabase(t, kind.Dialect)
	p.fill(t, d)
	if d.Dialect == inbox.PostgreSQL {
		analyze(t, d)
	}
	return newService(t, kind, d, opts), d
}

// The benchmarks mean something only if the inbox takes these rows for its own.
func TestTheInboxWorksOnASeededPopulation(t *testing.T) {
	for _, kind := range databases {
		t.Run(kind.Name, func(t *testing.T) {
			p := population{open: 5, problems: 8, held: 3, closed: 7}
			s, d := p.serve(t, kind, nil)
			health := s.health(t)
			testkit.Equal(t, health.Problems, map[inbox.ProblemKind]int{
				inbox.ProblemReceiverFailed: 2, inbox.ProblemAPIFailed: 2, inbox.ProblemImported: 2, inbox.ProblemStray: 2})
			testkit.Equal(t, health.Open, 11)
			testkit.Equal(t, health.Held, 5)
			testkit.Equal(t, len(health.Faults), 0)

			deliver(t, s, 1)
			deliver(t, s, p.last()) // It is paid already.
			_, err := s.Retry(t.Context(), requestOf(p.firstProblem()).ExternalID)
			testkit.Must(t, err)
			testkit.Equal(t, s.check(t).Delivered, 1)
			testkit.Equal(t, rig.Count(t, d.Open(t, 1), `SELECT count(*) FROM payouts`), 2)
			testkit.Equal(t, s.queries.Load(), 0)
		})
	}
}
