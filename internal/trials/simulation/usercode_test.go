package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// bug is how the receiver goes wrong.
type bug string

const (
	noBug       bug = "works"
	fails       bug = "fails"
	failsLate   bug = "writes and then fails"
	panics      bug = "writes and then panics"
	skips       bug = "skips"
	refuses     bug = "refuses the organization"
	hangs       bug = "waits for its timeout"
	ignoresTime bug = "ignores its timeout"
	holdsLocks  bug = "writes and then ignores its timeout"
	kills       bug = "writes and then kills the process"
)

var bugs = []bug{fails, fails, fails, failsLate, panics, skips, refuses, hangs, ignoresTime, holdsLocks, kills}

// defects are what is wrong with the user's code for one document, until a person mends it.
type defects struct {
	bug        bug
	bugIn      events.Type // "" means every type
	adoptFails bool
	putFails   bool
	notInBooks bool // Adopt finds no record of it
}

func (d defects) hasBugIn(kind events.Type) bool {
	return d.bug != "" && (d.bugIn == "" || d.bugIn == kind)
}

func (r *replica) router() *webhook.Router {
	router := new(webhook.Router)
	route(r, true, &router.DocRefused)
	route(r, true, &router.DocCanceled)
	route(r, true, &router.DocExpired)
	route(r, r.world.TakesViewed, &router.DocViewed)
	route(r, r.world.TakesSigned, &router.DocSigned)
	route(r, r.world.TakesCompleted || r.world.mended, &router.DocCompleted)
	return router
}

func route[E events.Event](r *replica, takes bool, field *func(context.Context, E) error) {
	if takes {
		*field = func(ctx context.Context, e E) error { return r.receive(ctx, e) }
	}
}

// identify returns the model's names for what the inbox has handed to the user's code.
func (w *world) identify(e events.Event) (d *document, what event, reason string) {
	d, what.kind = w.docs[slices.IndexFunc(w.docs, func(d *document) bool { return d.token == e.Common().Token })], e.Common().Type
	switch e := e.(type) {
	case *events.DocViewed:
		what.signer = e.Signer.Name
	case *events.DocRefused:
		what.signer, reason = e.Signer.Name, e.Reason
	}
	return d, what, reason
}

// errPersonal quotes a signer, as real errors do, so that Erase has to remove it.
var errPersonal = errors.New("no customer has the address ana" + personal)

func (r *replica) receive(ctx context.Context, e events.Event) error {
	w := r.world
	if w.after(0); r.dead {
		return errDead
	}
	run := w.startRun(callOf(ctx), e)
	w.busy++
	defer func() {
		w.after(time.Duration(run.id) * time.Microsecond)
		w.busy--
	}()
	d, b := run.doc, noBug
	if d.hasBugIn(run.kind) {
		b = d.bug
	} else if w.chance(w.flaky) {
		b = pick(w, bugs...)
	}
	w.count("receiver", b)
	w.note(d, "#%d runs %v, and the receiver %s", run.call.id, run, b)

	w.meddle(d, "a run of the receiver")
	w.soon(labelOf(ctx, d.name))
	switch b {
	case fails:
		return errPersonal
	case skips:
		d.skipped = append(d.skipped, run.event)
		return webhook.ErrSkip
	case refuses:
		d.refused = true
		return events.ErrWrongOrganization
	case hangs:
		<-ctx.Done()
		return ctx.Err()
	case ignoresTime:
		w.after(100 * time.Second)
		ctx = context.WithoutCancel(ctx)
	}
	if err := w.pay(ctx, run); err != nil {
		return err
	}
	switch b {
	case failsLate:
		return errPersonal
	case panics:
		panic(errPersonal)
	case holdsLocks:
		w.after(100 * time.Second)
	case kills:
		r.kill()
	}
	return nil
}

// pay writes in the transaction of the event's mark.
func (w *world) pay(ctx context.Context, run *run) error {
	tx, err := inbox.Tx(ctx)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO payments (run) VALUES ($1)`, run.id); err != nil {
		return err
	}
	run.wroteAt = time.Now()
	return nil
}

func (r *replica) adopt(ctx context.Context, e events.Event) (*inbox.Request, error) {
	w := r.world
	if w.soon(labelOf(ctx, "adopt"+e.Common().Token)); r.dead {
		return nil, errDead
	}
	d, what, _ := w.identify(e)
	w.expect(d.owner == us && d.isTrue(what), d, "Adopt is asked only about true events of ours", what)
	w.meddle(d, "Adopt")
	answer := "finds it"
	defer func() {
		w.count("Adopt", answer)
		w.note(d, "#%d Adopt %s", callOf(ctx).id, answer)
	}()
	switch {
	case d.adoptFails || w.chance(w.flaky):
		answer = "fails"
		return nil, errPersonal
	case d.notInBooks:
		answer, d.disowned = "does not find it", true
		return nil, nil
	}
	if d.mayBeTracked = true; !d.tracked {
		d.externalIDs = append(d.externalIDs, d.externalID)
	}
	return &inbox.Request{ID: pick(w, 0, d.number)}, nil
}

// archive is the shared store of PDFs, as one replica reaches it.
type archive struct{ *replica }

func (a archive) Put(ctx context.Context, name string, pdf io.ReadSeeker) error {
	w := a.world
	if w.soon(labelOf(ctx, name)); a.dead {
		return errDead
	}
	content, err := io.ReadAll(pdf)
	i := slices.IndexFunc(w.docs, func(d *document) bool { return bytes.Equal(content, pdfOf(d.token)) })
	if i < 0 {
		w.expect(false, nil, "only a document's own PDF is kept", name, string(content), err)
		return nil
	}
	d := w.docs[i]
	w.expect(d.owner == us && d.has(completed), d, "only the PDF of a completion of ours is kept")
	w.meddle(d, "Put")
	result := "succeeds"
	if d.putFails {
		result = "fails"
	} else if w.chance(w.flaky) {
		result = pick(w, "fails", "stores and then fails", "stores and then kills the process")
	}
	w.count("Put", result)
	w.note(d, "#%d Put %s", callOf(ctx).id, result)
	if result != "fails" {
		w.archive[name] = content
	}
	switch result {
	case "succeeds":
		return nil
	case "stores and then kills the process":
		a.kill()
	}
	return errors.New("the archive is full")
}

func (a archive) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if a.replica != a.world.auditor {
		a.world.soon(labelOf(ctx, name))
	}
	content, ok := a.world.archive[name]
	if !ok {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return io.NopCloser(bytes.NewReader(content)), nil
}
