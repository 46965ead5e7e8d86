package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// knowledge is what the model knows of the inbox's record of a document. A call that
// failed, or has not returned, may have taken effect, so some facts come in two strengths.
type knowledge struct {
	tracked, mayBeTracked bool
	done, mayBeDone       bool
	erased, mayBeErased   bool
	externalIDs           []string // those that the record may hold now
	tracking              bool     // a Track is under way
	miswritten            bool     // a Track has given a wrong number or external id
	scrubbed              bool     // it is erased, and nothing that overlapped Erase is left

	past      []event // what had happened, and was paid, before it was imported
	unlocked  bool    // a delivery or a person has let the past run
	dismissed bool
	stopped   []events.Type // by Dismiss, with no Release since
	disowned  bool          // Adopt has said "not mine"
	refused   bool          // the receiver has returned ErrWrongOrganization
	skipped   []event

	paid  map[event][]*run // the runs that committed, in order
	views int              // the deliveries of a view that may each have run once
	seen  inbox.History    // at the last audit
}

// receipt is what the model knows of one letter.
type receipt struct {
	arrived, acknowledged bool
	mustStay              bool           // it is honest evidence about a tracked request
	standing              inbox.Standing // at the last audit, or "" if its body was not stored
}

// isTrue counts a signer who has signed or declined as one who has viewed.
func (d *document) isTrue(e event) bool {
	return d.has(e) || e.kind == events.TypeDocViewed && (d.has(completed) || d.has(event{events.TypeDocRefused, e.signer}))
}

func (d *document) isPaidPast(e event) bool { return slices.Contains(d.past, e) && !d.unlocked }

// proves reports whether the letter's key shows that it is ours.
func (w *world) proves(l *letter) bool { return l.key == us || w.Sole }

// mayHaveExpired reports whether the inbox may have removed an unproven delivery that first came then.
func (w *world) mayHaveExpired(at time.Time) bool { return time.Since(at)+w.mostAhead > 29*day }

// run is one call of the receiver.
type run struct {
	id   int
	call *call
	doc  *document
	event
	reason              string
	replayed, recovered bool
	wroteAt             time.Time
	counted             bool
}

func (r *run) String() string {
	return fmt.Sprintf("%v (recovered %v, replayed %v, reason %q)", r.event, r.recovered, r.replayed, r.reason)
}

// startRun checks what must hold whenever the receiver is called, whether or not it commits.
func (w *world) startRun(c *call, e events.Event) *run {
	base := e.Common()
	r := &run{id: len(w.runs), call: c, replayed: base.Replayed, recovered: base.Recovered}
	r.doc, r.event, r.reason = w.identify(e)
	w.runs = append(w.runs, r)

	d := r.doc
	w.expect(d.owner == us && d.isTrue(r.event), d, "nothing false runs", r)
	w.expect(d.mayBeTracked, d, "only what is tracked or adopted runs", r)
	isReplay := slices.Contains([]string{"Replay", "ReplayAll", "RunIgnored"}, c.name)
	w.expect(r.replayed == isReplay, d, "an event has Replayed set in a replay, and only there", r)
	if isReplay {
		w.expect(c.about == string(r.kind), d, "a replay runs only the type that it is given", r)
		w.expect(c.name != "RunIgnored" || d.mayBeDone, d, "RunIgnored runs only what is Done", r)
	} else {
		w.expect(!d.done, d, "nothing runs once Done is set", r)
		w.expect(slices.Contains(d.externalIDs, base.ExternalID), d, "nothing starts on a record that has since changed", r)
		w.expect(!d.isPaidPast(r.event), d, "an import does not run its past", r)
		w.expect(!slices.Contains(d.stopped, r.kind), d, "only Release runs what Dismiss has stopped", r)
	}
	return r
}

