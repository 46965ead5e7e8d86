package inbox

import (
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// History is all that the inbox knows about one envelope.
type History struct {
	// Request is as you tracked it. If Tracked is false, it has only the Token.
	Request
	Tracked bool
	// Claimed says that the search found it only because a delivery states that external
	// id. Anyone with a key can write that, so it may be somebody else's document.
	Claimed bool
	// Imported says that it was among many that waited for their first check at once.
	Imported bool
	// Open says that the inbox still works on it.
	Open bool
	// Status is what the API said at CheckedAt. It is empty before the first answer.
	Status    events.Status
	CheckedAt time.Time
	// NextCheck is zero if none is planned.
	NextCheck time.Time
	// Failure is the error of the last check, if that failed.
	Failure string
	// Erased says that [Inbox.Erase] was called for it.
	Erased bool

	// Problems are the present ones, dismissed or not, and at most 100.
	Problems []Problem
	// Deliveries are in the order of their first arrival. Only [Inbox.Find] fills them in.
	Deliveries    []Delivery
	DeliveryCount int
	// Events are those that the receiver has processed, oldest first.
	Events []Event
	// PDF is nil unless the archive has it.
	PDF *File
	// Actions are oldest first.
	Actions []Action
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

// The standings. The inbox does not ask the API about an event that is already done, so
// an honest repeat under a shared key stays unchecked.
const (
	StandingProven       Standing = "proven"       // the key is your organization's alone, or SoleOrganization says so
	StandingConfirmed    Standing = "confirmed"    // the API said that the event is true; the rest of the body is the sender's word
	StandingUnchecked    Standing = "unchecked"    // neither proven nor confirmed
	StandingContradicted Standing = "contradicted" // the API, your record or its own key said otherwise
)

// Outcome says what became of a delivery.
type Outcome string

// The outcomes.
const (
	OutcomeProcessed Outcome = "processed" // the receiver did its work; this outcome never changes
	OutcomeDuplicate Outcome = "duplicate" // the event was already done
	OutcomeSkipped   Outcome = "skipped"   // the receiver returned ErrSkip, or nothing could ever confirm the event
	OutcomeIgnored   Outcome = "ignored"   // the signature request is Done, or Dismiss stopped the event
	OutcomeRejected  Outcome = "rejected"  // it is contradicted, or is no event; only a new arrival is judged again
	OutcomeUntracked Outcome = "untracked" // it is held until its token is tracked
	OutcomeHeld      Outcome = "held"      // it is held until the API can be asked about it
	OutcomeFailed    Outcome = "failed"    // the receiver or the API failed, and a check or the provider will try again
	OutcomeRunning   Outcome = "running"   // it failed, and a check is trying it again or died doing so
)

// Event is an event that the receiver has processed. Views and unknown types have
// no mark, so they show only among the deliveries.
type Event struct {
	Type events.Type
	// RequestID and ExternalID are the record's present ones. An [ActionCorrect] has earlier ones.
	RequestID  sonarview.RequestID
	Token      string
	ExternalID string
	// Recovered says that no delivery ran the event: it came from the API, or its first
	// run was a replay.
	Recovered   bool
	ProcessedAt time.Time
	// ReplayedAt is the time of the last [Inbox.Replay], or zero.
	ReplayedAt time.Time
}
