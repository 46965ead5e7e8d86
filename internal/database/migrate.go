package database

import (
	"context"
	"fmt"
)

const migrationLock int64 = 0x736f6e6172736967 // "sonarsig", an advisory lock's id

// Migrate runs fn in a transaction, on one replica at a time. A migration takes as
// long as the tables are large, so only ctx limits it.
func (db *DB) Migrate(ctx context.Context, fn func(Session) error) error {
	err := db.Transact(ctx, func(tx Session) error {
		// On SQLite, a replica that has been overtaken fails at its first write, and starts again.
		if !db.SQLite {
			// The user's lock_timeout still guards the tables, but not the wait for another replica.
			lock := fmt.Sprintf(`SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;
				SELECT pg_advisory_xact_lock(%d); SET LOCAL lock_timeout TO DEFAULT`, migrationLock)
			if _, err := tx.Exec(ctx, lock, nil); err != nil {
				return err
			}
		}
		return fn(tx)
	})
	if says(err, "syntax error") {
		return fmt.Errorf("check that the dialect is the database's: %w", err)
	}
	return err
}

// HasTable reports whether a statement would find that table, in any schema of the
// search path.
func (s Session) HasTable(ctx context.Context, name string) (bool, error) {
	statement := `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = ANY (current_schemas(false)) AND tablename = @table)`
	if s.SQLite {
		statement = `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = @table)`
	}
	found, err := Select(ctx, s, statement, Args{"table": name}, Column[bool])
	return err == nil && found[0], err
}

// Beside makes the transaction create its tables in the schema of an existing one.
func (s Session) Beside(ctx context.Context, table string) (err error) {
	if !s.SQLite {
		_, err = s.Exec(ctx, `SELECT set_config('search_path', relnamespace::regnamespace::text, true)
			FROM pg_class WHERE oid = to_regclass(@table)`, Args{"table": table})
	}
	return err
}
