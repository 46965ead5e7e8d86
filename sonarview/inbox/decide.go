package inbox

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

var (
	errNoToken   = fmt.Errorf("inbox: the event has no token that could be tracked, so it belongs to no signature request: %w", webhook.ErrSkip)
	errCannotAsk = fmt.Errorf("%w, or set Options.SoleOrganization if your account has one organization; "+
		"the event is not proven, so it is held", ErrNoNumber)

	errViewUnseen    = fmt.Errorf("inbox: the view is not proven, and the API lists no signers that could confirm it: %w", webhook.ErrSkip)
	errRefusalUnseen = errors.New("inbox: the refusal is not proven, and the API lists no signers that could confirm it, so it is held; " +
		"set status.signers and status.signer_status in the profile, or Options.SoleOrganization if your account has one organization")

	errStopped           = fmt.Errorf("inbox: the event was dismissed after it failed, and only Release runs it: %w", webhook.ErrSkip)
	errCompletionSkipped = fmt.Errorf("inbox: the receiver skipped a completion, so nothing was done about it: %w", webhook.ErrSkip)
)

// decide is the one place that settles the fate of an event. An arrival, a retry, a
// check, Sync, Release and Replay all come here. It does no I/O: where it needs to know
// more, it says so, and is called again.
func (r *rules) decide(f *facts) decision {
	list := r.judgeAll(f)
	switch {
	case f.cause == byArrival && f.evidence[0].event == nil:
		return over(OutcomeRejected, list[0].err)
	case f.record == nil:
		return r.decideUntracked(f, list)
	case f.cause == byReplay:
		d := r.decideSource(f, list)
		d.completed = d.step == stepRun && f.task.name == completedName && !f.record.Done && !f.marks.has(completedName)
		return d
	case f.record.Done:
		return over(OutcomeIgnored, webhook.ErrSkip)
	}

	d := r.decideTracked(f, list)
	if d.step == stepRun && f.marks.marked(d.event) {
		d = over(OutcomeDuplicate, nil)
	}
	// A completion is skipped here only if its doc_signed has run.
	isTrue := d.step == stepRun || d.outcome == OutcomeDuplicate || d.outcome == OutcomeSkipped || d.state == stateStopped
	d.completed = isTrue && f.task.name == completedName
	return d
}

func (r *rules) decideTracked(f *facts, list verdicts) decision {
	switch {
	case f.isDone():
		return over(OutcomeDuplicate, nil)
	case f.cause == byArrival && !list.anyLeft():
		return over(OutcomeRejected, list[0].err)
	case f.task.state == stateStopped:
		return wait(stateStopped, OutcomeIgnored, "", errStopped)
	case f.oldCompletion && !f.task.exists(): // A stored doc_signed that nothing waits for was dealt with before the upgrade.
		return over(OutcomeSkipped, webhook.ErrSkip)
	case !r.takes(f.kind()) && (f.task.name != completedName || f.marks.has(signedName)):
		// A completion that nobody takes must still be confirmed: it needs its PDF, or a person.
		return over(OutcomeSkipped, webhook.ErrSkip)
	}
	d := r.decideSource(f, list)
	if d.step == stepRun && d.source == nil && !f.marks.marked(d.event) {
		return r.decideRecovery(f, d)
	}
	return d
}

// isDone reports whether the event has a mark or, having none, has run from its stored delivery.
func (f *facts) isDone() bool {
	return f.marks.has(f.task.name) || slices.ContainsFunc(f.evidence, func(d *delivery) bool {
		if isUnmarked(f.task.name) {
			return d.outcome == OutcomeProcessed
		}
		return d.event != nil && f.marks.marked(eventNamed(f.task.name, d.event))
	})
}

