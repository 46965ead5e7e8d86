package inbox

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
)

const recordColumns = ` token, number, external_id, organization, done, adopted, imported, answered,
	tracked_at, tracked_by, done_at, done_by, checked_at, status `

func (r *record) fields() []any {
	return []any{&r.Token, &r.ID, &r.ExternalID, &r.Organization, &r.Done, &r.adopted, &r.imported, &r.answered,
		&r.trackedAt, &r.trackedBy, &r.doneAt, &r.doneBy, &r.checkedAt, &r.status}
}

// named returns the records with that token or external id.
func (t *tables) named(ctx context.Context, token, externalID string) ([]record, error) {
	// Under a name that Migrate has refused, Sync would run events that are done.
	_, err := queryOne(ctx, t, "finding the inbox", `SELECT 1 FROM sonarsign_inbox_state WHERE name = @name`, nil, database.Column[int])
	if err != nil {
		return nil, err
	}
	a := about(token)
	a["external_id"] = externalID
	return query(ctx, t, "finding the signature request", `SELECT`+recordColumns+`FROM sonarsign_requests WHERE`+thisEnvelope+`
		UNION SELECT`+recordColumns+`FROM sonarsign_requests WHERE name = @name AND external_id = @external_id AND @external_id <> ''
		ORDER BY token`, a, (*record).fields)
}

func (t *tables) numbered(ctx context.Context, id sonarview.RequestID) ([]record, error) {
	return query(ctx, t, "finding the signature request",
		`SELECT`+recordColumns+`FROM sonarsign_requests WHERE name = @name AND number = @number AND tracked_at > 0`,
		args{"number": int64(id)}, (*record).fields)
}

// namedByAny returns the records whose token or external id is the token of one of a batch.
func (t *tables) namedByAny(ctx context.Context, batch []Request) ([]record, error) {
	a, tokens, envelopes := args{}, make([]string, len(batch)), make([][]byte, len(batch))
	for i, r := range batch {
		tokens[i], envelopes[i] = r.Token, eventkey.Envelope(r.Token)
	}
	const records = ` SELECT` + recordColumns + `FROM sonarsign_requests WHERE name = @name AND `
	return query(ctx, t, "tracking",
		records+`envelope IN `+oneOf(a, envelopes)+` UNION ALL`+records+`external_id IN `+oneOf(a, tokens), a, (*record).fields)
}

const (
	insertRecords = `INSERT INTO sonarsign_requests AS r
		(name, envelope, token, number, external_id, organization, done, adopted, tracked_at, tracked_by, done_at, done_by) VALUES `

	// A service may track all of its signature requests at each start, so this writes only what differs.
	correctRecords = ` ON CONFLICT (envelope, name) DO UPDATE SET
		number = COALESCE(NULLIF(excluded.number, 0), r.number),
		external_id = COALESCE(NULLIF(excluded.external_id, ''), r.external_id),
		organization = COALESCE(NULLIF(excluded.organization, ''), r.organization),
		done = r.done OR excluded.done,
		done_at = CASE WHEN r.done THEN r.done_at ELSE excluded.done_at END,
		done_by = CASE WHEN r.done THEN r.done_by ELSE excluded.done_by END,
		status = CASE WHEN excluded.number IN (0, r.number) THEN r.status ELSE '' END,
		revision = r.revision + 1, changed = true
	WHERE excluded.number NOT IN (0, r.number) OR excluded.external_id NOT IN ('', r.external_id)
		OR excluded.organization NOT IN ('', r.organization) OR (excluded.done AND NOT r.done)`
)

// track adds or corrects records, whose tokens must differ.
func (t *tables) track(ctx context.Context, batch []Request) error {
	return t.insertRecords(ctx, batch, false, correctRecords)
}

// adopt adds a record, unless its token has one.
func (t *tables) adopt(ctx context.Context, r Request) error {
	return t.insertRecords(ctx, []Request{r}, true, ` ON CONFLICT DO NOTHING`)
}