// audit compares the inbox with the model, while nothing is under way.
func (w *world) audit(docs []*document) {
	w.settle()
	fresh := w.readPayments()
	wasTracked := slices.DeleteFunc(slices.Clone(w.docs), func(d *document) bool { return !d.seen.Tracked })
	for _, d := range docs {
		found, err := w.auditor.box.Find(context.Background(), d.token)
		if d.seen = (inbox.History{}); err == nil {
			d.seen = found[0]
		} else if !errors.Is(err, inbox.ErrNotFound) {
			w.must(err)
		}
		w.auditRecord(d)
		w.auditErasure(d)
		w.auditLetters(d, fresh)
		if !slices.Contains(wasTracked, d) && isAdopted(d) {
			w.auditAdoption(d, wasTracked)
		}
	}
}

// readPayments returns the runs that have committed since the last audit.
func (w *world) readPayments() (fresh []*run) {
	rows, err := w.auditor.db.Query(`SELECT run FROM payments`)
	if w.must(err); err != nil {
		return nil
	}
	defer rows.Close()
	for rows.Next() {
		var id int
		if w.must(rows.Scan(&id)); !w.runs[id].counted {
			w.runs[id].counted, fresh = true, append(fresh, w.runs[id])
		}
	}
	w.must(rows.Err())

	slices.SortFunc(fresh, func(a, b *run) int { return a.wroteAt.Compare(b.wroteAt) })
	for _, r := range fresh {
		d := r.doc
		w.count("committed", fmt.Sprintf("%s, by %s", r.kind, r.call.name))
		w.note(d, "#%d has committed %v", r.call.id, r.event)
		before := d.paid[r.event]
		switch {
		case r.kind == events.TypeDocViewed:
			d.views--
			w.expect(d.views >= 0, d, "a view commits at most once for each delivery that was not refused", r)
		case r.call.name == "ReplayAll":
			w.expect(len(before) > 0 && !before[len(before)-1].replayed, d, "ReplayAll repeats only what is done, and only once", r)
		case r.call.name != "Replay":
			w.expect(len(before) == 0, d, "an event commits once, replays aside", r)
		}
		if d.paid == nil {
			d.paid = map[event][]*run{}
		}
		d.paid[r.event] = append(before, r)
	}
	return fresh
}

func (w *world) auditRecord(d *document) {
	h := d.seen
	w.expect(h.Tracked == d.tracked || h.Tracked && d.mayBeTracked, d, "a request is tracked by Track or Adopt, and stays so", h.Request)
	w.expect(h.Done == d.done || h.Done && d.mayBeDone, d, "Done is set by Track, and stays so", h.Request)
	w.expect(!h.Tracked || slices.Contains(d.externalIDs, h.ExternalID), d, "the record is as Track left it", h.Request)
	w.expect(!h.Imported || w.imported, d, "only an import is taken for one")
	d.tracked, d.mayBeTracked, d.done, d.mayBeDone, d.externalIDs = h.Tracked, h.Tracked, h.Done, h.Done, []string{h.ExternalID}

	marked := 0
	for e := range d.paid {
		if e.kind != events.TypeDocViewed {
			marked++
		}
	}
	w.expect(len(h.Events) == marked, d, "the history lists the events that committed", h.Events)

	// A problem does not say whose refusal it is about, and a view has no identity.
	d.stopped = nil
	for _, p := range h.Problems {
		w.expect(d.dismissed || !p.Dismissed && !p.Stopped, d, "only Dismiss silences a problem", p)
		if p.Stopped && endings[p.Type] == events.StatusCompleted && p.Kind != inbox.ProblemCompletionSkipped {
			d.stopped = append(d.stopped, signed.kind, completed.kind)
		} else if p.Stopped && endings[p.Type] != "" {
			d.stopped = append(d.stopped, p.Type)
		}
	}
}

