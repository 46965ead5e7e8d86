package inbox

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sonarview-go/sonarsign/events"
)

// ProblemKind is the cause of a [Problem]. The set is closed, so it is fit for a metric's label.
type ProblemKind string

// The kinds of problem. The inbox goes on trying, except where the comment says what it waits for.
const (
	// ProblemReceiverFailed is an error or a panic in the receiver.
	ProblemReceiverFailed ProblemKind = "receiver_failed"
	// ProblemReceiverStuck is a receiver that hangs, could not be started, or was running when the process died.
	ProblemReceiverStuck ProblemKind = "receiver_stuck"
	// ProblemReceiverRefused is a receiver that returned events.ErrWrongOrganization. It waits for Retry or Dismiss.
	ProblemReceiverRefused ProblemKind = "receiver_refused"
	// ProblemCompletionSkipped is a completion that the receiver skipped, so that nothing acted on it.
	ProblemCompletionSkipped ProblemKind = "completion_skipped"
	// ProblemPDFFailed is a PDF that could not be fetched or stored.
	ProblemPDFFailed ProblemKind = "pdf_failed"
	// ProblemAPIFailed is a status query that failed, or whose answer does not fit the profile.
	ProblemAPIFailed ProblemKind = "api_failed"
	// ProblemNotFound is a signature request that the API does not know. Correct its number, or set Done.
	ProblemNotFound ProblemKind = "not_found"
	// ProblemWrongRecord is a record whose number the API gives to another token, owner or external id. Correct it with Track.
	ProblemWrongRecord ProblemKind = "wrong_record"
	// ProblemUnnumbered is a signature request that cannot be checked until Track or Match gives its number.
	ProblemUnnumbered ProblemKind = "unnumbered"
	// ProblemUnconfirmable is an unproven refusal, under a profile whose API lists no signers. It waits for a change of settings, or for Dismiss.
	ProblemUnconfirmable ProblemKind = "unconfirmable"
	// ProblemStray is an ending that names your organization, for a token that is not tracked. It waits for Track or Dismiss.
	ProblemStray ProblemKind = "stray"
	// ProblemImported is an event from before an imported signature request's first check. It waits for Release, or for Track with Done.
	ProblemImported ProblemKind = "imported"
	// ProblemAdoptFailed is an error in Options.Adopt.
	ProblemAdoptFailed ProblemKind = "adopt_failed"
	// ProblemSameExternalID is a document that was not adopted, because another open or completed one has its external id.
	// Track it, with Done if the two are one contract.
	ProblemSameExternalID ProblemKind = "same_external_id"
)

// advice has every kind, in the order in which Health names them.
var advice = []struct {
	kind ProblemKind
	text string
}{
	{ProblemReceiverFailed, "events are failing in the receiver; Problems has the errors"},
	{ProblemReceiverStuck, "events are failing because the receiver hangs, or the process dies while it runs"},
	{ProblemReceiverRefused, "the receiver refused events as another organization's; call Retry or Dismiss"},
	{ProblemCompletionSkipped, "the receiver skips completions, so nothing acts on them; give it a function for DocCompleted"},
	{ProblemStray, "signature requests of your organization have ended but are not tracked; " +
		"call Track for each, with Done if you have already paid or closed it"},
	{ProblemSameExternalID, "documents were not adopted because another has the same external id; " +
		"call Track for each, with Done if the two are one contract"},
	{ProblemImported, "imported signature requests have events that your system may have handled already; " +
		"call Release to run them, or Track with Done"},
	{ProblemAdoptFailed, "Options.Adopt is failing; Problems has the errors"},
	{ProblemPDFFailed, "keeping PDFs is failing; Problems has the errors"},
	{ProblemAPIFailed, "status queries are failing; Problems has the errors"},
	{ProblemNotFound, "the API does not know some signature requests; correct each with Track, or set Done if the provider has deleted it; " +
		"two accounts whose inboxes share a name would also cause this"},
	{ProblemWrongRecord, "the API describes some signature requests differently from your record; correct each with Track; " +
		"two accounts whose inboxes share a name would also cause this"},
	{ProblemUnnumbered, "signature requests cannot be checked without their number; call Match, or Track with the number"},
	{ProblemUnconfirmable, "refusals are held because the API lists no signers that could confirm them; " +
		"set status.signers in the profile, or Options.SoleOrganization"},
}

// ProblemKinds lists every kind, those that hold up an event first.
func ProblemKinds() []ProblemKind {
	kinds := make([]ProblemKind, len(advice))
	for i, a := range advice {
		kinds[i] = a.kind
	}
	return kinds
}

