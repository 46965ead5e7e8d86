package inbox

import (
	"context"
	"errors"
	"time"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// keepUnpassed is how long a delivery that never passed is stored.
const keepUnpassed = 30 * 24 * time.Hour

// lastDelivery selects when the newest delivery first arrived. The index on that
// time holds only the rows with a body, so each check saves it as well.
const lastDelivery = `COALESCE((SELECT first_at FROM sonarsign_deliveries
	WHERE name = @name AND body IS NOT NULL AND first_at > sonarsign_inboxes.delivered_at ORDER BY first_at DESC LIMIT 1), delivered_at)`

// tidy removes what is too old, and counts what is left.
func (b *Inbox) tidy(ctx context.Context) error {
	at := now()
	_, expireErr := b.exec(ctx, "removing old deliveries", onIdle(`DELETE FROM sonarsign_deliveries`, `weight > 0 AND first_at < @before`),
		args{"before": after(at, -keepUnpassed)})
	_, countErr := b.exec(ctx, "counting the held bytes", `UPDATE sonarsign_inboxes SET checked_at = @now, counted_at = @now, delivered_at = `+lastDelivery+`,
		held_bytes = (SELECT COALESCE(sum(weight), 0) FROM sonarsign_deliveries WHERE name = @name AND weight > 0 AND first_at <= @now)
		WHERE name = @name`, nil)
	var bodiesErr error
	if b.opts.KeepBodies > 0 {
		_, bodiesErr = b.exec(ctx, "removing old bodies", onIdle(`UPDATE sonarsign_deliveries SET body = NULL, error = ''`,
			`body IS NOT NULL AND first_at < @before AND NOT`+isWaiting), args{"before": after(at, -b.opts.KeepBodies)})
	}
	// A delivery that was arriving during an Erase may have kept its body.
	return errors.Join(expireErr, countErr, bodiesErr, b.scrub(ctx, after(at, -2*b.opts.Every)))
}

// Erase removes the personal data of one signature request from the inbox's
// tables: the bodies of its deliveries, and the texts of its errors. The inbox keeps
// none that arrive later. ref is a token, even one that is not tracked, or an
// external id.
//
// The marks stay, so no event runs again. The token, number and external id stay
// too. A delivery that was waiting can no longer be processed, so the next check
// takes its event from the API, without a reason or a link.
func (b *Inbox) Erase(ctx context.Context, ref string) error {
	found, err := b.Find(ctx, ref)
	if err != nil {
		return err
	}
	if len(found) > 1 {
		return ErrAmbiguous
	}
	at := now()
	a := args{"envelope": eventkey.Envelope(found[0].Token), "now": at}
	for _, statement := range []string{
		`UPDATE sonarsign_requests SET due_at = @now WHERE` + thisEnvelope + `AND NOT done
			AND EXISTS (SELECT 1 FROM sonarsign_deliveries WHERE` + thisEnvelope + `AND` + isWaiting + `)`,
		`INSERT INTO sonarsign_erasures (name, envelope, erased_at) VALUES (@name, @envelope, @now)
			ON CONFLICT (name, envelope) DO UPDATE SET erased_at = excluded.erased_at`,
	} {
		if _, err := b.exec(ctx, "erasing", statement, a); err != nil {
			return err
		}
	}
	return b.scrub(ctx, at)
}

// scrub removes the bodies and error texts of the envelopes erased since a moment.
func (b *Inbox) scrub(ctx context.Context, since moment) error {
	const erased = ` WHERE name = @name AND envelope IN (SELECT envelope FROM sonarsign_erasures WHERE name = @name AND erased_at >= @since) `
	for _, statement := range []string{
		`UPDATE sonarsign_deliveries SET body = NULL, error = '', retry_at = NULL` + erased + `AND body IS NOT NULL`,
		`UPDATE sonarsign_requests SET error = ''` + erased + `AND error <> ''`,
	} {
		if _, err := b.exec(ctx, "erasing", statement, args{"since": since}); err != nil {
			return err
		}
	}
	return nil
}
