package inbox

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
)

// Resend asks the provider to deliver a completion again, as
// [sonarview.Client.Resend] does. ref is a token or an external id. It needs the
// signature request's number, and saves one that it gets by token.
//
// An event that is done does not run again. For that, use [Inbox.Replay].
func (b *Inbox) Resend(ctx context.Context, ref string) error {
	r, err := b.one(ctx, ref)
	if err != nil {
		return err
	}
	// A number that no check has tried may be another envelope's. But if the status
	// query is only down, the resend may still work.
	if r.ID == 0 || r.status == "" {
		if _, err := b.ask(ctx, &r.Request); err != nil && (r.ID == 0 || errors.Is(err, truth.ErrUnconfirmed)) {
			return err
		}
	}
	if r.ID == 0 {
		return errors.New("inbox: the signature request has no number, and the API's reply gives none; give the number to Track, or set status.id in the profile")
	}
	return b.client.Resend(ctx, r.ID)
}

// Match finds the numbers of signature requests that you tracked by token alone.
// Give it the numbers in the provider's delivery logs, where they are called
// envelopeId. It asks the API about each one, and saves those whose token is
// tracked. It returns how many it saved.
//
// A number that fails does not stop the others, and makes Match return an error.
func (b *Inbox) Match(ctx context.Context, numbers ...sonarview.RequestID) (matched int, err error) {
	c := b.newCheck(ctx)
	var saved atomic.Int64
	c.run.Each(func(yield func(sweep.Task, error) bool) {
		seen := make(map[sonarview.RequestID]bool, len(numbers))
		for _, id := range numbers {
			if seen[id] { // The logs have a line for each attempt.
				continue
			}
			seen[id] = true
			if c.run.Stopped() || !yield(func(tally *sweep.Tally) error { return c.match(ctx, id, tally, &saved) }, nil) {
				return
			}
		}
	})
	_, err = c.finish()
	return int(saved.Load()), err
}

func (c *check) match(ctx context.Context, id sonarview.RequestID, tally *sweep.Tally, saved *atomic.Int64) error {
	tally.RequestID, tally.Checked = id, 1
	state, err := c.run.Ask(func(ctx context.Context) (*sonarview.Request, error) { return c.client.Status(ctx, id) })
	if err != nil {
		return err
	}
	rows, err := c.exec(ctx, "saving the number", `UPDATE sonarsign_requests
		SET number = @number, due_at = CASE WHEN NOT done THEN CAST(@now AS bigint) END, status = '', failures = 0, error = ''
		WHERE`+thisEnvelope+`AND number <> @number`, args{"envelope": eventkey.Envelope(eventkey.Canonical(state.Token)), "number": int64(id)})
	saved.Add(rows)
	return err
}
