package marks

import (
	"context"
	"errors"
	"sync"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// ErrNoTx is dedupe.ErrNoTx.
var ErrNoTx = errors.New("dedupe: there is no transaction here; inbox.Tx works while a receiver runs behind inbox.SQL, " +
	"dedupe.Tx behind that or a ledger from NewSQL, and pgxstore.Tx behind pgxstore")

var errDone = errors.New("dedupe: another process has done this event")

// Tx returns the transaction of the receiver that ctx belongs to, and may begin it.
func Tx(ctx context.Context) (database.Tx, error) {
	c, ok := ctx.Value(claimKey{}).(*claim)
	if !ok {
		return nil, ErrNoTx
	}
	t, err := c.begin(ctx, true)
	if err != nil {
		return nil, err
	}
	return t.Tx, nil
}

type withinKey struct{}

// Within returns a context whose [Ledger.Session] is a user's own transaction.
func Within(ctx context.Context, tx database.Runner) context.Context {
	return context.WithValue(ctx, withinKey{}, tx)
}

// Session returns where a short statement should run. That is the pool, unless ctx
// comes from [Within], or belongs to a receiver with an open transaction, for which
// the pool might wait.
func (l *Ledger) Session(ctx context.Context) (s database.Session, inTx bool) {
	if tx, ok := ctx.Value(withinKey{}).(database.Runner); ok {
		return database.Session{Runner: tx, SQLite: l.DB.SQLite}, true
	}
	if c := l.outer(ctx); c != nil {
		if t := c.transaction(); t != nil {
			return t.Session, true
		}
	}
	return l.DB.Session, false
}

// outer returns the claim on l's pool that ctx runs under, or nil.
func (l *Ledger) outer(ctx context.Context) *claim {
	c, ok := ctx.Value(claimKey{}).(*claim)
	if !ok || c.ledger.DB.Shared != l.DB.Shared {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return nil
	}
	return c
}

type claimKey struct{}

// claim is one run of a receiver, and its transaction.
type claim struct {
	ledger *Ledger
	job    Job

	mu    sync.Mutex
	done  bool // the mark turned out to exist
	ended bool
	open  *database.Transaction
}

// take fails if the event is done, or if the database cannot say.
func (c *claim) take(ctx context.Context) error {
	switch {
	case c.job.Unmarked:
		return nil
	case !c.ledger.DB.SingleWriter():
		_, err := c.begin(ctx, false)
		return err
	}
	free, err := c.job.Marker.Look(ctx, c.ledger.DB.Session)
	if c.done = err == nil && !free; c.done {
		return errDone
	}
	return failed("reading the mark", err)
}

// begin returns the transaction, in which the mark is the first write. A receiver
// that has started waits for a connection as long as it takes.
func (c *claim) begin(ctx context.Context, started bool) (t *database.Transaction, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return nil, ErrNoTx
	case c.open == nil:
		c.open, err = c.ledger.DB.Begin(ctx, !started, func(s database.Session) error {
			written, err := c.job.Marker.Write(ctx, s, started)
			if err == nil && !written {
				c.done = true
				return errDone
			}
			return err
		})
	}
	if c.done {
		return nil, errDone
	}
	return c.open, failed("writing the mark", err)
}

func (c *claim) commit(ctx context.Context) (err error) {
	t := c.transaction()
	if t == nil {
		if c.job.Unmarked {
			return nil
		}
		ctx, cancel := database.Finishing(ctx)
		defer cancel()
		if t, err = c.begin(ctx, true); err != nil {
			return err
		}
	}
	return failed("committing", t.Commit())
}

func (c *claim) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	if c.open != nil {
		c.open.Close()
	}
}

func (c *claim) transaction() *database.Transaction {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.open
}

func (c *claim) duplicate() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.done
}