func (t *tables) insertRecords(ctx context.Context, batch []Request, adopted bool, onConflict string) error {
	const row = `(@name, @envelope#, @token#, @number#, @external#, @owner#, @done#, @adopted, @now, @actor,
		CASE WHEN @done# THEN CAST(@now AS bigint) ELSE 0 END, CASE WHEN @done# THEN @actor ELSE '' END)`
	rows, a := make([]string, len(batch)), make(args, 6*len(batch)+4)
	a["adopted"], a["actor"] = adopted, actorOf(ctx)
	for i, r := range batch {
		n := strconv.Itoa(i)
		rows[i] = strings.ReplaceAll(row, "#", n)
		a["envelope"+n], a["token"+n], a["number"+n] = eventkey.Envelope(r.Token), r.Token, int64(r.ID)
		a["external"+n], a["owner"+n], a["done"+n] = r.ExternalID, r.Organization, r.Done
	}
	_, err := t.exec(ctx, "tracking", insertRecords+strings.Join(rows, ", ")+onConflict, a)
	return err
}

// lockAdoptions makes the other adoptions of this inbox wait for ctx's transaction.
func (t *tables) lockAdoptions(ctx context.Context) error {
	_, err := t.exec(ctx, "adopting", `UPDATE sonarsign_inbox_state SET checked_at = checked_at WHERE name = @name`, nil)
	return err
}

// endings returns the endings that a signature request's marks and trusted deliveries show.
func (t *tables) endings(ctx context.Context, token string) (eventList, error) {
	return queryOne(ctx, t, "reading the endings", `SELECT `+theMarks+` || ' ' || COALESCE((SELECT {join}(event, ' ') FROM sonarsign_deliveries
		WHERE`+thisEnvelope+`AND event IN `+endingNames+` AND standing IN ('proven', 'confirmed')), '')`, spellings(token), database.Column[eventList])
}

const endingNames = `('doc_completed', 'doc_canceled', 'doc_expired')`

// learn fills in a record's number and owner, where it has none.
func (t *tables) learn(ctx context.Context, r Request) error {
	a := about(r.Token)
	a["number"], a["owner"] = int64(r.ID), r.Organization
	_, err := t.exec(ctx, "saving what the API said", `UPDATE sonarsign_requests
		SET number = COALESCE(NULLIF(number, 0), @number), organization = COALESCE(NULLIF(organization, ''), @owner) WHERE`+thisEnvelope, a)
	return err
}

// renumber reports whether the token is tracked, and had another number.
func (t *tables) renumber(ctx context.Context, token string, id sonarview.RequestID) (bool, error) {
	a := about(token)
	a["number"] = int64(id)
	rows, err := t.exec(ctx, "saving the number", `UPDATE sonarsign_requests
		SET number = @number, status = '', revision = revision + 1, changed = true WHERE`+thisEnvelope+`AND number <> @number`, a)
	return rows > 0, err
}

// saveAnswer records a check, and its status unless that is "". whole says that the answer hid nothing, and was dealt with.
func (t *tables) saveAnswer(ctx context.Context, token string, status events.Status, whole, imported bool) error {
	a := about(token)
	a["status"], a["whole"], a["imported"] = storable(string(status), 100), whole, imported
	_, err := t.exec(ctx, "recording the check", `UPDATE sonarsign_requests
		SET checked_at = @now, status = COALESCE(NULLIF(@status, ''), status), answered = answered OR @whole, imported = imported OR @imported
		WHERE`+thisEnvelope, a)
	return err
}

// isUnanswered is a record that can be asked about, if its number is at least @least, and never was.
const isUnanswered = ` name = @name AND NOT answered AND NOT done AND NOT adopted AND number >= @least `

