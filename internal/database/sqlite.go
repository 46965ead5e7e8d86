package database

import (
	"context"
	"database/sql"
	"runtime"
	"sync"
)

// sqlitePool is its own [Conn]. The gate lets one writer in at a time, so there
// are no connections to count, and statements can be prepared on the pool.
type sqlitePool struct {
	sqlPool
}

func newSQLitePool(db *sql.DB) sqlitePool {
	p := &preparing{db, new(sync.Map)}
	runtime.AddCleanup(p, func(statements *sync.Map) {
		for _, statement := range statements.Range {
			go statement.(*sql.Stmt).Close() // It waits for a connection that is in use.
		}
	}, p.statements)
	return sqlitePool{sqlPool{sqlRunner{p}, db}}
}

func (p sqlitePool) Acquire(context.Context) (Conn, error) { return p, nil }
func (p sqlitePool) Release()                              {}
func (p sqlitePool) Begin(ctx context.Context) (Tx, error) { return begin(ctx, p.db.BeginTx, true) }

// preparing keeps each statement prepared. SQLite's drivers do not, and parsing
// one of the inbox's takes ten times as long as running it.
type preparing struct {
	db         *sql.DB
	statements *sync.Map // from the text to its *sql.Stmt
}

func (p *preparing) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := p.statements.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.db.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := p.statements.LoadOrStore(query, statement); raced {
		return known.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

func (p *preparing) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if len(args) == 0 { // A schema holds several statements, which cannot be prepared as one.
		return p.db.ExecContext(ctx, query)
	}
	defer runtime.KeepAlive(p)
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(ctx, args...)
}

func (p *preparing) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	defer runtime.KeepAlive(p)
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}
