package dedupe

import (
	"context"
	"database/sql"
	"runtime"
	"sync"
	"weak"

	"golang.org/x/sync/semaphore"
)

// pool is what the ledgers on one *sql.DB share. With a cap each, two of them
// could still take every connection, and their receivers would wait for ever.
type pool struct {
	running markLocks
	gate    gate
}

var pools sync.Map // from weak.Pointer[sql.DB] to *pool

func poolOf(db *sql.DB) *pool {
	key := weak.Make(db)
	p, loaded := pools.LoadOrStore(key, &pool{gate: newGate()})
	if !loaded {
		runtime.AddCleanup(db, func(key weak.Pointer[sql.DB]) { pools.Delete(key) }, key)
	}
	return p.(*pool)
}

// singleWriter reports whether an open transaction blocks every other write.
func (l *SQL) singleWriter() bool {
	return l.dialect == SQLite || l.db.Stats().MaxOpenConnections == 1
}

// reserve waits for room for one transaction, under the ledger's own cap and
// then the pool's. It reads the pool's size each time, since that may be set
// after NewSQL.
func (l *SQL) reserve(ctx context.Context) (release func(), err error) {
	own, shared := l.opts.MaxTransactions, l.db.Stats().MaxOpenConnections-1
	switch {
	case l.singleWriter():
		shared = 1
	case shared < 0 && own <= 0:
		own = 32
	}

	if err := l.gate.enter(ctx, own); err != nil {
		return nil, err
	}
	if err := l.pool.gate.enter(ctx, shared); err != nil {
		l.gate.leave(own)
		return nil, err
	}
	return func() { l.pool.gate.leave(shared); l.gate.leave(own) }, nil
}

// gate is a semaphore whose limit may change: under a limit of n, each holder
// takes 1/n of it. A limit that is not positive is none.
type gate struct{ whole *semaphore.Weighted }

const gateSize = 1 << 40

func newGate() gate { return gate{semaphore.NewWeighted(gateSize)} }

func (g gate) enter(ctx context.Context, limit int) error {
	if limit <= 0 {
		return nil
	}
	return g.whole.Acquire(ctx, gateSize/int64(limit))
}

func (g gate) leave(limit int) {
	if limit > 0 {
		g.whole.Release(gateSize / int64(limit))
	}
}
