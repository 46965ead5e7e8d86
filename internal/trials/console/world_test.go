// Package console_test tries the console as its users meet it: in a browser and over HTTP,
// with a real inbox and the fake provider behind it.
package console_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// world is a service with an inbox. Its console is mounted once for each role.
type world struct {
	t        *testing.T
	provider *sonarviewtest.Server
	db       *sql.DB
	box      *inbox.Inbox
	client   *sonarview.Client
	store    inbox.Store
	options  inbox.Options
	url      string
	pdfs     string
	unhung   chan struct{} // is closed to let a receiver that hangs return
	stalled  atomic.Bool   // the API never answers
	ahead    atomic.Int64  // of the real clock
	payTime  atomic.Int64  // is how far each completion moves the clock

	mu       sync.Mutex
	failures map[string]error // of the receiver and of Adopt, by external id
	paid     map[string]int
	onStatus func(http.ResponseWriter) (answered bool)
}

var (
	quiet      = slog.New(slog.DiscardHandler)
	errBank    = errors.New("bank: POST https://bank.example/pix?key=secret: 502 Bad Gateway")
	errHang    = errors.New("the receiver hung")
	twoSigners = []events.Person{{Name: "Maria Souza", Email: "maria@example.com"}, {Name: "João Pereira", Email: "joao@example.com"}}
)

func newWorld(t *testing.T, changes ...func(*sonarview.Options, *inbox.Options)) *world {
	w := &world{t: t, pdfs: filepath.Join(t.TempDir(), "pdfs"), failures: map[string]error{}, paid: map[string]int{}}
	w.unhung = make(chan struct{})
	profile := &sonarview.Options{Organization: "org-1", MaxAttempts: 1, Logger: quiet}
	w.options = inbox.Options{Archive: inbox.Folder(w.pdfs), Logger: quiet, Now: w.now}
	for _, change := range changes {
		change(profile, &w.options)
	}
	w.provider = sonarviewtest.NewServer(&sonarviewtest.Options{Profile: profile, Wrap: w.intercepting})
	t.Cleanup(w.provider.Close)
	w.db = rig.NewDatabase(t, inbox.SQLite).Open(t, 8)
	w.client, w.store = w.provider.Client(), inbox.SQL(w.db, inbox.SQLite, "loans")
	w.box = inbox.New(w.client, w.store, w.receiver(), &w.options)
	w.must(w.box.Migrate(t.Context()))

	adopting := w.options
	adopting.Adopt = func(_ context.Context, e events.Event) (*inbox.Request, error) {
		return &inbox.Request{}, w.failureOf(e)
	}
	mux := http.NewServeMux()
	mux.Handle("/hooks", w.box)
	mux.Handle("/adopting", inbox.New(w.client, w.store, w.receiver(), &adopting))
	mux.Handle("/admin/", w.console(w.box, console.Admin))
	mux.Handle("/support/", http.StripPrefix("/support", w.console(w.box, console.Support)))
	mux.Handle("/viewer/", http.StripPrefix("/viewer/", w.console(w.box, console.Viewer)))
	mux.Handle("/replica/", w.console(inbox.New(w.client, w.store, w.receiver(), &w.options), console.Admin))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.url = server.URL
	w.provider.SetEndpoint(w.url + "/hooks")
	return w
}

func (w *world) intercepting(api http.Handler) http.Handler {
	return http.HandlerFunc(func(answer http.ResponseWriter, r *http.Request) {
		if w.stalled.Load() {
			<-r.Context().Done()
		}
		w.mu.Lock()
		onStatus := w.onStatus
		w.mu.Unlock()
		if onStatus == nil || !statusPath.MatchString(r.URL.Path) || !onStatus(answer) {
			api.ServeHTTP(answer, r)
		}
	})
}

var statusPath = regexp.MustCompile(`^/v1/requests/\d+$`)

// answerStatus lets fn answer each status query before the provider does.
func (w *world) answerStatus(fn func(http.ResponseWriter) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onStatus = fn
}

func (w *world) console(box *inbox.Inbox, role console.Role) http.Handler {
	login := func(http.ResponseWriter, *http.Request) (console.User, bool) {
		return console.User{Name: "ana", Role: role}, true
	}
	return console.New(box, login, &console.Options{Processed: console.Text{Portuguese: "pago", English: "paid"}, Logger: quiet, Now: w.now})
}

