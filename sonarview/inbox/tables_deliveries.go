package inbox

import (
	"context"
	"strconv"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
)

const (
	thisDelivery = thisEnvelope + `AND event = @event AND digest = @digest `
	// With IS NOT NULL, SQLite would read the whole index of bodies.
	hasBody = ` (body IS NULL) = false `

	// rowBytes stands for the columns of a delivery other than its body and signature.
	rowBytes = 512

	// A delivery that was processed stays so. A try that learned nothing leaves a
	// standing as it is, and leaves a contradicted delivery alone.
	stillContradicted = ` (d.standing = 'contradicted' AND @standing = 'unchecked') `
	setVerdict        = `
		standing = CASE WHEN d.outcome = 'processed' OR @standing = 'unchecked' THEN d.standing ELSE @standing END,
		outcome = CASE WHEN d.outcome = 'processed' OR` + stillContradicted + `THEN d.outcome ELSE @outcome END,
		error = CASE WHEN d.body IS NULL OR` + stillContradicted + `THEN d.error ELSE @error END,
		kept = CASE WHEN d.outcome = 'processed' OR` + stillContradicted + `THEN d.kept
			ELSE @standing <> 'contradicted' AND (d.kept OR @kept) END `

	storeDelivery = `INSERT INTO sonarsign_deliveries AS d (name, envelope, event, digest, token, type, external_id, body, signature, origin,
			proves, standing, outcome, error, size, kept, arrivals, first_at, last_at)
		SELECT @name, @envelope, @event, @digest, @token, @delivered_type, @external_id, CASE WHEN NOT gone THEN CAST(@body AS {bytes}) END,
			@signature, @origin, @proves, CAST(@standing AS text), CAST(@outcome AS text), CASE WHEN gone THEN '' ELSE @error END,
			CASE WHEN gone THEN CAST(@bare_size AS bigint) ELSE CAST(@size AS bigint) END, CAST(@kept AS boolean), 1, @now, @now
		FROM (SELECT` + isErased + `AS gone) erasure WHERE true
		ON CONFLICT (envelope, name, event, digest) DO UPDATE SET arrivals = d.arrivals + 1, last_at = excluded.last_at,
			body = CASE WHEN NOT d.erased THEN COALESCE(d.body, excluded.body) END,
			size = CASE WHEN d.body IS NULL AND NOT d.erased THEN excluded.size ELSE d.size END,` + setVerdict
	updateDelivery = `UPDATE sonarsign_deliveries AS d SET` + setVerdict + `WHERE` + thisDelivery
)

// filing is what a delivery's row says of it.
type filing struct {
	standing Standing
	outcome  Outcome
	failure  string
	kept     bool
}

// filing returns the statement that writes a delivery's row, and its values.
func (d *delivery) filing(f filing) (statement string, a args) {
	a = about(d.token)
	a["event"], a["digest"] = d.name, d.digest
	a["standing"], a["outcome"], a["error"], a["kept"] = string(f.standing), string(f.outcome), f.failure, f.kept
	if d.stored {
		return updateDelivery, a
	}
	var base events.Base
	if d.event != nil {
		base = *d.event.Common()
	}
	_, a["proves"] = base.ProvenOrganization()
	a["token"], a["delivered_type"], a["external_id"] = storable(d.token, maxText), storable(string(base.Type), 100), claimText(d.externalID)
	a["body"], a["signature"], a["origin"] = d.Body, storable(d.signature, len(d.signature)), d.json()
	a["size"], a["bare_size"] = d.size(), d.size()-int64(len(d.Body))
	return storeDelivery, a
}

// file writes a delivery's row. For one that has just arrived, it adds the row, or counts
// the repeat and brings back a body that has expired.
func (t *tables) file(ctx context.Context, d *delivery, f filing) error {
	statement, a := d.filing(f)
	_, err := t.exec(ctx, "storing the delivery", statement, a)
	return err
}

// maxEvidence is more copies of one event than twins and new keys could explain.
const maxEvidence = 16

// evidence returns the stored bodies that carry an event, and that nothing has contradicted.
func (t *tables) evidence(ctx context.Context, token, name string) ([]*delivery, error) {
	a := about(token)
	// With IN in place of UNION, PostgreSQL may read all of the token's deliveries, which a sibling can make many.
	const filedUnder = `SELECT event, digest, body, origin, standing, outcome, type, proves, first_at FROM sonarsign_deliveries
		WHERE` + thisEnvelope + `AND event = `
	a["event"], a["also"], a["type"] = name, name, ""
	if name == signedName {
		a["also"], a["type"] = completedName, string(events.TypeDocSigned)
	}
	rows, err := query(ctx, t, "reading the deliveries", `SELECT event, digest, body, origin, standing, outcome FROM (
			`+filedUnder+`@event UNION ALL `+filedUnder+`@also AND @also <> @event
		) filed WHERE @type IN ('', type) AND standing <> 'contradicted' AND`+hasBody+`
		ORDER BY proves DESC, outcome IN ('untracked', 'held', 'failed') DESC, first_at + 0, digest LIMIT `+strconv.Itoa(maxEvidence), a,
		func(d *delivery) []any { return []any{&d.name, &d.digest, &d.Body, &d.origin, &d.standing, &d.outcome} })
	list := make([]*delivery, len(rows))
	for i := range rows {
		list[i] = &rows[i]
		list[i].stored = true
		list[i].read(list[i].Event())
	}
	return list, err
}

