package inbox

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// SchemaVersion is the version of the inbox's tables that this code uses.
const SchemaVersion = 2

var (
	//go:embed schema.sql
	schema string
	//go:embed upgrade2.sql
	upgrade2 string
)

// Schema returns the statements that create the inbox's tables and the ledger's in a
// new database, for your own migration tool. Each ends with ";", which stands nowhere
// else. It returns "" for an unsupported dialect. Call [Inbox.Migrate] at each start
// all the same.
func Schema(dialect Dialect) string {
	if dialect.Schema() == "" {
		return ""
	}
	return dialect.Schema() + "\n\n" + spell(schema, dialect == SQLite)
}

// Upgrade returns the statements that take the tables to a version from the one before,
// for your own migration tool. Run them in one transaction. It returns "" for an
// unsupported dialect, or if there is no such step. The first step is to version 2.
func Upgrade(dialect Dialect, version int) string {
	if dialect.Schema() == "" {
		return ""
	}
	return upgrade(version, dialect == SQLite)
}

func upgrade(version int, sqlite bool) string {
	if version != 2 {
		return ""
	}
	return spell(strings.Replace(upgrade2, "{schema}", schema, 1), sqlite)
}

var comment = regexp.MustCompile(`(?m)^--.*\n| *--.*`)

// spell leaves out the comments, which a tool that splits at each ";" may misread.
func spell(statements string, sqlite bool) string {
	return strings.TrimSpace(comment.ReplaceAllString(database.Translate(statements, sqlite), ""))
}

var errNobodyToAdopt = errors.New(`inbox: Options.Adopt cannot tell which documents are yours; ` +
	`set "organization" in the profile, or Options.SoleOrganization if your account has one organization`)

// Migrate creates the tables, or upgrades those of an earlier version, and registers
// the store's name. Call it at each start. Any number of replicas may call it at once.
// If the tables are up to date, the database's role needs no right to create any.
//
// It refuses a new name while another name has marks, because events that are done
// under that name would run again. See [Options].FreshMarks.
func (b *Inbox) Migrate(ctx context.Context) error {
	if b.opts.Adopt != nil && !b.opts.SoleOrganization && len(b.rules.organizations) == 0 {
		return errNobodyToAdopt
	}
	if err := b.tables.migrate(ctx); err != nil {
		return err
	}
	other, err := b.tables.register(ctx, b.opts.FreshMarks)
	if err != nil {
		return err
	}
	if other != "" {
		return fmt.Errorf("inbox: the ledger %q has marks, and under the new name %q their events would run again; "+
			"name the store %[1]q, or set Options.FreshMarks if those marks are another service's or account's", other, b.tables.ledger.Name)
	}
	return b.readClaims(ctx)
}

// readClaims notes the external id of each body that version 1 stored without one, so
// that Erase finds it. SQL cannot do this, since a body may not be JSON.
func (b *Inbox) readClaims(ctx context.Context) error {
	for {
		list, err := b.tables.unreadDeliveries(ctx)
		if err != nil || len(list) == 0 {
			return err
		}
		if err := b.tables.saveClaims(ctx, list); err != nil {
			return err
		}
	}
}
