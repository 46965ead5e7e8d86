package inbox

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
)

// Track tells the inbox about signature requests. Call it as soon as you have
// created one. A webhook that arrives first is held, and is not lost.
//
// If a token is already tracked, Track fills in or corrects the fields that you
// give and leaves the others, and the history keeps each value that it replaces. It
// never undoes Done. So it is safe to call it again. A list is tracked whole, or not at all.
//
// If more than 20 wait for their first check at once, they count as an import, and what
// they did before that check waits for [Inbox.Release].
//
// Two tokens may have one external id. Each is a document of its own, and the events of both run.
//
// In a receiver whose transaction is open, Track writes in that transaction.
func (b *Inbox) Track(ctx context.Context, requests ...Request) error {
	list := make([]Request, len(requests))
	for i, r := range requests {
		list[i] = r.clean()
		if err := list[i].check(); err != nil {
			return fmt.Errorf("inbox: Track: item %d of %d %w; nothing was tracked", i+1, len(requests), err)
		}
	}
	list = merged(list)
	corrections, err := b.review(ctx, list)
	if err != nil {
		return err
	}

	track := func(ctx context.Context) error {
		for batch := range slices.Chunk(list, batchSize) {
			if err := b.tables.track(ctx, batch); err != nil {
				return err
			}
		}
		for _, c := range corrections {
			if err := b.tables.recordAction(ctx, c.token, Action{Kind: ActionCorrect, Note: c.note}); err != nil {
				return err
			}
		}
		return nil
	}
	if len(list) <= batchSize && len(corrections) == 0 {
		return track(ctx)
	}
	return b.tables.together(ctx, track) // A check that saw only the end of a list might not take it for an import.
}

// TrackTx is [Inbox.Track] inside your own transaction, so that the signature
// request is tracked only if your own rows are saved. tx must be in the store's
// database. For a pgx.Tx, call pgxstore.TrackTx.
func (b *Inbox) TrackTx(ctx context.Context, tx *sql.Tx, requests ...Request) error {
	return b.Track(marks.Within(ctx, database.SQLRunner(tx)), requests...)
}

// merged has one item for each token, in which later fields correct earlier ones. It is
// sorted, because replicas that lock the same rows in different orders would deadlock.
func merged(list []Request) []Request {
	slices.SortStableFunc(list, func(a, b Request) int { return strings.Compare(a.Token, b.Token) })
	result := list[:0]
	for _, r := range list {
		if len(result) == 0 || result[len(result)-1].Token != r.Token {
			result = append(result, r)
			continue
		}
		last := &result[len(result)-1]
		last.ID, last.Done = cmp.Or(r.ID, last.ID), r.Done || last.Done
		last.ExternalID, last.Organization = cmp.Or(r.ExternalID, last.ExternalID), cmp.Or(r.Organization, last.Organization)
	}
	return result
}

// correction is a Track that replaces values of a record.
type correction struct{ token, note string }

// review compares a list with the records that exist. It refuses an external id in place of
// a token, which is an easy mistake, since every other method takes one.
func (b *Inbox) review(ctx context.Context, list []Request) (corrections []correction, err error) {
	for batch := range slices.Chunk(list, batchSize) {
		records, err := b.tables.namedByAny(ctx, batch)
		if err != nil {
			return nil, err
		}
		byToken, isExternalID := map[string]Request{}, map[string]bool{}
		for _, r := range records {
			byToken[r.Token], isExternalID[r.ExternalID] = r.Request, true
		}
		for _, r := range batch {
			old, tracked := byToken[r.Token]
			if !tracked && isExternalID[r.Token] {
				return nil, fmt.Errorf("inbox: Track: the Token %.48q is the external id of a tracked signature request; "+
					"give its token, which Find shows; nothing was tracked", r.Token)
			}
			changes := slices.Concat(change(old.ID, r.ID), change(old.ExternalID, r.ExternalID), change(old.Organization, r.Organization))
			if len(changes) > 0 {
				corrections = append(corrections, correction{r.Token, strings.Join(changes, "; ")})
			}
		}
	}
	return corrections, nil
}

// change describes a value that another replaces. To fill one in replaces nothing.
func change[T comparable](before, now T) []string {
	var empty T
	if before == empty || now == empty || before == now {
		return nil
	}
	return []string{fmt.Sprintf("%v → %v", before, now)}
}
