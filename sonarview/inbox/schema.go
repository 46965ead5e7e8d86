package inbox

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// SchemaVersion is the version of the inbox's tables that this code uses.
const SchemaVersion = 1

//go:embed schema.sql
var schema string

// Schema returns the statements that create the inbox's tables and the ledger's,
// for your own migration tool. It returns "" for an unsupported dialect. Call
// [Inbox.Migrate] at each start all the same.
func Schema(dialect dedupe.Dialect) string {
	if dialect.Schema() == "" {
		return ""
	}
	return dialect.Schema() + "\n\n" + database.Translate(schema, dialect == dedupe.SQLite)
}

var errNotMigrated = errors.New("inbox: the database has no inbox with this name; call Migrate at each start")

// Migrate creates the tables unless they exist, and registers the store's name.
// Call it at each start. Any number of replicas may call it at once. If the tables
// exist, the database's role needs no right to create any.
//
// It refuses a new name while the ledger "default" has marks, because events that
// are done under that name would run again. See [Options].FreshMarks.
func (b *Inbox) Migrate(ctx context.Context) error {
	if err := b.ledger.Migrate(ctx); err != nil {
		return err
	}
	if err := b.ledger.Create(ctx, database.Translate(schema, b.ledger.DB.SQLite), "sonarsign_inbox_version"); err != nil {
		return fmt.Errorf("inbox: creating the tables: %w", err)
	}
	version, err := query(ctx, b, "reading the tables' version", `SELECT COALESCE(max(version), 0) FROM sonarsign_inbox_version`, nil, database.Column[int])
	if err != nil {
		return err
	}
	if version[0] != SchemaVersion {
		return fmt.Errorf("inbox: the tables have version %d, and this version of the SDK needs version %d", version[0], SchemaVersion)
	}

	registered, err := b.exec(ctx, "registering the name", `
		INSERT INTO sonarsign_inboxes (name) SELECT CAST(@name AS text)
		WHERE @fresh
			OR EXISTS (SELECT 1 FROM sonarsign_inboxes WHERE name = @name)
			OR EXISTS (SELECT 1 FROM sonarsign_marks WHERE name = @name)
			OR NOT EXISTS (SELECT 1 FROM sonarsign_marks WHERE name = @default)
		ON CONFLICT (name) DO UPDATE SET name = excluded.name`,
		args{"fresh": b.opts.FreshMarks, "default": marks.DefaultName})
	if err == nil && registered == 0 {
		return fmt.Errorf("inbox: the ledger %q has marks, and under the new name %q their events would run again; "+
			"name the store %[1]q, or set Options.FreshMarks if those marks are another service's", marks.DefaultName, b.ledger.Name)
	}
	return err
}
