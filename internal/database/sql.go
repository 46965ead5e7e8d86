package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

// ErrTxEnded is a transaction that the receiver committed or rolled back.
var ErrTxEnded = errors.New("the receiver must not commit or roll back the transaction; return nil or an error instead")

// OpenSQL returns a user of db. limit is as in [New].
func OpenSQL(db *sql.DB, sqlite bool, limit int) *DB {
	if sqlite {
		return New(db, newSQLitePool(db), true, limit)
	}
	return New(db, sqlPool{sqlRunner{db}, db}, false, limit)
}

// SQLRunner returns the runner of a user's own transaction.
func SQLRunner(tx *sql.Tx) Runner { return sqlRunner{tx} }

// SQLTx returns the transaction behind tx, if it is one of database/sql.
func SQLTx(tx Tx) (*sql.Tx, bool) {
	t, ok := tx.(*sqlTx)
	if !ok {
		return nil, false
	}
	return t.tx, true
}

type sqlRunner struct {
	on interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	}
}

func (r sqlRunner) Exec(ctx context.Context, query string, args []any) (int64, error) {
	result, err := r.on.ExecContext(ctx, query, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (r sqlRunner) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	rows, err := r.on.QueryContext(ctx, query, args...) //nolint:rowserrcheck // EachRow does.
	if err != nil {
		return err
	}
	defer rows.Close()
	return EachRow(rows, each)
}

type sqlPool struct {
	sqlRunner
	db *sql.DB
}

func (p sqlPool) Size() (int, bool) { return p.db.Stats().MaxOpenConnections, false }

func (p sqlPool) Acquire(ctx context.Context) (Conn, error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return sqlConn{sqlRunner{conn}, conn}, nil
}

type sqlConn struct {
	sqlRunner
	conn *sql.Conn
}

func (c sqlConn) Release(broken bool) {
	if broken {
		_ = c.conn.Raw(func(any) error { return driver.ErrBadConn }) // This is how database/sql is told.
	}
	_ = c.conn.Close() // It fails only if the connection is already gone.
}

func (c sqlConn) Begin(ctx context.Context) (Tx, error) { return begin(ctx, c.conn) }

func begin(ctx context.Context, conn *sql.Conn) (*sqlTx, error) {
	life, abort := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, abort)
	tx, err := conn.BeginTx(life, nil)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		abort()
		return nil, err
	}
	return &sqlTx{sqlRunner: sqlRunner{tx}, tx: tx, abort: abort}, nil
}

type sqlTx struct {
	sqlRunner
	tx     *sql.Tx
	abort  context.CancelFunc
	sqlite bool
}

func (t *sqlTx) Commit(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, t.abort)()
	if t.sqlite {
		err = t.commitSQLite(ctx)
	} else {
		err = t.tx.Commit()
	}
	switch {
	case errors.Is(err, sql.ErrTxDone):
		return ErrTxEnded
	case says(err, "no transaction is active"):
		return fmt.Errorf("SQLite undid the transaction when a statement failed, and the receiver went on, "+
			"so its later writes may be saved without the mark; return every error from a statement: %w", err)
	}
	return err
}

// commitSQLite uses the statement where it can. Outside WAL mode a reader makes
// a commit busy, and the statement can be tried again, which Tx.Commit cannot.
func (t *sqlTx) commitSQLite(ctx context.Context) error {
	rowsOpen := false
	err := whileContended(ctx, func() error {
		_, err := t.tx.ExecContext(ctx, "COMMIT")
		if rowsOpen = says(err, "statements in progress"); rowsOpen {
			return nil
		}
		return err
	})
	if rowsOpen {
		return t.tx.Commit() // Only this closes the rows that the receiver left open.
	}
	return err
}

func (t *sqlTx) Rollback(ctx context.Context) {
	defer context.AfterFunc(ctx, t.abort)()
	_ = t.tx.Rollback() // It fails after a commit, or on a lost connection, which rolls back too.
	t.abort()
}
