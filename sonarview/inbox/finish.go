package inbox

import (
	"context"
	"errors"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
)

// finish records a decision to rest: first in the deliveries, then in the task. In the
// other order, a worker could find the task without its evidence, and end it.
func (j *job) finish(ctx context.Context, f *facts, d decision) decision {
	straight := d.outcome == OutcomeProcessed && len(f.evidence) == 1 && !f.task.exists() && !f.record.adopted && !f.record.imported
	if straight || j.cause == byReplay && d.outcome != OutcomeProcessed {
		return d
	}
	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	f.now = j.now()

	var err error
	if d.problem != ProblemReceiverStuck { // A receiver that hangs has locked its delivery's row.
		err = j.fileEvidence(ctx, f, d)
	}
	if err == nil {
		err = errors.Join(j.schedule(ctx, f, d), j.wakeOthers(ctx, f, d))
	}
	switch {
	case err == nil:
		d.recorded = true
		return d
	case d.outcome == OutcomeProcessed && (j.arrival == nil || j.arrival.stored): // The work is committed, and the task will find that out.
		j.log().WarnContext(ctx, "sonarsign: an event was processed, but its task could not be ended", "token", j.token, "error", err)
		return d
	case d.outcome == OutcomeFailed && !errors.Is(d.err, err):
		return failure(d.problem, errors.Join(err, errors.New(d.err.Error()))) // Whatever the first failure was, the answer is now 503.
	}
	return failure(d.problem, err)
}

// schedule writes what remains of the task.
func (j *job) schedule(ctx context.Context, f *facts, d decision) error {
	if j.cause == byArrival || j.cause == byReplay {
		return j.scheduleLive(ctx, f, d)
	}
	if d.state == "" && len(f.evidence) == maxEvidence && f.filed > 0 {
		d = goOn() // There may be more deliveries to look at.
	}
	if d.state == "" {
		return j.dropTask(ctx, f.task)
	}
	t := j.rules.reschedule(f, d)
	if t.isEvent() {
		t.lane = laneLocal
		if f.answer != nil {
			t.lane = apiLane(f)
		}
	}
	return j.saveTask(ctx, t)
}

// scheduleLive writes the task whether or not a worker has it.
func (j *job) scheduleLive(ctx context.Context, f *facts, d decision) error {
	switch {
	case d.state == "" && (!f.task.exists() || d.outcome == OutcomeRejected), d.state == stateStopped:
		return nil
	case d.state == "":
		return j.endTask(ctx, f, d)
	case isUnmarked(f.task.name) && !d.acknowledged():
		return nil // Nothing could tell our retry from the provider's, so the provider has it alone.
	}
	for {
		if f.task.state == stateStopped {
			return nil
		}
		t := j.rules.reschedule(f, d)
		t.lane = laneLocal
		saved, err := j.tables.saveTask(ctx, &t)
		if saved || err != nil {
			return err
		}
		if f.task, err = j.tables.task(ctx, j.token, t.name); err != nil {
			return err
		}
	}
}

// endTask ends the task of an event that an arrival or a replay has settled, and the
// wait of its other deliveries. If a worker is in the way, that worker does it.
func (j *job) endTask(ctx context.Context, f *facts, d decision) (err error) {
	if f.evidence, err = j.tables.evidence(ctx, j.token, f.task.name); err != nil {
		return err
	}
	f.answer = nil // It is older than some of them.
	if err := j.fileEvidence(ctx, f, d); err != nil {
		return err
	}
	_, err = j.tables.dropTask(ctx, f.task)
	return err
}

// saveTask gives a task back. If someone has written it meanwhile, their write stands.
func (j *job) saveTask(ctx context.Context, t task) error {
	next := t
	next.leasedUntil = 0
	saved, err := j.tables.saveTask(ctx, &next)
	if saved || err != nil || t.leasedUntil == 0 {
		return err
	}
	return j.tables.endLease(ctx, t)
}

// dropTask is saveTask for a task that is over.
func (j *job) dropTask(ctx context.Context, t task) error {
	if !t.exists() {
		return nil
	}
	dropped, err := j.tables.dropTask(ctx, t)
	if dropped || err != nil || t.leasedUntil == 0 {
		return err
	}
	return j.tables.endLease(ctx, t)
}

// moveToAPILane frees a local worker, which must never wait for the API.
func (j *job) moveToAPILane(ctx context.Context, f *facts) decision {
	t := f.task
	t.lane = apiLane(f)
	if err := j.saveTask(ctx, t); err != nil {
		return later(err)
	}
	return goOn()
}

func apiLane(f *facts) lane {
	if len(f.evidence) > 0 {
		return laneConfirm
	}
	return laneCheck
}

// wakeOthers makes due the tasks that an ending has given something to do.
func (j *job) wakeOthers(ctx context.Context, f *facts, d decision) error {
	if d.problem == ProblemCompletionSkipped && j.rules.takes(events.TypeDocSigned) { // The receiver may act on that one instead.
		return j.tables.wantTask(ctx, j.token, signedName)
	}
	if f.task.name == signedName && j.cause != byArrival && (d.outcome == OutcomeProcessed || d.outcome == OutcomeDuplicate) {
		return j.tables.wakeSkipped(ctx, j.token) // The skip of its twin is now no failure.
	}
	if f.record == nil || d.state != "" || !isEnding(f.kind()) || d.outcome == OutcomeRejected {
		return nil
	}
	if f.record.adopted && f.record.hasCheck && !j.rules.canAsk(f.record) { // It closes with its ending.
		return j.tables.wakeTask(ctx, j.token, taskCheck)
	}
	if f.record.imported && f.task.name == completedName && d.outcome == OutcomeProcessed && j.rules.takes(events.TypeDocSigned) {
		return j.tables.wakeTask(ctx, j.token, signedName) // It was held back with the completion.
	}
	return nil
}
