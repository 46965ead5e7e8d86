package inbox

import (
	"context"
	"math"
	"time"

	"github.com/sonarview-go/sonarsign/internal/database"
)

// survey is what a check learns when it starts.
type survey struct {
	countedAt   moment
	keysFailing bool
	work        bool // a record has changed, a task is due, or something was just erased
}

// startCheck records that checks are running. It asks for the first row of each index, since
// with a plain EXISTS, PostgreSQL expects to meet a row soon and reads the table.
func (t *tables) startCheck(ctx context.Context) (survey, error) {
	if _, err := t.exec(ctx, "starting the check", `UPDATE sonarsign_inbox_state SET checked_at = @now WHERE name = @name`, nil); err != nil {
		return survey{}, err
	}
	return queryOne(ctx, t, "starting the check", `SELECT counted_at, keys_failed_at > 0,
			(SELECT done FROM sonarsign_requests WHERE name = @name AND changed ORDER BY done LIMIT 1) IS NOT NULL
			OR EXISTS (SELECT 1 FROM (VALUES ('local'), ('confirm'), ('check'), ('pdf')) lanes
				WHERE (SELECT min(due_at) FROM sonarsign_tasks WHERE name = @name AND lane = column1 AND due_at <> 0) <= @now)
			OR COALESCE((SELECT max(erased_at) FROM sonarsign_erasures WHERE name = @name) >= counted_at, false)
		FROM sonarsign_inbox_state WHERE name = @name`, nil,
		func(s *survey) []any { return []any{&s.countedAt, &s.keysFailing, &s.work} })
}

// noteKeys records why the signing keys cannot be fetched or, with "", that they can.
func (t *tables) noteKeys(ctx context.Context, failure string) error {
	_, err := t.exec(ctx, "recording the state of the keys", `UPDATE sonarsign_inbox_state SET keys_error = @error,
		keys_failed_at = CASE WHEN @error = '' THEN 0 WHEN keys_failed_at = 0 THEN CAST(@now AS bigint) ELSE keys_failed_at END
		WHERE name = @name`, args{"error": failure})
	return err
}

const (
	// openRows has a row or more for each open signature request, but stops at @most.
	openRows = ` FROM (SELECT envelope FROM sonarsign_tasks WHERE name = @name AND` + isOpen + `
		UNION ALL SELECT envelope FROM sonarsign_requests WHERE name = @name AND changed AND done = false LIMIT @most) open_rows`
	countHeldBytes = `(SELECT CAST(COALESCE(sum(size), 0) AS bigint) FROM sonarsign_deliveries WHERE name = @name AND NOT kept)`

	// lastDelivery selects when the newest delivery first arrived. The index on that
	// time holds only the rows with a body, so each count saves it as well.
	lastDelivery = `COALESCE((SELECT first_at FROM sonarsign_deliveries WHERE name = @name AND body IS NOT NULL
		AND first_at > sonarsign_inbox_state.delivered_at ORDER BY first_at DESC LIMIT 1), delivered_at)`
)

// recountHeldBytes gives the budget back what has been removed.
func (t *tables) recountHeldBytes(ctx context.Context) error {
	_, err := t.exec(ctx, "counting the held bytes",
		`UPDATE sonarsign_inbox_state SET held_bytes = `+countHeldBytes+`, delivered_at = `+lastDelivery+` WHERE name = @name`, nil)
	return err
}

// recountOpen also records that everything has been counted up to a moment.
func (t *tables) recountOpen(ctx context.Context, at moment) error {
	open, err := queryOne(ctx, t, "counting the signature requests", `SELECT count(DISTINCT envelope)`+openRows,
		args{"most": int64(math.MaxInt32)}, database.Column[int64])
	if err == nil {
		_, err = t.exec(ctx, "saving the count", `UPDATE sonarsign_inbox_state SET open_requests = @open, counted_at = @at WHERE name = @name`,
			args{"open": open, "at": at})
	}
	return err
}

// maxCount bounds the rows that one of Health's counts reads.
const maxCount = 10_000

// vitals is a Health, with what its verdict needs.
type vitals struct {
	Health
	anyTracked, deliveredSinceMissed bool
	keysFailedAt                     moment
	keysError                        string
}

