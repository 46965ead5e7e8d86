package inbox

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/events"
)

var errFull = errors.New("inbox: the deliveries that are not proven fill their space, so this one was not stored; raise Options.MaxHeldBytes")

// Of each refusal and ending, so many unproven bodies are kept, up to so many bytes.
const (
	honestBodies = 8
	honestBytes  = 1 << 20
)

// keeping says whether a body stays for good. One that does not counts against
// Options.MaxHeldBytes, and goes after 30 days.
type keeping int

const (
	keepNot keeping = iota
	keepAlways
	keepFirstOfEvent    // if it is among the first few of its event
	keepFirstOfRefusals // if it is among the first few of all refusals, since a sender can invent any number of signers
)

// keeping says how much a delivery is worth. runs says that it makes the event's mark.
func (r *rules) keeping(f *facts, v verdict, d decision, runs bool) keeping {
	switch {
	case v.standing == StandingContradicted, v.delivery.event == nil:
		return keepNot
	case v.standing == StandingProven:
		return keepAlways
	case f.record == nil && d.problem != "" && r.keyIsOurs(f, v.delivery):
		return keepAlways
	case f.record == nil, isUnmarked(v.delivery.name):
		return keepNot
	case runs:
		return keepAlways
	case f.kind() == events.TypeDocRefused && v.standing != StandingConfirmed && !f.marks.has(f.task.name):
		return keepFirstOfRefusals
	}
	return keepFirstOfEvent
}

// fileEvidence stores the arrival, and brings the rows of the other deliveries up to date.
func (j *job) fileEvidence(ctx context.Context, f *facts, d decision) error {
	for _, v := range j.rules.judgeAll(f) {
		row := v.delivery
		learned := v.standing != StandingUnchecked && v.standing != row.standing
		switch {
		case row.outcome == OutcomeProcessed && (d.outcome == OutcomeProcessed || d.acknowledged()):
			continue
		case row.stored && row != j.arrival && row != d.source && !learned && (!row.waiting() || row.outcome == d.outcome && d.problem == ""):
			continue
		}
		if err := j.file(ctx, f, v, d); err != nil {
			return err
		}
		if row.waiting() || v.standing == StandingContradicted { // It makes way for another in the next round.
			f.filed++
		}
	}
	return nil
}

func (j *job) file(ctx context.Context, f *facts, v verdict, d decision) error {
	if v.standing != StandingProven { // Or deliveries that come together would each be among the first few.
		key := "filing " + j.token
		if err := j.locks.Lock(ctx, key); err != nil {
			return err
		}
		defer j.locks.Unlock(key)
	}
	row, err := j.filing(ctx, f, v, d, false)
	if err == nil {
		err = j.tables.file(ctx, v.delivery, row)
	}
	if err != nil {
		return err
	}
	if v.delivery.stored && v.standing == StandingContradicted && j.cause != byArrival {
		j.log().WarnContext(ctx, "sonarsign: a stored delivery was rejected", "token", j.token, "error", v.err)
	}
	v.delivery.stored = true
	return nil
}

// filing returns what a delivery's row should say. For a new row that is not kept, it
// takes room from the budget.
func (j *job) filing(ctx context.Context, f *facts, v verdict, d decision, runs bool) (filing, error) {
	row := filing{standing: v.standing, outcome: d.outcome}
	switch {
	case runs:
	case d.outcome == OutcomeDuplicate, d.outcome == OutcomeIgnored:
	case v.standing == StandingContradicted:
		row.outcome, row.failure = OutcomeRejected, errorText(v.err)
	case d.outcome == OutcomeProcessed:
		row.outcome = OutcomeDuplicate
	case d.outcome == OutcomeFailed, d.outcome == OutcomeRejected, d.outcome == OutcomeHeld:
		row.failure = errorText(d.err)
	}

	keeping := j.rules.keeping(f, v, d, runs)
	needsRoom := !v.delivery.stored && !j.reserved
	if row.kept = keeping == keepAlways; row.kept || keeping == keepNot && !needsRoom {
		return row, nil
	}
	others, err := j.tables.company(ctx, v.delivery, keeping == keepFirstOfRefusals)
	if err != nil {
		return row, err
	}
	row.kept = keeping != keepNot && others.kept < honestBodies && others.bytes+v.delivery.size() <= honestBytes
	if row.kept || !needsRoom || others.itself {
		return row, nil
	}
	if j.reserved, err = j.tables.reserve(ctx, v.delivery.size(), j.opts.MaxHeldBytes); err == nil && !j.reserved {
		err = errFull
	}
	return row, err
}
