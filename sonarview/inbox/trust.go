package inbox

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

var errOtherSigners = fmt.Errorf("inbox: the delivery and the API describe the signers differently, "+
	"so the check will take this refusal from the API: %w", webhook.ErrSkip)

// verdict says how far one delivery can be trusted.
type verdict struct {
	delivery *delivery
	standing Standing
	event    events.Event // what may run, if it is proven or confirmed
	err      error        // why it is contradicted, or why the answer did not confirm it
}

// judge holds every rule of trust.
func (r *rules) judge(f *facts, d *delivery) verdict {
	v := verdict{delivery: d, standing: StandingUnchecked, err: d.refusal}
	if d.event != nil {
		v.standing, v.event, v.err = r.weigh(f, d)
	}
	if errors.Is(v.err, events.ErrWrongOrganization) || errors.Is(v.err, truth.ErrDenied) {
		// It is never tried again, or a planted refusal would pass on the day that the
		// signer really declines.
		v.standing = StandingContradicted
	}
	return v
}

func (r *rules) weigh(f *facts, d *delivery) (Standing, events.Event, error) {
	ours, ok := r.reference(f)
	if !ok {
		return StandingUnchecked, nil, nil
	}
	base := d.event.Common()
	if err := ours.Admit(base); err != nil {
		return StandingUnchecked, nil, err
	}
	if base.CheckOrganization(ours.Organization) == nil || r.isSole(f, d, ours.Organization) {
		return StandingProven, eventNamed(f.task.name, d.event), nil
	}
	if f.answer == nil || f.answer.err != nil {
		return StandingUnchecked, nil, nil
	}

	e, err := ours.Confirm(d.event, func() (*sonarview.Request, error) { return f.answer.state, nil })
	switch {
	case err != nil:
		return StandingUnchecked, nil, err
	case e.Common().Type == events.TypeDocRefused && markName(e) != f.task.name:
		// A sender could otherwise give one true refusal any number of names.
		return StandingUnchecked, nil, errOtherSigners
	}
	return StandingConfirmed, eventNamed(f.task.name, e), nil
}

// reference returns what a delivery is compared with: the record or, for a token that
// may be adopted, the owner that the API names.
func (r *rules) reference(f *facts) (truth.Record, bool) {
	switch {
	case f.record != nil:
		return r.truth(f.record), true
	case f.answer != nil && f.answer.err == nil && r.isOurs(f.answer.state.Organization):
		return truth.Record{RequestID: f.answer.state.ID, Organization: f.answer.state.Organization}, true
	}
	return truth.Record{}, false
}

// isSole reports whether every listed key was that organization's when d came, and still is.
func (r *rules) isSole(f *facts, d *delivery, organization string) bool {
	return r.sole && d.Listed.only(organization) && f.listed.only(organization)
}

// keyIsOurs reports whether d's key alone shows that it is about a document of ours.
func (r *rules) keyIsOurs(f *facts, d *delivery) bool {
	base := d.event.Common()
	if proven, ok := base.ProvenOrganization(); ok && r.isOurs(proven) {
		return true
	}
	return r.isSole(f, d, r.organization) && !truth.Differ(r.organization, ownerOf(base))
}

// ownerOf returns the organization that an event proves or, failing that, claims.
func ownerOf(base *events.Base) string {
	if proven, ok := base.ProvenOrganization(); ok {
		return proven
	}
	return base.ClaimedOrganization
}

// eventNamed returns the completion that a doc_signed stands for, if name asks for that.
func eventNamed(name string, e events.Event) events.Event {
	signed, ok := e.(*events.DocSigned)
	if !ok || name != completedName {
		return e
	}
	completed := &events.DocCompleted{Base: signed.Base, SignedFile: signed.SignedFile}
	completed.Type = events.TypeDocCompleted
	return completed
}

// verdicts are those of an event's evidence.
type verdicts []verdict

func (r *rules) judgeAll(f *facts) verdicts {
	list := make(verdicts, len(f.evidence))
	for i, d := range f.evidence {
		list[i] = r.judge(f, d)
	}
	return list
}

// best returns a delivery with that standing: the one that has run before, or the first.
func (list verdicts) best(standing Standing) (best verdict, ok bool) {
	for _, v := range list {
		if v.standing == standing && (!ok || v.delivery.outcome == OutcomeProcessed) {
			best, ok = v, true
		}
	}
	return best, ok
}

// anyLeft reports whether any delivery is not contradicted.
func (list verdicts) anyLeft() bool {
	return slices.ContainsFunc(list, func(v verdict) bool { return v.standing != StandingContradicted })
}

// settleReason gives a confirmed refusal the reason that can be trusted. The API's
// comes first. If two bodies give different ones, one was planted while the API could
// not deny it, and nothing shows which.
func (list verdicts) settleReason(e events.Event) {
	refusal, ok := e.(*events.DocRefused)
	if !ok || truth.Reason(refusal) != "" {
		return
	}
	disputed := len(list) >= maxEvidence || slices.ContainsFunc(list, func(v verdict) bool {
		rival, ok := v.delivery.event.(*events.DocRefused)
		return ok && v.standing != StandingContradicted && rival.Reason != refusal.Reason
	})
	if disputed {
		refusal.Reason = ""
	}
}

// shown returns the events that an answer implies, and an error if it could hide one.
func shown(id sonarview.RequestID, state *sonarview.Request) ([]events.Event, error) {
	list, blind := truth.Recover(id, state)
	if n := len(list); n > 0 && list[n-1].Common().Type == events.TypeDocCompleted {
		signed := &events.DocSigned{Base: *list[n-1].Common()}
		signed.Type = events.TypeDocSigned
		list = slices.Insert(list, n-1, events.Event(signed))
	}
	return list, blind
}

// shownAs returns the event of that name that an answer implies, or nil.
func shownAs(name string, id sonarview.RequestID, state *sonarview.Request) (events.Event, error) {
	list, blind := shown(id, state)
	if i := slices.IndexFunc(list, func(e events.Event) bool { return markName(e) == name }); i >= 0 {
		return list[i], nil
	}
	return nil, blind
}
