package marks

import (
	"context"
	"fmt"
	"strings"
)

// Schema returns the statement that creates the table of marks.
func Schema(sqlite bool) string {
	if sqlite {
		return `CREATE TABLE IF NOT EXISTS sonarsign_marks (
    name     TEXT NOT NULL,
    envelope BLOB NOT NULL,
    event    TEXT NOT NULL,
    done_at  TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (name, envelope, event)
) WITHOUT ROWID;`
	}
	return `CREATE TABLE IF NOT EXISTS sonarsign_marks (
    name     text        NOT NULL,
    envelope bytea       NOT NULL,
    event    text        NOT NULL,
    done_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, envelope, event)
);`
}

const migrationKey int64 = 0x736f6e6172736967 // "sonarsig", an advisory lock's id

// Migrate creates the table of marks unless it exists.
func (l *Ledger) Migrate(ctx context.Context) error {
	return failed("creating the table", l.Create(ctx, Schema(l.DB.SQLite), "sonarsign_marks"))
}

// Create runs a schema whose statements can be repeated, and whose last table is
// last. Replicas may call it at once. If that table exists, it needs no right to
// create one.
func (l *Ledger) Create(ctx context.Context, schema, last string) error {
	if !l.DB.SQLite {
		// IF NOT EXISTS alone fails when two sessions race, and it locks a table
		// even for an index that exists.
		schema = fmt.Sprintf(`DO $$ BEGIN
			PERFORM pg_advisory_xact_lock(%d);
			IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = '%[2]s') THEN %[3]s END IF;
		EXCEPTION WHEN insufficient_privilege THEN
			IF to_regclass('%[2]s') IS NULL THEN RAISE; END IF;
		END $$`, migrationKey, last, schema)
	}
	_, err := l.DB.Exec(ctx, schema, nil)
	if err != nil && strings.Contains(err.Error(), "syntax error") {
		return fmt.Errorf("check that the dialect is the database's: %w", err)
	}
	return err
}
