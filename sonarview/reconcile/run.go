package reconcile

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/errtree"
	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/internal/panics"
	"github.com/sonarview-go/sonarsign/internal/receipt"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// ErrCompletionSkipped is a recovered completion for which the receiver
// returned webhook.ErrSkip.
var ErrCompletionSkipped = errors.New("reconcile: the receiver skipped a completion; handle DocCompleted, not DocSigned")

// Options tunes [Run]. Nil, or a zero field, means the default.
type Options struct {
	// Concurrency is how many requests are checked at once. Default: 8.
	Concurrency int
	// Timeout ends the receiver's context, for each event. Default: 30 seconds.
	Timeout time.Duration
	// Progress is called after each request with the report so far, one call at
	// a time. Default: none.
	Progress func(Report)
}

// Report is what a run did.
type Report struct {
	// Checked counts requests, including those that failed.
	Checked int
	// Recovered counts events that the receiver processed. Behind dedupe.Once,
	// these are the ones that the webhook had missed.
	Recovered int
	// Duplicates counts events that dedupe.Once had seen.
	Duplicates int
	// Skipped counts events, other than completions, that the receiver skipped.
	Skipped int
	// Failures has an entry for each request that failed.
	Failures []Failure
}

// Failure is a request that could not be checked, or whose event failed.
type Failure struct {
	RequestID sonarview.RequestID
	Err       error
}

// Run is the daily check. It asks for the status of each request in open, and
// hands r the events that the status implies: refusals first, then the
// completion, cancellation or expiry. They have Recovered and RequestID set, no
// PDF link and no reason, and are proven for the organization that the API
// names. r gets them again on every run, so put it behind dedupe.Once.
//
// open yields the requests whose work is unfinished, and is read as the run goes.
// Do not let it hold a connection that r needs: read it in pages.
//
// A request's failure does not stop the others: it is in the report, and Run
// returns an error. A request with a failed refusal, or an unknown status that
// could hide one, does not get its final event, so that it stays open.
//
// A 429 pauses every query. The run stops early if ctx
// ends, open fails, the credentials are refused (a 401, or 25 answers of 403
// before any success), or 429s go on for some minutes with no success.
func Run(ctx context.Context, status StatusFunc, open iter.Seq2[sonarview.RequestID, error], r webhook.Receiver, opts *Options) (Report, error) {
	// Stopping ends the queries. Events that are with the receiver may finish.
	queries, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	c := &check{pacer: pacer{status: status, stop: stop}, receiver: r}
	if opts != nil {
		c.opts = *opts
	}
	option.Default(&c.opts.Concurrency, 8)
	option.Default(&c.opts.Timeout, 30*time.Second)

	ids := make(chan sonarview.RequestID)
	var workers sync.WaitGroup
	for range c.opts.Concurrency {
		workers.Go(func() {
			for id := range ids {
				var tally Report
				err := panics.Catch(func() error { return c.request(ctx, queries, id, &tally) })
				c.record(id, tally, err)
			}
		})
	}
	inputErr := panics.Catch(func() error { return feed(queries, open, ids) })
	close(ids)
	workers.Wait()

	var errs []error
	if cause := context.Cause(queries); cause != nil {
		errs = append(errs, fmt.Errorf("reconcile: stopped early: %w", cause))
	}
	if inputErr != nil {
		errs = append(errs, fmt.Errorf("reconcile: listing the open requests: %w", inputErr))
	}
	if failures := c.report.Failures; len(failures) > 0 {
		errs = append(errs, fmt.Errorf("reconcile: %d of %d requests failed, first request %d: %w",
			len(failures), c.report.Checked, failures[0].RequestID, failures[0].Err))
	}
	return c.report, errors.Join(errs...)
}

func feed(ctx context.Context, open iter.Seq2[sonarview.RequestID, error], ids chan<- sonarview.RequestID) error {
	for id, err := range open {
		if err != nil || ctx.Err() != nil {
			return err
		}
		select {
		case ids <- id:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// check is one run.
type check struct {
	pacer    pacer
	receiver webhook.Receiver
	opts     Options

	mu     sync.Mutex
	report Report
}

func (c *check) request(ctx, queries context.Context, id sonarview.RequestID, tally *Report) error {
	request, err := c.pacer.ask(queries, id)
	if err != nil {
		return err
	}
	blind := blindSpot(request)
	for _, e := range recoverEvents(id, request) {
		if blind != nil && e.Common().Type != events.TypeDocRefused {
			break
		}
		if err := c.deliver(ctx, e, tally); err != nil {
			return fmt.Errorf("%s: %w", e.Common().Type, err)
		}
	}
	return blind
}

func (c *check) deliver(ctx context.Context, e events.Event, tally *Report) error {
	var seen receipt.Receipt
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, receipt.Key{}, &seen), c.opts.Timeout)
	defer cancel()

	switch err := c.receiver.Receive(ctx, e); {
	case err == nil && seen.Duplicate():
		tally.Duplicates++
	case err == nil:
		tally.Recovered++
	case !errtree.Only(err, webhook.ErrSkip):
		return err
	case e.Common().Type == events.TypeDocCompleted:
		return fmt.Errorf("%w (%s)", ErrCompletionSkipped, err.Error())
	default:
		tally.Skipped++
	}
	return nil
}

func (c *check) record(id sonarview.RequestID, tally Report, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.report.Checked++
	c.report.Recovered += tally.Recovered
	c.report.Duplicates += tally.Duplicates
	c.report.Skipped += tally.Skipped
	if err != nil {
		c.report.Failures = append(c.report.Failures, Failure{id, err})
	}
	if c.opts.Progress == nil {
		return
	}
	if err := panics.Catch(func() error { c.opts.Progress(c.report); return nil }); err != nil {
		c.pacer.stop(err)
	}
}
