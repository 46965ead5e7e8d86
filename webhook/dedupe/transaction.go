package dedupe

import (
	"context"
	"database/sql"
	"time"
)

// finishTimeout bounds a commit or a rollback. Neither may use the receiver's
// context: work that succeeded at its deadline still needs its mark.
const finishTimeout = 30 * time.Second

// transaction outlives the context that began it. Were it rolled back at the
// receiver's deadline, a duplicate could start while the receiver still runs.
type transaction struct {
	*sql.Tx
	abort   context.CancelFunc
	release func()
}

func (l *SQL) beginTx(ctx context.Context) (*transaction, error) {
	share, err := l.reserve(ctx)
	if err != nil {
		return nil, err
	}
	detached, abort := context.WithCancel(context.WithoutCancel(ctx))
	t := &transaction{abort: abort, release: func() { abort(); l.pool.capacity.Release(share) }}

	stop := context.AfterFunc(ctx, abort)
	t.Tx, err = l.db.BeginTx(detached, nil)
	if !stop() {
		err = ctx.Err() // abort has rolled back whatever began.
	}
	if err != nil {
		t.release()
		return nil, err
	}
	return t, nil
}

func (t *transaction) finish(how func() error) error {
	defer time.AfterFunc(finishTimeout, t.abort).Stop()
	return how()
}

func (t *transaction) close() {
	_ = t.finish(t.Rollback) // It fails after a commit, or on a lost connection, which rolls back too.
	t.release()
}
