package inbox

import (
	"context"
	"database/sql"

	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// Store is the database of an inbox. [SQL] and pgxstore.New make one. You cannot
// write your own.
type Store interface{ marks.Holder }

// Dialect is the kind of database behind [SQL].
type Dialect = dedupe.Dialect

// The supported databases.
const (
	PostgreSQL = dedupe.PostgreSQL
	SQLite     = dedupe.SQLite
)

// SQL returns a store in PostgreSQL or SQLite, on any driver of database/sql. The
// receiver writes through [Tx].
//
// name keeps this inbox apart from others in the same database, and replicas share
// it. It is also the ledger's name. If you already use dedupe.Once, give that
// ledger's name, or "default" if it had none, so that its marks still count.
func SQL(db *sql.DB, dialect Dialect, name string) Store {
	if name == "" {
		panic("inbox: SQL needs a name")
	}
	return dedupe.NewSQL(db, dialect, &dedupe.SQLOptions{Name: name})
}

// Tx returns the transaction that also commits the event's mark. What the receiver
// writes in it happens exactly once. Do not commit it or roll it back: return nil or
// an error. If one of your statements fails, return its error. With pgxstore, call
// pgxstore.Tx instead.
//
// On SQLite the transaction begins here and holds the only write lock. Call Tx
// after any slow work, and from then on write through it alone.
func Tx(ctx context.Context) (*sql.Tx, error) { return dedupe.Tx(ctx) }
