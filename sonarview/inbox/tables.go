package inbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
)

// tables holds all of the inbox's SQL, in the files whose names start with "tables".
// Its methods store and read. The rules of trust are not among them.
type tables struct {
	ledger  *marks.Ledger
	now     func() moment
	timeout time.Duration // of one statement
}

type args = database.Args

// batchSize bounds the rows that one statement changes.
const batchSize = 100

// Conditions that several statements share.
const (
	thisEnvelope = ` name = @name AND envelope = @envelope `
	isErased     = ` EXISTS (SELECT 1 FROM sonarsign_erasures WHERE` + thisEnvelope + `) `
)

var errNotMigrated = errors.New("inbox: the database has no inbox with this name; call Migrate at each start")

// about returns the values that name one signature request.
func about(token string) args { return args{"envelope": eventkey.Envelope(token)} }

// with returns a with @name and @now.
func (t *tables) with(a args) args {
	if a == nil {
		a = args{}
	}
	a["name"], a["now"] = t.ledger.Name, t.now()
	return a
}

// exec runs a statement. doing names it in an error.
func (t *tables) exec(ctx context.Context, doing, statement string, a args) (int64, error) {
	session, _ := t.ledger.Session(ctx)
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	rows, err := session.Exec(ctx, statement, t.with(a))
	return rows, failed(doing, err)
}

// repeat runs a statement that changes at most @batch rows, until it finds fewer.
func (t *tables) repeat(ctx context.Context, doing, statement string, a args) (int64, error) {
	return t.repeatBy(ctx, batchSize, doing, statement, a)
}

func (t *tables) repeatBy(ctx context.Context, batch int64, doing, statement string, a args) (total int64, err error) {
	a["batch"] = batch
	for {
		rows, err := t.exec(ctx, doing, statement, a)
		if total += rows; err != nil || rows < batch {
			return total, err
		}
	}
}

// query runs a statement that returns rows. One that also writes needs a transaction.
func query[T any](ctx context.Context, t *tables, doing, statement string, a args, fields func(*T) []any) ([]T, error) {
	session, _ := t.ledger.Session(ctx)
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	list, err := database.Select(ctx, session, statement, t.with(a), fields)
	return list, failed(doing, err)
}

// queryOne is query for a statement that gives one row if the inbox is registered.
func queryOne[T any](ctx context.Context, t *tables, doing, statement string, a args, fields func(*T) []any) (row T, err error) {
	list, err := query(ctx, t, doing, statement, a, fields)
	switch {
	case err != nil:
		return row, err
	case len(list) == 0:
		return row, errNotMigrated
	}
	return list[0], nil
}

// together commits the statements that fn runs under its context, or none. fn may be
// called again. If ctx already has a transaction, they become part of that one.
func (t *tables) together(ctx context.Context, fn func(context.Context) error) error {
	if _, inTx := t.ledger.Session(ctx); inTx {
		return fn(ctx)
	}
	starting, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	var inner error
	err := t.ledger.DB.Transact(starting, func(tx database.Session) error {
		inner = fn(marks.Within(ctx, tx.Runner))
		return inner
	})
	if inner != nil {
		return err
	}
	return failed("running a transaction", err)
}

func failed(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case database.NoTable(err):
		return fmt.Errorf("%w: %w", errNotMigrated, err)
	}
	return fmt.Errorf("inbox: %s: %w", doing, err)
}

// oneOf adds a list to a, and returns "(@item0, @item1)". It repeats the last value
// up to a power of two, so that few different statements are prepared.
func oneOf[T any](a args, values []T) string {
	var names []string
	for i := 0; i < len(values) || i&(i-1) != 0; i++ {
		name := "item" + strconv.Itoa(len(a))
		a[name], names = values[min(i, len(values)-1)], append(names, "@"+name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// newStamp is never 0.
func newStamp() int64 { return rand.Int64() | 1 }

// moment is a time as the tables hold it: microseconds since 1970, or 0 for never.
type moment = int64

func after(m moment, d time.Duration) moment { return m + d.Microseconds() }

func timeOf(m moment) time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMicro(m)
}

// timestamp reads a moment into a time.Time.
type timestamp time.Time

func (t *timestamp) Scan(value any) error {
	m, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	*t = timestamp(timeOf(m))
	return nil
}

// storable makes anyone's text fit for a column, as package events does.
func storable(text string, maxRunes int) string {
	text = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	if len(text) <= maxRunes {
		return text
	}
	return fmt.Sprintf("%.*s", maxRunes, text)
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return storable(err.Error(), 1000)
}
