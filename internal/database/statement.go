package database

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

// Args holds the values of a statement's @names. It may hold others too.
type Args map[string]any

// Session runs statements that are written once for both databases. They name
// their values as @name, and use the words of [Translate] where the two differ.
type Session struct {
	Runner Runner
	SQLite bool
	// InTx says that Runner is a transaction, where a busy statement cannot be
	// tried again by itself.
	InTx bool
}

var (
	postgresWords = strings.NewReplacer("{bytes}", "bytea", "{join}", "string_agg", "{skip locked}", "FOR UPDATE SKIP LOCKED",
		"{commit lazily}", "set_config('synchronous_commit', 'off', true)")
	sqliteWords = strings.NewReplacer("{bytes}", "blob", "{join}", "group_concat", "{skip locked}", "", "{commit lazily}", "''")
)

// Translate spells {bytes}, {join}, {skip locked} and {commit lazily} for one
// database. The last is a value; computing it lets the commit skip the wait for the disk.
func Translate(statement string, sqlite bool) string {
	if sqlite {
		return sqliteWords.Replace(statement)
	}
	return postgresWords.Replace(statement)
}

type source struct {
	text   string
	sqlite bool
}

type compiled struct {
	query string
	names []string
}

var (
	parameter = regexp.MustCompile(`@\w+`)
	cache     sync.Map // from source to compiled
)

func (s source) compile() (c compiled) {
	// Some SQLite drivers bind $2 by its place in the text, but all bind ?2 by number.
	form := "$%d"
	if s.sqlite {
		form = "?%d"
	}
	numbers := map[string]int{}
	c.query = parameter.ReplaceAllStringFunc(Translate(s.text, s.sqlite), func(name string) string {
		if numbers[name] == 0 {
			c.names = append(c.names, name[1:])
			numbers[name] = len(c.names)
		}
		return fmt.Sprintf(form, numbers[name])
	})
	return c
}

func (s Session) bind(statement string, args Args) (query string, values []any) {
	key := source{statement, s.SQLite}
	entry, ok := cache.Load(key)
	if !ok {
		entry, _ = cache.LoadOrStore(key, key.compile())
	}
	c := entry.(compiled)
	values = make([]any, len(c.names))
	for i, name := range c.names {
		if values[i], ok = args[name]; !ok {
			panic("database: no value for @" + name)
		}
	}
	return c.query, values
}

// Exec runs a statement, and returns how many rows it changed.
func (s Session) Exec(ctx context.Context, statement string, args Args) (rows int64, err error) {
	query, values := s.bind(statement, args)
	err = whileBusy(ctx, s.SQLite && !s.InTx, func() error {
		rows, err = s.Runner.Exec(ctx, query, values)
		return err
	})
	return rows, err
}

// ExecWith runs first and then the others, which must not read what it writes.
// On PostgreSQL they share one round trip. It returns first's count of rows.
func (s Session) ExecWith(ctx context.Context, first string, others []string, args Args) (int64, error) {
	if !s.SQLite && len(others) > 0 {
		parts := make([]string, len(others))
		for i, other := range others {
			parts[i] = fmt.Sprintf("other%d AS (%s)", i, other)
		}
		first, others = "WITH "+strings.Join(parts, ", ")+" "+first, nil
	}
	rows, err := s.Exec(ctx, first, args)
	for i := 0; err == nil && i < len(others); i++ {
		_, err = s.Exec(ctx, others[i], args)
	}
	return rows, err
}

// Select returns a statement's rows. fields says where each column of one goes.
func Select[T any](ctx context.Context, s Session, statement string, args Args, fields func(*T) []any) (list []T, err error) {
	query, values := s.bind(statement, args)
	err = whileBusy(ctx, s.SQLite && !s.InTx, func() error {
		list = nil
		return s.Runner.Query(ctx, query, values, func(row Row) error {
			list = append(list, *new(T))
			return row.Scan(fields(&list[len(list)-1])...)
		})
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Column is the fields function of a statement with one column.
func Column[T any](value *T) []any { return []any{value} }

// maxBusyWait ends the wait for SQLite's lock under a context with no deadline.
const maxBusyWait = time.Minute

// whileBusy repeats try while SQLite's one writer is someone else. Drivers
// share no error type, but all pass on SQLite's text.
func whileBusy(ctx context.Context, sqlite bool, try func() error) error {
	for start := time.Now(); ; {
		err := try()
		if !sqlite || !says(err, "database is locked") || time.Since(start) > maxBusyWait {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// NoTable reports whether err says that a table does not exist. PostgreSQL's text
// is in the server's language, so there the code decides.
func NoTable(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && coded.SQLState() == "42P01" || says(err, "no such table")
}

func says(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }
