package inbox

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// job is one piece of work on one signature request. It gathers the facts, does what
// decide says, and records the result.
type job struct {
	*Inbox
	token string
	cause cause

	arrival *delivery // set if the cause is one
	taken   task      // set if a worker has leased a task for it
	pass    *pass     // nil for an arrival
	tally   *sweep.Tally
	guard   replayGuard

	// What it has learned so far serves all of its events.
	answer   *answer
	adoption *decision
	imported bool
	reserved bool // the arrival has its share of the budget
	wantsPDF bool
}

// errStale is a run that did not start, or did not count, because the event was done
// or its record changed after the decision.
var errStale = errors.New("inbox: the signature request kept changing while its event was being decided")

// errTaken is an event that someone else is working on.
var errTaken = errors.New("inbox: someone else is working on the event")

// advance takes one event as far as it can go now.
func (j *job) advance(ctx context.Context, name string) decision {
	f, err := j.load(ctx, name, nil)
	if err != nil {
		return later(err)
	}
	if !j.mayTouch(f) {
		d := later(errTaken)
		d.recorded, d.doubtful = true, f.task.state == stateReady && f.task.attempts == 0
		return d
	}

	const maxSteps = 8
	for range maxSteps {
		d := j.rules.decide(f)
		if err := j.wantPDF(ctx, f, d); err != nil {
			return j.finish(ctx, f, j.hindered(err))
		}
		switch d.step {
		case stepRest:
			return j.finish(ctx, f, d)
		case stepAsk:
			if j.cause == byTask && j.taken.lane == laneLocal {
				return j.moveToAPILane(ctx, f)
			}
			j.answer = j.ask(ctx, f.record)
		case stepAdopt:
			j.adoption = j.adopt(ctx, f, d.event)
		case stepRun:
			if result := j.receive(ctx, f, d); !errors.Is(result.err, errStale) || j.cause == byReplay {
				return j.finish(ctx, f, result)
			}
		}
		next, err := j.load(ctx, name, f)
		if err != nil {
			return j.finish(ctx, f, j.hindered(err))
		}
		f = next
	}
	return j.finish(ctx, f, j.hindered(errStale))
}

func (j *job) hindered(err error) decision { return hindered(j.cause, ProblemReceiverStuck, err) }

// mayTouch keeps two workers off one task. An arrival or a replay waits for nobody, and
// the mark keeps it from running twice. A check leaves an event that has a task to that
// task's schedule, unless this is its one chance to hold back an import's past.
func (j *job) mayTouch(f *facts) bool {
	switch {
	case j.cause == byArrival, j.cause == byReplay:
		return true
	case j.taken.name == f.task.name:
		return f.task.exists() && f.task.leasedUntil == j.taken.leasedUntil
	}
	return !f.task.exists() || f.record != nil && f.record.hasUnseenPast() && f.task.leasedUntil == 0
}

// load reads the facts about an event. before is what an earlier step read, or nil.
func (j *job) load(ctx context.Context, name string, before *facts) (*facts, error) {
	f, err := j.tables.facts(ctx, j.token, name)
	if err != nil {
		return nil, err
	}
	f.cause, f.answer, f.adoption, f.listed = j.cause, j.answer, j.adoption, *j.listed.Load()
	if before != nil && j.cause != byArrival {
		f.task = before.task // If someone has written it since, saving it must fail.
	}
	f.noChecks = f.now > after(f.lastCheck, 2*j.opts.Every) && j.running.Load() == 0
	if f.noChecks && f.record != nil && j.cause == byArrival {
		j.warnOfNoCheck(ctx)
	}
	if f.evidence, err = j.gather(ctx, name, before); err != nil {
		return nil, err
	}

	if f.record == nil {
		var owners []string
		for _, d := range f.evidence {
			if d.event != nil {
				owners = append(owners, storable(ownerOf(d.event.Common()), maxText+1))
			}
		}
		f.setting, err = j.tables.setting(ctx, j.token, owners)
		return f, err
	}
	f.record.imported = f.record.imported || j.imported
	if name == signedName && j.cause != byArrival && f.marks.has(completedName) {
		paired, err := j.tables.paired(ctx, j.token)
		f.oldCompletion = !paired
		return f, err
	}
	return f, nil
}

// gather returns the evidence. An arrival is judged alone until the API shows its event,
// so that forgeries cost little however many are stored. And an answer that does not
// show the event must not contradict a delivery that came after it.
func (j *job) gather(ctx context.Context, name string, before *facts) ([]*delivery, error) {
	isTrue := false
	if j.answer != nil && j.answer.err == nil {
		e, _ := shownAs(name, 0, j.answer.state)
		isTrue = e != nil
	}
	switch {
	case !isTrue && before != nil:
		return before.evidence, nil
	case !isTrue && j.arrival != nil:
		return []*delivery{j.arrival}, nil
	}
	return j.storedEvidence(ctx, name)
}

func (j *job) storedEvidence(ctx context.Context, name string) ([]*delivery, error) {
	list, err := j.tables.evidence(ctx, j.token, name)
	if j.arrival != nil {
		list = slices.DeleteFunc(list, func(d *delivery) bool { return bytes.Equal(d.digest, j.arrival.digest) })
		list = slices.Insert(list, 0, j.arrival)
	}
	return list, err
}
