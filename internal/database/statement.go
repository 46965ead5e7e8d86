package database

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Args holds the values of a statement's @names. It may hold others too.
type Args map[string]any

// Session runs statements that are written once for both databases. They name
// their values as @name, and use the words of [Translate] where the two differ.
type Session struct {
	Runner Runner
	SQLite bool
}

var (
	postgresWords = strings.NewReplacer("{bytes}", "bytea", "{join}", "string_agg", "{skip locked}", "FOR UPDATE SKIP LOCKED",
		"{hex digest}", "encode(digest, 'hex')", "{postgresql}", "", "{sqlite}", "--")
	sqliteWords = strings.NewReplacer("{bytes}", "blob", "{join}", "group_concat", "{skip locked}", "",
		"{hex digest}", "lower(hex(digest))", "{postgresql}", "--", "{sqlite}", "")
)

// Translate spells {bytes}, {join}, {skip locked} and {hex digest} for one database.
// On the other database, {postgresql} or {sqlite} turns the rest of its line into a comment.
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
	return s.Runner.Exec(ctx, query, values)
}

// ExecWith runs first and then the others, which must not read what it writes.
// On PostgreSQL they share one round trip. It returns first's count of rows.
func (s Session) ExecWith(ctx context.Context, first string, others []string, args Args) (int64, error) {
	if !s.SQLite && len(others) > 0 {
		parts := make([]string, len(others))
		for i, other := range others {
			parts[i] = "other" + strconv.Itoa(i) + " AS (" + other + ")"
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
// Outside a transaction, the statement must only read.
func Select[T any](ctx context.Context, s Session, statement string, args Args, fields func(*T) []any) (list []T, err error) {
	query, values := s.bind(statement, args)
	err = s.Runner.Query(ctx, query, values, func(row Row) error {
		list = append(list, *new(T))
		return row.Scan(fields(&list[len(list)-1])...)
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Column is the fields function of a statement with one column.
func Column[T any](value *T) []any { return []any{value} }
