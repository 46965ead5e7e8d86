package database

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
	"weak"
)

// ErrBusy is work that got no connection in time, and so did not start.
var ErrBusy = errors.New("dedupe: every database connection is busy, so the receiver was not started; if this goes on, make the pool larger")

// BusyTries is how many waits that end in [ErrBusy] make up a context's whole time. Work
// that no provider will send again tries that often.
const BusyTries = 10

// Finishing returns the context for a write that records what has happened. It
// outlasts ctx: work that succeeded at its deadline still needs its mark.
func Finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// unlimited is how many connections we take from a pool that states no limit.
const unlimited = 32

// DB is one user of a pool. As a [Session], it runs each statement by itself.
type DB struct {
	Session
	*Shared
	pool Pool
	own  chan struct{} // nil if this user has no limit of its own
	line chan struct{} // held by the one of its calls that stands in the gate's line
}

// Shared is what all the users of one pool have in common. With a gate each, two
// of them could still take every connection.
type Shared struct {
	// Running holds the events that are with a receiver.
	Running Locks[string]
	gate    *gate

	sized      sync.Once
	background chan struct{}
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
	db := &DB{Shared: s.(*Shared), pool: pool, line: make(chan struct{}, 1)}
	db.Session = Session{Runner: alone{db}, SQLite: sqlite}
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

// usable returns how many connections may hold a transaction at once. The size is
// read each time, since users may set it after they build a ledger.
func (db *DB) usable() (n int, exact bool) {
	size, exact := db.pool.Size()
	switch {
	case db.SQLite || size == 1:
		return 1, exact
	case size == 0:
		return max(cap(db.own), unlimited), exact
	}
	return size - 1, exact
}

// Background waits for a turn to run a receiver for which no sender is waiting.
// Such work gets half of the usable connections, and leaves the rest to deliveries.
func (db *DB) Background(ctx context.Context) (done func(), err error) {
	db.sized.Do(func() {
		usable, _ := db.usable()
		db.background = make(chan struct{}, max(usable/2, 1))
	})
	select {
	case db.background <- struct{}{}:
		return func() { <-db.background }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// acquire returns a connection that counts against the gate. If impatient, it fails
// with [ErrBusy] when it gets none in a small part of ctx's time.
func (db *DB) acquire(ctx context.Context, impatient bool) (conn Conn, err error) {
	// A receiver that starts late is cancelled in the middle of its work.
	if deadline, ok := ctx.Deadline(); ok && impatient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Until(deadline)/BusyTries, ErrBusy)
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

	limit, exact := db.usable()
	if conn, err = db.gate.acquire(ctx, db.pool, db.line, int64(limit), exact); err != nil && db.own != nil {
		<-db.own
	}
	return conn, err
}

func (db *DB) release(conn Conn, broken bool) {
	db.gate.release(conn, broken)
	if db.own != nil {
		<-db.own
	}
}
