package inbox

import (
	"cmp"
	"context"
	"fmt"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// maxNewRequests is the most signature requests that can wait for their first check
// without being taken for an import.
const maxNewRequests = 20

// ask makes the status query, and saves what the record lacks. r is nil for a token
// that is not tracked.
func (j *job) ask(ctx context.Context, r *record) *answer {
	if r == nil {
		return j.status(ctx, Request{Token: j.token})
	}
	if j.cause != byArrival && !r.answered && !r.adopted {
		if err := j.spotImport(ctx); err != nil {
			return &answer{err: err}
		}
	}
	a := j.status(ctx, r.Request)
	if j.rules.misfit(r, a) != nil {
		return a
	}

	// With its owner, a key can prove its events, and a stray of the same owner shows.
	learned := r.Request
	learned.ID = cmp.Or(r.ID, a.state.ID)
	if owner := a.state.Organization; j.rules.truth(r).Organization == "" && !j.rules.sole && storable(owner, maxText) == owner {
		learned.Organization = owner
	}
	if learned != r.Request {
		a.err = j.tables.learn(ctx, learned)
	}
	return a
}

// spotImport comes before every first answer, so that none is acted on while an import
// is still being flagged.
func (j *job) spotImport(ctx context.Context) error {
	leastNumber := int64(1)
	if j.rules.asksByToken {
		leastNumber = 0
	}
	n, err := j.tables.countUnanswered(ctx, leastNumber, maxNewRequests+1)
	if err != nil || n <= maxNewRequests {
		return err
	}
	j.imported = true
	return j.tables.flagImports(ctx, leastNumber)
}

// status asks by number or else by token, when the API's limit allows.
func (j *job) status(ctx context.Context, r Request) *answer {
	if r.ID == 0 && !j.rules.asksByToken {
		return &answer{err: ErrNoNumber}
	}
	a := new(answer)
	query := func(ctx context.Context) (err error) {
		if r.ID != 0 {
			a.state, err = j.client.Status(ctx, r.ID)
		} else {
			a.state, err = j.client.StatusByToken(ctx, r.Token)
		}
		return err
	}
	if j.pass != nil {
		a.err = j.pass.run.Ask(j.rank(), query)
	} else {
		a.err = j.pause.Do(ctx, j.rank(), query)
	}

	switch {
	case isNotFound(a.err):
		a.err = fmt.Errorf("inbox: the API does not know this signature request; if the provider has deleted it, track it as Done, "+
			"and otherwise check the number and the token that you gave to Track, and that no other account's inbox has the name %q: %w",
			j.tables.ledger.Name, a.err)
	case a.err == nil:
		a.state.Token = eventkey.Canonical(a.state.Token)
	}
	return a
}

func (j *job) rank() sweep.Rank {
	switch {
	case j.cause == byArrival:
		return sweep.Live
	case j.cause == byCheck, j.cause == byReplay, j.cause == byTask && j.taken.lane != laneConfirm:
		return sweep.Routine
	}
	return sweep.Stored
}

// Status asks the API for the present state of a tracked signature request, as
// [sonarview.Client.Status] does. ref is a token or an external id. It changes nothing;
// to act on the answer, call [Inbox.Sync].
func (b *Inbox) Status(ctx context.Context, ref string) (*sonarview.Request, error) {
	r, err := b.one(ctx, ref)
	if err != nil {
		return nil, err
	}
	j := &job{Inbox: b, token: r.Token, cause: bySync}
	a := j.status(ctx, r.Request)
	if err := b.rules.misfit(r, a); err != nil {
		return nil, err
	}
	return a.state, nil
}
