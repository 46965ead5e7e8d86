package inbox

import (
	"cmp"
	"hash/fnv"
	"math"
	"strconv"
	"time"

	"github.com/sonarview-go/sonarsign/events"
)

// A task is something that is still to be done for a signature request, or that needs a
// person. Its name is an event's, or one of these.
const (
	taskCheck = "check"
	taskPDF   = "pdf"
)

// state says what a task waits for. docs/architecture.md has the table.
type state string

const (
	stateReady     state = "ready"     // its due time
	stateRunning   state = "running"   // the receiver, or the Archive, to return
	stateAwaited   state = "awaited"   // the webhook that has a refusal's reason, until its due time
	stateImported  state = "imported"  // Release, Done or a delivery
	stateStopped   state = "stopped"   // Release or Done
	stateUntracked state = "untracked" // Track
	stateAdopting  state = "adopting"  // its due time, to be offered to Adopt again
	stateForeign   state = "foreign"   // Track, although Adopt or the API said that it is not ours
)

// held is true of the states of a token that is not tracked.
func (s state) held() bool { return s == stateUntracked || s == stateAdopting || s == stateForeign }

// lane keeps apart kinds of work that must not wait for each other.
type lane string

const (
	laneLocal   lane = "local"   // an event that may need no API
	laneConfirm lane = "confirm" // a stored delivery that the API must confirm
	laneCheck   lane = "check"   // a status check, or an event that only the API shows
	lanePDF     lane = "pdf"
)

var lanes = [...]lane{laneLocal, laneConfirm, laneCheck, lanePDF}

// task is a row of sonarsign_tasks.
type task struct {
	token, name string
	kind        events.Type
	lane        lane
	state       state
	dueAt       moment // 0 if time alone changes nothing
	leasedUntil moment
	attempts    int

	problem   ProblemKind
	problemAt moment
	dismissed bool
	failure   string

	stamp int64 // 0 if there is no row
}

func newTask(token, name string) task {
	t := task{token: token, name: name, kind: typeOf(name), lane: laneLocal, state: stateReady}
	if !t.isEvent() {
		t.lane = lane(name)
	}
	return t
}

func (t task) exists() bool  { return t.stamp != 0 }
func (t task) isEvent() bool { return t.name != taskCheck && t.name != taskPDF }

// enter changes the state. What went wrong before a token was tracked counts no more after it.
func (t *task) enter(s state) {
	if t.state.held() != s.held() {
		t.attempts = 0
		t.report("", nil, 0)
	}
	t.state = s
}

// report sets the problem. While the same one lasts, it keeps its date, and stays dismissed.
func (t *task) report(problem ProblemKind, err error, at moment) {
	switch {
	case problem == "":
		t.problemAt = 0
	case t.problem != problem || t.problemAt > at:
		t.problemAt = at
	}
	t.dismissed = t.dismissed && problem == t.problem
	t.problem, t.failure = problem, ""
	if problem != "" {
		t.failure = errorText(err)
	}
}

// begin counts an attempt before the user's code runs, so that code which kills the
// process backs off too. If the attempt has not ended by overdue, that is the problem.
func (r *rules) begin(t task, s state, problem ProblemKind, now, overdue moment) task {
	t.enter(s)
	t.attempts++
	t.dueAt = after(now, r.backoff(t))
	if t.problem == "" || t.dismissed && problem == ProblemReceiverStuck { // What was dismissed came before the receiver ran.
		t.report(problem, errNeverEnded, overdue)
	}
	return t
}

// reschedule returns what remains of f's task after a decision to rest.
func (r *rules) reschedule(f *facts, d decision) task {
	t := f.task
	t.kind = f.kind()
	if t.state != stateImported || d.state != stateReady || d.ran { // A delivery that never passed releases nothing.
		t.enter(d.state)
		if keepsProblem := d.state == stateReady || d.state == stateAdopting || d.state == stateStopped; d.problem != "" || !keepsProblem {
			t.report(d.problem, d.err, f.now)
		}
	}
	t.dueAt = r.nextTry(f, t, d)
	if f.cause == byArrival && d.ran {
		t.attempts++
	}
	return t
}

func (r *rules) nextTry(f *facts, t task, d decision) moment {
	switch {
	case d.state == stateStopped, d.state == stateImported, d.problem == ProblemReceiverRefused:
		return 0
	case f.cause == byArrival && t.attempts > 0 && t.dueAt > 0:
		return t.dueAt // The provider's retries do not reset ours.
	case f.cause == byArrival: // Also for a token that is not tracked, since Track may have committed a moment ago.
		return t.placeInLine(f.now)
	case d.state == stateAwaited, d.state == stateUntracked && isEnding(t.kind): // Our settings may come to show that it is a stray.
		return after(f.now, r.every)
	case d.state == stateUntracked, d.state == stateForeign:
		return 0
	case d.problem == "":
		return t.placeInLine(f.now)
	case d.ran:
		return after(f.now, r.backoff(t))
	}
	// It failed before the user's code ran. The longer that lasts, the longer it waits.
	age := time.Duration(f.now-t.problemAt) * time.Microsecond
	return after(f.now, min(max(age, firstWait), time.Hour, r.every))
}

// placeInLine is now, unless the task was due already. So Health sees how long it has waited.
func (t task) placeInLine(now moment) moment { return min(cmp.Or(t.dueAt, now), now) }

const firstWait = 5 * time.Minute

// backoff is the wait after a task's attempts: 5 minutes, and then four times as long
// each time. Up to a fifth comes off, so that tasks which failed together part.
func (r *rules) backoff(t task) time.Duration {
	failures := t.attempts
	if t.isEvent() {
		failures-- // The first run is usually a live one, which is tried again at once.
	}
	wait := min(firstWait<<(2*min(max(failures-1, 0), 8)), r.every)
	jitter := fnv.New32()
	jitter.Write([]byte(strconv.Itoa(t.attempts) + t.token + t.name))
	return wait - time.Duration(float64(wait/5)*float64(jitter.Sum32())/math.MaxUint32)
}
