package rig

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // the "pgx" driver
	_ "github.com/lib/pq"              // the "postgres" driver
	_ "github.com/mattn/go-sqlite3"    // the "sqlite3" driver
	_ "modernc.org/sqlite"             // the "sqlite" driver

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Dialects lists the databases to test on.
var Dialects = []dedupe.Dialect{dedupe.PostgreSQL, dedupe.SQLite}

// Drivers lists the drivers of database/sql to test on, for each dialect. The
// first is the default.
var Drivers = map[dedupe.Dialect][]string{dedupe.PostgreSQL: {"pgx", "postgres"}, dedupe.SQLite: {"sqlite", "sqlite3"}}

// Database is an empty database that lasts until the test ends.
type Database struct {
	Dialect dedupe.Dialect
	Source  string
	// Driver is one of [Drivers], or "" for the default.
	Driver string
	// Schema is PostgreSQL's, and Path is SQLite's file.
	Schema, Path string
}

// NewDatabase makes a SQLite file, or a schema in DATABASE_URL.
func NewDatabase(t testing.TB, dialect dedupe.Dialect) Database {
	t.Helper()
	if dialect == dedupe.SQLite {
		return SQLiteAt(filepath.Join(t.TempDir(), "test.db"))
	}
	server := Database{Dialect: dialect, Source: os.Getenv("DATABASE_URL")}
	if server.Source == "" {
		Missing(t, "DATABASE_URL")
	}
	d := server.NewSchema(t)
	cleaner := server.Open(t, 1)
	t.Cleanup(func() { Exec(t, cleaner, "DROP SCHEMA "+d.Schema+" CASCADE") })
	return d
}

// NewSchema returns d, a PostgreSQL database, with a new schema that nothing removes.
func (d Database) NewSchema(t testing.TB) Database {
	t.Helper()
	d.Schema = "trial_" + strings.ToLower(rand.Text())
	db := d.Open(t, 1)
	defer db.Close()
	Exec(t, db, "CREATE SCHEMA "+d.Schema)
	return d.With(t, "search_path", d.Schema)
}

// SQLiteAt returns the database in a file, with the settings that the docs advise.
func SQLiteAt(path string) Database {
	const modernc, mattn = "_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)", "_busy_timeout=5000&_journal_mode=WAL"
	return Database{Dialect: dedupe.SQLite, Path: path, Source: "file:" + path + "?" + modernc + "&" + mattn}
}

// With returns d with one parameter of its URL set.
func (d Database) With(t testing.TB, name, value string) Database {
	t.Helper()
	u, err := url.Parse(d.Source)
	testkit.Must(t, err)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // PostgreSQL reads "+" as itself.
	d.Source = u.String()
	return d
}

// Open returns a pool of that many connections, as one replica would have.
func (d Database) Open(t testing.TB, connections int) *sql.DB {
	t.Helper()
	if d.Driver == "postgres" && !strings.Contains(d.Source, "sslmode") {
		d = d.With(t, "sslmode", "disable")
	}
	db, err := sql.Open(cmp.Or(d.Driver, Drivers[d.Dialect][0]), d.Source)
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

// Demote gives db, a PostgreSQL pool of one connection, a role that can use the
// schema's tables and create none. owner is another pool in that schema.
func Demote(t testing.TB, db, owner *sql.DB) {
	t.Helper()
	var schema string
	testkit.Must(t, owner.QueryRow(`SELECT current_schema()`).Scan(&schema))
	Exec(t, owner, fmt.Sprintf(`CREATE ROLE %[1]s; GRANT USAGE ON SCHEMA %[1]s TO %[1]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %[1]s TO %[1]s`, schema))
	t.Cleanup(func() { Exec(t, owner, fmt.Sprintf(`DROP OWNED BY %[1]s; DROP ROLE %[1]s`, schema)) })
	Exec(t, db, `SET ROLE `+schema)
}
