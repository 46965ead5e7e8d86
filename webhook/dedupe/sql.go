package dedupe

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
)

// SQLOptions tunes a [SQL] ledger. Nil, or a zero field, means the default.
type SQLOptions struct {
	// Name keeps this ledger's marks apart from those of other services, or other
	// effects, in the same database. Replicas share one name. Default: "default".
	Name string
	// MaxTransactions is the most transactions that this ledger opens at once. The
	// ledgers on one *sql.DB always leave it one connection for other work, and on
	// SQLite they take turns. Default: all of the pool's connections but that one,
	// and at most 32 if the pool states no limit.
	MaxTransactions int
}

// SQL is a [Ledger] in PostgreSQL or SQLite. Its table holds only digests and
// times. Marks never expire, because a resend can come at any time.
//
// On PostgreSQL, the mark is inserted before the receiver runs and committed
// after it. A duplicate on another replica waits for that row. If a replica dies,
// the database frees the row when the connection ends. An event waits for a
// connection for a tenth of its time, and then fails before the receiver starts.
//
// On SQLite, or in a pool of one connection, an open transaction would block the
// receiver's own writes. So it begins only at [Tx], or when the receiver is done.
// Two processes may then both run the receiver, but writes through Tx still
// happen exactly once.
type SQL struct{ handle }

type handle = marks.Handle

// NewSQL returns a ledger in db, which may use any driver for its dialect. It
// does no I/O: create the table with [SQL.Migrate] or [Dialect.Schema].
func NewSQL(db *sql.DB, dialect Dialect, opts *SQLOptions) *SQL {
	if db == nil || dialect.Schema() == "" {
		panic("dedupe: NewSQL needs a *sql.DB, and dedupe.PostgreSQL or dedupe.SQLite")
	}
	opts = cmp.Or(opts, new(SQLOptions))
	return &SQL{marks.Hold(&marks.Ledger{
		DB:   database.OpenSQL(db, dialect == SQLite, opts.MaxTransactions),
		Name: cmp.Or(opts.Name, marks.DefaultName),
	})}
}

// Migrate creates the table unless it exists. Any number of replicas may call
// it at once. If the table exists, the role needs no right to create one.
func (l *SQL) Migrate(ctx context.Context) error { return marks.Of(l).Migrate(ctx) }

// Do implements [Ledger]. fn's context carries the transaction; see [Tx].
func (l *SQL) Do(ctx context.Context, key Key, fn func(context.Context) error) error {
	_, err := marks.Of(l).Run(ctx, marks.Job{Token: key.Token, Event: key.Event}, fn)
	return err
}

// Forget implements [Ledger].
func (l *SQL) Forget(ctx context.Context, token string) error { return marks.Of(l).Forget(ctx, token) }

// Purge removes this ledger's marks that are older than age, and returns how
// many. A resend of such an event is then processed again. A refusal's mark stays
// until the mark of its envelope's end goes, because the daily check would find
// the refusal again.
func (l *SQL) Purge(ctx context.Context, age time.Duration) (int64, error) {
	return marks.Of(l).Purge(ctx, age)
}

// ErrNoTx is returned by [Tx] where there is no transaction. A ledger that wraps
// a [SQL] must embed the *SQL itself, or views get no transaction.
var ErrNoTx = marks.ErrNoTx

// Tx returns the transaction that also commits the event's mark. What you write
// in it happens exactly once. Do not commit it or roll it back: return nil or an
// error. If one of your statements fails, return its error.
//
// On SQLite the transaction begins here and holds the only write lock. Call Tx
// after any slow work, and from then on write through it alone.
func Tx(ctx context.Context) (*sql.Tx, error) {
	tx, err := marks.Tx(ctx)
	if err != nil {
		return nil, err
	}
	if tx, ok := database.SQLTx(tx); ok {
		return tx, nil
	}
	return nil, ErrNoTx
}
