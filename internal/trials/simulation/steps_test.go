package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// step is one thing that can happen in the storm. It is given a document to happen to.
type step struct {
	name   string
	weight int
	take   func(*world, *document)
}

// usualSteps are in every history.
var usualSteps = []step{
	{"an event happens", 22, (*world).happen},
	{"the provider tries again", 12, (*world).deliverAgain},
	{"Check", 16, func(w *world, _ *document) { w.check() }},
	{"Track", 3, func(w *world, d *document) { w.track(d.record()) }},
}

// rareSteps are each left out of some histories, so that in others a few of them meet often.
var rareSteps = []step{
	{"a sibling forges", 10, (*world).forge},
	{"a sibling plants a true refusal's reason", 4, (*world).plant},
	{"the API changes its mood", 6, (*world).changeAPI},
	{"a commit is doomed", 10, (*world).doom},
	{"a replica is killed", 1, (*world).crash},
	{"a clock jumps", 2, (*world).jump},
	{"the user's code gets a bug", 5, (*world).breakCode},
	{"the provider deletes a document", 1, (*world).delete},
	{"a kept PDF is damaged", 1, (*world).damage},
	{"Match", 1, (*world).match},
	{"Sync", 4, (*world).sync},
	{"Resend", 2, (*world).askToResend},
	{"Replay", 3, (*world).replay},
	{"ReplayAll", 2, (*world).replayAll},
	{"RunIgnored", 1, (*world).runIgnored},
	{"Retry", 3, (*world).retry},
	{"Release", 2, (*world).release},
	{"Export", 1, (*world).export},
	{"Migrate", 1, (*world).migrate},
}

// changingSteps are the rare steps that change what may run.
var changingSteps = []step{
	{"Track, with a mistake", 2, (*world).miswrite},
	{"Track, with Done", 2, (*world).setDone},
	{"Dismiss", 4, (*world).dismiss},
	{"Erase", 2, (*world).erase},
}

// storm is the part of a history in which anything can fail. The steps of one round overlap.
func (w *world) storm() {
	for _, s := range usualSteps {
		w.deck = append(w.deck, slices.Repeat([]step{s}, s.weight)...)
	}
	for _, s := range slices.Concat(rareSteps, changingSteps) {
		w.deck = append(w.deck, slices.Repeat([]step{s}, s.weight*pick(w, 0, 0, 0, 1, 1, 4))...)
	}
	w.changes = changingSteps
	defer func() { w.deck = nil }()
	cast := []*document{w.createDocument(nil)}
	rounds, importAt := 4+w.random.IntN(8), w.random.IntN(100)
	for round := 0; round < rounds && w.breach == nil; round++ {
		if round == importAt {
			cast = append(cast, w.importDocuments()...)
		}
		isOpen := func(d *document) bool { return !d.status().Final() }
		if len(cast) < 4 && w.chance(map[bool]int{true: 20, false: 60}[slices.ContainsFunc(cast, isOpen)]) {
			cast = append(cast, w.createDocument(cast[0]))
		}
		focus := pick(w, cast[len(cast)-1], pick(w, cast...))
		for range 1 + w.random.IntN(6) {
			w.take(pick(w, w.deck...), pick(w, focus, focus, pick(w, cast...)))
		}
		if w.audit(cast); w.chance(10) {
			w.problems()
		}
		long := pick(w, day, 8*day, 31*day)
		w.pass(pick(w, time.Second, time.Second, time.Minute, 6*time.Minute, 6*time.Minute, time.Hour, 25*time.Hour, long))
		if w.chance(40) {
			w.setAPI(apiWell)
		}
	}
}

// take starts a step, and waits a moment that it may outlast.
func (w *world) take(s step, d *document) {
	w.count("step", s.name)
	s.take(w, d)
	w.after(time.Duration(w.random.Int64N(int64(pick(w, 50*time.Millisecond, time.Second, 3*time.Second)))))
}

// meddle may take a step on the very document for which the inbox is waiting. A step that
// changes the record is the most likely to show a decision that has gone stale.
func (w *world) meddle(d *document, during string) {
	if w.deck != nil && !d.isExtra && w.chance(w.meddling) {
		w.count("a step is taken during", during)
		w.take(pick(w, pick(w, w.deck...), pick(w, w.deck...), pick(w, w.changes...)), d)
	}
}