// countUnanswered stops at most.
func (t *tables) countUnanswered(ctx context.Context, leastNumber, most int64) (int64, error) {
	return queryOne(ctx, t, "counting the new signature requests", `SELECT count(*) FROM
		(SELECT 1 FROM sonarsign_requests WHERE`+isUnanswered+`AND imported IN (false, true) LIMIT @most) unanswered`,
		args{"least": leastNumber, "most": most}, database.Column[int64])
}

func (t *tables) flagImports(ctx context.Context, leastNumber int64) error {
	_, err := t.repeat(ctx, "flagging an import", `WITH fresh AS MATERIALIZED (
			SELECT envelope FROM sonarsign_requests WHERE`+isUnanswered+`AND imported = false LIMIT @batch {skip locked}
		) UPDATE sonarsign_requests SET imported = true WHERE name = @name AND envelope IN (SELECT envelope FROM fresh)`,
		args{"least": leastNumber})
	return err
}

func (t *tables) unnumbered(ctx context.Context) ([]string, error) {
	tokens, err := query(ctx, t, "reading the health", `SELECT token FROM sonarsign_requests
		WHERE`+isUnanswered+`AND imported IN (false, true) AND number = 0 LIMIT @most`,
		args{"least": int64(0), "most": int64(maxCount)}, database.Column[string])
	slices.Sort(tokens)
	return tokens, err
}

// noticeChanges brings the tasks of every changed record up to date. Track cannot do
// this, since a delivery may arrive while Track's transaction is open.
func (t *tables) noticeChanges(ctx context.Context) error {
	for {
		n, err := t.notice(ctx, `LIMIT @batch {skip locked}`, args{"batch": int64(batchSize)})
		if err != nil || n < batchSize {
			return err
		}
	}
}

// noticeChange is noticeChanges for one record.
func (t *tables) noticeChange(ctx context.Context, token string) error {
	_, err := t.notice(ctx, `AND envelope = @envelope`, about(token))
	return err
}

func (t *tables) notice(ctx context.Context, which string, a args) (n int, err error) {
	const doing = "noticing the signature requests that changed"
	err = t.together(ctx, func(ctx context.Context) error {
		envelopes, err := query(ctx, t, doing, `WITH noticed AS MATERIALIZED (
				SELECT envelope FROM sonarsign_requests WHERE name = @name AND changed `+which+`
			) UPDATE sonarsign_requests SET changed = false WHERE name = @name AND envelope IN (SELECT envelope FROM noticed)
			RETURNING envelope`, a, database.Column[[]byte])
		if n = len(envelopes); n == 0 {
			return err
		}
		// An import fills new tables before PostgreSQL has statistics, and it would read one whole
		// for each batch. This setting and the "||" below leave it only the primary keys.
		if !t.ledger.DB.SQLite && n == batchSize {
			if _, err := t.exec(ctx, doing, `SET LOCAL enable_seqscan = off`, nil); err != nil {
				return err
			}
		}
		a := args{"stamp": newStamp()}
		these := ` name || '' = @name AND envelope IN ` + oneOf(a, envelopes)
		const isDone = ` (SELECT done FROM sonarsign_requests r WHERE r.name = @name AND r.envelope = sonarsign_tasks.envelope) `
		for _, statement := range []string{
			`DELETE FROM sonarsign_tasks WHERE` + these + ` AND task = 'check'`,
			`UPDATE sonarsign_tasks SET due_at = @now, stamp = @stamp, lane = CASE WHEN task = 'pdf' THEN lane ELSE 'local' END
				WHERE` + these + ` AND (state NOT IN ('awaited', 'imported', 'stopped') OR` + isDone + `)`,
			`INSERT INTO sonarsign_tasks (name, envelope, task, token, lane, state, due_at, stamp)
				SELECT name, envelope, 'check', token, 'check', 'ready', @now, @stamp FROM sonarsign_requests WHERE` + these + ` AND NOT done
				ON CONFLICT DO NOTHING`,
		} {
			if _, err := t.exec(ctx, doing, statement, a); err != nil {
				return err
			}
		}
		return nil
	})
	return n, err
}