// Problem is something about one signature request that needs a person.
type Problem struct {
	Kind  ProblemKind
	Token string
	// ExternalID is your record's, so it is empty unless Tracked.
	ExternalID string
	Tracked    bool
	// Type is the event's. It is empty for a status check or a PDF.
	Type  events.Type
	Since time.Time
	// Attempts counts the runs of the receiver, or the failed checks or downloads.
	Attempts int
	// NextTry is zero if the inbox will not try again by itself.
	NextTry time.Time
	// Failure is the last error. It is empty after Erase.
	Failure string

	// Dismissed is set only in a History, since Problems leaves those out. Stopped says that
	// Dismiss also stopped the event, so that only Release runs it.
	Dismissed, Stopped bool
}

func (t task) asProblem(externalID string, tracked bool) Problem {
	p := Problem{Kind: t.problem, Token: t.token, ExternalID: externalID, Tracked: tracked, Type: t.kind, Since: timeOf(t.problemAt),
		Attempts: t.attempts, NextTry: timeOf(t.dueAt), Failure: t.failure, Dismissed: t.dismissed, Stopped: t.state == stateStopped}
	if t.state == stateUntracked {
		p.NextTry = time.Time{}
	}
	return p
}

// Problems lists all that needs a person, oldest first. A signature request can have one
// problem for each event, for its check and for its PDF. The list is read in batches, and
// holds no connection between them, so you can act on each problem as it comes.
//
// What is wrong with the inbox as a whole is in [Health].Faults.
func (b *Inbox) Problems(ctx context.Context) iter.Seq2[Problem, error] { return b.ProblemsOf(ctx, "") }

// ProblemsOf is [Inbox.Problems] for one kind.
func (b *Inbox) ProblemsOf(ctx context.Context, kind ProblemKind) iter.Seq2[Problem, error] {
	return func(yield func(Problem, error) bool) {
		for row, err := range batches(func(last problemRow) ([]problemRow, error) { return b.tables.problems(ctx, kind, last) }) {
			if !yield(row.asProblem(row.externalID, row.tracked), err) {
				return
			}
		}
	}
}

// batches yields the rows that next gives after the last one so far, until it gives none or fails.
func batches[T any](next func(last T) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for last := *new(T); ; {
			rows, err := next(last)
			if err != nil {
				yield(*new(T), err)
			}
			if len(rows) == 0 {
				return
			}
			for _, last = range rows {
				if !yield(last, nil) {
					return
				}
			}
		}
	}
}

// Retry makes failed work due now, and returns how many tasks that is. Each ref is a token
// or an external id. With no refs, it takes every problem that is not dismissed. The next
// check does the work, and [Inbox.Run] in this process starts one at once.
//
// It never runs what waits for [Inbox.Release], or a delivery that was contradicted.
func (b *Inbox) Retry(ctx context.Context, refs ...string) (int, error) {
	tokens, err := resolve(refs, func(ref string) (string, error) { return b.tokenOf(ctx, ref) })
	if err != nil {
		return 0, err
	}
	if len(refs) == 0 {
		tokens = []string{""}
	}
	total, recorded, stamp := 0, map[string]bool{}, newStamp()
	for _, token := range tokens {
		for more := true; more && err == nil; {
			// A check may fail a task again meanwhile, so a batch with no new token is the last.
			n, known := 0, len(recorded)
			n, err = b.retryBatch(ctx, token, stamp, recorded)
			total, more = total+n, n == batchSize && (len(recorded) > known || token != "")
		}
	}
	select {
	case b.nudge <- struct{}{}:
	default:
	}
	return total, err
}

// retryBatch records one action for each token that is not in recorded yet.
func (b *Inbox) retryBatch(ctx context.Context, token string, stamp int64, recorded map[string]bool) (int, error) {
	var tokens []string
	err := b.tables.together(ctx, func(ctx context.Context) (err error) {
		if tokens, err = b.tables.retry(ctx, token, stamp); err != nil {
			return err
		}
		for _, token := range slices.Compact(slices.Sorted(slices.Values(tokens))) {
			if recorded[token] {
				continue
			}
			if err := b.tables.recordAction(ctx, token, Action{Kind: ActionRetry}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	for _, token := range tokens {
		recorded[token] = true
	}
	return len(tokens), nil
}

// Dismiss silences the present problems of a signature request, tracked or not, and
// records the note. ref is a token or an external id. If there are none, it does nothing.
//
// It also stops the events whose receiver ran and failed, and both events of a completion
// together. Their repeats then get 200, and only [Inbox.Release] runs them. Checks, the PDF
// and new events go on, and a problem of another kind shows again.
func (b *Inbox) Dismiss(ctx context.Context, ref, note string) error {
	token, err := b.tokenOf(ctx, ref)
	if err != nil {
		return err
	}
	if utf8.RuneCountInString(note) > maxNote {
		return fmt.Errorf("inbox: Dismiss: the note is over %d characters", maxNote)
	}
	return b.tables.together(ctx, func(ctx context.Context) error {
		if n, err := b.tables.dismiss(ctx, token); n == 0 {
			return err
		}
		return b.tables.recordAction(ctx, token, Action{Kind: ActionDismiss, Note: note})
	})
}
