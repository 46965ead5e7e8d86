// Package database runs one set of statements on PostgreSQL and SQLite, through
// database/sql or pgx, and shares a pool's connections safely.
package database

import "context"

// Pool is a driver's pool of connections.
type Pool interface {
	Runner
	// Acquire takes a connection out of the pool.
	Acquire(context.Context) (Conn, error)
	// Size returns the most connections that the pool opens, or 0 if it states no
	// limit. If exact is false, a smaller pool may stand behind this one.
	Size() (n int, exact bool)
}

// Runner runs statements in the driver's own syntax.
type Runner interface {
	Exec(ctx context.Context, query string, args []any) (rows int64, err error)
	Query(ctx context.Context, query string, args []any, each func(Row) error) error
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Rows is a result, as both database/sql and pgx give it.
type Rows interface {
	Row
	Next() bool
	Err() error
}

// EachRow calls each for every row.
func EachRow(rows Rows, each func(Row) error) error {
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Conn is one connection.
type Conn interface {
	Runner
	// Begin starts a transaction that outlives ctx. Were it rolled back at the
	// receiver's deadline, a duplicate could start while the receiver still runs.
	Begin(ctx context.Context) (Tx, error)
	// Release gives the connection back or, if it is broken, closes it.
	Release(broken bool)
}

// Tx is a transaction. Rollback does nothing after Commit.
type Tx interface {
	Runner
	Commit(context.Context) error
	Rollback(context.Context)
}
