package inbox

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// wake makes the held deliveries due whose token is now tracked, or about which the
// API can now be asked. Track cannot do this, since a delivery may arrive while
// Track's transaction is open.
func (c *check) wake(ctx context.Context) error {
	_, err := c.exec(ctx, "waking held deliveries", onIdle(`UPDATE sonarsign_deliveries SET retry_at = @start`,
		isHeld+`AND retry_at IS NULL AND`+hasBody+`AND EXISTS (
			SELECT 1 FROM sonarsign_requests r WHERE r.name = @name AND r.envelope = d.envelope
			AND (d.outcome = 'untracked' OR r.number > 0 OR r.done OR @other_way))`),
		args{"start": c.start, "other_way": c.asksByToken() || c.opts.SoleOrganization})
	return err
}

const (
	leaseDeliveries = `UPDATE sonarsign_deliveries SET retry_at = @until, tried_at = @until`
	leasedDelivery  = ` RETURNING token, digest, body, origin, standing, outcome, failures, proves, first_at`
)

func (d *delivery) fields() []any {
	d.retrying = true
	return []any{&d.token, &d.digest, &d.Body, &d.origin, &d.standing, &d.outcome, &d.failures, &d.proves, &d.firstAt}
}

// takeDeliveries takes some of the deliveries that are due.
func (c *check) takeDeliveries(ctx context.Context, proven bool) ([]delivery, error) {
	a := c.taking()
	a["proves"] = proven
	return query(ctx, c.Inbox, "taking stored deliveries", onIdle(leaseDeliveries,
		`proves = @proves AND retry_at <= @start AND body IS NOT NULL ORDER BY retry_at LIMIT @batch`)+leasedDelivery, a, (*delivery).fields)
}

func (c *check) deliveryTask(ctx context.Context) func(*delivery) sweep.Task {
	return func(d *delivery) sweep.Task {
		return func(tally *sweep.Tally) error { return c.deliver(ctx, d, tally) }
	}
}

// deliverAll processes the waiting deliveries of one signature request, even if
// they are not due, unless someone else has them or this check has tried them.
func (c *check) deliverAll(ctx context.Context, token string, tally *sweep.Tally) error {
	a := c.taking()
	a["envelope"] = eventkey.Envelope(token)
	if c.urgent {
		a["start"] = moment(math.MaxInt64)
	}
	list, err := query(ctx, c.Inbox, "taking stored deliveries",
		onIdle(leaseDeliveries, `envelope = @envelope AND tried_at < @start AND`+isWaiting)+leasedDelivery, a, (*delivery).fields)
	slices.SortFunc(list, func(a, b delivery) int { return int(a.firstAt - b.firstAt) })
	for _, proven := range []bool{true, false} {
		for i := range list {
			if list[i].proves == proven {
				err = errors.Join(err, c.deliver(ctx, &list[i], tally))
			}
		}
	}
	return err
}

// deliver processes a stored delivery as if it had just arrived.
func (c *check) deliver(ctx context.Context, d *delivery, tally *sweep.Tally) error {
	tally.Token = d.token
	v := c.retry(ctx, d, tally)
	wait := c.backoff(d.failures + 1)
	switch {
	case c.interrupted(v.err):
		v, wait = verdict{standing: v.standing, outcome: d.outcome, retry: true}, 0
	case v.outcome == OutcomeProcessed:
		tally.Delivered++
	case v.outcome == OutcomeDuplicate:
		tally.Duplicates++
	case v.outcome == OutcomeSkipped:
		tally.Skipped++
	case v.outcome == OutcomeRejected:
		c.log().WarnContext(ctx, "sonarsign: a stored delivery was rejected", "token", d.token, "error", v.err)
	}
	if err := c.settle(ctx, d, v, wait); err != nil || v.outcome != OutcomeFailed {
		return err
	}
	return v.err
}

func (c *check) retry(ctx context.Context, d *delivery, tally *sweep.Tally) verdict {
	d.read(d.Event())
	found, err := query(ctx, c.Inbox, "finding the signature request",
		`SELECT`+trackedColumns+`FROM sonarsign_requests WHERE`+thisEnvelope, d.args(), (*tracked).fields)
	var p progress
	if err == nil {
		p, err = c.progress(ctx, d.token)
	}
	if err == nil {
		err = c.dropDisputedReason(ctx, d)
	}
	if err != nil {
		return verdict{standing: StandingUnchecked, outcome: OutcomeFailed, err: err, retry: true}
	}

	var r *tracked
	if len(found) > 0 {
		r, tally.RequestID = &found[0], found[0].ID
	}
	return c.process(ctx, d, r, p.marks, paced{c.run})
}

// dropDisputedReason clears the reason of an unproven refusal if another stored
// delivery gives that refusal another reason. One of them was planted while the API
// could not be asked, and nothing shows which. Find still has both.
func (c *check) dropDisputedReason(ctx context.Context, d *delivery) error {
	refusal, ok := d.event.(*events.DocRefused)
	if !ok || d.proves {
		return nil
	}
	a := d.args()
	a["event"], a["most"] = eventName(refusal), int64(maxRivals)
	rivals, err := query(ctx, c.Inbox, "reading the other refusals", `SELECT body FROM sonarsign_deliveries
		WHERE`+thisEnvelope+`AND event = @event AND event <> '' AND standing = 'unchecked' AND body IS NOT NULL AND digest <> @digest LIMIT @most`,
		a, database.Column[[]byte])
	if len(rivals) == maxRivals || slices.ContainsFunc(rivals, func(body []byte) bool {
		e, _ := events.Parse(body)
		rival, ok := e.(*events.DocRefused)
		return ok && rival.Reason != refusal.Reason
	}) {
		refusal.Reason = ""
	}
	return err
}

// maxRivals is more copies of one refusal than new keys could explain.
const maxRivals = 16
