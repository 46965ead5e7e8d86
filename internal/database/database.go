package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"
)

// ErrBusy is work that got no connection in time, and so did not start.
var ErrBusy = errors.New("dedupe: every database connection is busy, so the receiver was not started; if this goes on, make the pool larger")

// Finishing returns the context for a write that records what has happened. It
// outlasts ctx: work that succeeded at its deadline still needs its mark.
func Finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// unlimited is how many connections we take from a pool that states no limit.
const unlimited = 32

// DB is one user of a pool. As a [Session], it runs short statements.
type DB struct {
	Session
	*Shared
	pool Pool
	own  chan struct{} // nil if this user has no limit of its own
}

// Shared is what all the users of one pool have in common. With a gate each, two
// of them could still take every connection.
type Shared struct {
	// Running holds the events that are with a receiver.
	Running Locks[string]
	gate    *gate
}

var shared sync.Map // from a weak pointer to the driver's pool, to *Shared

// New returns a user of pool, which wraps handle. A positive limit caps the
// connections that it holds at once.
func New[T any](handle *T, pool Pool, sqlite bool, limit int) *DB {
	key := weak.Make(handle)
	s, loaded := shared.LoadOrStore(key, &Shared{gate: newGate()})
	if !loaded {
		runtime.AddCleanup(handle, func(key weak.Pointer[T]) { shared.Delete(key) }, key)
	}
	db := &DB{Session: Session{Runner: pool, SQLite: sqlite}, Shared: s.(*Shared), pool: pool}
	if limit > 0 {
		db.own = make(chan struct{}, limit)
	}
	return db
}

// SingleWriter reports whether an open transaction blocks every other write.
func (db *DB) SingleWriter() bool {
	size, _ := db.pool.Size()
	return db.SQLite || size == 1
}

// Hold runs fn on a connection that counts against the gate. It is for a
// statement that may wait for a running receiver. It fails with [ErrBusy] if it
// gets no connection in a small part of ctx's time.
func (db *DB) Hold(ctx context.Context, fn func(Session) error) error {
	conn, err := db.start(ctx, true, func(conn Conn) error { return fn(Session{Runner: conn, SQLite: db.SQLite}) })
	if err == nil {
		db.release(conn)
	}
	return err
}

// Transaction is an open transaction. Close it, after Commit too.
type Transaction struct {
	Session
	Tx   Tx
	db   *DB
	conn Conn
}

// Begin opens a transaction and runs first in it, which must start with a write
// on SQLite. If impatient, it waits for a connection as [DB.Hold] does.
func (db *DB) Begin(ctx context.Context, impatient bool, first func(Session) error) (*Transaction, error) {
	t := &Transaction{db: db}
	var err error
	t.conn, err = db.start(ctx, impatient, func(conn Conn) error {
		return whileBusy(ctx, db.SQLite, func() (err error) {
			if t.Tx, err = conn.Begin(ctx); err != nil {
				return err
			}
			t.Session = Session{Runner: t.Tx, SQLite: db.SQLite, InTx: true}
			if err = first(t.Session); err != nil {
				t.rollback()
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Commit makes the transaction's writes last.
func (t *Transaction) Commit() error {
	ctx, cancel := Finishing(context.Background())
	defer cancel()
	return t.Tx.Commit(ctx)
}

// Close undoes what is not committed, and frees the connection.
func (t *Transaction) Close() {
	t.rollback()
	t.db.release(t.conn)
}

func (t *Transaction) rollback() {
	ctx, cancel := Finishing(context.Background())
	defer cancel()
	t.Tx.Rollback(ctx)
}

// start returns the connection on which use succeeded. It passes over those that
// died while they were idle, as database/sql does.
func (db *DB) start(ctx context.Context, impatient bool, use func(Conn) error) (Conn, error) {
	for try := 1; ; try++ {
		conn, err := db.acquire(ctx, impatient)
		if err != nil {
			return nil, err
		}
		if err = use(conn); err == nil {
			return conn, nil
		}
		db.release(conn)
		if !errors.Is(err, driver.ErrBadConn) || try == unlimited {
			return nil, err
		}
	}
}

func (db *DB) acquire(ctx context.Context, impatient bool) (conn Conn, err error) {
	// A receiver that starts late is cancelled in the middle of its work.
	if deadline, ok := ctx.Deadline(); ok && impatient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Until(deadline)/10, ErrBusy)
		defer cancel()
		defer func() {
			if err != nil && errors.Is(context.Cause(ctx), ErrBusy) {
				err = fmt.Errorf("%w (%w)", ErrBusy, err)
			}
		}()
	}
	if db.own != nil {
		select {
		case db.own <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}

	// The size is read each time, since users may set it after they build a ledger.
	size, exact := db.pool.Size()
	limit := size - 1
	switch {
	case db.SQLite || size == 1:
		limit = 1
	case size == 0:
		limit = max(cap(db.own), unlimited)
	}
	if conn, err = db.gate.acquire(ctx, db.pool, int64(limit), exact); err != nil && db.own != nil {
		<-db.own
	}
	return conn, err
}

func (db *DB) release(conn Conn) {
	db.gate.release(conn)
	if db.own != nil {
		<-db.own
	}
}
