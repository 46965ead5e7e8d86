package simulation

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type connector struct {
	database *database
	owner    *replica
}

func (c connector) Connect(context.Context) (driver.Conn, error) { return &conn{connector: c}, nil }
func (c connector) Open(string) (driver.Conn, error)             { return &conn{connector: c}, nil }
func (c connector) Driver() driver.Driver                        { return c }

// conn is a replica's connection, where statements take their turn and commits can fail.
// It borrows a real session for each statement or transaction.
type conn struct {
	connector
	tx      *session
	context context.Context // the transaction's
}

var errBusy = errors.New("no session is free")

// use runs a statement in its turn. If another transaction is in the way, it tries again
// when one has ended, as a database would.
func (c *conn) use(ctx context.Context, query string, args []driver.NamedValue, run func(*session) error) error {
	defer c.owner.world.handOver()
	for {
		if err := c.owner.beforeStatement(ctx, query, label(query, args)); err != nil {
			return err
		}
		changed, err := c.try(query, run)
		if changed == nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// try returns a channel if the statement must wait.
func (c *conn) try(query string, run func(*session) error) (changed <-chan struct{}, err error) {
	d := c.database
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case c.tx == nil && len(d.free) == 0:
		err = errBusy
	case c.tx == nil:
		err = run(d.free[len(d.free)-1])
	case len(d.open) == 1 || strings.HasPrefix(query, "SET "):
		return nil, run(c.tx)
	default:
		if err = c.tx.do("SAVEPOINT statement"); err == nil {
			err = run(c.tx)
		}
		if isLocked(err) {
			err = errors.Join(err, c.tx.do("ROLLBACK TO statement"))
		}
	}
	if len(d.open) == 0 || !errors.Is(err, errBusy) && !isLocked(err) {
		return nil, err
	}
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.changed, err
}

// label tells a statement from others. It leaves out the values that differ from run to run.
func label(query string, args []driver.NamedValue) string {
	text, sawEnvelope := fmt.Sprint(len(query)), false
	for _, arg := range args {
		if short, ok := arg.Value.(string); ok && len(short) < 40 {
			text += " " + short
		} else if envelope, ok := arg.Value.([]byte); ok && len(envelope) > 1 && !sawEnvelope {
			text, sawEnvelope = fmt.Sprintf("%s %x", text, envelope[:2]), true
		}
	}
	return text
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Result, err error) {
	exec := func(s *session) (err error) {
		result, err = s.exec(query, args)
		return err
	}
	switch {
	case query == "COMMIT":
		return driver.ResultNoRows, c.Commit()
	case strings.HasPrefix(query, "PRAGMA"): // The session is shared, and has no file to sync or to wipe.
		return driver.ResultNoRows, nil
	case strings.Contains(query, "pg_advisory_xact_lock"): // Other tests share that lock, and here the tables exist.
		return driver.RowsAffected(0), nil
	case c.context != nil:
		err = c.use(ctx, query, args, exec)
	default:
		err = c.commit(ctx, query, args, exec)
	}
	return result, err
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (result driver.Rows, err error) {
	if query == "PRAGMA synchronous" {
		return &rows{columns: []string{"synchronous"}, left: [][]driver.Value{{int64(0)}}}, nil
	}
	err = c.use(ctx, query, args, func(s *session) (err error) {
		result, err = s.query(query, args)
		return err
	})
	return result, err
}

// commit runs a statement that makes writes last, and lets the replica meet its fate there.
func (c *conn) commit(ctx context.Context, query string, args []driver.NamedValue, run func(*session) error) error {
	defer c.owner.world.handOver()
	var f fate
	err := c.use(ctx, query, args, func(s *session) error {
		if f = c.owner.nextCommit(); f.before {
			return nil
		}
		return run(s)
	})
	if f.name != "" {
		return c.owner.meet(ctx, f)
	}
	return err
}

func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return c, c.use(ctx, "BEGIN", nil, func(s *session) error {
		d := c.database
		c.tx, c.context, d.free, d.open = s, context.WithoutCancel(ctx), d.free[:len(d.free)-1], append(d.open, c)
		return s.do("BEGIN")
	})
}

func (c *conn) Commit() error {
	committed := false
	err := c.commit(c.context, "COMMIT", nil, func(s *session) error {
		committed = true
		return s.do("COMMIT")
	})
	if c.context = nil; committed {
		return errors.Join(err, c.end(""))
	}
	return errors.Join(err, c.end("ROLLBACK"))
}

// Rollback takes no turn, since database/sql may hold a mutex that others wait for.
func (c *conn) Rollback() error {
	c.context = nil
	return c.end("ROLLBACK")
}

// end gives back the transaction's session, after one more statement if there is one.
func (c *conn) end(last string) (err error) {
	d := c.database
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.tx == nil {
		return nil
	}
	if last != "" {
		err = c.tx.do(last)
	}
	d.free, d.open, c.tx = append(d.free, c.tx), slices.DeleteFunc(d.open, func(other *conn) bool { return other == c }), nil
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
	return err
}

func (c *conn) Begin() (driver.Tx, error) { return c.BeginTx(context.Background(), driver.TxOptions{}) }
func (c *conn) Close() error              { return nil }
func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return statement{conn: c, query: query}, nil
}

// statement is only its text, since each session prepares its own.
type statement struct {
	driver.Stmt // database/sql calls neither Exec nor Query
	conn        *conn
	query       string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, args)
}
