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
	ledger  *SQL
	release func() // its place under the caps
	ctx     context.Context
	abort   context.CancelFunc
}

func (l *SQL) beginTx(ctx context.Context) (*transaction, error) {
	release, err := l.reserve(ctx)
	if err != nil {
		return nil, err
	}
	t := &transaction{ledger: l, release: release}
	t.ctx, t.abort = context.WithCancel(context.WithoutCancel(ctx))

	stop := context.AfterFunc(ctx, t.abort)
	t.Tx, err = l.db.BeginTx(t.ctx, nil)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *transaction) commit() error {
	defer time.AfterFunc(finishTimeout, t.abort).Stop()
	if t.ledger.dialect != SQLite {
		return t.Commit()
	}
	// Outside WAL mode a reader makes COMMIT busy. The statement can be tried
	// again; Tx.Commit cannot.
	return t.ledger.whileBusy(t.ctx, func() error {
		_, err := t.ExecContext(t.ctx, "COMMIT")
		return err
	})
}

func (t *transaction) close() {
	if t.Tx != nil {
		defer time.AfterFunc(finishTimeout, t.abort).Stop()
		_ = t.Rollback() // It fails after a commit, or on a lost connection, which rolls back too.
	}
	t.abort()
	t.release()
}
