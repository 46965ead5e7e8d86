package pgxstore

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// runner runs statements on a pool, a connection or a transaction.
type runner struct {
	on interface {
		Exec(context.Context, string, ...any) (pgconn.CommandTag, error)
		Query(context.Context, string, ...any) (pgx.Rows, error)
	}
}

func (r runner) Exec(ctx context.Context, query string, args []any) (int64, error) {
	tag, err := r.on.Exec(ctx, query, args...)
	return tag.RowsAffected(), err
}

func (r runner) Query(ctx context.Context, query string, args []any, each func(database.Row) error) error {
	rows, err := r.on.Query(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return database.EachRow(rows, each)
}

type poolDriver struct {
	runner
	pool *pgxpool.Pool
	size int
}

func (p poolDriver) Size() (int, bool) { return p.size, true }

func (p poolDriver) Acquire(ctx context.Context) (database.Conn, error) {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return connDriver{runner{conn}, conn}, nil
}

type connDriver struct {
	runner
	conn *pgxpool.Conn
}

func (c connDriver) Release(broken bool) {
	if broken {
		ctx, cancel := database.Finishing(context.Background())
		defer cancel()
		_ = c.conn.Conn().Close(ctx) // The pool drops a closed connection, even if closing failed.
	}
	c.conn.Release()
}

func (c connDriver) Begin(ctx context.Context) (database.Tx, error) {
	tx, err := c.conn.Begin(ctx)
	if err != nil {
		return nil, err
	}
	return txDriver{runner{tx}, tx}, nil
}

type txDriver struct {
	runner
	tx pgx.Tx
}

func (t txDriver) Commit(ctx context.Context) error {
	err := t.tx.Commit(ctx)
	if errors.Is(err, pgx.ErrTxClosed) {
		return database.ErrTxEnded
	}
	return err
}

func (t txDriver) Rollback(ctx context.Context) {
	_ = t.tx.Rollback(ctx) // It fails after a commit. After any other failure, pgx closes the connection.
}
