package inbox

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
)

var (
	// ErrNotFound is a token or external id that the inbox does not know.
	ErrNotFound = errors.New("inbox: no signature request has this token or external id")
	// ErrAmbiguous is an external id that several signature requests have.
	ErrAmbiguous = errors.New("inbox: several signature requests have this external id; give the token of one, which Find shows")
	// ErrNoNumber is a signature request about which the inbox cannot ask the API.
	ErrNoNumber = errors.New("inbox: the signature request has no number, so the API cannot be asked about it; " +
		"give its number to Track or Match, or set routes.status_by_token in the profile")
)

// tracked is a row of sonarsign_requests.
type tracked struct {
	Request
	dueAt     sql.NullInt64
	checkedAt time.Time
	status    events.Status
	failures  int
	failure   string
	awaited   string
	awaitedAt moment
}

const trackedColumns = ` token, number, external_id, organization, done, due_at, checked_at, status, failures, error, awaited, awaited_at `

func (r *tracked) fields() []any {
	return []any{&r.Token, &r.ID, &r.ExternalID, &r.Organization, &r.Done, &r.dueAt,
		(*timestamp)(&r.checkedAt), &r.status, &r.failures, &r.failure, &r.awaited, &r.awaitedAt}
}

// named returns the tracked signature requests with that token or external id.
func (b *Inbox) named(ctx context.Context, ref string) ([]tracked, error) {
	if cleanToken(ref) == "" {
		return nil, fmt.Errorf("%w: it is empty", ErrNotFound)
	}
	// Under a name that Migrate has refused, Sync would run events that are done.
	known, err := query(ctx, b, "finding the inbox", `SELECT name FROM sonarsign_inboxes WHERE name = @name`, nil, database.Column[string])
	if len(known) == 0 {
		return nil, cmp.Or(err, errNotMigrated)
	}
	return query(ctx, b, "finding the signature request", `
		SELECT`+trackedColumns+`FROM sonarsign_requests WHERE`+thisEnvelope+`
		UNION SELECT`+trackedColumns+`FROM sonarsign_requests WHERE name = @name AND external_id = @ref
		ORDER BY token`,
		args{"envelope": eventkey.Envelope(cleanToken(ref)), "ref": storable(strings.TrimSpace(ref), maxText+1)}, (*tracked).fields)
}

// one returns the only tracked signature request that ref names.
func (b *Inbox) one(ctx context.Context, ref string) (*tracked, error) {
	list, err := b.named(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case len(list) == 0:
		return nil, ErrNotFound
	case len(list) > 1:
		return nil, ErrAmbiguous
	}
	return &list[0], nil
}

func (b *Inbox) record(r *Request) truth.Record {
	return truth.Record{RequestID: r.ID, Organization: cmp.Or(r.Organization, b.profile.Organization), ExternalID: r.ExternalID}
}

func (b *Inbox) asksByToken() bool { return b.profile.Routes.StatusByToken != "" }

// ask makes the status query, by number or else by token. It fills in what r lacks.
func (b *Inbox) ask(ctx context.Context, r *Request) (state *sonarview.Request, err error) {
	switch {
	case r.ID != 0:
		state, err = b.client.Status(ctx, r.ID)
	case b.asksByToken():
		state, err = b.client.StatusByToken(ctx, r.Token)
	default:
		err = ErrNoNumber
	}
	if api := new(sonarview.APIError); errors.As(err, &api) && api.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("inbox: the API does not know this signature request; check the number and the token that you gave to Track: %w", err)
	}
	if err != nil {
		return nil, err
	}
	state.Token = eventkey.Canonical(state.Token)
	if err := b.record(r).Match(r.Token, state); err != nil {
		return nil, err
	}
	return state, b.learn(ctx, r, state)
}

// learn saves the number and the owner that the API gives, where r has none. With
// its owner, a key can prove its events, and Health knows which name is ours.
func (b *Inbox) learn(ctx context.Context, r *Request, state *sonarview.Request) error {
	before := *r
	r.ID = cmp.Or(r.ID, state.ID)
	if b.record(r).Organization == "" && !b.opts.SoleOrganization && storable(state.Organization, maxText) == state.Organization {
		r.Organization = state.Organization
	}
	if *r == before {
		return nil
	}
	_, err := b.exec(ctx, "saving what the API said", `UPDATE sonarsign_requests
		SET number = COALESCE(NULLIF(number, 0), @number), organization = COALESCE(NULLIF(organization, ''), @owner) WHERE`+thisEnvelope,
		args{"envelope": eventkey.Envelope(r.Token), "number": int64(r.ID), "owner": r.Organization})
	return err
}

// eventList is the names of some of an envelope's events, with spaces between.
type eventList string

func (l eventList) has(event string) bool {
	return event != "" && slices.Contains(strings.Fields(string(l)), event)
}

// theMarks selects an envelope's marks. dedupe.Once keeps a token's letter case, so
// marks from before the inbox may stand under a UUID in capitals.
// With IN in place of UNION, a table that has no statistics yet is read whole.
const theMarks = `COALESCE((SELECT {join}(event, ' ') FROM (SELECT event FROM sonarsign_marks WHERE` + thisEnvelope + `
	UNION ALL SELECT event FROM sonarsign_marks WHERE name = @name AND envelope = @capitals AND @capitals <> @envelope) spellings), '')`

func envelopeArgs(token string) args {
	return args{"envelope": eventkey.Envelope(token), "capitals": eventkey.Envelope(capitals(token))}
}

func capitals(token string) string {
	if eventkey.IsUUID(token) {
		return strings.ToUpper(token)
	}
	return token
}

// marked reports whether l, an envelope's marks, says that e is done.
func (l eventList) marked(e events.Event) bool {
	token := e.Common().Token
	return l != "" && slices.ContainsFunc([]string{token, capitals(token)}, func(token string) bool {
		id, _ := eventkey.Of(token, e)
		return l.has(id.Event) || l.has(id.Shared)
	})
}

// eventName returns the name of e's mark, or "" if it has no identity.
func eventName(e events.Event) string {
	id, _ := eventkey.Of(e.Common().Token, e)
	return id.Event
}

// progress is how far an envelope's events have come.
type progress struct {
	marks eventList
	// waiting has the events of the deliveries that a check may still process, and
	// waitingProven those among them whose key proves an organization.
	waiting, waitingProven eventList
}

func (b *Inbox) progress(ctx context.Context, token string) (progress, error) {
	const waiting = `COALESCE((SELECT {join}(event, ' ') FROM sonarsign_deliveries WHERE` + thisEnvelope + `AND` + isWaiting
	list, err := query(ctx, b, "reading the marks", `SELECT `+theMarks+`, `+waiting+`), ''), `+waiting+`AND proves), '')`,
		envelopeArgs(token), func(p *progress) []any { return []any{&p.marks, &p.waiting, &p.waitingProven} })
	if err != nil {
		return progress{}, err
	}
	return list[0], nil
}