// decideSource finds the version of the event that can be trusted: a proven body, then a
// body that the API confirms, then the API's word alone.
func (r *rules) decideSource(f *facts, list verdicts) decision {
	if v, ok := list.best(StandingProven); ok {
		return runFrom(v.delivery, v.event)
	}
	switch kind := f.kind(); {
	case isUnmarked(f.task.name) && !list.anyLeft():
		return over(OutcomeRejected, firstError(list))
	case !slices.Contains(events.Types(), kind):
		return over(OutcomeSkipped, truth.ErrUnconfirmable)
	case kind == events.TypeDocViewed && !r.listsSigners:
		return over(OutcomeSkipped, errViewUnseen)
	case kind == events.TypeDocRefused && !r.listsSigners:
		return wait(stateReady, OutcomeHeld, ProblemUnconfirmable, errRefusalUnseen)
	case !r.canAsk(f.record):
		return apiFailure(errCannotAsk)
	case f.answer == nil:
		return ask()
	}
	if err := r.misfit(f.record, f.answer); err != nil {
		return apiFailure(err)
	}

	if v, ok := list.best(StandingConfirmed); ok {
		list.settleReason(v.event)
		return runFrom(v.delivery, v.event)
	}
	e, blind := shownAs(f.task.name, f.record.ID, f.answer.state)
	switch {
	case e != nil && f.cause != byArrival:
		return runFrom(nil, e)
	case errors.Is(firstError(list), errOtherSigners):
		return over(OutcomeSkipped, errOtherSigners)
	case blind != nil && (len(list) == 0 || list.anyLeft()): // A word that we cannot read denies nothing.
		return apiFailure(blind)
	}
	return over(OutcomeRejected, firstError(list))
}

// misfit returns an error unless the answer is one about the record's signature request.
func (r *rules) misfit(rec *record, a *answer) error {
	if a.err != nil {
		return a.err
	}
	if err := r.truth(rec).Match(rec.Token, a.state); err != nil {
		return fmt.Errorf("%w; also check that no other account's inbox has the name %q", err, r.name)
	}
	return nil
}

var errNotShown = errors.New("inbox: no stored delivery and no answer of the API shows the event")

func firstError(list verdicts) error {
	if len(list) == 0 {
		return errNotShown
	}
	return cmp.Or(list[0].err, errNotShown)
}

// decideRecovery says whether an event that only the API shows may run now.
func (r *rules) decideRecovery(f *facts, run decision) decision {
	twinRan := f.task.name == signedName && f.marks.has(completedName)
	switch {
	case twinRan && f.oldCompletion: // Whoever acts on doc_signed has had this completion, or made up for it.
		return over(OutcomeSkipped, webhook.ErrSkip)
	case f.cause == byRelease, twinRan:
		return run
	case f.record.hasUnseenPast(), f.task.state == stateImported:
		return wait(stateImported, OutcomeHeld, ProblemImported, nil)
	case f.cause == byCheck && lacksReason(run.event):
		return wait(stateAwaited, OutcomeHeld, "", nil)
	}
	return run
}

// lacksReason is true of a refusal whose webhook is worth waiting for.
func lacksReason(e events.Event) bool {
	refusal, ok := e.(*events.DocRefused)
	return ok && refusal.Reason == ""
}

// conclude says what the result of a run means. started is false if the receiver was never called.
func (r *rules) conclude(f *facts, err error, started bool) decision {
	var d decision
	switch {
	case err == nil:
		d = over(OutcomeProcessed, nil)
	case !started && f.cause == byArrival && !errors.Is(err, database.ErrLocked):
		return later(err)
	case !started, errors.Is(err, usercode.ErrHung):
		d = failure(ProblemReceiverStuck, err)
	case usercode.Only(err, webhook.ErrSkip) && r.mustNotSkip(f):
		d = wait(stateReady, OutcomeSkipped, ProblemCompletionSkipped, errors.Join(errCompletionSkipped, err))
	case usercode.Only(err, webhook.ErrSkip):
		d = over(OutcomeSkipped, err)
	case errors.Is(err, events.ErrWrongOrganization):
		d = failure(ProblemReceiverRefused, err)
	default:
		d = failure(ProblemReceiverFailed, err)
	}
	d.ran = started
	return d
}

// mustNotSkip is true of a completion on which neither doc_signed nor the archive acts in the receiver's place.
func (r *rules) mustNotSkip(f *facts) bool {
	onlyArchived := r.archives && !r.takes(events.TypeDocCompleted)
	return f.task.name == completedName && !f.marks.has(signedName) && !onlyArchived
}
