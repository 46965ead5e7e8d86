// Package sweep works through many signature requests at a pace that the API
// accepts, and reports the result. reconcile.Run and the inbox's check share it.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// Failure has the fields of reconcile.Failure, which this package cannot import.
type Failure = struct {
	RequestID sonarview.RequestID
	Token     string
	Err       error
}

// Report converts to reconcile.Report when F is reconcile.Failure.
type Report[F ~Failure] struct {
	Checked, Recovered, Duplicates, Skipped, Delivered, Replayed int
	Failures                                                     []F
}

// Tally is what one task did.
type Tally struct {
	// RequestID and Token name the task if it fails.
	RequestID sonarview.RequestID
	Token     string

	Checked, Recovered, Duplicates, Skipped, Delivered, Replayed int
}

// Task is one piece of a run.
type Task func(*Tally) error

// Options tunes a [Run]. A zero field means the default.
type Options[F ~Failure] struct {
	Concurrency int
	Pause       *Pause // default: one of the run's own
	Progress    func(Report[F])
}

// Run is one sweep.
type Run[F ~Failure] struct {
	breaker
	opts Options[F]

	mu     sync.Mutex
	report Report[F]
	tasks  int
	errs   []error // of the run as a whole
}

// Start begins a run. Finish must follow.
func Start[F ~Failure](ctx context.Context, opts Options[F]) *Run[F] {
	option.Default(&opts.Concurrency, 8)
	r := &Run[F]{opts: opts}
	r.pause = cmp.Or(opts.Pause, new(Pause))
	// Stopping ends the queries. Events that are with the receiver may finish.
	r.queries, r.stop = context.WithCancelCause(ctx)
	return r
}

// Each does every task that tasks yields, and returns when all have ended. tasks
// should end once the run has stopped.
func (r *Run[F]) Each(tasks iter.Seq2[Task, error]) {
	slots := make(chan struct{}, r.opts.Concurrency)
	var running sync.WaitGroup
	defer running.Wait()
	r.Fail(usercode.Catch(func() error {
		for task, err := range tasks {
			if err != nil {
				return err
			}
			slots <- struct{}{}
			running.Go(func() {
				defer func() { <-slots }()
				var tally Tally
				r.record(&tally, usercode.Isolate(func() error { return task(&tally) }))
			})
		}
		return nil
	}))
}

// Fail records an error, if there is one, that is no single task's.
func (r *Run[F]) Fail(err error) {
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.errs = append(r.errs, err)
	}
}

func (r *Run[F]) record(t *Tally, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && *t == (Tally{}) { // The run had stopped before the task's turn.
		return
	}
	r.tasks++
	r.report.Checked += t.Checked
	r.report.Recovered += t.Recovered
	r.report.Duplicates += t.Duplicates
	r.report.Skipped += t.Skipped
	r.report.Delivered += t.Delivered
	r.report.Replayed += t.Replayed
	if err != nil {
		r.report.Failures = append(r.report.Failures, F{t.RequestID, t.Token, err})
	}
	if r.opts.Progress == nil {
		return
	}
	if err := usercode.Isolate(func() error { r.opts.Progress(r.report); return nil }); err != nil {
		r.stop(err)
	}
}

// Finish returns the report, and an error if anything failed. pkg starts its text,
// and tasks says what was counted.
func (r *Run[F]) Finish(pkg, tasks string) (Report[F], error) {
	defer r.stop(nil)
	var errs []error
	if cause := context.Cause(r.queries); cause != nil {
		errs = append(errs, fmt.Errorf("%s: stopped early: %w", pkg, cause))
	}
	errs = append(errs, r.errs...)
	if failures := r.report.Failures; len(failures) > 0 {
		first := Failure(failures[0])
		errs = append(errs, fmt.Errorf("%s: %d of %d %s failed; the first has %s: %w", pkg, len(failures), r.tasks, tasks, name(first), first.Err))
	}
	return r.report, errors.Join(errs...)
}

func name(f Failure) string {
	if f.RequestID == 0 && f.Token != "" {
		return fmt.Sprintf("token %.48q", f.Token)
	}
	return fmt.Sprint("number ", f.RequestID)
}
