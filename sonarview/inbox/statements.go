package inbox

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
)

type args = database.Args

// Conditions that several statements share.
const (
	thisEnvelope = ` name = @name AND envelope = @envelope `
	thisDelivery = thisEnvelope + `AND digest = @digest `
	isHeld       = ` outcome IN ('untracked', 'held') `
	// With IS NOT NULL, SQLite would read the whole index of kept bodies.
	hasBody = ` (body IS NULL) = false `
	// isWaiting is a delivery that a check may still process.
	isWaiting  = ` (` + hasBody + `AND (retry_at IS NOT NULL OR` + isHeld + `)) `
	anyTracked = ` EXISTS (SELECT 1 FROM sonarsign_requests WHERE name = @name AND tracked_at > 0) `
	isErased   = ` EXISTS (SELECT 1 FROM sonarsign_erasures WHERE` + thisEnvelope + `) `
)

// onIdle applies an UPDATE or a DELETE to the deliveries d that meet a condition,
// except those that are with a receiver. To wait for one would stall the check, on
// the connection that the receiver may need.
func onIdle(change, condition string) string {
	return `WITH idle AS MATERIALIZED (SELECT envelope, digest FROM sonarsign_deliveries d WHERE name = @name AND ` + condition + ` {skip locked}) ` +
		change + ` WHERE name = @name AND (envelope, digest) IN (SELECT envelope, digest FROM idle)`
}

// with returns a with @name, and with @now unless it has one.
func (b *Inbox) with(a args) args {
	if a == nil {
		a = args{}
	}
	a["name"] = b.ledger.Name
	if a["now"] == nil {
		a["now"] = now()
	}
	return a
}

// exec runs a statement. doing names it in an error.
func (b *Inbox) exec(ctx context.Context, doing, statement string, a args) (int64, error) {
	rows, err := b.ledger.Session(ctx).Exec(ctx, statement, b.with(a))
	return rows, failed(doing, err)
}

func query[T any](ctx context.Context, b *Inbox, doing, statement string, a args, fields func(*T) []any) ([]T, error) {
	list, err := database.Select(ctx, b.ledger.Session(ctx), statement, b.with(a), fields)
	return list, failed(doing, err)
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

// moment is a time as the tables hold it: microseconds since 1970, or 0 for never.
type moment = int64

func now() moment { return time.Now().UnixMicro() }

func after(m moment, d time.Duration) moment { return m + d.Microseconds() }

// timestamp reads a moment into a time.Time.
type timestamp time.Time

func (t *timestamp) Scan(value any) error {
	m, ok := value.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", value)
	}
	if m != 0 {
		*t = timestamp(time.UnixMicro(m))
	}
	return nil
}

// storable makes anyone's text fit for a column, as package events does.
func storable(text string, maxRunes int) string {
	return fmt.Sprintf("%.*s", maxRunes, strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD"))
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return storable(err.Error(), 1000)
}
