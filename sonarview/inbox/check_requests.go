package inbox

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

const leaseRequests = `UPDATE sonarsign_requests SET due_at = @until WHERE name = @name AND `

// takeRequests takes some of the signature requests that are due.
func (c *check) takeRequests(ctx context.Context) ([]tracked, error) {
	return query(ctx, c.Inbox, "taking signature requests", `WITH due AS MATERIALIZED (
			SELECT envelope FROM sonarsign_requests WHERE name = @name AND due_at <= @start ORDER BY due_at LIMIT @batch {skip locked}
		) `+leaseRequests+`envelope IN (SELECT envelope FROM due) RETURNING`+trackedColumns, c.taking(), (*tracked).fields)
}

func (c *check) takeRequest(ctx context.Context, token string) ([]tracked, error) {
	a := c.taking()
	a["envelope"] = eventkey.Envelope(token)
	return query(ctx, c.Inbox, "taking the signature request", leaseRequests+`envelope = @envelope AND NOT done RETURNING`+trackedColumns, a, (*tracked).fields)
}

// release gives a signature request back, unless it has been changed or taken since.
const release = `UPDATE sonarsign_requests SET due_at = @due_at, checked_at = @checked_at, status = @status, failures = @failures,
	error = CASE WHEN` + isErased + `THEN '' ELSE @error END, awaited = @awaited, awaited_at = @awaited_at
WHERE` + thisEnvelope + `AND due_at = @lease`

func (c *check) requestTask(ctx context.Context) func(*tracked) sweep.Task {
	return func(r *tracked) sweep.Task {
		return func(tally *sweep.Tally) error {
			var closed bool
			err := sweep.ErrStopped
			if !c.run.Stopped() {
				err = usercode.Isolate(func() (err error) {
					closed, err = c.examine(ctx, r, tally)
					return err
				})
			}

			at, due := now(), sql.NullInt64{Valid: true}
			switch {
			case c.interrupted(err):
				due.Int64, err = at, nil
			case err != nil:
				r.failures, r.failure = r.failures+1, errorText(err)
				due.Int64, tally.Checked = after(at, c.backoff(r.failures)), 1
			default:
				r.failures, r.failure = 0, ""
				due, tally.Checked = sql.NullInt64{Int64: after(at, c.opts.Every), Valid: !closed}, 1
			}
			tally.RequestID, tally.Token = r.ID, r.Token

			ctx, cancel := database.Finishing(ctx)
			defer cancel()
			_, saveErr := c.exec(ctx, "recording the check", release, args{
				"envelope": eventkey.Envelope(r.Token), "lease": r.dueAt.Int64, "due_at": due, "checked_at": max(r.checkedAt.UnixMicro(), 0),
				"status": storable(string(r.status), 100), "failures": int64(r.failures), "error": r.failure, "awaited": r.awaited, "awaited_at": r.awaitedAt,
			})
			return errors.Join(err, saveErr)
		}
	}
}

// examine brings one signature request up to date, and notes in r what it learns.
func (c *check) examine(ctx context.Context, r *tracked, tally *sweep.Tally) (closed bool, err error) {
	deliveryErr := c.deliverAll(ctx, r.Token, tally)
	state, err := c.run.Ask(func(ctx context.Context) (*sonarview.Request, error) { return c.ask(ctx, &r.Request) })
	if err != nil {
		return false, errors.Join(deliveryErr, err)
	}
	r.status, r.checkedAt = state.Status, time.Now()

	list, blind := truth.Recover(r.ID, state)
	complete, err := c.recoverAll(ctx, r, list, tally)
	return complete && state.Status.Final(), errors.Join(deliveryErr, err, blind)
}

// recoverAll runs the events that the API shows, unless they are done or should
// wait. It reports whether none is left.
func (c *check) recoverAll(ctx context.Context, r *tracked, list []events.Event, tally *sweep.Tally) (complete bool, err error) {
	if len(list) == 0 {
		return true, nil
	}
	p, err := c.progress(ctx, r.Token)
	if err != nil {
		return false, err
	}

	awaited, ripe := eventList(r.awaited), now() >= after(r.awaitedAt, c.opts.Every)
	complete = true
	for _, e := range list {
		name := eventName(e)
		_, refusal := e.(*events.DocRefused)
		switch {
		case p.marks.marked(e):
			tally.Duplicates++
		case p.waiting.has(name) && (refusal || !c.urgent):
			complete = false // The stored delivery has the reason or the link.
		case refusal && !c.urgent && !awaited.has(name):
			complete, r.awaited, r.awaitedAt = false, strings.TrimSpace(r.awaited+" "+name), now()
		case refusal && !c.urgent && !ripe:
			complete = false
		default:
			if err := c.run.Recover(ctx, e, c.recovering(&r.Request), tally); err != nil {
				return false, err
			}
		}
	}
	return complete, nil
}

// recovering returns the receiver for events that come from the API.
func (b *Inbox) recovering(r *Request) webhook.Receiver {
	return webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		duplicate, err := b.once(ctx, e, r, marks.Job{With: []string{logEvent}, Args: args{"digest": nil}})
		usercode.ReceiptFrom(ctx).Note(duplicate)
		return err
	})
}