func (w *world) auditErasure(d *document) {
	if !d.scrubbed {
		return
	}
	h := d.seen
	texts := []string{h.Failure}
	for _, delivery := range h.Deliveries {
		texts = append(texts, string(delivery.Body), delivery.Failure)
	}
	for _, p := range h.Problems {
		texts = append(texts, p.Failure)
	}
	for _, a := range h.Actions {
		texts = append(texts, a.Note)
	}
	for _, text := range texts {
		w.expect(!strings.Contains(text, personal), d, "what was erased stays erased", text)
	}
}

func (w *world) auditLetters(d *document, fresh []*run) {
	for _, l := range w.letters {
		if l.doc != d {
			continue
		}
		var stored inbox.Delivery
		if i := slices.IndexFunc(d.seen.Deliveries, func(s inbox.Delivery) bool { return s.Signature == l.header }); i >= 0 {
			stored = d.seen.Deliveries[i]
		}
		if l.acknowledged && (l.mustStay && !d.miswritten || !w.mayHaveExpired(w.firstSent[l.header])) {
			whole := bytes.Equal(stored.Body, l.body) || stored.Body == nil && d.mayBeErased
			w.expect(stored.Arrivals > 0 && whole, d, "every delivery that got 200 is stored", l)
		}
		w.expect(!l.forged || stored.Standing != inbox.StandingProven, d, "no forgery counts as proven", l)

		before := l.standing
		if l.standing = stored.Standing; stored.Body == nil {
			l.standing = ""
		}
		for _, r := range fresh {
			if r.doc == d && r.event == l.event && l.reason != "" && before != "" && l.standing != "" {
				w.auditReason(r, l, before)
			}
		}
	}
}

// auditReason compares a refusal that ran with a letter about it that was stored all the while.
func (w *world) auditReason(r *run, l *letter, before inbox.Standing) {
	switch {
	case before == inbox.StandingContradicted:
		w.expect(!l.forged || r.reason != l.reason, r.doc, "a contradicted delivery never runs", r)
	case l.standing == inbox.StandingContradicted:
	case w.proves(l), w.APIGivesReason:
		w.expect(r.reason == trueReason(r.signer), r.doc, "a refusal has its reason, if that is proven", r, l)
	default:
		isProven := r.reason == trueReason(r.signer) && slices.ContainsFunc(w.letters, func(other *letter) bool {
			return other.doc == r.doc && other.event == r.event && other.arrived && w.proves(other)
		})
		w.expect(r.reason == "" || r.reason == l.reason || isProven, r.doc, "no reason runs while it is disputed", r, l)
	}
}

func isAdopted(d *document) bool {
	return slices.ContainsFunc(d.seen.Actions, func(a inbox.Action) bool { return a.Kind == inbox.ActionAdopt })
}

func (w *world) auditAdoption(d *document, wasTracked []*document) {
	w.count("outcome", "a document is adopted")
	mayPay := func(d *document) bool { return d.has(completed) || !d.status().Final() }
	for _, other := range w.docs {
		if other == d || other.externalID != d.externalID || other.miswritten || !mayPay(other) {
			continue
		}
		// Of two that were adopted since the last audit, the first may be one that fell through.
		cameFirst := slices.Contains(wasTracked, other) || isAdopted(other) && mayPay(d)
		w.expect(!cameFirst, d, "nothing is adopted beside another with its external id", other.name)
	}
}

// problems returns the list and the health, and checks that they agree.
func (w *world) problems() (list []inbox.Problem, health inbox.Health) {
	kinds := map[inbox.ProblemKind]int{}
	for p, err := range w.auditor.box.Problems(context.Background()) {
		w.must(err)
		list = append(list, p)
		kinds[p.Kind]++
	}
	health, err := w.auditor.box.Health(context.Background())
	w.must(err)
	w.expect(maps.Equal(kinds, health.Problems), nil, "Health counts what Problems lists", kinds, health.Problems)
	w.expect((health.Err() == nil) == (len(list)+len(health.Faults) == 0), nil, "Health.Err is nil unless there is a problem or a fault")
	return list, health
}
