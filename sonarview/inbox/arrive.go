package inbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/intake"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/webhook"
)

var (
	errNothingTracked = errors.New("inbox: no signature request is tracked, so no event can be processed; call Track for each one that you create")
	errNoCheck        = errors.New("inbox: no check has run lately, so held and missed events are not processed; start Run, or call Check from your scheduler")
	errFull           = errors.New("inbox: the deliveries that are neither proven nor confirmed fill their space, so this one was not stored; raise Options.MaxHeldBytes")
)

// keeper takes the deliveries whose signature held.
type keeper struct{ box *Inbox }

var _ intake.Keeper = keeper{}

// Receive is never called, since a verifier prefers Keep.
func (keeper) Receive(context.Context, events.Event) error { return errors.ErrUnsupported }

// Keep stores a delivery, processes it and records the result.
func (k keeper) Keep(ctx context.Context, arrival intake.Arrival) error {
	b := k.box
	verified, _ := webhook.FromContext(ctx)
	d := &delivery{origin: origin{verified, *b.listed.Load()}}
	d.read(arrival.Event, arrival.Err)
	digest := sha256.New()
	digest.Write([]byte(strconv.Quote(verified.KeyID)))
	digest.Write(verified.Body)
	d.digest = digest.Sum(nil)

	s, err := b.store(ctx, d, arrival.Signature)
	if err != nil {
		return err
	}
	v := b.process(ctx, d, s.request, s.marks, live{})
	if s.surplus && !v.standing.passed() {
		return b.discard(ctx, d)
	}
	if err := b.settle(ctx, d, v, 0); err != nil {
		return err
	}

	switch late := b.late(s.checkedAt); {
	case v.outcome == OutcomeUntracked:
		return cmp.Or(b.mayHold(ctx, late), v.err)
	case late:
		b.warnOfNoCheck(ctx)
	}
	if v.outcome == OutcomeDuplicate {
		usercode.ReceiptFrom(ctx).Note(true)
	}
	return v.err
}

// mayHold fails if the user has forgotten Track or Run. To acknowledge an untracked
// token then would lose every event in silence.
func (b *Inbox) mayHold(ctx context.Context, late bool) error {
	tracking, err := query(ctx, b, "looking for tracked tokens", `SELECT`+anyTracked, nil, database.Column[bool])
	switch {
	case err != nil:
		return err
	case !tracking[0]:
		return errNothingTracked
	case late:
		return errNoCheck
	}
	return nil
}

// tokenField finds the token in a body that does not decode, so that Find and
// Erase still reach it.
var tokenField = regexp.MustCompile(`"token"\s*:\s*"([^"\\]+)"`)

// read sets the event, or the reason why the body holds none, and the token.
func (d *delivery) read(e events.Event, err error) {
	if d.event, d.refusal = e, err; err == nil {
		e.Common().Token = eventkey.Canonical(e.Common().Token)
		d.token = e.Common().Token
	} else if e, err := events.Parse(d.Body); err == nil {
		d.token = eventkey.Canonical(e.Common().Token)
	} else if found := tokenField.FindSubmatch(d.Body); found != nil {
		d.token = eventkey.Canonical(string(found[1]))
	}
}

// rowBytes stands for the columns of a delivery other than its body and signature.
const rowBytes = 512

// heldBytes selects the weight of the deliveries that have not passed: the last
// check's count, and what has come since.
const heldBytes = `(SELECT CAST(held_bytes + COALESCE((SELECT sum(weight) FROM sonarsign_deliveries
	WHERE name = @name AND weight > 0 AND first_at > counted_at), 0) AS bigint) FROM sonarsign_inboxes WHERE name = @name)`

