package dedupe

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// ErrNoTx is returned by [Tx] outside a receiver that runs under a [SQL] ledger.
var ErrNoTx = errors.New("dedupe: no transaction here; Tx works inside a receiver behind Once with a SQL ledger")

var errDone = errors.New("dedupe: another process has done this event")

// Tx returns the transaction that also commits the event's mark, and may begin
// it. What is written there happens exactly once. Do not commit it or roll it
// back: return nil or an error. Return any error from a statement on it, too:
// SQLite can undo the whole transaction then, and commit later statements alone.
//
// On SQLite it holds the only write lock, so call it after any slow work, and
// from then on write through it alone.
func Tx(ctx context.Context) (*sql.Tx, error) {
	c, ok := ctx.Value(claimKey{}).(*claim)
	if !ok {
		return nil, ErrNoTx
	}
	return c.begin(ctx)
}

type claimKey struct{}

// claim is one run of a receiver, and its transaction.
type claim struct {
	ledger *SQL
	mark   *mark // nil for an event with no identity

	mu    sync.Mutex
	done  bool // the mark turned out to exist
	ended bool
	open  *transaction
}

// take fails if the event is done, or if the database cannot say.
func (c *claim) take(ctx context.Context) error {
	switch {
	case c.mark == nil:
		return nil
	case !c.ledger.singleWriter():
		_, err := c.begin(ctx)
		return err
	}
	err := c.ledger.whileBusy(ctx, func() error {
		return c.ledger.db.QueryRowContext(ctx, countMark, c.mark.args()...).Scan(&c.done)
	})
	if c.done {
		return errDone
	}
	return failed("reading the mark", err)
}

// begin returns the transaction, in which the mark is the first write.
func (c *claim) begin(ctx context.Context) (*sql.Tx, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return nil, ErrNoTx
	case c.open != nil:
		return c.open.Tx, nil
	}

	err := c.ledger.whileBusy(ctx, func() error {
		t, err := c.ledger.beginTx(ctx)
		if err != nil {
			return err
		}
		// With no mark to insert, a write that changes nothing takes SQLite's lock:
		// a transaction that reads first fails if another writes meanwhile.
		var inserted int64
		if c.mark != nil {
			inserted, err = affected(t.ExecContext(ctx, insertMark, c.mark.args()...))
			c.done = err == nil && inserted == 0
		} else if c.ledger.dialect == SQLite {
			_, err = t.ExecContext(ctx, deleteMarks, "", []byte{})
		}
		if err != nil || c.done {
			t.close()
			return err
		}
		c.open = t
		return nil
	})
	switch {
	case err != nil:
		return nil, failed("writing the mark", err)
	case c.done:
		return nil, errDone
	}
	return c.open.Tx, nil
}

func (c *claim) commit(ctx context.Context) error {
	c.mu.Lock()
	begun := c.open != nil
	c.mu.Unlock()
	if !begun {
		if c.mark == nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTimeout)
		defer cancel()
		if _, err := c.begin(ctx); err != nil {
			return err
		}
	}

	err := c.open.commit()
	if errors.Is(err, sql.ErrTxDone) {
		return failed("the receiver must not commit or roll back dedupe.Tx", err)
	}
	return failed("committing", err)
}

func (c *claim) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	if c.open != nil {
		c.open.close()
	}
}

func (c *claim) duplicate() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.done
}

func (c *claim) live() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.ended
}

func (m *mark) args() []any { return []any{m.name, m.envelope[:], m.event} }
