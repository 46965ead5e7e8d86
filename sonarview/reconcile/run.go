package reconcile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
	"github.com/sonarview-go/sonarsign/sonarview/internal/truth"
	"github.com/sonarview-go/sonarsign/webhook"
)

var (
	// ErrCompletionSkipped is a recovered completion for which the receiver
	// returned webhook.ErrSkip.
	ErrCompletionSkipped = errors.New("reconcile: the receiver skipped a completion; handle DocCompleted, not DocSigned")
	// ErrUnknownStatus is a status, of an envelope or a signer, that this version
	// does not know. The daily check fails on it, since it could hide an event.
	ErrUnknownStatus = truth.ErrUnknownStatus
)

// Options tunes [Run]. Nil, or a zero field, means the default.
type Options struct {
	// Concurrency is how many signature requests are checked at once. Default: 8.
	Concurrency int
	// Timeout ends the receiver's context, for each event. Default: 30 seconds.
	Timeout time.Duration
	// Progress is called after each signature request with the report so far, one
	// call at a time. Default: none.
	Progress func(Report)
	// Logger gets skips that give a reason, and receivers that run on after their
	// timeout. Default: slog.Default().
	Logger *slog.Logger
}

// Report is what a check did.
type Report struct {
	// Checked counts signature requests, including those that failed.
	Checked int
	// Recovered counts events that were made from the API's answer and processed.
	// Behind dedupe.Once or in an inbox, these are the ones that no webhook brought.
	Recovered int
	// Duplicates counts events that were already done.
	Duplicates int
	// Skipped counts events, other than completions, that the receiver skipped.
	Skipped int
	// Delivered counts the stored deliveries that an inbox processed.
	Delivered int
	// Replayed counts the events that an inbox's ReplayAll ran again.
	Replayed int
	// Failures has an entry for each signature request that failed.
	Failures []Failure
}

// Failure is a signature request that could not be checked, or whose event failed.
type Failure struct {
	RequestID sonarview.RequestID
	// Token is empty if it is not known, as when Run's status query fails.
	Token string
	Err   error
}

// Run is the daily check. It asks for the status of each signature request in
// open, and hands r the events that the status implies: refusals first, then the
// completion, cancellation or expiry. They have Recovered and RequestID set and no
// PDF link, and are proven for the organization that the API names. A refusal has
// a reason only if the profile has status.signer_reason. r gets the events again
// on every run, so put it behind dedupe.Once.
//
// open yields the signature requests whose work is unfinished. It is read while
// the run goes on, so read it in pages and hold no connection that r needs.
//
// One failure does not stop the others: it is in the report, and Run returns an
// error. If a refusal fails, or an unknown status could hide one, r does not get
// that envelope's last event, so that you keep it open.
//
// A 429, or a 503 with Retry-After, pauses every query. The run stops early, and
// says why, if:
//
//   - ctx ends, or open fails;
//   - the credentials are refused: a 401, or 25 answers of 403 before any success;
//   - the API is down: 25 queries in a row get a 5xx or no answer;
//   - the API asks for a pause of over 15 minutes, or for 12 pauses in a row.
func Run(ctx context.Context, status StatusFunc, open iter.Seq2[sonarview.RequestID, error], r webhook.Receiver, opts *Options) (Report, error) {
	if opts == nil {
		opts = new(Options)
	}
	tuning := sweep.Options[Failure]{Concurrency: opts.Concurrency}
	if progress := opts.Progress; progress != nil {
		tuning.Progress = func(r sweep.Report[Failure]) { progress(Report(r)) }
	}
	run := sweep.Start(ctx, tuning)
	to := &recipient{receiver: r, caller: usercode.Caller{Timeout: opts.Timeout, Logger: opts.Logger}}
	option.Default(&to.caller.Timeout, 30*time.Second)

	run.Each(func(yield func(sweep.Task, error) bool) {
		for id, err := range open {
			if err != nil {
				yield(nil, fmt.Errorf("reconcile: listing the open signature requests: %w", err))
				return
			}
			if run.Stopped() || !yield(func(tally *sweep.Tally) error { return check(ctx, run, status, id, to, tally) }, nil) {
				return
			}
		}
	})
	report, err := run.Finish("reconcile", "signature requests")
	return Report(report), err
}

func check(ctx context.Context, run *sweep.Run[Failure], status StatusFunc, id sonarview.RequestID, to *recipient, tally *sweep.Tally) error {
	if run.Stopped() {
		return nil
	}
	tally.RequestID, tally.Checked = id, 1
	var request *sonarview.Request
	err := run.Ask(sweep.Routine, func(ctx context.Context) (err error) {
		request, err = status.ask(ctx, id)
		return err
	})
	if err != nil {
		return err
	}
	tally.Token = request.Token
	recovered, blind := truth.Recover(id, request)
	for _, e := range recovered {
		if err := to.hand(ctx, e, tally); err != nil {
			return err
		}
	}
	return blind
}
