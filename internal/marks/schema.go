package marks

import (
	"context"

	"github.com/sonarview-go/sonarsign/internal/database"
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

// Migrate creates the table of marks unless it exists.
func (l *Ledger) Migrate(ctx context.Context) error {
	return failed("creating the table", l.DB.Migrate(ctx, func(tx database.Session) error {
		exists, err := tx.HasTable(ctx, "sonarsign_marks")
		if err == nil && !exists {
			_, err = tx.Exec(ctx, Schema(tx.SQLite), nil)
		}
		return err
	}))
}
