package inbox

import (
	"context"
	"slices"
	"strings"
)

const (
	thisTask    = thisEnvelope + `AND task = @task `
	taskColumns = ` token, task, type, lane, state, due_at, leased_until, attempts, problem, problem_at, dismissed, error, stamp `

	isEvent   = ` task NOT IN ('check', 'pdf') `
	isOpen    = ` state IN ('ready', 'running', 'awaited', 'imported') `
	isHeld    = ` state IN ('untracked', 'adopting', 'foreign') `
	isProblem = ` problem <> '' AND NOT dismissed AND problem_at <= @now `
	// hasProblem is isProblem for one envelope. It is written so that no planner uses the index of all problems.
	hasProblem = ` length(problem) > 0 AND NOT dismissed AND problem_at <= @now `
	// A lease that ends beyond the horizon was taken by a clock that ran ahead.
	isFree = ` (leased_until <= @now OR leased_until > @horizon) `
	// With the lanes named, the index of due times can serve all of them.
	isScheduled = ` name = @name AND lane IN ('local', 'confirm', 'check', 'pdf') AND due_at <> 0 `
)

func (t *task) fields() []any {
	return []any{&t.token, &t.name, &t.kind, &t.lane, &t.state, &t.dueAt, &t.leasedUntil, &t.attempts,
		&t.problem, &t.problemAt, &t.dismissed, &t.failure, &t.stamp}
}

func (t *task) args() args {
	a := about(t.token)
	a["task"], a["token"], a["type"], a["lane"], a["state"] = t.name, t.token, string(t.kind), string(t.lane), string(t.state)
	a["due_at"], a["leased_until"], a["attempts"] = t.dueAt, t.leasedUntil, int64(t.attempts)
	a["problem"], a["problem_at"], a["dismissed"], a["error"] = string(t.problem), t.problemAt, t.dismissed, t.failure
	a["seen"], a["stamp"] = t.stamp, newStamp()
	return a
}

// onTasks applies an UPDATE or a DELETE to at most @batch tasks t that meet a
// condition, and passes over those that another statement is changing.
func onTasks(change, condition string) string {
	return `WITH chosen AS MATERIALIZED (SELECT envelope, task FROM sonarsign_tasks t WHERE ` + condition + ` LIMIT @batch {skip locked}) ` +
		change + ` WHERE name = @name AND (envelope, task) IN (SELECT envelope, task FROM chosen) `
}

// task returns a new task if there is no row.
func (t *tables) task(ctx context.Context, token, name string) (task, error) {
	a := about(token)
	a["task"] = name
	list, err := query(ctx, t, "reading the task", `SELECT`+taskColumns+`FROM sonarsign_tasks WHERE`+thisTask, a, (*task).fields)
	if len(list) == 0 {
		return newTask(token, name), err
	}
	return list[0], nil
}

const (
	errorUnlessErased = ` CASE WHEN` + isErased + `THEN '' ELSE @error END `
	// A check may have noticed Done before this write, and nothing else would end a task with no due time.
	dueAtUnlessDone = ` CASE WHEN CAST(@due_at AS bigint) = 0 AND (SELECT done FROM sonarsign_requests WHERE` + thisEnvelope + `)
		THEN CAST(@now AS bigint) ELSE CAST(@due_at AS bigint) END `
	insertTask = `INSERT INTO sonarsign_tasks (name, envelope,` + taskColumns + `)
		SELECT @name, @envelope, @token, @task, @type, @lane, @state,` + dueAtUnlessDone + `, @leased_until, @attempts,
			@problem, @problem_at, @dismissed,` + errorUnlessErased + `, @stamp `
)

// saveTask writes a task and renews its stamp. It reports false, and writes nothing,
// if someone else has written the task since it was read.
func (t *tables) saveTask(ctx context.Context, task *task) (bool, error) {
	statement, a := insertTask+`WHERE true ON CONFLICT DO NOTHING`, task.args()
	if task.exists() {
		statement = `UPDATE sonarsign_tasks SET type = @type, lane = @lane, state = @state, due_at =` + dueAtUnlessDone + `,
			leased_until = @leased_until, attempts = @attempts, problem = @problem, problem_at = @problem_at, dismissed = @dismissed,
			error =` + errorUnlessErased + `, stamp = @stamp WHERE` + thisTask + `AND stamp = @seen`
	}
	rows, err := t.exec(ctx, "saving the task", statement, a)
	if rows > 0 {
		task.stamp = a["stamp"].(int64)
	}
	return rows > 0, err
}

// dropTask is as careful as saveTask.
func (t *tables) dropTask(ctx context.Context, task task) (bool, error) {
	rows, err := t.exec(ctx, "ending the task", `DELETE FROM sonarsign_tasks WHERE`+thisTask+`AND stamp = @seen`, task.args())
	return rows > 0, err
}

