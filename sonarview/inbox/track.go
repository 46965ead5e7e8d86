package inbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// Request is a signature request of yours. Each text has at most 500 characters.
type Request struct {
	// ID is the number, or 0 if you do not know it. Without it, the inbox can ask
	// the API only if the profile has routes.status_by_token. See [Inbox.Match].
	ID sonarview.RequestID
	// Token is required. Events are matched by it alone.
	Token string
	// ExternalID is the one that you gave the provider, if any. If an event states
	// another, the event is refused.
	ExternalID string
	// Organization is the owner. Default: the one in the client's profile. If
	// neither is set, the inbox takes it from the API's first answer, if that has one.
	Organization string
	// Done says that your system is finished with it. The inbox stores its
	// deliveries, but runs no receiver and makes no check. It cannot be undone; if
	// you set it by mistake, [Inbox.Replay] runs an event.
	Done bool
}

const (
	maxText   = 500
	batchSize = 100 // signature requests in one statement
)

// Track tells the inbox about signature requests. Call it as soon as you have
// created one. A webhook that arrives first is held, and is not lost.
//
// If a token is already tracked, Track fills in or corrects the fields that you
// give and leaves the others. It never undoes Done. So it is safe to call it again
// after an error, which may leave a long list partly tracked.
//
// In a receiver whose transaction is open, Track writes in that transaction.
func (b *Inbox) Track(ctx context.Context, requests ...Request) error {
	for i, r := range requests {
		if err := r.check(); err != nil {
			return fmt.Errorf("inbox: Track: item %d of %d %w; nothing was tracked", i+1, len(requests), err)
		}
	}
	for len(requests) > 0 {
		var batch []Request
		batch, requests = nextBatch(requests)
		if err := b.trackBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// TrackTx is [Inbox.Track] inside your own transaction, so that the signature
// request is tracked only if your own rows are saved. tx must be in the store's
// database. For a pgx.Tx, call pgxstore.TrackTx.
func (b *Inbox) TrackTx(ctx context.Context, tx *sql.Tx, requests ...Request) error {
	return b.Track(marks.Within(ctx, database.SQLRunner(tx)), requests...)
}

func (r Request) check() error {
	switch token := cleanToken(r.Token); {
	case token == "":
		return errors.New("has no Token")
	case r.ID < 0:
		return fmt.Errorf("has the negative ID %d", r.ID)
	case storable(token, maxText) != token, storable(r.Organization, maxText) != r.Organization, storable(r.ExternalID, maxText) != r.ExternalID:
		return fmt.Errorf("has a text that is over %d characters, is not UTF-8, or holds U+0000", maxText)
	}
	return nil
}

// cleanToken drops the space and the byte order mark that a file or a paste adds.
func cleanToken(token string) string {
	return eventkey.Canonical(strings.TrimFunc(token, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' }))
}

// nextBatch ends a batch before a token repeats, which one statement cannot take.
func nextBatch(requests []Request) (batch, rest []Request) {
	for _, r := range requests[:min(len(requests), batchSize)] {
		r.Token = cleanToken(r.Token)
		if slices.ContainsFunc(batch, func(other Request) bool { return other.Token == r.Token }) {
			break
		}
		batch = append(batch, r)
	}
	// Replicas that lock the same rows in different orders would deadlock.
	slices.SortFunc(batch, func(a, b Request) int { return strings.Compare(a.Token, b.Token) })
	return batch, requests[len(batch):]
}

// retrack makes a signature request due only if something changes, since a wrong
// number should show early, and a service may track all of them at each start.
const retrack = ` ON CONFLICT (name, envelope) DO UPDATE SET
	number = COALESCE(NULLIF(excluded.number, 0), r.number),
	external_id = COALESCE(NULLIF(excluded.external_id, ''), r.external_id),
	organization = COALESCE(NULLIF(excluded.organization, ''), r.organization),
	done = r.done OR excluded.done,
	due_at = CASE WHEN NOT r.done THEN excluded.due_at END,
	status = '', failures = 0, error = ''
WHERE excluded.number NOT IN (0, r.number) OR excluded.external_id NOT IN ('', r.external_id)
	OR excluded.organization NOT IN ('', r.organization) OR (excluded.done AND NOT r.done)`

func (b *Inbox) trackBatch(ctx context.Context, batch []Request) error {
	at := now()
	rows, a := make([]string, len(batch)), make(args, 7*len(batch)+2)
	for i, r := range batch {
		n := strconv.Itoa(i)
		rows[i] = strings.ReplaceAll(`(@name, @envelope#, @token#, @number#, @external#, @owner#, @done#, @now, @due#)`, "#", n)
		a["envelope"+n], a["token"+n], a["number"+n] = eventkey.Envelope(r.Token), r.Token, int64(r.ID)
		a["external"+n], a["owner"+n], a["done"+n] = strings.TrimSpace(r.ExternalID), strings.TrimSpace(r.Organization), r.Done
		a["due"+n] = sql.NullInt64{Int64: at, Valid: !r.Done}
	}
	_, err := b.exec(ctx, "tracking", `INSERT INTO sonarsign_requests AS r
		(name, envelope, token, number, external_id, organization, done, tracked_at, due_at) VALUES `+strings.Join(rows, ", ")+retrack, a)
	return err
}