// provenRefusals returns the names of the refusals that have a proven delivery, at most a batch.
func (t *tables) provenRefusals(ctx context.Context, token string) ([]string, error) {
	a := about(token)
	a["batch"] = int64(batchSize)
	return query(ctx, t, "reading the deliveries", `SELECT DISTINCT event FROM sonarsign_deliveries
		WHERE`+thisEnvelope+`AND event LIKE 'doc_refused:%' AND standing = 'proven' LIMIT @batch`, a, database.Column[string])
}

// company is what is stored beside a delivery.
type company struct {
	itself      bool  // its body is stored already
	kept, bytes int64 // the other unproven bodies that are kept
}

// company counts the bodies of d's event or, if allRefusals, of every refusal.
func (t *tables) company(ctx context.Context, d *delivery, allRefusals bool) (company, error) {
	a := about(d.token)
	a["event"], a["digest"], a["refusals"] = d.name, d.digest, allRefusals
	return queryOne(ctx, t, "counting the deliveries", `SELECT EXISTS (SELECT 1 FROM sonarsign_deliveries WHERE`+thisDelivery+`AND`+hasBody+`),
			count(*), CAST(COALESCE(sum(size), 0) AS bigint)
		FROM sonarsign_deliveries WHERE`+thisEnvelope+`AND kept AND standing <> 'proven' AND digest <> @digest
			AND (event = @event OR @refusals AND type = 'doc_refused')`, a,
		func(c *company) []any { return []any{&c.itself, &c.kept, &c.bytes} })
}

// reserve takes bytes from the budget, and reports false if it has too few. Bytes that
// end up unused come back when a check counts.
func (t *tables) reserve(ctx context.Context, bytes, budget int64) (bool, error) {
	rows, err := t.exec(ctx, "making room for the delivery",
		`UPDATE sonarsign_inbox_state SET held_bytes = held_bytes + @bytes WHERE name = @name AND held_bytes <= @most`,
		args{"bytes": bytes, "most": budget - bytes})
	return rows > 0, err
}

// onDeliveries applies an UPDATE or a DELETE to at most @batch deliveries d that meet a
// condition. With {skip locked} it passes over those that are with a receiver: to wait
// for one would stall the check, on the connection that the receiver may need.
func onDeliveries(change, condition, lock string) string {
	return `WITH chosen AS MATERIALIZED (SELECT envelope, event, digest FROM sonarsign_deliveries d
			WHERE name = @name AND ` + condition + ` LIMIT @batch ` + lock + `) ` +
		change + ` WHERE name = @name AND (envelope, event, digest) IN (SELECT envelope, event, digest FROM chosen)`
}

// oldestFirst keeps PostgreSQL on the index. It would otherwise expect to find a batch soon, and read the table.
const oldestFirst = ` ORDER BY first_at `

const removeBodies = `UPDATE sonarsign_deliveries SET body = NULL, error = '', size = size - COALESCE(length(body), 0)`

// expire removes the deliveries that are not kept and came before a moment, and returns
// how many. It spares one whose tracked event still waits. Of one that another problem rests
// on, it removes only the body.
func (t *tables) expire(ctx context.Context, before moment) (int64, error) {
	const (
		doing      = "removing old deliveries"
		isOld      = `NOT kept AND first_at < @before `
		noDelivery = ` AND NOT EXISTS (SELECT 1 FROM sonarsign_deliveries d WHERE d.name = @name AND d.envelope = t.envelope AND d.event = `
		itsTask    = `(SELECT 1 FROM sonarsign_tasks t WHERE t.name = @name AND t.envelope = d.envelope AND t.task = d.event AND NOT dismissed `
		waits      = ` state NOT IN ('untracked', 'adopting', 'foreign', 'stopped') `
	)
	a := args{"before": before}
	removed, err := t.repeat(ctx, doing, onDeliveries(`DELETE FROM sonarsign_deliveries`,
		isOld+`AND NOT EXISTS `+itsTask+`AND (length(problem) > 0 OR`+waits+`))`+oldestFirst, `{skip locked}`), a)
	if err != nil {
		return 0, err
	}
	emptied, err := t.repeat(ctx, doing, onDeliveries(removeBodies,
		isOld+`AND`+hasBody+`AND NOT EXISTS `+itsTask+`AND`+waits+`)`+oldestFirst, `{skip locked}`), a)
	if err == nil && removed > 0 {
		_, err = t.repeat(ctx, doing, onTasks(`DELETE FROM sonarsign_tasks`, `name = @name AND`+isHeld+`AND due_at = 0`+
			noDelivery+`t.task)`+noDelivery+`'doc_completed')`), a)
	}
	return removed + emptied, err
}

// forgetBodies removes the bodies that came before a moment, unless their event still waits.
func (t *tables) forgetBodies(ctx context.Context, before moment) error {
	const noTask = ` AND NOT EXISTS (SELECT 1 FROM sonarsign_tasks t
		WHERE t.name = @name AND t.envelope = d.envelope AND state <> 'stopped' AND t.task = `
	_, err := t.repeat(ctx, "removing old bodies", onDeliveries(removeBodies,
		`body IS NOT NULL AND first_at < @before`+noTask+`d.event)`+noTask+`d.type)`+oldestFirst, `{skip locked}`), args{"before": before})
	return err
}
