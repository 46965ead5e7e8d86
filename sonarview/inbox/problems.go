package inbox

import (
	"context"
	"iter"
	"time"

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
