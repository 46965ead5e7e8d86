package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// Sync checks one signature request now, even if it is closed. ref is its token or
// external id. Whatever failed is tried again, and a refusal does not wait for its
// webhook. It does not run what waits for [Inbox.Release].
//
// With Options.Archive, it keeps the PDF of any completed signature request, and fetches
// one again that is missing or damaged. For one that is Done, that is all it does, and
// the report's Checked is 0; see [Inbox.RunIgnored].
func (b *Inbox) Sync(ctx context.Context, ref string) (Report, error) {
	return b.onEach(ctx, []string{ref}, func(p *pass, r *record, tally *sweep.Tally) error {
		if err := b.tables.recordAction(ctx, r.Token, Action{Kind: ActionSync}); err != nil {
			return err
		}
		eventErr := p.workOnEvents(ctx, r.Token, bySync, tally)
		j := p.job(r.Token, bySync, tally)
		checkErr := j.examine(ctx)
		return errors.Join(eventErr, checkErr, j.syncPDF(ctx, r))
	})
}

func (j *job) syncPDF(ctx context.Context, r *record) error {
	if !j.rules.archives {
		return nil
	}
	if completed, err := j.isCompleted(ctx, r); !completed {
		return err
	}
	return j.keepPDF(ctx)
}

// isCompleted goes by the marks, or else by the API.
func (j *job) isCompleted(ctx context.Context, r *record) (bool, error) {
	endings, err := j.tables.endings(ctx, j.token)
	switch {
	case err != nil:
		return false, err
	case endings.hasCompletion():
		return true, nil
	case j.answer == nil && r.Done && j.rules.canAsk(r): // No check asks about one that is Done.
		j.answer = j.ask(ctx, r)
		err = j.rules.misfit(r, j.answer)
		return err == nil && j.answer.state.Status == events.StatusCompleted, err
	}
	// The check has reported an answer that does not fit.
	return j.answer != nil && j.rules.misfit(r, j.answer) == nil && j.answer.state.Status == events.StatusCompleted, nil
}

// Release runs the events that wait for a person's word: what an imported signature
// request had done before the inbox knew it, and what [Inbox.Dismiss] has stopped. Each
// ref is a token or an external id. Be sure that your system has not acted on them
// already. If it has, call [Inbox.Track] with Done instead.
//
// A signature request with no such event is left alone, so it is safe to call Release
// twice. An event that fails is tried again like any other.
func (b *Inbox) Release(ctx context.Context, refs ...string) error {
	_, err := b.onEach(ctx, refs, func(p *pass, r *record, tally *sweep.Tally) error {
		if err := p.seePast(ctx, r, tally); err != nil {
			return err
		}
		var released int64
		err := b.tables.together(ctx, func(ctx context.Context) (err error) {
			// They are due only after a lease, since this call runs them itself.
			if released, err = b.tables.release(ctx, r.Token, b.lease(laneLocal).until); released == 0 {
				return err
			}
			return b.tables.recordAction(ctx, r.Token, Action{Kind: ActionRelease})
		})
		if err != nil || released == 0 {
			return err
		}
		return p.workOnEvents(ctx, r.Token, byRelease, tally)
	})
	return err
}

// seePast makes the first check of a signature request that may be part of an import, so
// that its tasks show what must not run by itself.
func (p *pass) seePast(ctx context.Context, r *record, tally *sweep.Tally) error {
	if r.answered || r.adopted || r.Done {
		return nil
	}
	j := p.job(r.Token, bySync, tally)
	if err := j.spotImport(ctx); err != nil || !j.imported && !r.imported {
		return err
	}
	return j.examine(ctx)
}

// onEach does what a person has asked for to each tracked signature request that refs name.
func (b *Inbox) onEach(ctx context.Context, refs []string, do func(*pass, *record, *sweep.Tally) error) (Report, error) {
	if b.tables.ledger.Inside(ctx) {
		return Report{}, marks.ErrNested
	}
	records, err := resolve(refs, func(ref string) (*record, error) { return b.one(ctx, ref) })
	if err != nil {
		return Report{}, err
	}
	p := b.newPass(ctx)
	p.run.Each(func(yield func(sweep.Task, error) bool) {
		for _, r := range records {
			yield(func(tally *sweep.Tally) error {
				tally.Token, tally.RequestID = r.Token, r.ID
				if err := b.tables.noticeChange(ctx, r.Token); err != nil {
					return err
				}
				return do(p, r, tally)
			}, nil)
		}
	})
	return p.finish()
}

// resolve finds every ref before anything is done, so that a wrong one changes nothing.
func resolve[T any](refs []string, find func(string) (T, error)) ([]T, error) {
	list := make([]T, len(refs))
	for i, ref := range refs {
		var err error
		if list[i], err = find(ref); err != nil && len(refs) == 1 {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w (it is item %d of %d, and nothing was done)", err, i+1, len(refs))
		}
	}
	return list, nil
}

// workOnEvents does the tasks of a signature request's events, due or not.
func (p *pass) workOnEvents(ctx context.Context, token string, cause cause, tally *sweep.Tally) error {
	var errs []error
	for last := ""; ; {
		lease := p.lease(laneLocal)
		lease.most = 1
		taken, err := p.tables.takeEvents(ctx, token, last, lease)
		if len(taken) == 0 {
			return errors.Join(append(errs, err)...)
		}
		errs, last = append(errs, p.work(ctx, taken[0], cause, tally)), taken[0].name
	}
}