// storeDelivery stores a delivery and reads all that decides its fate, in one round
// trip. It starts the row in the state that most deliveries end in, to save a
// second write. That is only a forecast: process decides, and settle corrects it.
//
// Two kinds of row need not wait for the disk. One that is still to be processed is
// answered only after a later commit, which saves both. A repeat adds only a count.
const storeDelivery = `
WITH seen AS MATERIALIZED (
	SELECT i.checked_at, r.number, r.external_id, r.organization, r.done, r.due_at, ` + theMarks + ` AS marks,` + isErased + `AS erased,
		CASE WHEN r.done IS NULL THEN 'untracked'
			WHEN r.done THEN 'ignored'
			WHEN EXISTS (SELECT 1 FROM sonarsign_marks WHERE` + thisEnvelope + `AND event = @event) THEN 'duplicate'
			ELSE 'running' END AS forecast,
		(r.organization = '' AND @ours OR r.organization = NULLIF(@proven, ''))
			AND (@external_id = '' OR r.external_id IN ('', @external_id)) AS passes
	FROM sonarsign_inboxes i LEFT JOIN sonarsign_requests r ON r.name = @name AND r.envelope = @envelope
	WHERE i.name = @name
)
INSERT INTO sonarsign_deliveries (name, envelope, digest, token, type, event, body, signature, origin, organization, proves,
	standing, outcome, first_at, last_at, tried_at, retry_at, weight, surplus)
SELECT @name, @envelope, @digest, @token, @type, @event, CASE WHEN NOT erased THEN CAST(@body AS {bytes}) END, @signature, @origin, @owner, @proves,
	CASE WHEN passes THEN 'proven' ELSE 'unchecked' END, forecast, CAST(@now AS bigint), @now,
	CASE WHEN forecast = 'running' THEN CAST(@until AS bigint) ELSE @now END,
	CASE WHEN forecast = 'running' AND NOT erased THEN CAST(@until AS bigint) END,
	CASE WHEN passes THEN 0 ELSE CAST(@weight AS bigint) END,
	CASE WHEN passes THEN false ELSE ` + heldBytes + ` + @weight > CAST(@room AS bigint) END
FROM seen WHERE true
ON CONFLICT (name, envelope, digest) DO UPDATE SET arrivals = sonarsign_deliveries.arrivals + 1, last_at = excluded.last_at
RETURNING standing, outcome, retry_at IS NOT NULL, surplus AND weight > 0,
	(SELECT checked_at FROM seen), (SELECT marks FROM seen), (SELECT number FROM seen), (SELECT external_id FROM seen),
	(SELECT organization FROM seen), (SELECT done FROM seen), (SELECT due_at FROM seen),
	CASE WHEN retry_at IS NOT NULL OR arrivals > 1 THEN {commit lazily} END`

// stored is what the database knew when a delivery arrived.
type stored struct {
	request   *tracked // nil if the token is not tracked
	marks     eventList
	surplus   bool // there was no room for the row, and it has not passed
	checkedAt time.Time
}

func (b *Inbox) store(ctx context.Context, d *delivery, signature string) (s stored, err error) {
	a := b.describe(d)
	a["signature"], a["weight"] = storable(signature, len(signature)), int64(len(d.Body)+len(signature)+rowBytes)
	a["room"] = b.opts.MaxHeldBytes
	// After a crash, a check takes over when the receiver's time is surely up.
	a["until"] = after(now(), min(2*min(b.opts.Verifier.Timeout, century), b.opts.Every))

	// The first one locks the row while it runs. A repeat that waits here holds no connection.
	if err := b.ledger.Await(ctx, d.token, a["event"].(string)); err != nil {
		return s, err
	}
	var (
		r                        tracked
		number                   *int64
		externalID, organization *string
		done                     *bool
		rows                     []struct{}
	)
	err = b.ledger.DB.Hold(ctx, func(session database.Session) (err error) {
		rows, err = database.Select(ctx, session, storeDelivery, b.with(a), func(*struct{}) []any {
			return []any{&d.standing, &d.outcome, &d.retrying, &s.surplus, (*timestamp)(&s.checkedAt), &s.marks,
				&number, &externalID, &organization, &done, &r.dueAt, new(*string)}
		})
		return err
	})
	switch {
	case err != nil:
		return s, failed("storing the delivery", err)
	case len(rows) == 0:
		return s, errNotMigrated
	case done != nil:
		r.Request = Request{ID: events.RequestID(*number), Token: d.token, ExternalID: *externalID, Organization: *organization, Done: *done}
		s.request = &r
	}
	return s, nil
}

// describe returns the columns that come from a delivery itself.
func (b *Inbox) describe(d *delivery) args {
	var (
		base  events.Base
		event string
		ours  Standing
	)
	if d.event != nil {
		base, event = *d.event.Common(), b.mainEvent(d.event)
		ours, _ = b.standing(b.record(new(Request)), &base, &d.origin)
	}
	proven, proves := base.ProvenOrganization()

	a := envelopeArgs(d.token)
	a["digest"], a["body"], a["origin"] = d.digest, d.Body, d.json()
	a["token"], a["type"], a["event"] = storable(d.token, maxText), storable(string(base.Type), 100), event
	a["owner"], a["proves"] = storable(cmp.Or(proven, base.ClaimedOrganization), maxText), proves
	a["ours"], a["proven"], a["external_id"] = ours == StandingProven, storable(proven, maxText+1), storable(base.ExternalID, maxText+1)
	return a
}

// discard removes a row for which there was no room, unless it has passed since. No
// arrival of such a row is acknowledged, so none is lost.
func (b *Inbox) discard(ctx context.Context, d *delivery) error {
	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	if _, err := b.exec(ctx, "removing the delivery", `DELETE FROM sonarsign_deliveries WHERE`+thisDelivery+`AND surplus AND weight > 0`, d.args()); err != nil {
		return fmt.Errorf("%w (%w)", errFull, err)
	}
	return errFull
}

// warnOfNoCheck logs at most once a minute.
func (b *Inbox) warnOfNoCheck(ctx context.Context) {
	if last, at := b.warnedAt.Load(), now(); at > after(last, time.Minute) && b.warnedAt.CompareAndSwap(last, at) {
		b.log().WarnContext(ctx, "sonarsign: an event arrived, but the inbox is not complete", "error", errNoCheck)
	}
}
