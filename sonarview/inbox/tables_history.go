package inbox

import (
	"context"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/webhook"
)

// outline fills in the parts of a history that are one value each.
func (t *tables) outline(ctx context.Context, h *History) error {
	_, err := queryOne(ctx, t, "reading the history", `SELECT`+isErased+`,
		(SELECT count(*) FROM sonarsign_deliveries WHERE`+thisEnvelope+`),
		EXISTS (SELECT 1 FROM sonarsign_requests WHERE`+thisEnvelope+`AND NOT done AND changed = true)
			OR EXISTS (SELECT 1 FROM sonarsign_tasks WHERE`+thisEnvelope+`AND (`+isOpen+`) = true)`,
		about(h.Token), func(*struct{}) []any { return []any{&h.Erased, &h.DeliveryCount, &h.Open} })
	return err
}

const inOrderOfArrival = thisEnvelope + `ORDER BY first_at + 0, digest `

// deliveryKey names one of a token's deliveries.
type deliveryKey struct {
	event  string
	digest []byte
}

// deliveryKeys names all of a token's deliveries, in the order of their first arrival.
func (t *tables) deliveryKeys(ctx context.Context, token string) ([]deliveryKey, error) {
	return query(ctx, t, "listing the deliveries", `SELECT event, digest FROM sonarsign_deliveries WHERE`+inOrderOfArrival,
		about(token), func(k *deliveryKey) []any { return []any{&k.event, &k.digest} })
}

// delivery returns nil if the delivery is no longer stored.
func (t *tables) delivery(ctx context.Context, token string, key deliveryKey) (*Delivery, error) {
	a := about(token)
	a["event"], a["digest"] = key.event, key.digest
	list, err := t.deliveriesWhere(ctx, thisDelivery, a)
	if len(list) == 0 {
		return nil, err
	}
	return &list[0], nil
}

// deliveries returns some of a token's deliveries, in the order of their first arrival.
func (t *tables) deliveries(ctx context.Context, token string, skip, most int) ([]Delivery, error) {
	a := about(token)
	a["skip"], a["most"] = int64(skip), int64(most)
	return t.deliveriesWhere(ctx, inOrderOfArrival+`LIMIT @most OFFSET @skip`, a)
}

// deliveriesWhere picks the rows first, so that no body is sorted only to be passed over.
func (t *tables) deliveriesWhere(ctx context.Context, condition string, a args) ([]Delivery, error) {
	return query(ctx, t, "reading the deliveries", `WITH page AS MATERIALIZED (
			SELECT name, envelope, event, digest FROM sonarsign_deliveries WHERE`+condition+`
		) SELECT d.body, d.origin, d.signature, d.type, d.standing,
			CASE WHEN d.outcome = 'failed' AND t.state = 'running' THEN 'running' ELSE d.outcome END, d.error, d.arrivals, d.first_at, d.last_at,
			CASE WHEN d.outcome IN ('held', 'failed') OR d.outcome = 'processed' AND d.error <> '' THEN COALESCE(t.due_at, 0) ELSE 0 END
		FROM page CROSS JOIN sonarsign_deliveries d
		LEFT JOIN sonarsign_tasks t ON t.envelope = d.envelope AND t.name = d.name AND t.task = d.event
		WHERE d.envelope = page.envelope AND d.name = page.name AND d.event = page.event AND d.digest = page.digest
		ORDER BY d.first_at + 0, d.digest`, a, func(d *Delivery) []any {
		return []any{&d.Body, storedKey{&d.Delivery}, &d.Signature, &d.Type, &d.Standing, &d.Outcome, &d.Failure, &d.Arrivals,
			(*timestamp)(&d.FirstAt), (*timestamp)(&d.LastAt), (*timestamp)(&d.RetryAt)}
	})
}

// storedKey reads the column origin into a webhook.Delivery.
type storedKey struct{ into *webhook.Delivery }

func (k storedKey) Scan(value any) error {
	o := origin{Delivery: *k.into}
	err := o.Scan(value)
	*k.into = o.Delivery
	return err
}

// claimant is a token with a delivery that states some external id.
type claimant struct {
	token    string
	envelope []byte // The stored token may be cut.
}

const claimsThisID = ` external_id <> '' AND external_id = @external_id `

// claimants returns at most a batch. If unerased, it leaves out those whose claims are erased.
func (t *tables) claimants(ctx context.Context, externalID string, unerased bool) ([]claimant, error) {
	return query(ctx, t, "searching the deliveries", `SELECT DISTINCT token, envelope FROM sonarsign_deliveries
		WHERE name = @name AND`+claimsThisID+`AND NOT (@unerased AND erased) LIMIT @batch`,
		args{"external_id": externalID, "unerased": unerased, "batch": int64(batchSize)},
		func(c *claimant) []any { return []any{&c.token, &c.envelope} })
}

