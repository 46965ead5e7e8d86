package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Replay runs the receiver again for the events of one type in one signature
// request, for example after you have fixed a bug. ref is a token or an external
// id. Whatever the receiver does happens again, so it must be safe to repeat.
//
// The event comes from the delivery that made the mark or, if there is none, from
// the API. The mark stays, and is locked while the receiver runs, so no delivery
// and no check repeats the event. If no event of that type has a mark, Replay runs
// those that the API shows, even in a signature request that is Done.
func (b *Inbox) Replay(ctx context.Context, ref string, t events.Type) error {
	if err := checkMarkedType(t); err != nil {
		return err
	}
	r, err := b.one(ctx, ref)
	if err != nil {
		return err
	}
	list, err := b.processed(ctx, &r.Request, t)
	if err != nil {
		return err
	}

	c := b.newCheck(ctx)
	again := webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		_, err := b.once(ctx, e, &r.Request, marks.Job{Again: true,
			With: []string{logReplay}})
		return err
	})
	for _, e := range list {
		if _, err := c.run.Receive(ctx, e, again); err != nil {
			c.run.Fail(fmt.Errorf("inbox: replaying %s: %w", t, err))
		}
	}
	_, err = c.finish()
	return err
}

// logReplay also lists an event that is older than the inbox, or had no mark. Its
// delivery is empty and not NULL, so Health does not take it for a missed webhook.
const logReplay = `INSERT INTO sonarsign_events (name, envelope, event, type, delivery, processed_at, replayed_at)
	VALUES (@name, @envelope, @event, @type, CAST('' AS {bytes}), @now, @now)
	ON CONFLICT (name, envelope, event) DO UPDATE SET replayed_at = excluded.replayed_at`

func checkMarkedType(t events.Type) error {
	marked := slices.DeleteFunc(events.Types(), func(t events.Type) bool { return t == events.TypeDocViewed })
	if !slices.Contains(marked, t) {
		return fmt.Errorf("inbox: events of type %.48q have no mark; the types that have one are %s", t, marked)
	}
	return nil
}

// processed rebuilds the events of one type that have a mark, or all if none has.
func (b *Inbox) processed(ctx context.Context, r *Request, t events.Type) ([]events.Event, error) {
	p, err := b.progress(ctx, r.Token)
	if err != nil {
		return nil, err
	}
	count := strings.Count(string(p.marks), string(t))

	var list []events.Event
	add := func(candidates []events.Event) {
		for _, e := range candidates {
			repeated := slices.ContainsFunc(list, func(other events.Event) bool { return eventName(other) == eventName(e) })
			if e.Common().Type == t && (count == 0 || p.marks.marked(e)) && !repeated {
				list = append(list, e)
			}
		}
	}
	rows, err := query(ctx, b, "reading the deliveries", `SELECT body, origin, standing FROM sonarsign_deliveries WHERE`+thisEnvelope+`
		AND body IS NOT NULL AND digest IN (SELECT delivery FROM sonarsign_events WHERE`+thisEnvelope+`AND type = @type) ORDER BY first_at + 0`,
		args{"envelope": eventkey.Envelope(r.Token), "type": string(t)}, func(d *delivery) []any { return []any{&d.Body, &d.origin, &d.standing} })
	if err != nil {
		return nil, err
	}
	for _, d := range rows {
		d.read(d.Event())
		e, err := d.event, d.refusal
		if err == nil && d.standing != StandingProven { // Its body is still only the sender's word.
			e, err = b.confirm(ctx, e, r, live{})
		}
		if err != nil {
			return nil, fmt.Errorf("inbox: rebuilding %s: %w", t, err)
		}
		add(b.implied(e))
	}

	if len(list) < max(count, 1) {
		state, err := b.ask(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("inbox: rebuilding %s: %w", t, err)
		}
		recovered, blind := truth.Recover(r.ID, state)
		if add(recovered); len(list) == 0 {
			return nil, errors.Join(fmt.Errorf("inbox: there is no %s to replay: none was processed from a stored delivery, and the API shows none", t), blind)
		}
	}
	return list, nil
}
