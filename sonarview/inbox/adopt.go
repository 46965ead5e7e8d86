package inbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/webhook"
)

var errSameExternalID = fmt.Errorf("inbox: the document was not adopted, because another that is open or completed has its external id; "+
	"call Track for it, with Done if the two are one contract: %w", webhook.ErrSkip)

// adopt offers an event to Options.Adopt. It returns nil if the token is now tracked.
func (j *job) adopt(ctx context.Context, f *facts, e events.Event) *decision {
	found, d := j.lookUp(ctx, f, e)
	if found == nil {
		return &d
	}
	switch err := j.trackAdopted(ctx, *found); {
	case errors.Is(err, errSameExternalID):
		d = wait(stateAdopting, OutcomeUntracked, ProblemSameExternalID, err)
	case err != nil:
		d = failure(ProblemAdoptFailed, err).adopting()
	default:
		return nil
	}
	return &d
}

// lookUp returns the record to track, or else why there is none.
func (j *job) lookUp(ctx context.Context, f *facts, e events.Event) (*Request, decision) {
	if j.cause != byArrival {
		done, err := j.takeTurn(ctx, f)
		if err != nil {
			return nil, later(sweep.ErrStopped).adopting()
		}
		defer done()
	}
	if _, err := j.begin(ctx, f, stateAdopting, ProblemAdoptFailed); err != nil {
		return nil, hindered(j.cause, ProblemAdoptFailed, err).adopting()
	}

	base := e.Common()
	known := Request{Token: j.token, ExternalID: base.ExternalID}
	if a := f.answer; a != nil && a.err == nil {
		known.ID, known.Organization = a.state.ID, a.state.Organization
	} else if proven, ok := base.ProvenOrganization(); ok && j.rules.isOurs(proven) {
		known.Organization = proven
	}
	base.RequestID = known.ID

	result := make(chan *Request, 1)
	err := j.call(ctx, func(ctx context.Context) error {
		found, err := j.opts.Adopt(ctx, e)
		result <- found
		return err
	})
	var r Request
	if err == nil {
		found := <-result
		if found == nil {
			return nil, notOurs()
		}
		r, err = complete(*found, known)
	}
	if err != nil { // Its text alone, so that no error of the user's passes for a skip or a refusal.
		return nil, failure(ProblemAdoptFailed, errors.New("inbox: Options.Adopt: "+err.Error())).adopting().afterRunning()
	}
	return &r, decision{}
}

// complete fills in the empty fields of what Adopt returned.
func complete(r, known Request) (Request, error) {
	r = r.clean()
	r.ID, r.Token = cmp.Or(r.ID, known.ID), cmp.Or(r.Token, known.Token)
	r.ExternalID, r.Organization = cmp.Or(r.ExternalID, trim(known.ExternalID)), cmp.Or(r.Organization, known.Organization)
	if r.Token != known.Token {
		return r, errors.New("it returned another Token than the event's; leave Token empty, or return nil if your record is of another document")
	}
	if err := r.check(); err != nil {
		return r, fmt.Errorf("its Request %w", err)
	}
	return r, nil
}

// trackAdopted adds a record, unless Track got there first or it may be another's double.
func (j *job) trackAdopted(ctx context.Context, r Request) error {
	return j.tables.together(ctx, func(ctx context.Context) error {
		if err := j.tables.lockAdoptions(ctx); err != nil {
			return err
		}
		others, err := j.tables.named(ctx, r.Token, r.ExternalID)
		if err != nil || slices.ContainsFunc(others, func(other record) bool { return other.Token == r.Token }) {
			return err
		}
		for _, other := range others {
			endings, err := j.tables.endings(ctx, other.Token)
			if err != nil {
				return err
			}
			if !r.Done && !fellThrough(other.status, endings) {
				return errSameExternalID
			}
		}
		return j.tables.adopt(ctx, r)
	})
}

// fellThrough reports whether a signature request is known to have ended without being completed.
func fellThrough(status events.Status, endings eventList) bool {
	completed := status == events.StatusCompleted || endings.hasCompletion()
	return !completed && (status.Final() || endings.hasEnding())
}
