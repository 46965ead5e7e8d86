package dedupe

import (
	"context"
	"fmt"
)

// Dialect is the kind of database behind a [SQL] ledger.
type Dialect string

// The supported databases.
const (
	PostgreSQL Dialect = "postgresql"
	SQLite     Dialect = "sqlite"
)

// Schema returns the ledger's table as one statement, for a migration tool. It
// returns "" for an unsupported dialect.
func (d Dialect) Schema() string {
	switch d {
	case PostgreSQL:
		return `CREATE TABLE IF NOT EXISTS sonarsign_marks (
    name     text        NOT NULL,
    envelope bytea       NOT NULL,
    event    text        NOT NULL,
    done_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, envelope, event)
);`
	case SQLite:
		return `CREATE TABLE IF NOT EXISTS sonarsign_marks (
    name     TEXT NOT NULL,
    envelope BLOB NOT NULL,
    event    TEXT NOT NULL,
    done_at  TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (name, envelope, event)
) WITHOUT ROWID;`
	}
	return ""
}

const (
	insertMark   = `INSERT INTO sonarsign_marks (name, envelope, event) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	countMark    = `SELECT count(*) FROM sonarsign_marks WHERE name = $1 AND envelope = $2 AND event = $3`
	deleteMarks  = `DELETE FROM sonarsign_marks WHERE name = $1 AND envelope = $2`
	migrationKey = 0x736f6e6172736967 // "sonarsig", an advisory lock's id
)

// purgeMarks takes the age in seconds, and reads the database's clock.
func (d Dialect) purgeMarks() string {
	if d == SQLite {
		return `DELETE FROM sonarsign_marks WHERE name = $1 AND done_at < datetime('now', -$2 || ' seconds')`
	}
	return `DELETE FROM sonarsign_marks WHERE name = $1 AND done_at < now() - make_interval(secs => $2)`
}

// Migrate creates the table unless it exists. Any number of replicas may call
// it at once.
func (l *SQL) Migrate(ctx context.Context) error {
	schema := l.dialect.Schema()
	if l.dialect == PostgreSQL {
		// IF NOT EXISTS alone fails when two sessions race.
		schema = fmt.Sprintf("DO $$ BEGIN PERFORM pg_advisory_xact_lock(%d); %s END $$", int64(migrationKey), schema)
	}
	_, err := l.exec(ctx, schema)
	return failed("creating the table", err)
}
