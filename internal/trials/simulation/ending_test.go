package simulation

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// calm ends the faults of the machines. Bugs in the user's code and mistakes in its records
// remain, and whatever they hold up must be a problem, with no other problem beside.
func (w *world) calm() {
	w.note(nil, "THE FAULTS STOP")
	w.hurry()
	w.flaky, w.shaky = 0, 0
	w.setAPI(apiWell)
	for slot, r := range w.replicas {
		if w.setClock(slot, 0); r != nil {
			r.commits = 0
		}
	}
	for _, d := range w.docs {
		if d.bug == kills || d.bug == holdsLocks { // These would hold up other documents too.
			d.bug = fails
		}
	}
	w.pass(time.Hour) // The longest pause that the API can ask for.
	w.drain(0)
	for _, l := range w.letters {
		if l.due && w.chance(50) {
			w.deliver(l)
			w.settle()
		}
	}
	w.drain(25*time.Hour, 25*time.Hour, time.Minute)
	for _, d := range w.docs {
		d.scrubbed = d.erased
	}
	w.audit(w.docs)
	if slices.ContainsFunc(w.docs, w.mayStillAwait) {
		w.drain(25*time.Hour, time.Minute)
		w.audit(w.docs)
	}

	list, health := w.problems()
	for _, d := range w.docs {
		for _, e := range w.undone(d) {
			w.count("outcome", "an event is undone when the faults have stopped")
			isProblem := slices.ContainsFunc(d.seen.Problems, func(p inbox.Problem) bool { return isAbout(p, e) })
			w.expect(isProblem, d, "what is true and undone is a problem", e, d.seen.Problems)
		}
		w.expect(!w.owesPDF(d) || len(d.seen.Problems) > 0, d, "a PDF that is not kept is a problem")
		w.expect(!w.isStray(d) || len(d.seen.Problems) > 0, d, "an ending of ours that is not tracked is a problem")
		for _, p := range d.seen.Problems {
			w.count("problem", p.Kind)
			w.expect(p.Dismissed || p.Stopped || w.explains(d, p), d, "every problem has a cause that remains", p)
			w.expect(p.Dismissed != slices.Contains(list, p), d, "Problems lists all that is not dismissed", p)
		}
	}
	hasCause := map[inbox.FaultKind]bool{
		inbox.FaultWebhooksStopped: slices.ContainsFunc(w.runs, func(r *run) bool { return r.recovered && r.counted }),
		inbox.FaultNothingTracked:  !slices.ContainsFunc(w.docs, func(d *document) bool { return d.tracked }),
	}
	for _, f := range health.Faults {
		w.count("fault of the inbox", f.Kind)
		w.expect(hasCause[f.Kind], nil, "Health has no fault without a cause", f.Kind)
	}
}

// mayStillAwait is true of a refusal that is waiting a day for its webhook, because its document
// could be adopted only once another with the same external id had ended.
func (w *world) mayStillAwait(d *document) bool {
	return isAdopted(d) && slices.ContainsFunc(w.undone(d), func(e event) bool {
		return e.kind == events.TypeDocRefused && !slices.ContainsFunc(d.seen.Problems, func(p inbox.Problem) bool { return isAbout(p, e) })
	})
}

// drain makes a check after each wait.
func (w *world) drain(waits ...time.Duration) {
	for _, wait := range waits {
		w.pass(wait)
		w.check()
		w.settle()
	}
}

// undone returns the refusals and the ending that the receiver should have had, and has not.
func (w *world) undone(d *document) (list []event) {
	if !d.tracked || d.done {
		return nil
	}
	for _, e := range d.happened {
		wanted := e.kind != events.TypeDocViewed && (e != signed || w.TakesSigned) && (e != completed || w.TakesCompleted)
		skipped := slices.Contains(d.skipped, e) && (e != completed || d.paid[signed] != nil)
		if wanted && !skipped && d.paid[e] == nil && w.canLearn(d, e) {
			list = append(list, e)
		}
	}
	return list
}

// canLearn is false where the inbox cannot know of an event, and is not expected to say so:
// the request is adopted and has no number, or has ended and was deleted.
func (w *world) canLearn(d *document, e event) bool {
	unaskable := isAdopted(d) && w.cannotAsk(d)
	gone := d.deleted && slices.ContainsFunc(d.happened, func(e event) bool { return endings[e.kind] != "" && d.paid[e] != nil })
	return !unaskable && !gone || !d.mayBeErased && !d.miswritten && slices.ContainsFunc(w.letters, func(l *letter) bool {
		return l.doc == d && l.event == e && w.proves(l) && l.acknowledged && l.standing != ""
	})
}

