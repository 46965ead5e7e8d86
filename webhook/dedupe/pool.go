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
	// A transaction of a ledger that may open n takes 1/n of capacity, so each
	// keeps to its own cap and together they keep to the largest.
	capacity *semaphore.Weighted
}

const poolCapacity = 1 << 40

var pools sync.Map // from weak.Pointer[sql.DB] to *pool

func poolOf(db *sql.DB) *pool {
	key := weak.Make(db)
	p, loaded := pools.LoadOrStore(key, &pool{capacity: semaphore.NewWeighted(poolCapacity)})
	if !loaded {
		runtime.AddCleanup(db, func(key weak.Pointer[sql.DB]) { pools.Delete(key) }, key)
	}
	return p.(*pool)
}

// singleWriter reports whether an open transaction blocks every other write.
func (l *SQL) singleWriter() bool {
	return l.dialect == SQLite || l.db.Stats().MaxOpenConnections == 1
}

// reserve waits for room for one transaction, and returns the share to release.
// It reads the pool's size each time, since that may be set after NewSQL.
func (l *SQL) reserve(ctx context.Context) (share int64, err error) {
	limit, size := l.opts.MaxTransactions, l.db.Stats().MaxOpenConnections
	switch {
	case l.singleWriter():
		limit = 1
	case size > 0 && (limit <= 0 || limit >= size):
		limit = size - 1
	case limit <= 0:
		limit = 32
	}
	share = poolCapacity / int64(limit)
	return share, l.pool.capacity.Acquire(ctx, share)
}
