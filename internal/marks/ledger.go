// Package marks is the ledger in a database. dedupe.SQL, pgxstore and the inbox
// are all built on it.
package marks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// DefaultName is the name of a ledger that was given none.
const DefaultName = "default"

// Ledger is the marks under one name.
type Ledger struct {
	DB   *database.DB
	Name string
}

// Holder is a type that embeds a [Handle], however deep. No other can be one.
type Holder interface{ ledger() *Ledger }

// Handle lets an exported type carry its ledger without showing it.
type Handle struct{ l *Ledger }

func (h Handle) ledger() *Ledger { return h.l }

// Hold returns a handle on l.
func Hold(l *Ledger) Handle { return Handle{l} }

// Of returns h's ledger.
func Of(h Holder) *Ledger { return h.ledger() }

// Job says under which mark a function runs.
type Job struct {
	// Unmarked is for an event with no identity, which always runs.
	Unmarked     bool
	Token, Event string
	// Marker takes the place of the ledger's own statements, for a caller that
	// commits more with the mark. Default: the mark alone.
	Marker Marker
}

// Marker makes one job's mark. Each method reports false if the job must not run.
type Marker interface {
	// Look comes before the function, where the transaction begins only later.
	Look(context.Context, database.Session) (bool, error)
	// Write is the transaction's first write. started says that the function has begun.
	Write(ctx context.Context, tx database.Session, started bool) (bool, error)
}

// ErrNested is work that would wait for the receiver that asked for it.
var ErrNested = errors.New("dedupe: one Once inside another on the same database could deadlock; call them one after the other. " +
	"An inbox counts as a Once, so its receiver needs none, and cannot call Sync, Replay, Release or Check")

// Inside reports whether ctx belongs to a receiver that runs on l's pool.
func (l *Ledger) Inside(ctx context.Context) bool { return l.outer(ctx) != nil }

// Run calls fn unless the job's mark exists, and commits the mark with what fn
// writes. duplicate reports that the mark existed, or that the job's Marker refused.
func (l *Ledger) Run(ctx context.Context, job Job, fn func(context.Context) error) (duplicate bool, err error) {
	if l.Inside(ctx) {
		return false, ErrNested
	}
	if job.Marker == nil {
		job.Marker = l.plainMark(job)
	}
	c := &claim{ledger: l, job: job}
	start := time.Now()
	if !job.Unmarked {
		// A duplicate that waits here holds no connection.
		key := l.Name + "\n" + job.Event + "\n" + job.Token
		if err := l.DB.Running.Lock(ctx, key); err != nil {
			return false, err
		}
		defer l.DB.Running.Unlock(key)
	}

	defer c.release()
	err = c.take(ctx)
	if deadline, ok := ctx.Deadline(); ok && err == nil && time.Until(deadline) < time.Since(start) {
		err = errLate
	}
	if err == nil {
		err = fn(context.WithValue(ctx, claimKey{}, c))
	}
	if err == nil {
		err = c.commit(ctx)
	}
	if c.duplicate() {
		return true, nil
	}
	return false, err
}

var errLate = errors.New("dedupe: the receiver was not started, because waiting for the database or for the same event took half of its time")

const deleteMarks = `DELETE FROM sonarsign_marks WHERE name = @name AND envelope = @envelope`

// Forget removes the marks of one envelope, under each spelling of its token.
func (l *Ledger) Forget(ctx context.Context, token string) error {
	for _, spelling := range eventkey.Spellings(token) {
		if _, err := l.DB.Exec(ctx, deleteMarks, database.Args{"name": l.Name, "envelope": eventkey.Envelope(spelling)}); err != nil {
			return failed("forgetting an envelope", err)
		}
	}
	return nil
}

// Has reports whether a mark is committed.
func (l *Ledger) Has(ctx context.Context, token, event string) (bool, error) {
	if l.Inside(ctx) {
		return false, ErrNested
	}
	free, err := l.plainMark(Job{Token: token, Event: event}).Look(ctx, l.DB.Session)
	return err == nil && !free, failed("reading the mark", err)
}

// Purge removes the marks that are older than age, by the database's clock. A
// refusal's mark goes only with the mark of its envelope's end: until then, the
// daily check finds the refusal again.
func (l *Ledger) Purge(ctx context.Context, age time.Duration) (int64, error) {
	if age <= 0 {
		return 0, fmt.Errorf("dedupe: Purge needs a positive age, not %v", age)
	}
	cutoff := `now() - make_interval(secs => @seconds)`
	if l.DB.SQLite {
		cutoff = `datetime('now', -@seconds || ' seconds')`
	}
	n, err := l.DB.Exec(ctx, `DELETE FROM sonarsign_marks AS m WHERE name = @name AND done_at < `+cutoff+`
		AND (event NOT LIKE 'doc_refused:%' OR EXISTS (
			SELECT 1 FROM sonarsign_marks e WHERE e.name = m.name AND e.envelope = m.envelope
			AND e.event IN ('doc_completed', 'doc_canceled', 'doc_expired') AND e.done_at < `+cutoff+`))`,
		database.Args{"name": l.Name, "seconds": age.Seconds()})
	return n, failed("purging", err)
}

func failed(doing string, err error) error {
	if err == nil || errors.Is(err, database.ErrBusy) {
		return err
	}
	return fmt.Errorf("dedupe: %s: %w", doing, err)
}