// knows reports whether a token has a delivery, a task, an action or an erasure.
func (t *tables) knows(ctx context.Context, token string) (bool, error) {
	return queryOne(ctx, t, "finding the token", `SELECT`+isErased+`
		OR EXISTS (SELECT 1 FROM sonarsign_deliveries WHERE`+thisEnvelope+`)
		OR EXISTS (SELECT 1 FROM sonarsign_actions WHERE`+thisEnvelope+`)
		OR EXISTS (SELECT 1 FROM sonarsign_tasks WHERE`+thisEnvelope+`)`, about(token), database.Column[bool])
}

func (t *tables) eventsOf(ctx context.Context, token string) ([]Event, error) {
	return t.events(ctx, `e.envelope = @envelope ORDER BY e.processed_at + 0`, about(token))
}

// eventsBetween takes "" for every type.
func (t *tables) eventsBetween(ctx context.Context, kind events.Type, from, to moment) ([]Event, error) {
	return t.events(ctx, `e.processed_at <> 0 AND e.processed_at >= @from AND e.processed_at < @to AND @type IN ('', e.type) ORDER BY e.processed_at`,
		args{"from": from, "to": to, "type": string(kind)})
}

func (t *tables) events(ctx context.Context, condition string, a args) ([]Event, error) {
	return query(ctx, t, "reading the events", `SELECT e.type, r.number, r.token, r.external_id, e.source <> 'delivery', e.processed_at, e.replayed_at
		FROM sonarsign_events e CROSS JOIN sonarsign_requests r
		WHERE r.name = e.name AND r.envelope = e.envelope AND e.name = @name AND `+condition, a, func(e *Event) []any {
		return []any{&e.Type, &e.RequestID, &e.Token, &e.ExternalID, &e.Recovered, (*timestamp)(&e.ProcessedAt), (*timestamp)(&e.ReplayedAt)}
	})
}

const insertAction = `INSERT INTO sonarsign_actions (name, envelope, acted_at, stamp, action, type, actor, note)
	VALUES (@name, @envelope, @now, @stamp, @action, @type, @actor, CASE WHEN` + isErased + `THEN '' ELSE @note END)`

func actionArgs(ctx context.Context, token string, action Action) args {
	a := about(token)
	a["stamp"], a["action"], a["type"] = newStamp(), string(action.Kind), string(action.Type)
	a["actor"], a["note"] = actorOf(ctx), storable(action.Note, maxNote)
	return a
}

// recordAction takes the time and the actor from the clock and from ctx.
func (t *tables) recordAction(ctx context.Context, token string, action Action) error {
	_, err := t.exec(ctx, "recording the action", insertAction, actionArgs(ctx, token, action))
	return err
}

func (t *tables) actions(ctx context.Context, token string) ([]Action, error) {
	return query(ctx, t, "reading the actions", `SELECT action, acted_at, actor, type, note FROM sonarsign_actions
		WHERE`+thisEnvelope+`ORDER BY acted_at`,
		about(token), func(a *Action) []any { return []any{&a.Kind, (*timestamp)(&a.At), &a.Actor, &a.Type, &a.Note} })
}

// pdf returns nil if none is kept.
func (t *tables) pdf(ctx context.Context, token string) (*File, error) {
	list, err := query(ctx, t, "reading the PDF's record", `SELECT file, size, sha256, kept_at FROM sonarsign_pdfs WHERE`+thisEnvelope,
		about(token), func(f *File) []any { return []any{&f.Name, &f.Size, &f.SHA256, (*timestamp)(&f.KeptAt)} })
	if len(list) == 0 {
		return nil, err
	}
	return &list[0], nil
}

// savePDF leaves an earlier record as it is, unless that is of the file named lost.
func (t *tables) savePDF(ctx context.Context, token string, f File, lost string) error {
	a := about(token)
	a["file"], a["size"], a["sha256"], a["lost"] = f.Name, f.Size, f.SHA256, lost
	_, err := t.exec(ctx, "recording the PDF", `INSERT INTO sonarsign_pdfs AS p (name, envelope, file, size, sha256, kept_at)
		VALUES (@name, @envelope, @file, @size, @sha256, @now) ON CONFLICT (envelope, name)
		DO UPDATE SET file = @file, size = @size, sha256 = @sha256, kept_at = @now WHERE p.file = @lost AND p.file <> @file`, a)
	return err
}
