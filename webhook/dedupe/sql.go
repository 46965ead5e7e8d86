package dedupe

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// SQLOptions tunes a [SQL] ledger. Nil, or a zero field, means the default.
type SQLOptions struct {
	// Name keeps this ledger's marks apart from those of other services, or other
	// effects, in the same database. Replicas share one. Default: "default".
	Name string
	// MaxTransactions caps the transactions open at once. The ledgers on one
	// *sql.DB always leave it a connection for receivers that write through the
	// pool, and on SQLite take turns. Default: all the pool's connections but
	// that one, or 32 if it has no limit.
	MaxTransactions int
}

// SQL is a [Ledger] in PostgreSQL or SQLite. Its table holds digests and times,
// and no personal data. Marks never expire, since a resend can come at any time.
//
// On PostgreSQL, the mark is inserted before the receiver runs and committed
// after. The database makes another replica's duplicate wait on that row, and a
// dead replica's claim ends with its connection.
//
// On SQLite, or a pool of one connection, an open transaction would block the
// receiver's own writes, so it begins only at [Tx] or once the receiver is done.
// Duplicates then wait for each other inside one process only. Across processes,
// writes through Tx still happen exactly once.
type SQL struct {
	db      *sql.DB
	dialect Dialect
	opts    SQLOptions
	gate    gate
	pool    *pool
}

// NewSQL returns a ledger in db, which may use any driver for its dialect. It
// does no I/O: create the table with [SQL.Migrate] or [Dialect.Schema].
func NewSQL(db *sql.DB, dialect Dialect, opts *SQLOptions) *SQL {
	if db == nil || dialect.Schema() == "" {
		panic("dedupe: NewSQL needs a *sql.DB, and dedupe.PostgreSQL or dedupe.SQLite")
	}
	l := &SQL{db: db, dialect: dialect, gate: newGate(), pool: poolOf(db)}
	if opts != nil {
		l.opts = *opts
	}
	l.opts.Name = cmp.Or(l.opts.Name, "default")
	return l
}

// Do implements [Ledger]. fn's context carries the transaction; see [Tx].
func (l *SQL) Do(ctx context.Context, key Key, fn func(context.Context) error) error {
	return l.run(ctx, &mark{l.opts.Name, digestToken(key.Token), key.Event}, fn)
}

// Forget implements [Ledger].
func (l *SQL) Forget(ctx context.Context, token string) error {
	envelope := digestToken(token)
	_, err := l.exec(ctx, deleteMarks, l.opts.Name, envelope[:])
	return failed("forgetting an envelope", err)
}

// Purge removes this ledger's marks that are older than age, and returns how
// many. A resend of such an event is then processed again.
func (l *SQL) Purge(ctx context.Context, age time.Duration) (int64, error) {
	if age <= 0 {
		return 0, fmt.Errorf("dedupe: Purge needs a positive age, not %v", age)
	}
	n, err := l.exec(ctx, l.dialect.purgeMarks(), l.opts.Name, age.Seconds())
	return n, failed("purging", err)
}

// run calls fn under a claim on m, which is nil for an event with no identity.
func (l *SQL) run(ctx context.Context, m *mark, fn func(context.Context) error) error {
	if outer, ok := ctx.Value(claimKey{}).(*claim); ok && outer.ledger.db == l.db && outer.live() {
		return errors.New("dedupe: one Once inside another on the same database could deadlock; call them one after the other")
	}
	if m != nil {
		// A duplicate that waits here holds no connection.
		if err := l.pool.running.lock(ctx, *m); err != nil {
			return err
		}
		defer l.pool.running.unlock(*m)
	}

	c := &claim{ledger: l, mark: m}
	defer c.release()
	err := c.take(ctx)
	if err == nil {
		err = fn(context.WithValue(ctx, claimKey{}, c))
	}
	if err == nil {
		err = c.commit(ctx)
	}
	if c.duplicate() {
		return nil
	}
	return err
}

func (l *SQL) exec(ctx context.Context, query string, args ...any) (rows int64, err error) {
	err = l.whileBusy(ctx, func() error {
		rows, err = affected(l.db.ExecContext(ctx, query, args...))
		return err
	})
	return rows, err
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// whileBusy repeats try while SQLite's one writer is someone else. Drivers
// share no error type, but all pass on SQLite's text.
func (l *SQL) whileBusy(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || l.dialect != SQLite || !strings.Contains(err.Error(), "database is locked") {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

func failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("dedupe: %s: %w", doing, err)
}
