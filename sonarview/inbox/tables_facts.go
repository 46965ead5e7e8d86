package inbox

import (
	"context"
	"database/sql"

	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

// theMarks selects an envelope's marks. Those that dedupe.Once made may stand under a
// UUID in capitals. With IN in place of UNION, a table with no statistics is read whole.
const theMarks = `COALESCE((SELECT {join}(event, ' ') FROM (SELECT event FROM sonarsign_marks WHERE` + thisEnvelope + `
	UNION ALL SELECT event FROM sonarsign_marks WHERE name = @name AND envelope = @capitals AND @capitals <> @envelope) spellings), '')`

// spellings returns the values of theMarks.
func spellings(token string) args {
	all := eventkey.Spellings(token)
	return args{"envelope": eventkey.Envelope(token), "capitals": eventkey.Envelope(all[len(all)-1])}
}

const readFacts = `SELECT i.checked_at, ` + theMarks + `,
	COALESCE((SELECT {join}(task, ' ') FROM (SELECT task FROM sonarsign_tasks WHERE` + thisEnvelope + `AND task = 'check'
		UNION ALL SELECT task FROM sonarsign_tasks WHERE` + thisTask + `) found), ''),
	r.number, r.external_id, r.organization, r.done, r.revision, r.changed, r.adopted, r.imported, r.answered
FROM sonarsign_inbox_state i LEFT JOIN sonarsign_requests r ON r.name = @name AND r.envelope = @envelope WHERE i.name = @name`

// facts reads the record, the marks and one task of a signature request. Unless that
// task exists, it takes one round trip.
func (t *tables) facts(ctx context.Context, token, name string) (*facts, error) {
	a := spellings(token)
	a["task"] = name
	var (
		r     record
		tasks eventList
		found bool
	)
	f, err := queryOne(ctx, t, "reading the signature request", readFacts, a, func(f *facts) []any {
		return []any{&f.lastCheck, &f.marks, &tasks, orZero(&r.ID, &found), orZero(&r.ExternalID, nil), orZero(&r.Organization, nil),
			orZero(&r.Done, nil), orZero(&r.revision, nil), orZero(&r.changed, nil), orZero(&r.adopted, nil),
			orZero(&r.imported, nil), orZero(&r.answered, nil)}
	})
	if err != nil {
		return nil, err
	}
	f.now, f.task = t.now(), newTask(token, name)
	if found {
		r.Token, r.hasCheck = token, tasks.has(taskCheck)
		f.record = &r
	}
	if tasks.has(name) {
		f.task, err = t.task(ctx, token, name)
	}
	return &f, err
}

// setting is what the other records say about a token that has none.
type setting struct {
	anyTracked   bool
	isExternalID bool // the token is a record's external id
	ownerIsKnown bool // a record names the organization that its delivery names
}

func (t *tables) setting(ctx context.Context, token string, owners []string) (setting, error) {
	a := args{"token": storable(token, maxText+1)}
	return queryOne(ctx, t, "looking at the tracked signature requests", `SELECT`+anyTracked+`,
		EXISTS (SELECT 1 FROM sonarsign_requests WHERE name = @name AND external_id = @token),
		EXISTS (SELECT 1 FROM sonarsign_requests WHERE name = @name AND organization <> '' AND organization IN `+oneOf(a, append(owners, ""))+`)`,
		a, func(s *setting) []any { return []any{&s.anyTracked, &s.isExternalID, &s.ownerIsKnown} })
}

const anyTracked = ` EXISTS (SELECT 1 FROM sonarsign_requests WHERE name = @name AND tracked_at > 0) `

// paired reports whether this version of the inbox made the mark of a completion.
func (t *tables) paired(ctx context.Context, token string) (bool, error) {
	return queryOne(ctx, t, "reading the completion",
		`SELECT EXISTS (SELECT 1 FROM sonarsign_events WHERE`+thisEnvelope+`AND event = 'doc_completed' AND paired)`,
		about(token), database.Column[bool])
}

// nullable reads a column that may be NULL.
type nullable[T any] struct {
	into  *T
	valid *bool
}

// orZero leaves into as it is for NULL. valid, unless it is nil, says if it was not.
func orZero[T any](into *T, valid *bool) nullable[T] { return nullable[T]{into, valid} }

func (n nullable[T]) Scan(value any) error {
	var column sql.Null[T]
	err := column.Scan(value)
	if *n.into = column.V; n.valid != nil {
		*n.valid = column.Valid
	}
	return err
}
