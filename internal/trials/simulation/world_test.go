package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

const day = 24 * time.Hour

// settings are the choices that last for one history.
type settings struct {
	OwnKeyShare             int // the percentage of deliveries that our organization's key signs
	Sibling, Sole           bool
	ByToken, APIGivesReason bool
	Adopt, Archive          bool
	// The receiver always takes refusals, cancellations and expirations.
	TakesViewed, TakesSigned, TakesCompleted bool
	Replicas, Concurrency                    int
}

// world is one history. Only the goroutine whose turn it is may touch it.
type world struct {
	*stage
	*turns
	settings
	random *rand.Rand
	start  time.Time

	docs      []*document
	letters   []*letter
	firstSent map[string]time.Time // by signature, since two letters can have the same bytes
	api       apiMood
	archive   map[string][]byte
	replicas  []*replica
	started   []*replica // the dead ones too
	auditor   *replica   // it only reads, takes no turns, and never fails
	skews     []time.Duration
	runs      []*run

	deck      []step        // those that the storm draws from
	changes   []step        // those that meddling prefers
	shaky     int           // the percentage of commits that meet a fate by chance
	meddling  int           // the percentage of calls to the outside during which a step is taken
	flaky     int           // the percentage of calls to the user's code that fail by chance
	imported  bool          // there has been an import
	mended    bool          // the receiver has been given a function for completions
	mostAhead time.Duration // of any clock so far
	calls     int
	busy      int // the calls and receivers that have not returned

	lines  []line
	breach *breach
}

func newWorld(s *stage, seed uint64) *world {
	w := &world{stage: s, turns: &turns{seed: seed, taken: map[int64]bool{}}, random: rand.New(rand.NewPCG(seed, 0)),
		start: time.Now(), archive: map[string][]byte{}, firstSent: map[string]time.Time{}, api: apiWell}
	w.settings = settings{OwnKeyShare: pick(w, 0, 0, 50, 50, 100), Sibling: w.chance(65), ByToken: w.chance(40),
		APIGivesReason: w.chance(15), Adopt: w.chance(40), Archive: w.chance(40), TakesViewed: w.chance(60),
		TakesSigned: w.chance(50), Replicas: pick(w, 1, 2, 2, 3), Concurrency: pick(w, 1, 2, 8)}
	w.Sole = !w.Sibling && w.chance(40)
	w.TakesCompleted = !w.TakesSigned && !w.Archive || w.chance(70)
	w.flaky, w.shaky, w.meddling = pick(w, 0, 0, 10, 40), pick(w, 0, 0, 0, 3, 12), pick(w, 0, 30, 60)
	w.replicas, w.skews = make([]*replica, w.Replicas), make([]time.Duration, w.Replicas)
	w.auditor = w.newReplica(auditorSlot)
	w.must(w.auditor.box.Migrate(context.Background()))
	return w
}

// close lets every goroutine end, as a bubble demands.
func (w *world) close() {
	w.settle()
	w.after(time.Hour)
	for _, r := range w.started {
		_ = r.db.Close()
	}
}

// settle waits until nothing is under way.
func (w *world) settle() {
	for wait := 200 * time.Millisecond; w.busy > 0 || !w.database.idle(); wait += wait / 2 {
		if w.after(wait); wait > day {
			panic("a call never returned:\n" + w.story(nil))
		}
	}
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func pick[T any](w *world, list ...T) T { return list[w.random.IntN(len(list))] }

// line is one thing that happened. doc is nil if it concerns every document.
type line struct {
	at   time.Duration
	doc  *document
	text string
}

func (l line) String() string {
	about := ""
	if l.doc != nil {
		about = l.doc.name
	}
	return fmt.Sprintf("%16v %-4s %s", l.at.Round(time.Millisecond), about, l.text)
}

func (w *world) note(doc *document, format string, args ...any) {
	if w.breach == nil {
		w.lines = append(w.lines, line{time.Since(w.start), doc, fmt.Sprintf(format, args...)})
	}
}

func (w *world) count(group string, name any) { w.counts[fmt.Sprint(group, ": ", name)]++ }

// story returns the history of one document or, with nil, of all.
func (w *world) story(doc *document) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%+v", w.settings)
	for _, l := range w.lines {
		if doc == nil || l.doc == nil || l.doc == doc {
			fmt.Fprint(&text, "\n", l)
		}
	}
	return text.String()
}

// breach is the first promise that a history broke.
type breach struct {
	promise string
	doc     *document
}

// expect records a breach unless a promise held. The details say what was seen.
func (w *world) expect(held bool, doc *document, promise string, details ...any) {
	if !held && w.breach == nil {
		w.note(doc, "BROKEN: %s: %+v", promise, details)
		w.breach = &breach{promise, doc}
	}
}

func (w *world) must(err error) {
	w.expect(err == nil, nil, "a call succeeds while nothing fails", err)
}