func (w *world) pass(d time.Duration) {
	w.note(nil, "%v pass", d)
	w.after(d)
}

// createDocument may reuse the external id of the first. The service tracks most of its own at once.
func (w *world) createDocument(first *document) *document {
	owner, externalID := us, ""
	if first != nil && w.chance(50) {
		if externalID = first.externalID; w.Sibling && w.chance(50) {
			owner = sibling
		}
	}
	d, record := w.newDocument(owner, externalID).record()
	w.note(d, "it is created for %s, with the external id %s", d.owner, d.externalID)
	if d.notInBooks = w.chance(10); w.chance(20) {
		w.breakCode(d)
	}
	if w.chance(85) && (!w.Adopt || w.chance(40)) {
		record.ID = pick(w, d.number, d.number, d.number, d.number, 0)
		if w.track(d, record); w.chance(70) {
			w.settle()
		}
	}
	return d
}

// importDocuments tracks many old ones at once, and returns the few that later steps may touch.
func (w *world) importDocuments() []*document {
	w.count("step", "an import")
	var docs []*document
	var records []inbox.Request
	for range 24 {
		d, record := w.newDocument(us, "").record()
		d.happened = pick(w, []event{signed, completed}, []event{signed, completed}, []event{{events.TypeDocRefused, signers[0]}})
		if d.isExtra = len(docs) >= 2; d.isExtra {
			d.happened = []event{{kind: events.TypeDocExpired}}
		}
		d.past, d.mayBeTracked, d.externalIDs = slices.Clone(d.happened), true, []string{d.externalID}
		w.note(d, "it is imported, long after %v", d.past)
		docs, records = append(docs, d), append(records, record)
	}
	w.imported = true
	tracked := false
	for ; !tracked; w.settle() {
		w.call(nil, "Track an import", func(ctx context.Context, box *inbox.Inbox) error { return box.Track(ctx, records...) },
			func(_ *call, err error) { tracked = err == nil })
	}
	return docs[:2]
}

func (w *world) happen(d *document) {
	signer := pick(w, signers...)
	view, refusal := event{events.TypeDocViewed, signer}, event{events.TypeDocRefused, signer}
	choices := [][]event{{{kind: pick(w, events.TypeDocCanceled, events.TypeDocExpired)}}}
	if !d.has(refusal) {
		choices = append(choices, []event{view}, []event{refusal}, []event{refusal})
	}
	if !slices.ContainsFunc(d.happened, func(e event) bool { return e.kind == events.TypeDocRefused }) {
		choices = append(choices, []event{signed, completed}, []event{signed, completed})
	}
	if d.status().Final() || d.deleted {
		w.deliverAgain(d)
		return
	}

	w.occur(d, pick(w, choices...)...)
}

func (w *world) occur(d *document, list ...event) {
	d.happened = append(d.happened, list...)
	for _, e := range list {
		l, journey := w.announce(d, e), pick(w, "sent", "sent", "sent", "late", "lost")
		w.count("webhook", journey)
		w.note(d, "%v happens, and its webhook is %s", e, journey)
		if l.due = journey != "lost"; journey == "sent" {
			w.deliver(l)
		}
	}
}

// deliverAgain sends a letter that is due or, if there is none, repeats one.
func (w *world) deliverAgain(d *document) {
	var due, old []*letter
	for _, l := range w.letters {
		if l.doc == d && l.due {
			due = append(due, l)
		} else if l.doc == d && l.arrived && !l.forged {
			old = append(old, l)
		}
	}
	if len(due) > 0 {
		w.deliver(pick(w, due...))
	} else if len(old) > 0 {
		w.count("webhook", "repeated")
		w.deliver(pick(w, old...))
	}
}

// forge sends any event, true or not, with a reason or a link of the sibling's own.
func (w *world) forge(d *document) {
	if !w.Sibling {
		return
	}
	refusal := event{events.TypeDocRefused, pick(w, signers...)}
	view := event{events.TypeDocViewed, refusal.signer}
	e := pick(w, refusal, refusal, refusal, signed, completed, event{kind: events.TypeDocCanceled}, view)
	if len(d.happened) > 0 && w.chance(40) {
		e = pick(w, d.happened...)
	}
	w.sendForgery(&letter{doc: d, event: e, key: pick(w, accountKey, accountKey, accountKey, sibling), owner: pick(w, us, us, us, sibling)})
}

