package inbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/marks"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// Replay runs the receiver again for the events of one type in one signature
// request, for example after you have fixed a bug. ref is a token or an external
// id. Whatever the receiver does happens again, at each call. The event has Replayed set.
//
// The event is built by the same rules as the first time. The mark stays, and is locked
// while the receiver runs, so no delivery and no check repeats the event. If no event of
// that type has a mark, Replay runs those that are true, even in a signature request
// that is Done.
func (b *Inbox) Replay(ctx context.Context, ref string, t events.Type) error {
	if err := checkMarkedType(t); err != nil {
		return err
	}
	_, err := b.onEach(ctx, []string{ref}, func(p *pass, r *record, tally *sweep.Tally) error {
		f, err := b.tables.facts(ctx, r.Token, taskCheck)
		if err != nil {
			return err
		}
		marked := slices.Compact(slices.Sorted(slices.Values(f.marks.ofType(t))))
		j := p.job(r.Token, byReplay, tally)
		j.guard = replayGuard{since: math.MaxInt64}
		names, err := j.trueEvents(ctx, r, t, marked, func(e events.Event) bool { return len(marked) == 0 || f.marks.marked(e) })
		if len(names) == 0 && err == nil {
			return nothingToReplay(t)
		}
		return errors.Join(err, j.replayEach(ctx, names))
	})
	return err
}

// replayGuard says which events a replay skips. It is tested under the mark's lock.
type replayGuard struct {
	since  moment // those that were replayed then or later
	marked bool   // those that have a mark
}

func nothingToReplay(t events.Type) error {
	return fmt.Errorf("inbox: there is no %s to replay: no proven delivery is stored, and the API shows none", t)
}

// RunIgnored runs the true events of one type that Done has kept from running. Unlike
// [Inbox.Replay], it leaves out each event that has a mark, so it is safe to call it
// again, or twice at once. The report's Replayed counts those that ran.
func (b *Inbox) RunIgnored(ctx context.Context, ref string, t events.Type) (Report, error) {
	if err := checkMarkedType(t); err != nil {
		return Report{}, err
	}
	return b.onEach(ctx, []string{ref}, func(p *pass, r *record, tally *sweep.Tally) error {
		f, err := b.tables.facts(ctx, r.Token, taskCheck)
		if err != nil || !r.Done || f.marks.has(string(t)) {
			return err
		}
		j := p.job(r.Token, byReplay, tally)
		j.guard = replayGuard{marked: true} // A receiver that started before Done may yet commit.
		names, err := j.trueEvents(ctx, r, t, nil, func(e events.Event) bool { return !f.marks.marked(e) })
		if len(names) == 0 && err == nil && len(f.marks.ofType(t)) == 0 {
			return nothingToReplay(t)
		}
		return errors.Join(err, j.replayEach(ctx, names))
	})
}

// trueEvents names the true events of one type that are wanted. It asks the API unless each
// candidate has a proven delivery. With no candidates, it takes those of the stored deliveries.
func (j *job) trueEvents(
	ctx context.Context, r *record, t events.Type, candidates []string, wanted func(events.Event) bool,
) (names []string, err error) {
	if t != events.TypeDocRefused {
		candidates = []string{string(t)}
	} else if len(candidates) == 0 {
		if candidates, err = j.tables.provenRefusals(ctx, j.token); err != nil {
			return nil, err
		}
	}
	for _, name := range candidates {
		f, err := j.load(ctx, name, nil)
		if err != nil {
			return nil, err
		}
		if d := j.rules.decide(f); d.step == stepRun && wanted(d.event) {
			names = append(names, name)
		}
	}
	if len(names) > 0 && len(names) == len(candidates) {
		return names, nil
	}

	j.answer = j.ask(ctx, r)
	if err := j.rules.misfit(r, j.answer); err != nil {
		return nil, fmt.Errorf("inbox: rebuilding %s: %w", t, err)
	}
	list, blind := shown(r.ID, j.answer.state)
	for _, e := range list {
		if e.Common().Type == t && wanted(e) && !slices.Contains(names, markName(e)) {
			names = append(names, markName(e))
		}
	}
	if len(names) == 0 && blind != nil {
		return nil, errors.Join(nothingToReplay(t), blind)
	}
	return names, nil
}

