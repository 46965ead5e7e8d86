package marks

import (
	"context"
	"errors"
	"sync"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// ErrNoTx is dedupe.ErrNoTx.
var ErrNoTx = errors.New("dedupe: there is no transaction here; dedupe.Tx works while a receiver runs behind inbox.SQL or a ledger from NewSQL, and pgxstore.Tx behind pgxstore")

var errDone = errors.New("dedupe: another process has done this event")

const (
	insertMark = `INSERT INTO sonarsign_marks (name, envelope, event) VALUES (@name, @envelope, @event) ON CONFLICT (name, envelope, event) `
	newMark    = insertMark + `DO NOTHING`
	lockMark   = insertMark + `DO UPDATE SET done_at = sonarsign_marks.done_at`
	findMark   = `SELECT 1 FROM sonarsign_marks WHERE name = @name AND envelope = @envelope AND event = @event`
)

// Tx returns the transaction of the receiver that ctx belongs to, and may begin it.
func Tx(ctx context.Context) (database.Tx, error) {
	c, ok := ctx.Value(claimKey{}).(*claim)
	if !ok {
		return nil, ErrNoTx
	}
	t, err := c.begin(ctx, false)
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
func (l *Ledger) Session(ctx context.Context) database.Session {
	if tx, ok := ctx.Value(withinKey{}).(database.Runner); ok {
		return database.Session{Runner: tx, SQLite: l.DB.SQLite, InTx: true}
	}
	if c := l.outer(ctx); c != nil {
		if t := c.transaction(); t != nil {
			return t.Session
		}
	}
	return l.DB.Session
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
	args   database.Args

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
		_, err := c.begin(ctx, true)
		return err
	case c.job.Again:
		return nil
	}
	found, err := database.Select(ctx, c.ledger.DB.Session, findMark, c.args, database.Column[int64])
	if c.done = len(found) > 0; c.done {
		return errDone
	}
	return failed("reading the mark", err)
}

// begin returns the transaction, in which the mark is the first write.
func (c *claim) begin(ctx context.Context, impatient bool) (t *database.Transaction, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
		return nil, ErrNoTx
	case c.open == nil:
		c.open, err = c.ledger.DB.Begin(ctx, impatient, func(s database.Session) error { return c.mark(ctx, s) })
	}
	if c.done {
		return nil, errDone
	}
	return c.open, failed("writing the mark", err)
}

func (c *claim) mark(ctx context.Context, s database.Session) error {
	statement := newMark
	switch {
	case c.job.Again:
		statement = lockMark
	case c.job.Unmarked && s.SQLite:
		// A write that changes nothing takes SQLite's lock. A transaction that reads
		// first fails if another one writes meanwhile.
		_, err := s.Exec(ctx, deleteMarks+` AND false`, c.args)
		return err
	case c.job.Unmarked:
		return nil
	}
	written, err := s.ExecWith(ctx, statement, c.job.With, c.args)
	if err == nil && written == 0 {
		c.done = true
		return errDone
	}
	return err
}

func (c *claim) commit(ctx context.Context) (err error) {
	t := c.transaction()
	if t == nil {
		if c.job.Unmarked {
			return nil
		}
		ctx, cancel := database.Finishing(ctx)
		defer cancel()
		if t, err = c.begin(ctx, false); err != nil {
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