func (w *world) receiver() webhook.Receiver {
	return &webhook.Router{
		DocViewed:   func(context.Context, *events.DocViewed) error { return nil },
		DocRefused:  func(_ context.Context, e *events.DocRefused) error { return w.failureOf(e) },
		DocCanceled: func(context.Context, *events.DocCanceled) error { return nil },
		DocExpired:  func(context.Context, *events.DocExpired) error { return nil },
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			w.ahead.Add(w.payTime.Load())
			err := w.failureOf(e)
			if errors.Is(err, errHang) {
				<-w.unhung
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			if err == nil {
				w.paid[e.ExternalID]++
			}
			return err
		},
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) now() time.Time       { return time.Now().Add(time.Duration(w.ahead.Load())) }
func (w *world) pass(d time.Duration) { w.ahead.Add(int64(d)) }

// check ignores the error, since the failures are what the tests are about.
func (w *world) check() { _, _ = w.box.Check(w.t.Context()) }

func (w *world) fail(externalID string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures[externalID] = err
}

func (w *world) failureOf(e events.Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failures[e.Common().ExternalID]
}

func (w *world) wantPaid(externalID string, want int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if got := w.paid[externalID]; got != want {
		w.t.Errorf("%s was paid %d times, want %d", externalID, got, want)
	}
}

func (w *world) wantProblems(kind inbox.ProblemKind, want int) {
	w.t.Helper()
	health, err := w.box.Health(w.t.Context())
	if w.must(err); health.Problems[kind] != want {
		w.t.Fatalf("there are %d problems of the kind %s, want %d; all are %v", health.Problems[kind], kind, want, health.Problems)
	}
}

func (w *world) history(token string) inbox.History {
	w.t.Helper()
	found, err := w.box.Find(w.t.Context(), token)
	w.must(err)
	return found[0]
}

func (w *world) create(externalID string) sonarview.Request {
	return w.provider.Create(sonarviewtest.Document{ExternalID: externalID, Signers: twoSigners})
}

func (w *world) trackAs(r sonarview.Request, number sonarview.RequestID) sonarview.Request {
	w.t.Helper()
	w.must(w.box.Track(w.t.Context(), inbox.Request{ID: number, Token: r.Token, ExternalID: r.ExternalID}))
	return r
}

// open makes a signature request that is tracked and has had its first check.
func (w *world) open(externalID string) sonarview.Request {
	r := w.create(externalID)
	w.trackAs(r, r.ID)
	w.check()
	return r
}

func (w *world) complete(r sonarview.Request) sonarview.Request {
	w.t.Helper()
	w.must(w.provider.Complete(r.ID))
	return r
}

// completeVia sends the completion to another path of the service, or loses it if that is "".
func (w *world) completeVia(path string, r sonarview.Request) sonarview.Request {
	w.provider.SetEndpoint(w.url + "/" + path)
	defer w.provider.SetEndpoint(w.url + "/hooks")
	return w.complete(r)
}

func (w *world) failing(externalID string, err error) sonarview.Request {
	w.fail(externalID, err)
	return w.complete(w.open(externalID))
}

func (w *world) adopted(externalID string) sonarview.Request {
	w.provider.SetScope(events.ScopeOrganization)
	defer w.provider.SetScope(events.ScopeAccount)
	return w.completeVia("adopting", w.create(externalID))
}

// imported returns some of an import's signature requests, which were completed before it.
func (w *world) imported(completed int) (list []sonarview.Request) {
	for i := range max(completed, 21) {
		r := w.create(fmt.Sprintf("ANT-%04d", 310+i))
		if w.trackAs(r, r.ID); i < completed {
			list = append(list, w.completeVia("", r))
		}
	}
	w.check()
	return list
}

// blockArchive puts a file in the folder's place, and returns what undoes that.
func (w *world) blockArchive() func() {
	w.must(os.MkdirAll(w.pdfs, 0o700))
	w.must(os.Rename(w.pdfs, w.pdfs+"-away"))
	w.must(os.WriteFile(w.pdfs, nil, 0o600))
	return func() {
		w.must(os.Remove(w.pdfs))
		w.must(os.Rename(w.pdfs+"-away", w.pdfs))
	}
}

// month lets 30 days pass, with some loans on each, and a few webhooks lost.
func (w *world) month() {
	w.pass(-30 * 24 * time.Hour)
	for day := range 30 {
		for i := range []int{3, 4, 3, 5, 4, 1, 0}[day%7] + day/12 {
			if r := w.open(fmt.Sprintf("EMP-%04d", 1000+10*day+i)); i == 1 && day%9 == 2 {
				w.completeVia("", r)
			} else {
				w.complete(r)
			}
		}
		w.pass(24 * time.Hour)
		w.check()
	}
}
