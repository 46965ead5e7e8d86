package inbox

import (
	"context"
	"errors"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/intake"
	"github.com/sonarview-go/sonarsign/webhook"
)

// arrive takes each delivery whose signature held. Whenever its result means 200, a
// write of this very arrival has been committed.
func (b *Inbox) arrive(ctx context.Context, arrival intake.Arrival) (duplicate bool, err error) {
	verified, _ := webhook.FromContext(ctx)
	d := newDelivery(origin{verified, *b.listed.Load()}, arrival.Signature, arrival.Event, arrival.Err)
	j := &job{Inbox: b, token: d.token, cause: byArrival, arrival: d}

	// A doc_signed of a completed envelope is its completion too, since the provider may
	// send only one of the two.
	_, signed := d.event.(*events.DocSigned)
	if signed && d.name == completedName && b.rules.takes(events.TypeDocSigned) {
		return answerOf(j.advance(ctx, signedName), j.advance(ctx, completedName))
	}
	return answerOf(j.advance(ctx, d.name))
}

// answerOf makes one answer of what became of a delivery's events. A failure of any
// comes first, then a run of any, and otherwise the last one speaks.
func answerOf(results ...decision) (duplicate bool, err error) {
	var failures []error
	processed := false
	for _, r := range results {
		if !r.acknowledged() {
			failures = append(failures, r.err)
		}
		processed = processed || r.outcome == OutcomeProcessed
	}
	switch last := results[len(results)-1]; {
	case len(failures) == 1:
		return false, failures[0] // The verifier knows its own refusal only if it is not wrapped.
	case len(failures) > 1:
		return false, errors.Join(failures...)
	case processed:
		return false, nil
	default:
		return last.outcome == OutcomeDuplicate, last.err
	}
}

// warnOfNoCheck logs at most once a minute, and not in the first minute, when the
// first check may still be on its way.
func (b *Inbox) warnOfNoCheck(ctx context.Context) {
	last, at := b.warnedAt.Load(), b.now()
	if at > after(max(last, b.createdAt), time.Minute) && b.warnedAt.CompareAndSwap(last, at) {
		b.log().WarnContext(ctx, "sonarsign: an event arrived, but the inbox is not complete", "error", errNoCheck)
	}
}