func (w *world) cannotAsk(d *document) bool { return d.seen.ID == 0 && !w.ByToken }

func (w *world) owesPDF(d *document) bool {
	return w.Archive && d.tracked && !d.done && d.has(completed) && d.seen.PDF == nil && w.canLearn(d, completed)
}

func (w *world) isStray(d *document) bool {
	return d.owner == us && !d.tracked && !d.disowned && !d.dismissed && slices.ContainsFunc(w.letters, func(l *letter) bool {
		return l.doc == d && !l.forged && l.acknowledged && endings[l.kind] != ""
	})
}

// isAbout reports whether a problem tells a person of an event. One with the status check tells of all.
func isAbout(p inbox.Problem, e event) bool {
	areTwins := endings[p.Type] == events.StatusCompleted && endings[e.kind] == events.StatusCompleted
	return p.Type == e.kind || areTwins || p.Type == "" && p.Kind != inbox.ProblemPDFFailed
}

// explains reports whether the model knows why a problem is still there.
func (w *world) explains(d *document, p inbox.Problem) bool {
	isWrong := d.seen.ID == wrongNumber || d.seen.ExternalID != d.externalID
	switch p.Kind {
	case inbox.ProblemReceiverFailed:
		return d.hasBugIn(p.Type) && !d.done
	case inbox.ProblemReceiverStuck:
		// One delivery can carry both events of a completion, so when they are due together, one waits for the other.
		twinIsSlow := endings[p.Type] == events.StatusCompleted && endings[d.bugIn] == events.StatusCompleted && (d.bug == hangs || d.bug == ignoresTime)
		return (d.hasBugIn(p.Type) || twinIsSlow) && !d.done
	case inbox.ProblemReceiverRefused:
		return d.refused && !d.done
	case inbox.ProblemCompletionSkipped:
		signedIsHeldUp := !w.TakesCompleted && len(d.seen.Problems) > 1
		return d.has(completed) && d.paid[signed] == nil && d.paid[completed] == nil && (d.bug != "" || d.skipped != nil || signedIsHeldUp)
	case inbox.ProblemPDFFailed:
		return d.has(completed) && (d.putFails || d.deleted || isWrong || w.cannotAsk(d))
	case inbox.ProblemNotFound:
		return d.deleted && !d.done
	case inbox.ProblemWrongRecord:
		return isWrong && !d.done
	case inbox.ProblemUnnumbered:
		return w.cannotAsk(d) && !d.done
	case inbox.ProblemImported:
		return d.seen.Imported && !d.done
	case inbox.ProblemAdoptFailed:
		return d.adoptFails && !d.tracked
	case inbox.ProblemSameExternalID:
		return !d.tracked && slices.ContainsFunc(w.docs, func(other *document) bool { return other.seen.ExternalID == d.externalID })
	case inbox.ProblemStray:
		// An adoption that had a problem becomes a stray when nothing can confirm it any more.
		lostItsProof := w.Adopt && (d.mayBeErased || d.deleted || w.mayHaveExpired(w.start))
		return !d.tracked && slices.ContainsFunc(w.letters, func(l *letter) bool {
			return l.doc == d && l.arrived && l.owner == us && (endings[l.kind] != "" || lostItsProof)
		})
	}
	return false
}