const (
	theProblems = ` FROM sonarsign_tasks WHERE name = @name AND` + isProblem
	recentFinds = ` FROM sonarsign_events e WHERE name = @name AND source = 'check' AND processed_at > @recent AND processed_at <= @now `
	missed      = recentFinds + `AND NOT EXISTS (SELECT 1 FROM sonarsign_deliveries d WHERE d.name = @name AND d.envelope = e.envelope
		AND d.event = CASE WHEN e.event = 'doc_signed' THEN 'doc_completed' ELSE e.event END AND d.standing <> 'contradicted') `

	readVitals = `SELECT distinct_ones, CASE WHEN all_rows = @most THEN open_requests ELSE 0 END,
		(SELECT count(DISTINCT envelope) FROM (SELECT envelope FROM sonarsign_tasks WHERE` + isScheduled + `AND due_at < @overdue
			UNION ALL SELECT envelope FROM sonarsign_tasks WHERE name = @name AND lane = 'confirm' AND due_at <> 0 AND due_at < @stalled
			LIMIT @most) late),
		(SELECT count(DISTINCT envelope) FROM (SELECT envelope FROM sonarsign_tasks WHERE name = @name AND` + isHeld + `LIMIT @most) held),
		(SELECT count(DISTINCT envelope)` + theProblems + `AND (task = 'check' OR problem NOT IN
			('stray', 'imported', 'same_external_id', 'unnumbered', 'unconfirmable'))),
		(SELECT count(DISTINCT envelope)` + theProblems + `AND` + isEvent + `AND problem IN ('unnumbered', 'unconfirmable')),
		(SELECT count(*)` + recentFinds + `), (SELECT count(*)` + missed + `),
		(SELECT first_at FROM sonarsign_deliveries WHERE name = @name AND body IS NOT NULL AND standing IN ('proven', 'confirmed')
			AND first_at > (SELECT max(processed_at)` + missed + `) ORDER BY first_at DESC LIMIT 1) IS NOT NULL,
		held_bytes, ` + lastDelivery + `, checked_at, keys_failed_at, keys_error,` + anyTracked + `
	FROM sonarsign_inbox_state, (SELECT count(DISTINCT envelope) AS distinct_ones, count(*) AS all_rows` + openRows + `) open_ones
	WHERE name = @name`
)

func (t *tables) vitals(ctx context.Context, overdue, stalled, recent moment) (vitals, error) {
	var counted int
	a := args{"overdue": overdue, "stalled": stalled, "recent": recent, "most": int64(maxCount)}
	v, err := queryOne(ctx, t, "reading the health", readVitals, a,
		func(v *vitals) []any {
			return []any{&v.Open, &counted, &v.Overdue, &v.Held, &v.Failing, &v.Unconfirmable, &v.Recovered, &v.Missed, &v.deliveredSinceMissed,
				&v.HeldBytes, (*timestamp)(&v.LastDelivery), (*timestamp)(&v.LastCheck), &v.keysFailedAt, &v.keysError, &v.anyTracked}
		})
	v.Open = max(v.Open, counted)
	return v, err
}

// countProblems returns how many there are of each kind.
func (t *tables) countProblems(ctx context.Context) (map[ProblemKind]int, error) {
	type count struct {
		kind ProblemKind
		n    int
	}
	list, err := query(ctx, t, "counting the problems", `SELECT problem, count(*)`+theProblems+`GROUP BY problem`, nil,
		func(c *count) []any { return []any{&c.kind, &c.n} })
	counts := map[ProblemKind]int{}
	for _, c := range list {
		counts[c.kind] = c.n
	}
	return counts, err
}

func (t *tables) strays(ctx context.Context) ([]string, error) {
	return query(ctx, t, "reading the health", `SELECT DISTINCT token`+theProblems+`AND problem = 'stray' ORDER BY token LIMIT @most`,
		args{"most": int64(maxCount)}, database.Column[string])
}

// hourCount is the events of one hour since 1970.
type hourCount struct{ hour, delivered, recovered int64 }

const (
	hour       = moment(time.Hour / time.Microsecond)
	countHours = ` processed_at / 3600000000 AS hour, count(*) FILTER (WHERE source = 'delivery'), count(*) FILTER (WHERE source <> 'delivery')
		FROM sonarsign_events WHERE name = @name AND processed_at <> 0 AND processed_at >= @from AND processed_at < @to GROUP BY processed_at / 3600000000 `
)

// countActivity counts the events of each hour from the one that holds a moment, a day at a time.
func (t *tables) countActivity(ctx context.Context, from moment) error {
	for from -= from % hour; ; from += 24 * hour {
		next, err := query(ctx, t, "counting the events", `SELECT processed_at FROM sonarsign_events
			WHERE name = @name AND processed_at <> 0 AND processed_at >= @from ORDER BY processed_at LIMIT 1`, args{"from": from}, database.Column[moment])
		if len(next) == 0 {
			return err
		}
		from = next[0] - next[0]%hour
		if _, err := t.exec(ctx, "counting the events", `INSERT INTO sonarsign_activity (name, hour, delivered, recovered)
			SELECT CAST(@name AS text),`+countHours+`ON CONFLICT (name, hour) DO UPDATE SET delivered = excluded.delivered, recovered = excluded.recovered`,
			args{"from": from, "to": from + 24*hour}); err != nil {
			return err
		}
	}
}

// activity returns the hours from a moment on. It counts only those that no check has.
func (t *tables) activity(ctx context.Context, from moment) ([]hourCount, error) {
	countedAt, err := queryOne(ctx, t, "reading the activity", `SELECT counted_at FROM sonarsign_inbox_state WHERE name = @name`,
		nil, database.Column[moment])
	if err != nil {
		return nil, err
	}
	fresh := max(from, min(countedAt, t.now())) / hour
	return query(ctx, t, "reading the activity", `SELECT hour, delivered, recovered FROM sonarsign_activity
		WHERE name = @name AND hour >= @first AND hour < @fresh UNION ALL SELECT`+countHours,
		args{"first": from / hour, "fresh": fresh, "from": fresh * hour, "to": int64(math.MaxInt64)},
		func(c *hourCount) []any { return []any{&c.hour, &c.delivered, &c.recovered} })
}