// endLease lets others take a task that was written while a worker had it.
func (t *tables) endLease(ctx context.Context, task task) error {
	_, err := t.exec(ctx, "giving the task back",
		`UPDATE sonarsign_tasks SET leased_until = 0, stamp = @stamp WHERE`+thisTask+`AND leased_until = @leased_until`, task.args())
	return err
}

// wakeTask makes a task due now, and adds it if there is none.
func (t *tables) wakeTask(ctx context.Context, token, name string) error {
	due := newTask(token, name)
	due.dueAt = t.now()
	_, err := t.exec(ctx, "adding a task",
		insertTask+`WHERE true ON CONFLICT (envelope, name, task) DO UPDATE SET due_at = @due_at, stamp = @stamp`, due.args())
	return err
}

// wantTask adds a task that is due now, unless it exists or is for a PDF that is kept.
func (t *tables) wantTask(ctx context.Context, token, name string) error {
	due := newTask(token, name)
	due.dueAt = t.now()
	_, err := t.exec(ctx, "adding a task",
		insertTask+`WHERE @task <> 'pdf' OR NOT EXISTS (SELECT 1 FROM sonarsign_pdfs WHERE`+thisEnvelope+`) ON CONFLICT DO NOTHING`, due.args())
	return err
}

// wakeUnconfirmed makes due the events of a signature request that wait only for the API.
func (t *tables) wakeUnconfirmed(ctx context.Context, token string) error {
	a := about(token)
	a["stamp"] = newStamp()
	_, err := t.exec(ctx, "waking the events", `UPDATE sonarsign_tasks SET due_at = @now, stamp = @stamp
		WHERE`+thisEnvelope+`AND`+isEvent+`AND leased_until = 0 AND problem = 'api_failed'`, a)
	return err
}

// wakeSkipped makes due a completion that the receiver skipped.
func (t *tables) wakeSkipped(ctx context.Context, token string) error {
	a := about(token)
	a["task"], a["stamp"] = completedName, newStamp()
	_, err := t.exec(ctx, "waking the completion", `UPDATE sonarsign_tasks SET due_at = @now, stamp = @stamp
		WHERE`+thisTask+`AND problem = 'completion_skipped' AND state <> 'stopped'`, a)
	return err
}

// lease says which tasks a worker may take, and for how long.
type lease struct {
	until, horizon moment
	most           int
}

// takeDue leases some tasks of one lane that were due at start, the oldest first.
func (t *tables) takeDue(ctx context.Context, lane lane, start moment, l lease) ([]task, error) {
	return t.take(ctx, `name = @name AND lane = @lane AND due_at <> 0 AND due_at <= @start AND`+isFree+`ORDER BY due_at`,
		args{"lane": string(lane), "start": start}, l)
}

// takeEvents leases some events of one signature request, due or not, whose names come after a name.
func (t *tables) takeEvents(ctx context.Context, token, afterName string, l lease) ([]task, error) {
	a := about(token)
	a["after"] = afterName
	return t.take(ctx, thisEnvelope+`AND`+isEvent+`AND task > @after AND`+isFree+`ORDER BY task`, a, l)
}

