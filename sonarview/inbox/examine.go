package inbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
)

// examine is the status check of one signature request. Each event that the API shows
// then goes its own way, so one that fails holds up no other.
func (j *job) examine(ctx context.Context) error {
	f, err := j.tables.facts(ctx, j.token, taskCheck)
	if err != nil {
		return err
	}
	if f.cause = j.cause; j.taken.name == taskCheck && !j.mayTouch(f) {
		return nil
	}
	if f.record == nil || f.record.Done {
		return j.dropTask(ctx, f.task)
	}

	d, eventErr := j.compare(ctx, f)
	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	t := f.task
	switch f.now = j.now(); {
	case d.state == "":
		err = j.dropTask(ctx, t)
	case d.err == nil:
		t.attempts, t.dueAt = 0, after(f.now, j.opts.Every)
		t.report("", nil, 0)
		err = j.saveTask(ctx, t)
	case d.problem == "":
		return errors.Join(j.worthReporting(d), j.saveTask(ctx, j.rules.reschedule(f, d)))
	default:
		f.task.attempts++
		err = errors.Join(d.err, j.saveTask(ctx, j.rules.reschedule(f, d.afterRunning())))
	}
	j.tally.RequestID, j.tally.Checked = f.record.ID, 1
	return errors.Join(eventErr, err)
}

// compare returns what becomes of the check, and the errors of the events.
func (j *job) compare(ctx context.Context, f *facts) (d decision, eventErr error) {
	stayOpen, closed := goOn(), over(OutcomeProcessed, nil)
	if f.record.adopted && !j.rules.canAsk(f.record) {
		return j.closeIfEnded(ctx, stayOpen), nil
	}
	j.answer = j.ask(ctx, f.record)
	switch err := j.rules.misfit(f.record, j.answer); {
	case isNotFound(err) && f.marks.hasEnding(): // The provider may delete what has ended.
		if err := j.tables.saveAnswer(ctx, j.token, "", true, j.imported); err != nil {
			return apiFailure(err), nil
		}
		return closed, nil
	case err != nil:
		return apiFailure(err), nil
	}

	list, blind := shown(f.record.ID, j.answer.state)
	settled, doubtful := true, false
	for _, e := range list {
		if e.Common().Type == events.TypeDocSigned && !j.rules.takes(events.TypeDocSigned) {
			continue
		}
		result := j.advance(ctx, markName(e))
		settled = settled && (result.outcome != OutcomeFailed || result.ran)
		doubtful = doubtful || result.doubtful
		if err := j.count(ctx, result); err != nil {
			eventErr = errors.Join(eventErr, fmt.Errorf("%s: %w", e.Common().Type, err))
		}
		if result.outcome == OutcomeFailed && !result.recorded { // Nothing else would try it again.
			return apiFailure(result.err), nil
		}
	}

	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	whole := blind == nil && (settled || !f.record.imported && !j.imported)
	if err := j.tables.saveAnswer(ctx, j.token, j.answer.state.Status, whole, j.imported); err != nil {
		return apiFailure(err), eventErr
	}
	if err := j.tables.wakeUnconfirmed(ctx, j.token); err != nil {
		return apiFailure(err), eventErr
	}
	switch {
	case blind != nil:
		return apiFailure(blind), eventErr
	case j.answer.state.Status.Final() && !doubtful:
		return closed, eventErr
	}
	return stayOpen, eventErr
}

// closeIfEnded is for an adopted signature request about which the API cannot be asked.
func (j *job) closeIfEnded(ctx context.Context, stayOpen decision) decision {
	endings, err := j.tables.endings(ctx, j.token)
	switch {
	case err != nil:
		return apiFailure(err)
	case endings.hasEnding():
		return over(OutcomeProcessed, nil)
	}
	return stayOpen
}
