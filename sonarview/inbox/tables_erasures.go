package inbox

import (
	"context"
)

// eraseBatch is large, because each batch reads past the rows of the earlier ones.
const eraseBatch = 5000

// erase removes a token's personal data, and keeps later data out.
func (t *tables) erase(ctx context.Context, token string) error {
	a := about(token)
	for _, statement := range []string{
		`INSERT INTO sonarsign_erasures (name, envelope, erased_at) VALUES (@name, @envelope, @now)
			ON CONFLICT (envelope, name) DO UPDATE SET erased_at = excluded.erased_at`,
		// An event that loses its body is then taken from the API, at the next check.
		`UPDATE sonarsign_requests SET changed = true WHERE` + thisEnvelope + `
			AND EXISTS (SELECT 1 FROM sonarsign_tasks WHERE` + thisEnvelope + `AND` + isEvent + `)`,
	} {
		if _, err := t.exec(ctx, "erasing", statement, a); err != nil {
			return err
		}
	}
	return t.scrub(ctx, `envelope = @envelope`, "", a)
}

// scrubSince erases again what was erased since a moment, because a delivery that was
// arriving during an Erase may have kept its body.
func (t *tables) scrubSince(ctx context.Context, since moment) error {
	return t.scrub(ctx, `envelope IN (SELECT envelope FROM sonarsign_erasures WHERE name = @name AND erased_at >= @since)`,
		`{skip locked}`, args{"since": since})
}

func (t *tables) scrub(ctx context.Context, which, lock string, a args) error {
	if _, err := t.repeatBy(ctx, eraseBatch, "erasing", onDeliveries(removeBodies, which+` AND`+hasBody, lock), a); err != nil {
		return err
	}
	for _, statement := range []string{
		`UPDATE sonarsign_tasks SET error = '' WHERE name = @name AND error <> '' AND ` + which,
		`UPDATE sonarsign_actions SET note = '' WHERE name = @name AND note <> '' AND ` + which,
	} {
		if _, err := t.exec(ctx, "erasing", statement, a); err != nil {
			return err
		}
	}
	return nil
}

// eraseClaims removes the bodies under one token that state an external id, and no others.
func (t *tables) eraseClaims(ctx context.Context, c claimant, externalID string) error {
	a := args{"envelope": c.envelope, "external_id": externalID}
	_, err := t.exec(ctx, "erasing", `UPDATE sonarsign_tasks SET error = '' WHERE`+thisEnvelope+`AND error <> ''`, a)
	if err == nil {
		_, err = t.repeatBy(ctx, eraseBatch, "erasing",
			onDeliveries(removeBodies+`, erased = true`, `envelope = @envelope AND external_id = @external_id AND NOT erased`, ""), a)
	}
	return err
}
