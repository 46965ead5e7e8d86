package database

import (
	"context"
	"database/sql"
	"runtime"
	"slices"
	"sync"
	"time"
)

// sqlitePool keeps each statement prepared. SQLite's drivers do not, and parsing
// one of the inbox's takes ten times as long as running it.
type sqlitePool struct {
	sqlPool
	statements *sync.Map // from the text to its *sql.Stmt
}

func newSQLitePool(db *sql.DB) *sqlitePool {
	p := &sqlitePool{statements: new(sync.Map)}
	p.sqlPool = sqlPool{sqlRunner{db}, db}
	runtime.AddCleanup(p, func(statements *sync.Map) {
		for _, statement := range statements.Range {
			go statement.(*sql.Stmt).Close() // It waits for a connection that is in use.
		}
	}, p.statements)
	return p
}

// prepared returns nil if query is not prepared yet.
func (p *sqlitePool) prepared(query string) *sql.Stmt {
	known, _ := p.statements.Load(query)
	statement, _ := known.(*sql.Stmt)
	return statement
}

// prepare needs a free connection, so the caller must hold none.
func (p *sqlitePool) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement := p.prepared(query); statement != nil {
		return statement, nil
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

func (p *sqlitePool) Query(ctx context.Context, query string, args []any, each func(Row) error) error {
	defer runtime.KeepAlive(p)
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...) //nolint:rowserrcheck // EachRow does.
	if err != nil {
		return err
	}
	defer rows.Close()
	return EachRow(rows, each)
}

// Acquire returns a connection that is fit for writing. With synchronous=NORMAL, a
// power cut can undo a commit that was acknowledged. Without secure_delete, erased
// text stays in the file. Both are settings of the connection, and the pool may have
// opened this one a moment ago. synchronous=OFF is nobody's default, so it stays.
func (p *sqlitePool) Acquire(ctx context.Context) (Conn, error) {
	conn, err := p.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	const normal = 1
	var synchronous int
	settings := `PRAGMA secure_delete = ON`
	err = whileContended(ctx, func() error {
		ctx := context.WithoutCancel(ctx) // These take no time, and drivers start a goroutine to watch a context.
		if err := conn.QueryRowContext(ctx, `PRAGMA synchronous`).Scan(&synchronous); err != nil {
			return err
		}
		if synchronous == normal {
			settings += `; PRAGMA synchronous = FULL`
		}
		_, err := conn.ExecContext(ctx, settings)
		return err
	})
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &sqliteConn{sqlConn: sqlConn{sqlRunner{conn}, conn}, pool: p}, nil
}

// sqliteConn runs its transaction's statements as the pool has prepared them.
type sqliteConn struct {
	sqlConn
	pool *sqlitePool
	tx   *sql.Tx

	mu         sync.Mutex
	unprepared []string
}

func (c *sqliteConn) Begin(ctx context.Context) (Tx, error) {
	t, err := begin(ctx, c.conn)
	if err != nil {
		return nil, err
	}
	c.tx, t.sqlRunner, t.sqlite = t.tx, sqlRunner{c}, true
	return t, nil
}

func (c *sqliteConn) Release(broken bool) {
	c.sqlConn.Release(broken)
	for _, query := range c.unprepared {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		_, _ = c.pool.prepare(ctx, query) // If this fails, the statement runs unprepared again.
		cancel()
	}
}

// statement returns nil if query is not prepared yet. One with no values may hold
// several statements, which cannot be prepared as one.
func (c *sqliteConn) statement(ctx context.Context, query string, args []any) *sql.Stmt {
	if statement := c.pool.prepared(query); statement != nil {
		return c.tx.StmtContext(ctx, statement)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(args) > 0 && !slices.Contains(c.unprepared, query) {
		c.unprepared = append(c.unprepared, query)
	}
	return nil
}

func (c *sqliteConn) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if statement := c.statement(ctx, query, args); statement != nil {
		return statement.ExecContext(ctx, args...)
	}
	return c.tx.ExecContext(ctx, query, args...)
}

func (c *sqliteConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if statement := c.statement(ctx, query, args); statement != nil {
		return statement.QueryContext(ctx, args...)
	}
	return c.tx.QueryContext(ctx, query, args...)
}
