package inbox_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var (
	ana   = events.Person{Name: "Ana Quaresma", Email: "ana.quaresma@example.com"}
	bruno = events.Person{Name: "Bruno Valadares", Email: "bruno.valadares@example.com"}

	signed = webhooktest.NewRawRequest
)

func (w *world) must(err error) {
	w.t.Helper()
	testkit.Must(w.t, err)
}

// create makes a signature request of ours, for Ana and Bruno, and does not track it.
func (w *world) create(externalID string) sonarview.Request {
	return w.Create(sonarviewtest.Document{ExternalID: externalID, Signers: []events.Person{ana, bruno}})
}

// loan makes a signature request and tracks it.
func (w *world) loan(externalID string) sonarview.Request {
	w.t.Helper()
	r := w.create(externalID)
	w.track(recordOf(r))
	return r
}

// loans makes and tracks many.
func (w *world) loans(n int) (list []sonarview.Request) {
	w.t.Helper()
	var records []inbox.Request
	for i := range n {
		list = append(list, w.create(fmt.Sprint("loan-", i)))
		records = append(records, recordOf(list[i]))
	}
	w.track(records...)
	return list
}

func recordOf(r sonarview.Request) inbox.Request {
	return inbox.Request{ID: r.ID, Token: r.Token, ExternalID: r.ExternalID}
}

func (w *world) track(requests ...inbox.Request) {
	w.t.Helper()
	w.must(w.Track(w.ctx, requests...))
}

// check runs a check that must succeed.
func (w *world) check() inbox.Report {
	w.t.Helper()
	report, err := w.Check(w.ctx)
	w.must(err)
	return report
}

// failingCheck runs a check that must fail.
func (w *world) failingCheck() (inbox.Report, error) {
	w.t.Helper()
	report, err := w.Check(w.ctx)
	if err == nil {
		w.t.Fatalf("the check succeeded: %+v", report)
	}
	return report, err
}

func (w *world) health() inbox.Health {
	w.t.Helper()
	h, err := w.Health(w.ctx)
	w.must(err)
	return h
}

func (w *world) history(ref string) inbox.History {
	w.t.Helper()
	found, err := w.Find(w.ctx, ref)
	w.must(err)
	return only(w.t, found)
}

// delivery returns the one stored delivery of an envelope.
func (w *world) delivery(ref string) inbox.Delivery {
	w.t.Helper()
	return only(w.t, w.history(ref).Deliveries)
}

// answer returns the status that the provider's last attempt got.
func (w *world) answer() int {
	attempts := w.Attempts()
	return attempts[len(attempts)-1].StatusCode
}

// effects counts the receiver's committed writes.
func (w *world) effects() int {
	w.t.Helper()
	return rig.Count(w.t, w.db, `SELECT count(*) FROM effects`)
}

// effectsOf counts the committed writes of one type, by token.
func (w *world) effectsOf(t events.Type) map[string]int {
	w.t.Helper()
	rows, err := w.db.Query(`SELECT token FROM effects WHERE type = $1`, string(t))
	w.must(err)
	defer rows.Close()
	counts := map[string]int{}
	for rows.Next() {
		var token string
		w.must(rows.Scan(&token))
		counts[token]++
	}
	w.must(rows.Err())
	return counts
}

// times is what effectsOf gives if each of the list has n effects.
func times(n int, list ...sonarview.Request) map[string]int {
	counts := map[string]int{}
	for _, r := range list {
		counts[r.Token] = n
	}
	return counts
}

// take returns the events that the receiver has had since the last call.
func (w *world) take() []events.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	list := w.received
	w.received = nil
	return list
}

// takeOne is take where there must be one event, of type E.
func takeOne[E events.Event](w *world) E {
	w.t.Helper()
	got := only(w.t, w.take())
	e, ok := got.(E)
	if !ok {
		w.t.Fatalf("got a %T, want a %T", got, e)
	}
	return e
}

func typesOf(list []events.Event) (types []events.Type) {
	for _, e := range list {
		types = append(types, e.Common().Type)
	}
	return types
}

func only[T any](t *testing.T, list []T) T {
	t.Helper()
	if len(list) != 1 {
		t.Fatalf("got %d, want one: %+v", len(list), list)
	}
	return list[0]
}

// payload returns e as the holder of a key would write it about r, in our name.
func payload(key webhook.Secret, r sonarview.Request, e events.Event) []byte {
	b := e.Common()
	b.Token, b.ExternalID = r.Token, r.ExternalID
	b.SignedScope, b.ClaimedOrganization = key.Scope, ours
	return webhooktest.Payload(e)
}

