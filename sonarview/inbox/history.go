package inbox

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// History is all that the inbox knows about one envelope.
type History struct {
	// Request is as you tracked it. If Tracked is false, it has only the Token.
	Request
	Tracked bool
	// Open says that the inbox still checks it.
	Open bool
	// Status is what the API said at CheckedAt. It is empty before the first answer.
	Status    events.Status
	CheckedAt time.Time
	// Failure is the error of the last check, if that failed.
	Failure string
	// Erased says that [Inbox.Erase] was called for it.
	Erased bool

	// Deliveries are in the order of their first arrival.
	Deliveries []Delivery
	// Events are those that the receiver has processed, oldest first.
	Events []Event
}

// Delivery is a stored delivery. Its signature held, but a sibling organization
// can sign anything, so read Standing before you trust the body.
type Delivery struct {
	// Delivery has the exact Body, and the key as it was listed at arrival. Body is
	// nil once it is erased.
	webhook.Delivery
	// Signature is the header, which `sonarview verify` takes.
	Signature string
	// Type is empty if the body holds no acceptable event.
	Type     events.Type
	Standing Standing
	Outcome  Outcome
	// Failure is the last error, if the delivery failed, was rejected or is held.
	Failure string
	// Arrivals counts the times that the same bytes came under the same key.
	Arrivals        int
	FirstAt, LastAt time.Time
	// RetryAt is when a check will try it again, or zero. Sync does not wait for that.
	RetryAt time.Time
}

// Standing says how far a delivery can be trusted.
type Standing string

// The standings. Deliveries with the first two have passed, and are kept. The
// others are removed after 30 days. That includes an unproven delivery of an event
// that was already done, since the inbox does not ask the API about it.
const (
	StandingProven       Standing = "proven"       // the key is your organization's alone, or SoleOrganization says so
	StandingConfirmed    Standing = "confirmed"    // the API said that the event is true; the rest of the body is the sender's word
	StandingUnchecked    Standing = "unchecked"    // neither proven nor confirmed
	StandingContradicted Standing = "contradicted" // the API, your record or its own key said otherwise
)

func (s Standing) passed() bool { return s == StandingProven || s == StandingConfirmed }

// Outcome says what became of a delivery.
type Outcome string

// The outcomes.
const (
	OutcomeProcessed Outcome = "processed" // the receiver did its work; this outcome never changes
	OutcomeDuplicate Outcome = "duplicate" // the event was already done
	OutcomeSkipped   Outcome = "skipped"   // the receiver returned ErrSkip, or nothing could ever confirm the event
	OutcomeIgnored   Outcome = "ignored"   // the signature request is Done
	OutcomeRejected  Outcome = "rejected"  // it is contradicted, or is no event; only a new arrival is judged again
	OutcomeUntracked Outcome = "untracked" // it is held until its token is tracked
	OutcomeHeld      Outcome = "held"      // it is held until the API can be asked about it
	OutcomeFailed    Outcome = "failed"    // the receiver or the API failed, and a check will try again
	OutcomeRunning   Outcome = "running"   // it is being processed, or the process died and a check will try again
)

// Event is an event that the receiver has processed. Views and unknown types have
// no mark, so they show only among the deliveries.
type Event struct {
	Type       events.Type
	RequestID  sonarview.RequestID
	Token      string
	ExternalID string
	// Recovered says that the event came from the API, and not from a delivery.
	Recovered   bool
	ProcessedAt time.Time
	// ReplayedAt is the time of the last [Inbox.Replay], or zero.
	ReplayedAt time.Time
}

// Find returns the history of each signature request with that token or external
// id. It also takes a token that is not tracked but has stored deliveries. If it
// finds nothing, the error is [ErrNotFound].
func (b *Inbox) Find(ctx context.Context, ref string) ([]History, error) {
	requests, err := b.named(ctx, ref)
	if err != nil {
		return nil, err
	}
	var found []History
	for _, r := range requests {
		found = append(found, History{Request: r.Request, Tracked: true, Open: r.dueAt.Valid, Status: r.status, CheckedAt: r.checkedAt, Failure: r.failure})
	}
	if found == nil {
		found = []History{{Request: Request{Token: cleanToken(ref)}}}
	}
	for i := range found {
		if err := b.fill(ctx, &found[i]); err != nil {
			return nil, err
		}
	}
	if h := found[0]; !h.Tracked && !h.Erased && len(h.Deliveries) == 0 {
		return nil, ErrNotFound
	}
	return found, nil
}

func (b *Inbox) fill(ctx context.Context, h *History) (err error) {
	a := args{"envelope": eventkey.Envelope(h.Token)}
	h.Deliveries, err = query(ctx, b, "reading the deliveries", `SELECT body, origin, signature, type, standing, outcome, error, arrivals, first_at, last_at, COALESCE(retry_at, 0)
		FROM sonarsign_deliveries WHERE`+thisEnvelope+`ORDER BY first_at + 0`, a, func(d *Delivery) []any {
		return []any{&d.Body, storedKey{&d.Delivery}, &d.Signature, &d.Type, &d.Standing, &d.Outcome, &d.Failure, &d.Arrivals,
			(*timestamp)(&d.FirstAt), (*timestamp)(&d.LastAt), (*timestamp)(&d.RetryAt)}
	})
	if err != nil {
		return err
	}
	if h.Events, err = b.events(ctx, `e.envelope = @envelope ORDER BY e.processed_at + 0`, a); err != nil {
		return err
	}
	erased, err := query(ctx, b, "reading the erasures", `SELECT`+isErased, a, database.Column[bool])
	h.Erased = err == nil && erased[0]
	return err
}

// storedKey reads the column origin into a webhook.Delivery.
type storedKey struct{ into *webhook.Delivery }

func (k storedKey) Scan(value any) error {
	o := origin{Delivery: *k.into}
	err := o.Scan(value)
	*k.into = o.Delivery
	return err
}

// Events lists the events of one type that the receiver processed from one time up
// to another, oldest first. It includes recovered events. An empty type means all
// types, and a zero time means no limit on that side.
func (b *Inbox) Events(ctx context.Context, t events.Type, from, to time.Time) ([]Event, error) {
	if t != "" {
		if err := checkMarkedType(t); err != nil {
			return nil, err
		}
	}
	end := moment(math.MaxInt64)
	if !to.IsZero() {
		end = to.UnixMicro()
	}
	return b.events(ctx, `e.processed_at >= @from AND e.processed_at < @to AND e.type LIKE @type ORDER BY e.processed_at`,
		args{"from": from.UnixMicro(), "to": end, "type": cmp.Or(string(t), "%")})
}

func (b *Inbox) events(ctx context.Context, condition string, a args) ([]Event, error) {
	return query(ctx, b, "reading the events", `SELECT e.type, r.number, r.token, r.external_id, COALESCE(length(e.delivery), 0) = 0, e.processed_at, e.replayed_at
		FROM sonarsign_events e CROSS JOIN sonarsign_requests r
		WHERE r.name = e.name AND r.envelope = e.envelope AND e.name = @name AND `+condition, a, func(e *Event) []any {
		return []any{&e.Type, &e.RequestID, &e.Token, &e.ExternalID, &e.Recovered, (*timestamp)(&e.ProcessedAt), (*timestamp)(&e.ReplayedAt)}
	})
}
