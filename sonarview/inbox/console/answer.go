package console

import (
	"cmp"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// answer is the reply to "she says that she signed".
type answer struct{ Name, Headline, Detail, Tone string }

// answer goes by the history, and by what the API has just said unless fresh is nil.
func (r *reader) answer(h *inbox.History, fresh *sonarview.Request) answer {
	say := func(name, tone string, values ...any) answer {
		return answer{name, r.say("answer."+name, values...), r.say("answer." + name + ".detail"), tone}
	}
	status, signers := storedStatus(h), []events.Signer(nil)
	if fresh != nil {
		signers = fresh.Signers
		if eventOf(h, events.TypeDocCompleted) == nil {
			status = fresh.Status
		}
	}
	completion := processedCompletion(h)

	switch {
	case !h.Tracked:
		return say("untracked", "claim")
	case status == events.StatusCompleted && completion != nil:
		word := cmp.Or(r.language.of(r.options.Processed), r.say("answer.word"))
		return answer{"processed", r.say("answer.processed", word), r.say("answer.processed.detail", r.when(completion.ProcessedAt)), "good"}
	case status == events.StatusCompleted && h.Done:
		return say("signed_done", "wait")
	case status == events.StatusCompleted && len(h.Problems) > 0 && !slices.ContainsFunc(h.Problems, needsAttention):
		return say("signed_dismissed", "wait")
	case status == events.StatusCompleted && len(h.Problems) > 0:
		return say("signed_problem", "warn")
	case status == events.StatusCompleted && h.Status == status && !h.Open: // The receiver takes no completions, or an old mark counted.
		return say("signed_only", "good")
	case status == events.StatusCompleted:
		return say("signed", "warn")
	case status == events.StatusCanceled, status == events.StatusExpired:
		return say(string(status), "wait")
	case h.Done:
		return say("done", "wait")
	case countSigners(signers, events.SignerDeclined) > 0, len(signers) == 0 && eventOf(h, events.TypeDocRefused) != nil:
		return say("refused", "warn")
	case fresh == nil, !status.Known():
		return say("unknown", "wait")
	case len(signers) == 0:
		return say("open", "wait")
	}
	return say("waiting", "wait", r.number(countSigners(signers, events.SignerSigned)), r.number(len(signers)))
}

// nameRefusal adds who refused and why. A name that is only a sender's claim stays out of the headline.
func (r *reader) nameRefusal(a *answer, fresh *sonarview.Request, t timeline) {
	var who, reason string
	if fresh != nil {
		if i := slices.IndexFunc(fresh.Signers, func(s events.Signer) bool { return s.Status == events.SignerDeclined }); i >= 0 {
			who, reason = fresh.Signers[i].Name, fresh.Signers[i].Reason
		}
	}
	for _, e := range t.Entries {
		switch d := e.Delivery; {
		case d == nil || d.Type != events.TypeDocRefused || who != "" && who != e.Who:
		case d.Standing == inbox.StandingProven:
			who, reason = e.Who, cmp.Or(reason, e.Reason)
		case d.Standing == inbox.StandingConfirmed && e.Reason != "":
			a.Detail = r.say("answer.refused.claim", r.long(e.Reason))
		}
	}
	if who != "" {
		a.Headline = r.say("answer.refused.by", r.short(who))
	}
	if reason != "" {
		a.Detail = r.say("answer.refused.reason", r.long(reason))
	}
}

func needsAttention(p inbox.Problem) bool { return !p.Dismissed }

// dismissal returns the last Dismiss, or nil if no present problem is dismissed.
func dismissal(h *inbox.History) *inbox.Action {
	if !slices.ContainsFunc(h.Problems, func(p inbox.Problem) bool { return p.Dismissed }) {
		return nil
	}
	return lastAction(h, inbox.ActionDismiss)
}

func lastAction(h *inbox.History, kind inbox.ActionKind) *inbox.Action {
	for i, a := range slices.Backward(h.Actions) {
		if a.Kind == kind {
			return &h.Actions[i]
		}
	}
	return nil
}

// storedStatus adds to the last check what the true events since then have shown.
func storedStatus(h *inbox.History) events.Status {
	shows := func(t events.Type) bool {
		return eventOf(h, t) != nil || slices.ContainsFunc(h.Problems, func(p inbox.Problem) bool { return p.Type == t && isTrueEvent(p) })
	}
	switch {
	case h.Status == events.StatusCompleted, shows(events.TypeDocCompleted), shows(events.TypeDocSigned), h.PDF != nil:
		return events.StatusCompleted
	case shows(events.TypeDocCanceled):
		return events.StatusCanceled
	case shows(events.TypeDocExpired):
		return events.StatusExpired
	}
	return h.Status
}

// isTrueEvent reports whether a problem arose after its event was proven or confirmed.
func isTrueEvent(p inbox.Problem) bool {
	return slices.Contains([]inbox.ProblemKind{inbox.ProblemReceiverFailed, inbox.ProblemReceiverStuck, inbox.ProblemReceiverRefused,
		inbox.ProblemCompletionSkipped, inbox.ProblemImported}, p.Kind)
}

// processedCompletion returns nil while either event of a completion has trouble, since the
// console cannot know which of the two the service acts on.
func processedCompletion(h *inbox.History) *inbox.Event {
	completed, signed := eventOf(h, events.TypeDocCompleted), eventOf(h, events.TypeDocSigned)
	for _, p := range h.Problems {
		if p.Type == events.TypeDocCompleted && completed == nil || p.Type == events.TypeDocSigned && signed == nil {
			return nil
		}
	}
	if h.Done { // Done clears the problem of a doc_completed that never ran.
		return completed
	}
	return cmp.Or(completed, signed)
}

func eventOf(h *inbox.History, t events.Type) *inbox.Event {
	if i := slices.IndexFunc(h.Events, func(e inbox.Event) bool { return e.Type == t }); i >= 0 {
		return &h.Events[i]
	}
	return nil
}

func countSigners(signers []events.Signer, status events.SignerStatus) (n int) {
	for _, s := range signers {
		if s.Status == status {
			n++
		}
	}
	return n
}
