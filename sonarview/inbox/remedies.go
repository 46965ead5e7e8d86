package inbox

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/sonarview-go/sonarsign/events"
)

// Retry makes failed work due now, and returns how many tasks that is. Each ref is a token
// or an external id. With no refs, it takes every signature request in [Inbox.Problems].
// The next check does the work, and [Inbox.Run] in this process starts one at once.
//
// It never runs what waits for [Inbox.Release], or a delivery that was contradicted.
func (b *Inbox) Retry(ctx context.Context, refs ...string) (total int, err error) {
	tokens, err := resolve(refs, func(ref string) (string, error) { return b.tokenOf(ctx, ref) })
	if err != nil {
		return 0, err
	}
	if len(refs) == 0 {
		for p, err := range b.Problems(ctx) {
			if err != nil {
				return 0, err
			}
			tokens = append(tokens, p.Token)
		}
	}
	slices.Sort(tokens) // Two calls that lock the same rows in different orders would deadlock.

	defer b.checkNow()
	for batch := range slices.Chunk(slices.Compact(tokens), batchSize) {
		var n int
		err := b.tables.together(ctx, func(ctx context.Context) (err error) {
			n, err = b.retryEach(ctx, batch)
			return err
		})
		if err != nil {
			return total, err
		}
		total += n
	}
	return total, nil
}

func (b *Inbox) retryEach(ctx context.Context, tokens []string) (total int, err error) {
	for _, token := range tokens {
		n, err := b.tables.retry(ctx, token)
		if n > 0 {
			err = b.tables.recordAction(ctx, token, Action{Kind: ActionRetry})
		}
		if err != nil {
			return 0, err
		}
		total += int(n)
	}
	return total, nil
}

// Dismiss silences the present problems of a signature request, tracked or not, and
// records the note. ref is a token or an external id. If there are none, it does nothing.
//
// It also stops the events whose receiver ran and failed, and with a failed event of a
// completion also the other one. Their repeats then get 200, and only [Inbox.Release] runs them. Checks, the PDF
// and new events go on, and a problem of another kind shows again.
func (b *Inbox) Dismiss(ctx context.Context, ref, note string) error {
	token, err := b.tokenOf(ctx, ref)
	if err != nil {
		return err
	}
	if utf8.RuneCountInString(note) > maxNote {
		return fmt.Errorf("inbox: Dismiss: the note is over %d characters", maxNote)
	}
	return b.tables.together(ctx, func(ctx context.Context) error {
		if n, err := b.tables.dismiss(ctx, token, b.rules.takes(events.TypeDocSigned)); n == 0 {
			return err
		}
		return b.tables.recordAction(ctx, token, Action{Kind: ActionDismiss, Note: note})
	})
}
