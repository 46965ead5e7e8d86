package inboxspeed_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// meter asks the database how much each statement really read. A plan's text does not
// say that, since a search of an index can read all of it.
type meter struct {
	mu      sync.Mutex
	reached map[string]bool  // the methods of the inbox's tables that have run a statement
	wasted  map[string]waste // by the statement's text
	excused atomic.Bool      // what is wasted now does not count
}

// waste is a statement that read far more than it gave or changed.
type waste struct {
	method   string
	evidence string // "" if there is none
	// certain is false if the old versions of rows, which PostgreSQL passes over once, may be
	// the cause. Then it counts only if every run of the statement is as bad.
	certain bool
}

var tablesMethod = regexp.MustCompile(`/inbox\.\(\*tables\)\.(\w+)`)

// note must be called on the goroutine that runs the statement.
func (m *meter) note(statement string, w waste) {
	m.mu.Lock()
	defer m.mu.Unlock()
	callers := make([]uintptr, 128)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if found := tablesMethod.FindStringSubmatch(frame.Function); found != nil {
			if m.reached[found[1]] = true; found[1] != "together" {
				w.method = found[1]
			}
		}
	}
	if before, seen := m.wasted[statement]; !m.excused.Load() && (!seen || w.certain || !before.certain && w.evidence == "") {
		m.wasted[statement] = w
	}
}

// openMetered returns a pool whose statements all go through a new meter.
func openMetered(t *testing.T, d rig.Database, cacheMode string) (*sql.DB, *meter) {
	m := &meter{reached: map[string]bool{}, wasted: map[string]waste{}}
	var db *sql.DB
	if d.Dialect == inbox.SQLite {
		db = sql.OpenDB(meteredSQLite{d.Source, m})
	} else {
		db = m.openPostgreSQL(t, d.With(t, "plan_cache_mode", cacheMode))
	}
	db.SetMaxOpenConns(connections)
	t.Cleanup(func() { _ = db.Close() })
	return db, m
}

// openPostgreSQL has the module auto_explain send each executed plan to the client.
func (m *meter) openPostgreSQL(t *testing.T, d rig.Database) *sql.DB {
	if _, err := d.Open(t, 1).Exec(`LOAD 'auto_explain'`); err != nil {
		rig.Missing(t, fmt.Sprintf("auto_explain, or the right to load it (%v),", err))
	}
	config, err := pgx.ParseConfig(d.Source)
	testkit.Must(t, err)
	config.RuntimeParams["session_preload_libraries"] = "auto_explain"
	for name, value := range map[string]string{
		"min_duration": "0", "level": "notice", "format": "json", "analyze": "on", "buffers": "on", "timing": "off",
	} {
		config.RuntimeParams["auto_explain.log_"+name] = value
	}
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if _, text, ok := strings.Cut(notice.Message, "plan:"); ok {
			var run struct {
				Statement string `json:"Query Text"`
				Plan      planNode
			}
			if err := json.Unmarshal([]byte(text), &run); err != nil {
				t.Error(err)
			}
			w := run.Plan.waste(strings.Count(run.Statement, "$"))
			if config.RuntimeParams["plan_cache_mode"] == "force_generic_plan" && run.Plan.Cost > 300 {
				w = waste{} // Unless it is forced to, PostgreSQL keeps only a generic plan that looks cheap.
			}
			m.note(run.Statement, w)
		}
	}
	return stdlib.OpenDB(*config)
}

// planNode is one step of a plan that PostgreSQL has run. Rows are those of one loop.
type planNode struct {
	Type     string  `json:"Node Type"`
	Table    string  `json:"Relation Name"`
	Index    string  `json:"Index Name"`
	Cost     float64 `json:"Total Cost"`
	Loops    float64 `json:"Actual Loops"`
	Rows     float64 `json:"Actual Rows"`
	Filtered float64 `json:"Rows Removed by Filter"`
	Hit      float64 `json:"Shared Hit Blocks"`
	Read     float64 `json:"Shared Read Blocks"`
	Plans    []planNode
}

// scans returns the steps that read a table or an index.
func (n planNode) scans() (list []planNode) {
	if strings.HasSuffix(n.Type, "Scan") && n.Table+n.Index != "" {
		list = append(list, n)
	}
	for _, child := range n.Plans {
		list = append(list, child.scans()...)
	}
	return list
}

// waste allows a descent of the index for each row, each loop and each of the statement's values.
func (n planNode) waste(values int) (w waste) {
	const mostRows = 1_500 // The largest batch has 1,000.
	for _, scan := range n.scans() {
		rows, pages := (scan.Rows+scan.Filtered)*scan.Loops, scan.Hit+scan.Read
		tooManyPages := scan.Plans == nil && pages > 15+6*(rows+scan.Loops)+3*float64(values) // A step's pages include its children's.
		if rows > mostRows || tooManyPages {
			w.evidence += fmt.Sprintf("%s of %s %s read %.0f rows in %.0f pages; ", scan.Type, scan.Table, scan.Index, rows, pages)
			w.certain = w.certain || rows > mostRows
		}
	}
	return w
}

// meteredSQLite counts the pages that each statement reads.
type meteredSQLite struct {
	source string
	meter  *meter
}

func (m meteredSQLite) Driver() driver.Driver { return new(sqlite.Driver) }

func (m meteredSQLite) Connect(context.Context) (driver.Conn, error) {
	conn, err := m.Driver().Open(m.source)
	return meteredConn{conn, m.meter}, err
}

type meteredConn struct {
	driver.Conn
	meter *meter
}

func (c meteredConn) Prepare(query string) (driver.Stmt, error) {
	statement, err := c.Conn.Prepare(query)
	return meteredStmt{statement, c, query}, err
}

// pages returns how many the connection has read since the last call.
func (c meteredConn) pages() int {
	hits, _, _ := c.Conn.(sqlite.DBStatus).Status(sqlite.DBStatusCacheHit, true)
	misses, _, _ := c.Conn.(sqlite.DBStatus).Status(sqlite.DBStatusCacheMiss, true)
	return hits + misses
}

type meteredStmt struct {
	driver.Stmt
	conn  meteredConn
	query string
}

// judge allows enough pages to look for each value of a list, to find each row by its key, and
// to write each of its indexes.
func (s meteredStmt) judge(returned, changed int) {
	var w waste
	if pages := s.conn.pages(); pages > 50+2*strings.Count(s.query, ", ?")+10*returned+40*changed {
		w.evidence, w.certain = fmt.Sprintf("it read %d pages, to return %d rows and change %d", pages, returned, changed), true
	}
	s.conn.meter.note(s.query, w)
}

func (s meteredStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	s.conn.pages()
	result, err := s.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
	if err == nil {
		changed, _ := result.RowsAffected()
		s.judge(0, int(changed))
	}
	return result, err
}

func (s meteredStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	s.conn.pages()
	rows, err := s.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
	return &meteredRows{Rows: rows, statement: s}, err
}

type meteredRows struct {
	driver.Rows
	statement meteredStmt
	count     int
}

func (r *meteredRows) Next(into []driver.Value) error {
	err := r.Rows.Next(into)
	switch {
	case err == nil:
		r.count++
	case strings.Contains(r.statement.query, "RETURNING"):
		r.statement.judge(0, r.count)
	default:
		r.statement.judge(r.count, 0)
	}
	return err
}