func (t *tables) take(ctx context.Context, condition string, a args, l lease) (list []task, err error) {
	a["until"], a["horizon"], a["batch"], a["stamp"] = l.until, l.horizon, int64(l.most), newStamp()
	err = t.together(ctx, func(ctx context.Context) error {
		list, err = query(ctx, t, "taking tasks",
			onTasks(`UPDATE sonarsign_tasks SET leased_until = @until, stamp = @stamp`, condition)+`RETURNING`+taskColumns, a, (*task).fields)
		return err
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list, func(a, b task) int { return strings.Compare(a.name, b.name) })
	return list, nil
}

// pullBack makes due what a clock that ran ahead has put beyond the horizon, and shows
// the problems that it has dated there, which may have no due time.
func (t *tables) pullBack(ctx context.Context, horizon moment) error {
	const doing = "correcting the schedule"
	a := args{"horizon": horizon, "stamp": newStamp()}
	_, err := t.repeat(ctx, doing, onTasks(`UPDATE sonarsign_tasks SET due_at = @now, stamp = @stamp`, isScheduled+`AND due_at > @horizon`), a)
	if err == nil {
		_, err = t.repeat(ctx, doing, onTasks(`UPDATE sonarsign_tasks SET problem_at = @now, stamp = @stamp`,
			`name = @name AND problem <> '' AND NOT dismissed AND problem_at > @horizon`), a)
	}
	return err
}

// retry makes a signature request's failed tasks due now, and returns how many.
func (t *tables) retry(ctx context.Context, token string) (int64, error) {
	a := about(token)
	a["stamp"] = newStamp()
	return t.exec(ctx, "retrying", `UPDATE sonarsign_tasks SET due_at = @now, stamp = @stamp
		WHERE`+thisEnvelope+`AND length(problem) > 0 AND problem_at <= @now AND state IN ('ready', 'running', 'adopting')`, a)
}

// dismiss silences a signature request's problems, and stops the events whose receiver
// failed. If twins, the two events of a completion stop together, unless one was only
// skipped. It returns how many problems there were.
func (t *tables) dismiss(ctx context.Context, token string, twins bool) (int64, error) {
	const hasFailed = isEvent + `AND state IN ('ready', 'running') AND attempts > 0 AND` + hasProblem
	a := about(token)
	a["stamp"], a["twins"] = newStamp(), twins
	for _, statement := range []string{
		`INSERT INTO sonarsign_tasks AS t (name, envelope, task, token, type, lane, state, due_at, problem, problem_at, stamp)
			SELECT name, envelope, twin, token, twin, 'local', 'stopped', 0, problem, problem_at, @stamp FROM (
				SELECT name, envelope, token, problem, problem_at, CASE WHEN task = 'doc_signed' THEN 'doc_completed' ELSE 'doc_signed' END AS twin
				FROM sonarsign_tasks WHERE` + thisEnvelope + `AND task IN ('doc_signed', 'doc_completed')
					AND problem <> 'completion_skipped' AND` + hasFailed + `) failed
			WHERE @twins AND NOT EXISTS (SELECT 1 FROM sonarsign_marks WHERE` + thisEnvelope + `AND event = twin)
			ON CONFLICT (envelope, name, task) DO UPDATE SET state = 'stopped', due_at = 0, stamp = @stamp,
				problem = COALESCE(NULLIF(t.problem, ''), excluded.problem), problem_at = excluded.problem_at`,
		`UPDATE sonarsign_tasks SET state = 'stopped', due_at = 0, stamp = @stamp WHERE` + thisEnvelope + `AND` + hasFailed,
		`UPDATE sonarsign_requests SET revision = revision + 1 WHERE` + thisEnvelope,
	} {
		if _, err := t.exec(ctx, "dismissing", statement, a); err != nil {
			return 0, err
		}
	}
	return t.exec(ctx, "dismissing", `UPDATE sonarsign_tasks SET dismissed = true, stamp = @stamp WHERE`+thisEnvelope+`AND`+hasProblem, a)
}

// release makes the imported and stopped events of a signature request due, and returns how many.
func (t *tables) release(ctx context.Context, token string, dueAt moment) (int64, error) {
	a := about(token)
	a["stamp"], a["due_at"] = newStamp(), dueAt
	return t.exec(ctx, "releasing", `UPDATE sonarsign_tasks SET state = 'ready', lane = 'local', due_at = @due_at, attempts = 0,
		problem = '', problem_at = 0, dismissed = false, error = '', stamp = @stamp
		WHERE`+thisEnvelope+`AND state IN ('imported', 'stopped')`, a)
}

// tasksOf returns a signature request's check and its tasks with a problem, at most a batch.
func (t *tables) tasksOf(ctx context.Context, token string) ([]task, error) {
	a := about(token)
	a["batch"] = int64(batchSize)
	return query(ctx, t, "reading the tasks", `SELECT`+taskColumns+`FROM sonarsign_tasks WHERE`+thisEnvelope+`
		AND (task = 'check' OR problem <> '' AND (dismissed OR state = 'imported' OR problem_at <= @now))
		ORDER BY task LIMIT @batch`, a, (*task).fields)
}

// problemRow is a task that needs a person.
type problemRow struct {
	task
	envelope   []byte
	externalID string
	tracked    bool
}

// problems returns the next batch after a row, of one kind or, if that is "", of all.
func (t *tables) problems(ctx context.Context, kind ProblemKind, last problemRow) ([]problemRow, error) {
	a := args{"kind": string(kind), "at": last.problemAt, "envelope": append([]byte{}, last.envelope...), "task": last.name, "batch": int64(batchSize)}
	return query(ctx, t, "reading the problems", `SELECT`+taskColumns+`, envelope,
			(SELECT external_id FROM sonarsign_requests r WHERE r.name = t.name AND r.envelope = t.envelope)
		FROM sonarsign_tasks t WHERE name = @name AND`+isProblem+`AND @kind IN ('', problem)
			AND (problem_at, envelope, task) > (@at, @envelope, @task)
		ORDER BY problem_at, envelope, task LIMIT @batch`, a,
		func(p *problemRow) []any { return append(p.fields(), &p.envelope, orZero(&p.externalID, &p.tracked)) })
}
