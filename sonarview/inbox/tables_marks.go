package inbox

import (
	"context"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/marks"
)

// source says where a processed event came from.
type source string

const (
	fromDelivery source = "delivery"
	fromCheck    source = "check"  // the API, because no webhook came
	fromPerson   source = "person" // the API, because someone asked
)

// run is what commits with one run of the receiver.
type run struct {
	record   *record
	name     string
	kind     events.Type
	first    bool // the event has no mark yet
	source   source
	delivery *delivery // nil unless the source is one
	filing   filing    // the delivery's
}

const (
	// isCurrent is false once the record differs from the one that the decision read.
	isCurrent = ` EXISTS (SELECT 1 FROM sonarsign_requests WHERE` + thisEnvelope + `AND revision = @revision) `

	insertMark = `INSERT INTO sonarsign_marks (name, envelope, event) SELECT @name, @envelope, @mark WHERE @started OR` + isCurrent +
		`ON CONFLICT (name, envelope, event) `
	logEvent = `INSERT INTO sonarsign_events (name, envelope, event, type, source, delivery, paired, processed_at)
		VALUES (@name, @envelope, @mark, @type, @source, @digest, true, @now) ON CONFLICT (envelope, name, event)
		DO UPDATE SET source = excluded.source, delivery = excluded.delivery, processed_at = excluded.processed_at`
)

// firstRun makes an event's mark, its line in the history and its delivery's row in one write.
type firstRun struct {
	args     args
	unmarked bool
	delivery string // the statement that files it, or ""
}

func (t *tables) firstRun(r run) marks.Marker {
	m := &firstRun{args: about(r.record.Token), unmarked: isUnmarked(r.name)}
	m.args["digest"] = nil
	if r.delivery != nil {
		m.delivery, m.args = r.delivery.filing(r.filing)
	}
	if m.unmarked && r.delivery.stored { // Its row is all that keeps two workers from running it.
		m.delivery += `AND d.outcome <> 'processed'`
	}
	a := t.with(m.args)
	a["mark"], a["type"], a["source"], a["revision"] = r.name, string(r.kind), string(r.source), r.record.revision
	return m
}

func (m *firstRun) Look(ctx context.Context, s database.Session) (bool, error) {
	free, err := database.Select(ctx, s, `SELECT`+isCurrent+`AND NOT EXISTS (SELECT 1 FROM sonarsign_marks WHERE`+thisEnvelope+`AND event = @mark)`,
		m.args, database.Column[bool])
	return err == nil && free[0], err
}

// Write does not look at the record once the receiver has started, since the receiver
// itself may have changed it.
func (m *firstRun) Write(ctx context.Context, tx database.Session, started bool) (bool, error) {
	m.args["started"] = started
	if m.unmarked {
		if rows, err := tx.Exec(ctx, m.delivery, m.args); rows == 0 || started {
			return rows > 0, err
		}
		return m.Look(ctx, tx)
	}
	others := []string{logEvent}
	if m.delivery != "" {
		others = append(others, m.delivery)
	}
	rows, err := tx.ExecWith(ctx, insertMark+`DO NOTHING`, others, m.args)
	return rows > 0, err
}

// rerun locks an event's mark, or makes it, unless its guard skips the event.
type rerun struct{ args args }

func (t *tables) rerun(ctx context.Context, r run, guard replayGuard) marks.Marker {
	a := t.with(actionArgs(ctx, r.record.Token, Action{Kind: ActionReplay, Type: r.kind}))
	a["mark"], a["started"], a["revision"] = r.name, true, r.record.revision
	a["since"], a["skip_marked"] = guard.since, guard.marked
	a["paired"] = r.first // A mark with no line in the history is from before the upgrade.
	return rerun{a}
}

// mayReplay is a row e of sonarsign_events that was not replayed since @since.
const mayReplay = ` (e.replayed_at = 0 OR e.replayed_at < @since) `

func (m rerun) Look(ctx context.Context, s database.Session) (bool, error) {
	skipped, err := database.Select(ctx, s, `SELECT 1 FROM sonarsign_events e WHERE`+thisEnvelope+`AND event = @mark AND NOT`+mayReplay+`
		UNION ALL SELECT 1 FROM sonarsign_marks WHERE`+thisEnvelope+`AND event = @mark AND @skip_marked`, m.args, database.Column[int])
	return len(skipped) == 0, err
}

func (m rerun) Write(ctx context.Context, tx database.Session, _ bool) (bool, error) {
	if rows, err := tx.Exec(ctx, insertMark+`DO UPDATE SET done_at = sonarsign_marks.done_at WHERE NOT @skip_marked`, m.args); rows == 0 {
		return false, err
	}
	rows, err := tx.ExecWith(ctx, `INSERT INTO sonarsign_events AS e (name, envelope, event, type, source, paired, processed_at, replayed_at)
		VALUES (@name, @envelope, @mark, @type, 'person', @paired, @now, @now)
		ON CONFLICT (envelope, name, event) DO UPDATE SET replayed_at = excluded.replayed_at WHERE`+mayReplay, []string{insertAction}, m.args)
	return rows > 0, err
}

// processed names a row of sonarsign_events.
type processed struct {
	at          moment
	envelope    []byte
	name, token string
}

const replayable = ` FROM sonarsign_events e WHERE name = @name AND processed_at >= @from AND processed_at < @to
	AND type = @type AND` + mayReplay + `
	AND (SELECT true FROM sonarsign_marks m WHERE m.name = e.name AND m.envelope = e.envelope AND m.event = e.event) `

// replayable returns the next batch of a selection after a row. token, unless it is "", narrows it.
// The index gives the order and @from gives the start, so that a batch reads only its own rows.
// A dry run does not look up the tokens.
func (t *tables) replayable(ctx context.Context, s Selection, token string, last processed) ([]processed, error) {
	a, narrow := about(token), `AND processed_at <> 0 `
	if token != "" {
		narrow = `AND envelope = @envelope `
	}
	a["type"], a["from"], a["to"], a["since"] = string(s.Type), max(s.From.UnixMicro(), last.at), s.To.UnixMicro(), s.since()
	a["at"], a["last"], a["event"], a["batch"] = last.at, append([]byte{}, last.envelope...), last.name, int64(10*batchSize)
	a["dry"] = s.DryRun
	return query(ctx, t, "reading the events", `SELECT processed_at, envelope, event, CASE WHEN @dry THEN ''
			ELSE (SELECT token FROM sonarsign_requests r WHERE r.name = e.name AND r.envelope = e.envelope) END`+replayable+narrow+`
		AND (processed_at + 0, envelope, event) > (@at, @last, @event) ORDER BY processed_at, envelope, event LIMIT @batch`, a,
		func(p *processed) []any { return []any{&p.at, &p.envelope, &p.name, &p.token} })
}