// send posts e about r under the key that now signs our events.
func (w *world) send(r sonarview.Request, e events.Event) int {
	key := w.Key("")
	return w.post(key, payload(key, r, e))
}

// together runs fn n times at once.
func together(n int, fn func(i int) error) error {
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return fn(i) })
	}
	return group.Wait()
}

// attempt runs a check whose failures the test looks for elsewhere.
func (w *world) attempt() { _, _ = w.Check(w.ctx) }

// checkFor lets time pass in steps, with a check after each.
func (w *world) checkFor(total, step time.Duration) {
	for range total / step {
		w.pass(step)
		w.attempt()
	}
}

// run starts Run. stop ends its context, and returns its error.
func (w *world) run() (stop func() error) {
	ctx, cancel := context.WithCancel(w.ctx)
	result, box := make(chan error, 1), w.Inbox
	go func() { result <- box.Run(ctx) }()
	stop = sync.OnceValue(func() error { cancel(); return <-result })
	w.t.Cleanup(func() { _ = stop() })
	return stop
}

func (w *world) eventually(what string, done func() bool) {
	w.t.Helper()
	testkit.Eventually(w.t, 2*time.Minute, what, done)
}

// sync runs a Sync that must succeed.
func (w *world) sync(ref string) inbox.Report {
	w.t.Helper()
	report, err := w.Sync(w.ctx, ref)
	w.must(err)
	return report
}

func (w *world) retry(refs ...string) int {
	w.t.Helper()
	n, err := w.Retry(w.ctx, refs...)
	w.must(err)
	return n
}

func (w *world) problems() (list []inbox.Problem) {
	w.t.Helper()
	for problem, err := range w.Problems(w.ctx) {
		w.must(err)
		list = append(list, problem)
	}
	return list
}

// wantProblems checks the kinds that Problems lists, in any order, and that Health agrees.
func (w *world) wantProblems(want ...inbox.ProblemKind) {
	w.t.Helper()
	list, health := w.problems(), w.health()
	var listed, counted []inbox.ProblemKind
	for _, problem := range list {
		listed = append(listed, problem.Kind)
	}
	for kind, n := range health.Problems {
		counted = append(counted, slices.Repeat([]inbox.ProblemKind{kind}, n)...)
	}
	slices.Sort(listed)
	slices.Sort(counted)
	if !slices.Equal(listed, slices.Sorted(slices.Values(want))) || !slices.Equal(counted, listed) {
		w.t.Errorf("want the problems %v; Health counts %v, and Problems lists %+v", want, health.Problems, list)
	}
	if alarmed := health.Err() != nil; alarmed != (len(list)+len(health.Faults) > 0) {
		w.t.Errorf("Health.Err is %v, with the problems %v and the faults %v", health.Err(), listed, health.Faults)
	}
}

func (w *world) wantHealthy() {
	w.t.Helper()
	w.wantProblems()
	testkit.ErrorIs(w.t, w.health().Err(), nil)
}

// failFor makes the receiver fail for those signature requests alone.
func (w *world) failFor(list ...sonarview.Request) {
	failing := times(1, list...)
	w.beforeEach(func(_ context.Context, e events.Event) error {
		if failing[e.Common().Token] > 0 {
			return errBug
		}
		return nil
	})
}

// observe restarts the replica with Options.Observe, and returns a function that gives the runs so far.
func (w *world) observe() (runs func() []inbox.Observation) {
	var mu sync.Mutex
	var list []inbox.Observation
	w.options.Observe = func(_ context.Context, o inbox.Observation) {
		mu.Lock()
		defer mu.Unlock()
		list = append(list, o)
	}
	w.restart()
	return func() []inbox.Observation {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(list)
	}
}

// completeUnheard completes each of the list, and no webhook says so.
func (w *world) completeUnheard(list ...sonarview.Request) {
	w.t.Helper()
	for _, r := range list {
		w.unheard(func() error { return w.Complete(r.ID) })
	}
}

// hers makes a signature request of the sister company's.
func (w *world) hers(externalID string) sonarview.Request {
	return w.Create(sonarviewtest.Document{Organization: sister, ExternalID: externalID, Signers: []events.Person{bruno}})
}

// gate returns a channel for a receiver to wait on. The test's end opens it too.
func (w *world) gate() (opened <-chan struct{}, open func()) {
	ch := make(chan struct{})
	open = sync.OnceFunc(func() { close(ch) })
	w.t.Cleanup(open)
	return ch, open
}
