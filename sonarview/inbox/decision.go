package inbox

import (
	"context"
	"errors"
	"net/http"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

// step is what must happen next.
type step int

const (
	stepRest  step = iota // nothing, for now or for good
	stepAsk               // ask the API, and decide again
	stepAdopt             // offer the event to Options.Adopt, and decide again
	stepRun               // run the receiver
)

// decision says what runs next and from which body, or why nothing does.
type decision struct {
	step   step
	event  events.Event
	source *delivery // nil if the event comes from the API

	// These describe a rest.
	outcome  Outcome
	err      error       // the answer to a sender: nil and webhook.ErrSkip mean 200
	state    state       // of the task that remains, or "" if none does
	problem  ProblemKind // "" if no person is needed
	ran      bool        // the user's code ran, so the try counts
	recorded bool        // a task has it in hand
	doubtful bool        // that task rests on a delivery that it may yet reject

	// completed says that a completion is known to be true, and is ours to act on.
	completed bool
}

func ask() decision { return decision{step: stepAsk} }

func offer(e events.Event) decision { return decision{step: stepAdopt, event: e} }

func runFrom(source *delivery, e events.Event) decision {
	return decision{step: stepRun, event: e, source: source}
}

// over leaves nothing to do.
func over(outcome Outcome, err error) decision { return decision{outcome: outcome, err: err} }

// wait leaves the event in a state until something changes.
func wait(state state, outcome Outcome, problem ProblemKind, err error) decision {
	return decision{state: state, outcome: outcome, problem: problem, err: err}
}

// failure is tried again, less and less often.
func failure(problem ProblemKind, err error) decision {
	return wait(stateReady, OutcomeFailed, problem, err)
}

// later is nobody's failure: the work keeps its place in line.
func later(err error) decision { return failure("", err) }

// goOn says that all is well, and that the task has more to do.
func goOn() decision { return wait(stateReady, OutcomeHeld, "", nil) }

// hindered is work that could not be started. If no sender will try again, it backs off
// and is a problem, or a check would repeat it without end.
func hindered(cause cause, problem ProblemKind, err error) decision {
	if cause == byArrival || isPutOff(err) || errors.Is(err, errTaken) {
		return later(err)
	}
	return failure(problem, err)
}

// apiFailure says what it means that the API gave no answer that could be used.
func apiFailure(err error) decision {
	switch {
	case isPutOff(err):
		return later(err)
	case errors.Is(err, ErrNoNumber):
		return wait(stateReady, OutcomeHeld, ProblemUnnumbered, err)
	case isNotFound(err):
		return failure(ProblemNotFound, err)
	case errors.Is(err, truth.ErrUnconfirmed) && !errors.Is(err, truth.ErrUnknownStatus):
		return failure(ProblemWrongRecord, err)
	}
	return failure(ProblemAPIFailed, err)
}

// isPutOff reports whether err says only that the API wants fewer calls, or that the check is ending.
func isPutOff(err error) bool {
	return sweep.Throttled(err) || errors.Is(err, sweep.ErrStopped) || errors.Is(err, context.Canceled)
}

func isNotFound(err error) bool {
	var api *sonarview.APIError
	return errors.As(err, &api) && api.StatusCode == http.StatusNotFound
}

func (d decision) acknowledged() bool { return d.err == nil || usercode.Only(d.err, webhook.ErrSkip) }

// adopting is d for a token that is still to be offered to Adopt.
func (d decision) adopting() decision {
	d.state = stateAdopting
	return d
}

func (d decision) afterRunning() decision {
	d.ran = true
	return d
}
