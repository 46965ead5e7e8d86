package rig

import (
	"context"
	"crypto/rand"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "modernc.org/sqlite"             // the "sqlite" driver

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Dialects lists the databases to test on.
var Dialects = []dedupe.Dialect{dedupe.PostgreSQL, dedupe.SQLite}

// Database is an empty database that lasts until the test ends.
type Database struct {
	Dialect dedupe.Dialect
	Source  string
}

// NewDatabase makes a SQLite file, or a schema in DATABASE_URL.
func NewDatabase(t testing.TB, dialect dedupe.Dialect) Database {
	t.Helper()
	if dialect == dedupe.SQLite {
		return SQLiteAt(filepath.Join(t.TempDir(), "test.db"))
	}
	server := Database{dialect, os.Getenv("DATABASE_URL")}
	if server.Source == "" {
		Missing(t, "DATABASE_URL")
	}
	schema := "trial_" + strings.ToLower(rand.Text())
	Exec(t, server.Open(t, 1), "CREATE SCHEMA "+schema)
	cleaner := server.Open(t, 1)
	t.Cleanup(func() { Exec(t, cleaner, "DROP SCHEMA "+schema+" CASCADE") })
	return server.With(t, "search_path", schema)
}

// SQLiteAt returns the database in a file, with the settings that the docs advise.
func SQLiteAt(path string) Database {
	return Database{dedupe.SQLite, "file:" + path + "?_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)"}
}

// With returns d with one parameter of its URL set.
func (d Database) With(t testing.TB, name, value string) Database {
	t.Helper()
	u, err := url.Parse(d.Source)
	testkit.Must(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = query.Encode()
	return Database{d.Dialect, u.String()}
}

// Open returns a pool of that many connections, as one replica would have.
func (d Database) Open(t testing.TB, connections int) *sql.DB {
	t.Helper()
	driver := map[dedupe.Dialect]string{dedupe.PostgreSQL: "pgx", dedupe.SQLite: "sqlite"}[d.Dialect]
	db, err := sql.Open(driver, d.Source)
	testkit.Must(t, err)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Exec runs a statement, or stops the test.
func Exec(t testing.TB, db *sql.DB, query string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(context.Background(), query, args...)
	testkit.Must(t, err)
}

// Count returns the one number that a query selects.
func Count(t testing.TB, db *sql.DB, query string, args ...any) (n int) {
	t.Helper()
	testkit.Must(t, db.QueryRow(query, args...).Scan(&n))
	return n
}
