package webhook

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/usercode"
)

// Outcome is how a delivery ended. The set is closed, so it is fit for a metric's
// label.
type Outcome string

// The outcomes. The first three are answered with 200; each of the others
// stands for the error of the same name.
const (
	OutcomeProcessed Outcome = "processed" // the receiver did its work
	OutcomeDuplicate Outcome = "duplicate" // dedupe.Once had seen the event
	OutcomeSkipped   Outcome = "skipped"   // the receiver returned ErrSkip

	OutcomeMethodNotAllowed   Outcome = "method_not_allowed"
	OutcomeMissingSignature   Outcome = "missing_signature"
	OutcomeMalformedSignature Outcome = "malformed_signature"
	OutcomeUnknownKey         Outcome = "unknown_key"
	OutcomeBadSignature       Outcome = "bad_signature"
	OutcomeWrongOrganization  Outcome = "wrong_organization"
	OutcomeSecretsUnavailable Outcome = "secrets_unavailable"
	OutcomeUnusableSecret     Outcome = "unusable_secret"
	OutcomeBodyTooLarge       Outcome = "body_too_large"
	OutcomeBodyConsumed       Outcome = "body_consumed"
	OutcomeBodyUnreadable     Outcome = "body_unreadable"
	OutcomeInvalidPayload     Outcome = "invalid_payload"
	OutcomeReceiverFailed     Outcome = "receiver_failed"
	OutcomeReceiverPanicked   Outcome = "receiver_panicked"
	OutcomeReceiverTimeout    Outcome = "receiver_timeout"
	OutcomeUnsafeStatus       Outcome = "unsafe_status"
)

// verdicts maps errors to answers. The first match decides, so errors that
// wrap foreign ones come first: whatever a receiver's error holds, it gets 503.
var verdicts = []struct {
	err     error
	outcome Outcome
	status  int
}{
	{ErrReceiverPanicked, OutcomeReceiverPanicked, http.StatusServiceUnavailable},
	{ErrReceiverTimeout, OutcomeReceiverTimeout, http.StatusServiceUnavailable},
	{ErrReceiverFailed, OutcomeReceiverFailed, http.StatusServiceUnavailable},
	{ErrSecretsUnavailable, OutcomeSecretsUnavailable, http.StatusServiceUnavailable},
	{ErrUnusableSecret, OutcomeUnusableSecret, http.StatusServiceUnavailable},
	{ErrBodyConsumed, OutcomeBodyConsumed, http.StatusServiceUnavailable},
	{ErrBodyUnreadable, OutcomeBodyUnreadable, http.StatusServiceUnavailable},
	{ErrUnsafeStatus, OutcomeUnsafeStatus, http.StatusServiceUnavailable},
	{events.ErrInvalidPayload, OutcomeInvalidPayload, http.StatusServiceUnavailable},
	{events.ErrWrongOrganization, OutcomeWrongOrganization, http.StatusForbidden},
	{ErrMissingSignature, OutcomeMissingSignature, http.StatusUnauthorized},
	{ErrMalformedSignature, OutcomeMalformedSignature, http.StatusUnauthorized},
	{ErrUnknownKey, OutcomeUnknownKey, http.StatusUnauthorized},
	{ErrBadSignature, OutcomeBadSignature, http.StatusUnauthorized},
	{ErrMethodNotAllowed, OutcomeMethodNotAllowed, http.StatusMethodNotAllowed},
	{ErrBodyTooLarge, OutcomeBodyTooLarge, http.StatusRequestEntityTooLarge},
}

// StatusCode returns the HTTP status that answers err: 200 for nil or
// [ErrSkip], 4xx where the sender is at fault, and otherwise 503, which the
// provider keeps retrying.
func StatusCode(err error) int {
	_, status := judge(err)
	return status
}

func judge(err error) (Outcome, int) {
	if err == nil {
		return OutcomeProcessed, http.StatusOK
	}
	if usercode.Only(err, ErrSkip) {
		return OutcomeSkipped, http.StatusOK
	}
	for _, v := range verdicts {
		if errors.Is(err, v.err) {
			return v.outcome, v.status
		}
	}
	return OutcomeReceiverFailed, http.StatusServiceUnavailable
}

// Observation describes one HTTP request to Options.Observe.
type Observation struct {
	Outcome    Outcome
	StatusCode int
	// Type is the event's, if it is a documented one, so that it too is fit for
	// a label. It is empty otherwise, and under Middleware.
	Type events.Type
	// KeyID is set once the signature has held.
	KeyID    string
	Duration time.Duration
	// Err is nil if the event was processed or a duplicate.
	Err error
}

// exchange is what is known of one HTTP request, as it goes through the steps.
type exchange struct {
	start     time.Time
	signature string   // the header, in memory that a framework may reuse
	lasting   bool     // the context is net/http's, which is never reused
	delivery  Delivery // set once the signature has held
	event     events.Event
	values    values
	duplicate bool
	status    int // set only if a wrapped handler has answered
}

// report logs and observes a finished HTTP request, and returns its status.
func (v *Verifier) report(ctx context.Context, x *exchange, err error) int {
	outcome, status := judge(err)
	if x.status != 0 {
		status = x.status
	}
	if err == nil && x.duplicate {
		outcome = OutcomeDuplicate
	}

	switch {
	case outcome == OutcomeSkipped:
		v.logSkip(ctx, x, err)
	case err != nil:
		v.logFailure(ctx, x, outcome, status, err)
	}

	if v.opts.Observe != nil {
		o := Observation{Outcome: outcome, StatusCode: status, KeyID: x.delivery.KeyID, Duration: time.Since(x.start), Err: err}
		if _, unknown := x.event.(*events.Unknown); x.event != nil && !unknown {
			o.Type = x.event.Common().Type
		}
		v.opts.Observe(ctx, o)
	}
	return status
}