func (j *job) replayEach(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		err = errors.Join(err, j.replay(ctx, name))
	}
	return err
}

func (j *job) replay(ctx context.Context, name string) error {
	switch d := j.advance(ctx, name); {
	case d.outcome == OutcomeProcessed:
		j.tally.Replayed++
	case errors.Is(d.err, errStale):
		j.tally.Duplicates++
	default:
		return fmt.Errorf("inbox: replaying %s: %w", typeOf(name), d.err)
	}
	return nil
}

func checkMarkedType(t events.Type) error {
	marked := slices.DeleteFunc(events.Types(), func(t events.Type) bool { return t == events.TypeDocViewed })
	if !slices.Contains(marked, t) {
		return fmt.Errorf("inbox: events of type %.48q have no mark; the types that have one are %s", t, marked)
	}
	return nil
}

// Selection says which events [Inbox.ReplayAll] runs again.
type Selection struct {
	// Type, From and To are required. An event counts if the receiver first processed it
	// at From or later, and before To.
	Type     events.Type
	From, To time.Time
	// Since skips the events that were replayed at that time or later. The zero time skips
	// all that ever were. For a second bug, give the time at which you fixed that one, and
	// keep it the same if you call ReplayAll again.
	Since time.Time
	// Ref, a token or an external id, selects within one signature request. Default: all.
	Ref string
	// DryRun only counts the events, in the report's Checked.
	DryRun bool

	// Offset passes over the first events, and Limit stops after that many more. Default:
	// none, and no limit. An event that is replayed leaves the selection and one that fails
	// stays, so to work in batches, give as Offset the number of failures so far.
	Offset, Limit int
}

func (s Selection) since() moment {
	if s.Since.IsZero() {
		return 0
	}
	return s.Since.UnixMicro()
}

// ReplayAll is [Inbox.Replay] for every event of a selection that has a mark, recovered
// ones included. It goes on after a failure, and the report names each one. It tests
// Selection.Since under each mark's lock, so it is safe to interrupt it, and to call it
// again or twice at once.
//
// In the report, Checked counts the selected events, Replayed those that ran, and
// Duplicates those that another call ran meanwhile.
func (b *Inbox) ReplayAll(ctx context.Context, s Selection) (Report, error) {
	token, err := b.checkSelection(ctx, s)
	if err != nil {
		return Report{}, err
	}
	p, passed, selected := b.newPass(ctx), 0, 0
	p.run.Each(func(yield func(sweep.Task, error) bool) {
		for e, err := range batches(func(last processed) ([]processed, error) { return b.tables.replayable(ctx, s, token, last) }) {
			if err != nil {
				yield(nil, err)
				return
			}
			if passed++; passed <= s.Offset {
				continue
			}
			if ctx.Err() != nil || s.Limit > 0 && selected == s.Limit {
				return
			}
			if selected++; !s.DryRun {
				yield(func(tally *sweep.Tally) error {
					j := p.job(e.token, byReplay, tally)
					j.guard, tally.Checked = replayGuard{since: s.since()}, 1
					return j.replay(ctx, e.name)
				}, nil)
			}
		}
	})
	report, err := p.finish()
	report.Checked = selected
	return report, err
}

// checkSelection returns the token of the selection's Ref, or "".
func (b *Inbox) checkSelection(ctx context.Context, s Selection) (string, error) {
	switch err := checkMarkedType(s.Type); {
	case b.tables.ledger.Inside(ctx):
		return "", marks.ErrNested
	case err != nil:
		return "", err
	case s.From.IsZero() || !s.To.After(s.From):
		return "", errors.New("inbox: ReplayAll needs a From, and a To that is later")
	case s.Since.After(b.opts.Now().Add(time.Minute)):
		return "", errors.New("inbox: ReplayAll: Since is in the future, so a second call would run every event again")
	case s.Ref == "":
		return "", nil
	}
	r, err := b.one(ctx, s.Ref)
	if err != nil {
		return "", err
	}
	return r.Token, nil
}