// plant sends a refusal that the API will confirm, just before or after the provider's own.
func (w *world) plant(d *document) {
	refusal := event{events.TypeDocRefused, signers[0]}
	if w.Sibling && !d.has(refusal) && !d.status().Final() && !d.deleted {
		w.occur(d, refusal)
	}
	if w.Sibling {
		w.sendForgery(&letter{doc: d, event: refusal, key: accountKey, owner: us})
	}
}

func (w *world) sendForgery(l *letter) {
	if l.forged, l.link = true, "planted"; l.kind == events.TypeDocRefused {
		l.reason = fmt.Sprint("planted reason ", len(w.letters))
	}
	w.deliver(w.seal(l))
}

func (w *world) deliver(l *letter) {
	d := l.doc
	if l.arrived = true; w.firstSent[l.header].IsZero() {
		w.firstSent[l.header] = time.Now()
	}
	d.unlocked = d.unlocked || d.isTrue(l.event)
	isEvidence := !l.forged && d.tracked && l.kind != events.TypeDocViewed
	status := 0
	w.call(d, "Dispatch "+l.String(), func(ctx context.Context, box *inbox.Inbox) error {
		if status = box.Dispatch(ctx, l.body, l.header).StatusCode; status != 200 {
			return fmt.Errorf("status %d", status)
		}
		return nil
	}, func(c *call, err error) {
		if l.kind == events.TypeDocViewed && (err == nil || c.troubled) {
			d.views++
		}
		if !errors.Is(err, errDead) {
			w.count("answer", fmt.Sprint(status, map[bool]string{true: " to a forgery"}[l.forged]))
			w.expect(slices.Contains([]int{200, 403, 503}, status), d, "a signed delivery gets 200, 403 or 503", status)
		}
		if err == nil {
			l.acknowledged, l.due, l.mustStay = true, false, l.mustStay || isEvidence
		}
	})
}

func (w *world) changeAPI(*document) {
	w.setAPI(pick(w, apiWell, apiSlow, apiSlow, apiSlow, apiSilent, apiDown, apiDown, apiUnreachable,
		apiLimiting, apiLimiting, apiClosed, apiRevoked))
}

func (w *world) setAPI(mood apiMood) {
	if w.api != mood {
		w.api = mood
		w.note(nil, "the API is %s", mood)
	}
}

func (w *world) doom(*document) {
	r := w.anyReplica()
	r.fate, r.commits = pick(w, fates...), 1+w.random.IntN(pick(w, 3, 15))
}

func (w *world) crash(*document) {
	r := w.anyReplica()
	w.note(nil, "%s is killed", r.name)
	r.kill()
}

func (w *world) jump(*document) {
	w.setClock(w.random.IntN(w.Replicas), pick(w, 0, 0, -time.Hour, 10*time.Minute, 2*day, 31*day))
}

func (w *world) setClock(slot int, skew time.Duration) {
	if w.skews[slot] == skew {
		return
	}
	w.skews[slot], w.mostAhead = skew, max(w.mostAhead, skew)
	name := "a replica that has yet to start"
	if r := w.replicas[slot]; r != nil {
		name = r.name
		r.skew.Store(int64(skew))
	}
	w.note(nil, "the clock of %s, and of any in its place, is %v ahead", name, skew)
}

func (w *world) breakCode(d *document) {
	d.bug, d.bugIn = pick(w, bugs...), pick(w, "", "", events.TypeDocRefused, events.TypeDocCompleted, events.TypeDocSigned)
	d.adoptFails, d.putFails = w.chance(30), w.chance(30)
	w.note(d, "the user's code has defects: %+v", d.defects)
}

func (w *world) delete(d *document) {
	if d.past == nil {
		d.deleted = true
		w.note(d, "the provider deletes it")
	}
}

func (w *world) damage(d *document) {
	if pdf := d.seen.PDF; pdf != nil && !d.deleted {
		w.archive[pdf.Name] = []byte("damaged")
		w.note(d, "its PDF is damaged in the archive")
	}
}