// cure does what each problem advises, and then takes back what was dismissed. One cure may uncover another problem.
func (w *world) cure() {
	w.note(nil, "A PERSON FOLLOWS THE ADVICE")
	for _, d := range w.docs {
		d.defects = defects{notInBooks: d.notInBooks}
	}
	for range 6 {
		acted := false
		for _, d := range w.docs {
			for _, p := range d.seen.Problems {
				acted = w.follow(d, p) || acted
				w.settle()
			}
		}
		if !acted {
			break
		}
		w.drain(time.Minute, time.Minute) // What one check adopts, the next one asks about.
		if w.audit(w.docs); slices.ContainsFunc(w.docs, func(d *document) bool { return w.undone(d) != nil }) {
			w.drain(25*time.Hour, time.Minute) // A refusal may wait a day for its webhook.
			w.audit(w.docs)
		}
	}
	for _, d := range w.docs { // A replay must give the reason that the stored deliveries allow.
		if d.paid[event{events.TypeDocRefused, signers[0]}] != nil {
			w.replayType(d, events.TypeDocRefused)
			w.settle()
		}
	}
	w.showSignOfLife()
	w.audit(w.docs)

	list, health := w.problems()
	open := 0
	for _, d := range w.docs {
		isListed := slices.ContainsFunc(list, func(p inbox.Problem) bool { return p.Token == d.token })
		w.expect(!isListed, d, "following the advice empties the list", d.seen.Problems)
		w.expect(w.undone(d) == nil, d, "every true refusal and ending commits in the end", w.undone(d), d.seen.Problems)
		w.expect(!w.owesPDF(d) || d.deleted, d, "every PDF is kept in the end")
		w.verifyPDF(d)
		isUnknowable := d.deleted || w.cannotAsk(d)
		w.expect(d.seen.Open == d.isOpen() || isUnknowable, d, "a request is open until it has ended", d.seen.Open)
		if d.seen.Open {
			open++
		}
	}
	w.expect(health.Err() == nil, nil, "Health.Err is nil in the end", health.Err())
	w.expect(health.Open == open && health.Overdue+health.Failing == 0, nil, "Health agrees with the model", open, health)
}

// showSignOfLife ends the alarms that nothing is tracked and that webhooks have stopped.
func (w *world) showSignOfLife() {
	w.drain(25 * time.Hour)
	d, record := w.newDocument(us, "").record()
	w.track(d, record)
	w.settle()
	d.happened = []event{{kind: events.TypeDocCanceled}}
	w.deliver(w.announce(d, d.happened[0]))
	w.drain(time.Minute)
}

func (d *document) isOpen() bool { return d.tracked && !d.done && !d.status().Final() }

// follow does what a problem advises, and reports whether that is anything.
func (w *world) follow(d *document, p inbox.Problem) bool {
	switch kind := p.Kind; {
	case p.Stopped, kind == inbox.ProblemImported && (d.past == nil || w.chance(10)):
		w.release(d)
	case d.owner != us, kind == inbox.ProblemPDFFailed && d.deleted:
		if p.Dismissed {
			return false
		}
		w.dismiss(d)
	case kind == inbox.ProblemImported, kind == inbox.ProblemNotFound:
		w.setDone(d)
	case kind == inbox.ProblemStray, kind == inbox.ProblemSameExternalID, kind == inbox.ProblemWrongRecord:
		w.track(d.record())
	case kind == inbox.ProblemUnnumbered && d.deleted:
		w.track(d.record())
	case kind == inbox.ProblemUnnumbered:
		w.match(d)
	default:
		if kind == inbox.ProblemCompletionSkipped && !w.TakesCompleted {
			w.note(nil, "the receiver gets a function for DocCompleted, and every replica restarts")
			w.mended, w.replicas = true, make([]*replica, w.Replicas)
		}
		if kind == inbox.ProblemPDFFailed { // Its error names what is wrong with the record, if anything is.
			w.track(d.record())
			w.settle()
		}
		w.call(d, "Retry", func(ctx context.Context, box *inbox.Inbox) error { return errorOf(box.Retry(ctx, d.token)) }, nil)
	}
	w.count("advice", p.Kind)
	return true
}

// verifyPDF reads a PDF that is kept, and has Sync fetch it again if it is damaged.
func (w *world) verifyPDF(d *document) {
	if d.seen.PDF == nil {
		return
	}
	w.count("outcome", "a PDF is kept")
	pdf, err := w.auditor.box.PDF(context.Background(), d.token)
	if errors.Is(err, inbox.ErrDamagedPDF) && string(w.archive[d.seen.PDF.Name]) == "damaged" {
		if d.deleted {
			return
		}
		w.count("outcome", "a damaged PDF is fetched again")
		w.track(d.record())
		w.settle()
		w.sync(d)
		w.settle()
		pdf, err = w.auditor.box.PDF(context.Background(), d.token)
	}
	var content []byte
	if err == nil {
		defer pdf.Close()
		content, err = io.ReadAll(pdf)
	}
	w.expect(bytes.Equal(content, pdfOf(d.token)), d, "every kept PDF is exact", err)
}
