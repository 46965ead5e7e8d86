package database

import (
	"context"
	"fmt"
)

// Transaction is an open transaction. Close it, after Commit too.
type Transaction struct {
	Session
	Tx   Tx
	db   *DB
	conn Conn
}

// Begin opens a transaction at the database's own isolation level, and runs first
// in it. If first meets another writer, both are tried again. If impatient, Begin
// fails with [ErrBusy] when it gets no connection in a small part of ctx's time.
func (db *DB) Begin(ctx context.Context, impatient bool, first func(Session) error) (*Transaction, error) {
	t := &Transaction{db: db}
	err := onGoodConn(ctx, func() (err error) {
		if t.conn, err = db.acquire(ctx, impatient); err != nil {
			return err
		}
		if err = whileContended(ctx, func() error { return t.start(ctx, first) }); err != nil {
			db.release(t.conn, readOnly(err))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Transaction) start(ctx context.Context, first func(Session) error) (err error) {
	if t.Tx, err = t.conn.Begin(ctx); err != nil {
		return err
	}
	t.Session = Session{Runner: t.Tx, SQLite: t.db.SQLite}
	if err = first(t.Session); err != nil {
		t.rollback()
	}
	return err
}

// Commit makes the transaction's writes last.
func (t *Transaction) Commit() error {
	ctx, cancel := Finishing(context.Background())
	defer cancel()
	return confirmed(ctx, t.Tx.Commit(ctx))
}

// Close undoes what is not committed, and frees the connection.
func (t *Transaction) Close() {
	t.rollback()
	t.db.release(t.conn, false)
}

func (t *Transaction) rollback() {
	ctx, cancel := Finishing(context.Background())
	defer cancel()
	t.Tx.Rollback(ctx)
}

// Transact commits fn's statements together. They must be short, since they do not
// count against the gate, and each one sees what others have committed. fn may be
// called again if it meets another writer.
func (db *DB) Transact(ctx context.Context, fn func(Session) error) error {
	if db.SQLite {
		t, err := db.Begin(ctx, false, fn)
		if err != nil {
			return err
		}
		defer t.Close()
		return t.Commit()
	}
	return db.borrow(ctx, func(conn Conn) error {
		t := &Transaction{db: db, conn: conn}
		err := t.start(ctx, func(s Session) error {
			if _, err := s.Exec(ctx, `SET TRANSACTION ISOLATION LEVEL READ COMMITTED`, nil); err != nil {
				return err
			}
			return fn(s)
		})
		if err != nil {
			return err
		}
		defer t.rollback()
		return t.Commit()
	})
}

// borrow runs use on a connection of PostgreSQL's that does not count against the gate.
func (db *DB) borrow(ctx context.Context, use func(Conn) error) error {
	return onGoodConn(ctx, func() error {
		conn, err := db.pool.Acquire(ctx)
		if err != nil {
			return err
		}
		defer func() { conn.Release(readOnly(err)) }()
		err = whileContended(ctx, func() error { return use(conn) })
		return err
	})
}

// alone runs each statement in a transaction of its own.
type alone struct{ db *DB }

func (a alone) Exec(ctx context.Context, query string, args []any) (rows int64, err error) {
	exec := func(on Runner) (err error) {
		rows, err = on.Exec(ctx, query, args)
		return err
	}
	if a.db.SQLite {
		err = a.db.Transact(ctx, func(s Session) error { return exec(s.Runner) })
	} else {
		err = confirmed(ctx, a.db.borrow(ctx, func(conn Conn) error { return exec(conn) }))
	}
	return rows, err
}

func (a alone) Query(ctx context.Context, query string, args []any, each func(Row) error) (err error) {
	read := false
	contention := whileContended(ctx, func() error {
		err = a.db.pool.Query(ctx, query, args, func(row Row) error {
			read = true
			return each(row)
		})
		if read { // Another try would repeat rows.
			return nil
		}
		return err
	})
	if contention != nil {
		return explain(contention)
	}
	return err
}

// confirmed turns a success that came after ctx ended into a failure. PostgreSQL
// reports success when its wait for a standby is canceled, and lib/pq passes that on.
func confirmed(ctx context.Context, err error) error {
	if err == nil && ctx.Err() != nil {
		return fmt.Errorf("the database did not confirm the write in time: %w", ctx.Err())
	}
	return err
}
