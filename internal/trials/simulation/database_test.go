package simulation

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// database is a real one, whose sessions and prepared statements outlast each history.
//
// SQLite has one session, in memory, so a transaction makes readers wait too. PostgreSQL
// has many, so there transactions overlap.
type database struct {
	dialect inbox.Dialect
	reset   string

	mu      sync.Mutex
	free    []*session
	open    []*conn       // those with a transaction
	changed chan struct{} // closed when a transaction ends
}

func openDatabase(t *testing.T, dialect inbox.Dialect) *database {
	d := &database{dialect: dialect}
	where, sessions := rig.Database{Dialect: dialect, Driver: "sqlite3", Source: ":memory:"}, 1
	if dialect == inbox.PostgreSQL {
		// The holder of a lock sleeps on the fake clock, which stands still while a statement waits.
		where, sessions = rig.NewDatabase(t, dialect).With(t, "lock_timeout", "10ms").With(t, "synchronous_commit", "off"), 12
	}
	for range sessions {
		opened, err := where.Open(t, 1).Driver().Open(where.Source)
		testkit.Must(t, err)
		t.Cleanup(func() { _ = opened.Close() })
		d.free = append(d.free, &session{opened.(realConn), map[string]driver.Stmt{}})
	}

	if dialect == inbox.SQLite {
		testkit.Must(t, d.free[0].do("PRAGMA temp_store = MEMORY"))
	}
	schema := inbox.Schema(dialect) + "\nCREATE TABLE IF NOT EXISTS payments (run bigint NOT NULL);"
	testkit.Must(t, d.free[0].do(schema))
	for _, rest := range strings.Split(schema, "CREATE TABLE IF NOT EXISTS ")[1:] {
		table := strings.Fields(rest)[0]
		if dialect == inbox.PostgreSQL { // Autovacuum takes locks that no seed decides.
			testkit.Must(t, d.free[0].do("ALTER TABLE "+table+" SET (autovacuum_enabled = false)"))
		}
		if table != "sonarsign_inbox_version" {
			d.reset += map[inbox.Dialect]string{inbox.SQLite: "DELETE FROM ", inbox.PostgreSQL: "TRUNCATE "}[dialect] + table + ";"
		}
	}
	return d
}

func (d *database) empty(t *testing.T) {
	testkit.Must(t, d.free[0].do(d.reset))
	d.changed = nil
}

func (d *database) idle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.open) == 0
}

// abandon undoes the transactions of a replica that has died.
func (d *database) abandon(r *replica) {
	d.mu.Lock()
	open := append([]*conn(nil), d.open...)
	d.mu.Unlock()
	for _, c := range open {
		if c.owner == r {
			_ = c.end("ROLLBACK")
		}
	}
}

type realConn interface {
	driver.ConnPrepareContext
	driver.ExecerContext
}

// session is a real connection.
type session struct {
	conn     realConn
	prepared map[string]driver.Stmt
}

func (s *session) do(query string) error {
	_, err := s.exec(query, nil)
	return err
}

func (s *session) prepare(query string) (statement driver.Stmt, err error) {
	if statement = s.prepared[query]; statement == nil {
		if statement, err = s.conn.PrepareContext(context.Background(), query); err == nil {
			s.prepared[query] = statement
		}
	}
	return statement, err
}

func (s *session) exec(query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 0 { // It may be several statements.
		return s.conn.ExecContext(context.Background(), query, nil)
	}
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
}

// query reads every row, so that the session is free at once.
func (s *session) query(query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	source, err := statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	all := &rows{columns: source.Columns()}
	for {
		row := make([]driver.Value, len(all.columns))
		if err := source.Next(row); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all.left = append(all.left, row)
	}
}

type rows struct {
	columns []string
	left    [][]driver.Value
}

func (r *rows) Columns() []string { return r.columns }
func (r *rows) Close() error      { return nil }

func (r *rows) Next(row []driver.Value) error {
	if len(r.left) == 0 {
		return io.EOF
	}
	copy(row, r.left[0])
	r.left = r.left[1:]
	return nil
}

// isLocked is true of a statement that met the lock of another transaction.
func isLocked(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && coded.SQLState() == "55P03"
}

// poolOf returns the connections of one replica.
func (d *database) poolOf(r *replica) *sql.DB {
	db := sql.OpenDB(connector{d, r})
	// Closing a statement waits for the mutex of each connection that has prepared it. If
	// another goroutine slept on that connection meanwhile, the fake clock would stop.
	db.SetMaxIdleConns(0)
	return db
}
