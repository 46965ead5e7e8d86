package inbox

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/webhook"
)

var (
	errUntracked      = fmt.Errorf("inbox: the token is not tracked, so the delivery is held until it is: %w", webhook.ErrSkip)
	errNothingTracked = errors.New("inbox: no signature request is tracked, so no event can be processed; " +
		"call Track for each one that you create, or set Options.Adopt")
	errNoCheck = errors.New("inbox: no check has run lately, so held and missed events are not processed; " +
		"start Run, or call Check from your scheduler every few minutes, and see that the database accepts writes")
)

// notOurs holds a delivery with no alarm.
func notOurs() decision { return wait(stateForeign, OutcomeUntracked, "", webhook.ErrSkip) }

// decideUntracked is the part of decide for a token that has no record.
func (r *rules) decideUntracked(f *facts, list verdicts) decision {
	if token := f.task.token; (Request{Token: token}).check() != nil || cleanToken(token) != token {
		return over(OutcomeSkipped, errNoToken)
	}
	d, decided := r.decideAdoption(f, list)
	if !decided {
		d = r.hold(f)
	}
	if f.cause != byArrival || d.step != stepRest || !d.acknowledged() {
		return d
	}

	// If the user has forgotten Track or Run, a 200 would lose every event in silence.
	switch {
	case !f.setting.anyTracked && !r.adopts:
		d.err = errNothingTracked
	case f.noChecks:
		d.err = errNoCheck
	}
	return d
}

// hold keeps a delivery until its token is tracked. An ending that names us is a stray.
func (r *rules) hold(f *facts) decision {
	alarmed := f.task.problem != "" && !f.task.dismissed
	switch {
	case len(f.evidence) == 0 && !alarmed:
		return over(OutcomeUntracked, errUntracked)
	case f.task.state == stateAdopting && f.cause == byArrival: // It adds nothing to the delivery that is being offered.
		return wait(stateAdopting, OutcomeUntracked, "", errUntracked)
	case f.task.state == stateForeign:
		return notOurs()
	case alarmed, isEnding(f.kind()) && r.namesUs(f):
		return wait(stateUntracked, OutcomeUntracked, ProblemStray, errUntracked)
	}
	return wait(stateUntracked, OutcomeUntracked, "", errUntracked)
}

func (r *rules) namesUs(f *facts) bool {
	if f.setting.isExternalID { // No true token is one, and a person who acted on it would reach that other signature request.
		return false
	}
	return f.setting.ownerIsKnown || slices.ContainsFunc(f.evidence, func(d *delivery) bool {
		return d.event != nil && (r.isSole(f, d, r.organization) || r.isOurs(ownerOf(d.event.Common())))
	})
}

// decideAdoption offers an event once it is known to be ours. A body's own claim is never
// enough, since a sibling can reuse our external ids.
func (r *rules) decideAdoption(f *facts, list verdicts) (d decision, decided bool) {
	if !r.adopts || f.cause != byArrival && f.task.state != stateAdopting {
		return d, false
	}
	if f.adoption != nil {
		return *f.adoption, true
	}
	mayBeOurs := false
	for _, evidence := range f.evidence {
		if evidence.event == nil {
			continue
		}
		if r.keyIsOurs(f, evidence) {
			return offer(evidence.event), true
		}
		owner := ownerOf(evidence.event.Common())
		mayBeOurs = mayBeOurs || owner == "" || r.isOurs(owner)
	}

	switch {
	case !mayBeOurs || !r.asksByToken:
		return d, false
	case f.answer == nil:
		return ask(), true
	case isNotFound(f.answer.err), f.answer.err == nil && f.answer.state.Organization == "":
		return d, false
	case f.answer.err != nil:
		return apiFailure(f.answer.err).adopting(), true
	case !r.isOurs(f.answer.state.Organization):
		return notOurs(), true
	}
	if v, ok := list.best(StandingConfirmed); ok {
		list.settleReason(v.event)
		return offer(v.event), true
	}
	if !list.anyLeft() {
		return over(OutcomeRejected, firstError(list)), true
	}
	return d, false
}
