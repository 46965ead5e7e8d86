// Package inbox_test tries the inbox from outside, on every store and on real
// databases, against the fake provider.
package inbox_test

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

const (
	day    = 24 * time.Hour
	ours   = "lender"
	sister = "sister"
)

var errBug = errors.New("the receiver has a bug")

// setup is how a world differs from the usual one. In that one, the account's key
// signs everything, so the API must confirm each event.
type setup struct {
	proven      bool // each organization's own key signs
	profile     sonarview.Options
	options     inbox.Options
	receiver    func(*world) webhook.Receiver // default: a router for all but doc_signed
	name        string                        // default: "loans"
	connections int                           // default: 4
	unstarted   bool                          // no Migrate, Track or Check has run
	archive     bool                          // PDFs are kept in a folder
	durable     bool                          // the database syncs as it does for users
	server      rig.Database                  // default: a new SQLite file, or DATABASE_URL
	only        dedupe.Dialect
	stores      []string // default: all
}

// These are for tests in which the store, or its driver, cannot matter.
var (
	oneStore      = []string{"sqlite-mattn"}
	bothDatabases = []string{"pgxstore", "sqlite-mattn"}
)

// kinds returns the stores that s is for.
func (s setup) kinds() []rig.StoreKind {
	return slices.DeleteFunc(slices.Clone(rig.StoreKinds), func(kind rig.StoreKind) bool {
		return s.only != "" && s.only != kind.Dialect || s.stores != nil && !slices.Contains(s.stores, kind.Name)
	})
}

// world is a fake provider, a database and one replica that receives its events.
type world struct {
	*sonarviewtest.Server
	*inbox.Inbox
	setup
	t        *testing.T
	ctx      context.Context
	kind     rig.StoreKind
	database rig.Database
	db       *sql.DB // the test's own
	store    rig.Store
	endpoint string
	folder   string // the archive's
	log      testkit.Buffer

	queries atomic.Int64 // status queries
	ahead   atomic.Int64 // how far the inbox's clock is from the real one

	mu       sync.Mutex
	received []events.Event
	before   webhook.ReceiverFunc
	onQuery  interceptor
	onCall   interceptor
}

type interceptor func(http.ResponseWriter, *http.Request) (answered bool)

// answering is an interceptor that gives that status to all.
func answering(status int) interceptor {
	return func(rw http.ResponseWriter, _ *http.Request) bool { rw.WriteHeader(status); return true }
}

// worlds keeps the tests under PostgreSQL's limit of connections.
var worlds = make(chan struct{}, 8)

func onEachStore(t *testing.T, s setup, test func(*testing.T, *world)) {
	t.Helper()
	t.Parallel()
	for _, kind := range s.kinds() {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			worlds <- struct{}{}
			t.Cleanup(func() { <-worlds })
			test(t, newWorld(t, kind, s))
		})
	}
}

func newWorld(t *testing.T, kind rig.StoreKind, s setup) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	w := &world{setup: s, t: t, ctx: ctx, kind: kind}
	if s.server.Source != "" {
		w.database = s.server.NewSchema(t)
	} else {
		w.database = rig.NewDatabase(t, kind.Dialect)
	}
	w.name, w.connections = cmp.Or(s.name, "loans"), cmp.Or(s.connections, 4)
	w.profile.Organization, w.profile.MaxAttempts = ours, 1
	w.options.Logger, w.options.Cache.MinInterval = w.log.Logger(), time.Millisecond
	w.options.Now, w.profile.Logger = w.now, testkit.Quiet
	if w.folder = filepath.Join(t.TempDir(), "contracts"); s.archive {
		w.options.Archive = inbox.Folder(w.folder)
	}

	switch { // Most tests cut no power, so they need not wait for the disk.
	case s.durable:
	case kind.Dialect == dedupe.SQLite:
		w.database.Source += "&_pragma=synchronous(0)&_synchronous=0"
	default:
		w.database = w.database.With(t, "synchronous_commit", "off")
	}
	w.database.Driver = kind.Driver
	w.db = w.database.Open(t, 2)
	rig.Exec(t, w.db, `CREATE TABLE effects (token text, type text)`)

	scope := events.ScopeAccount
	if s.proven {
		scope = events.ScopeOrganization
	}
	w.Server = sonarviewtest.NewServer(&sonarviewtest.Options{Profile: &w.profile, Scope: scope, Wrap: w.watch})
	t.Cleanup(w.Close)

	w.restart()
	w.endpoint = testkit.Serve(t, func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		box := w.Inbox
		w.mu.Unlock()
		box.ServeHTTP(rw, r)
	})
	w.SetEndpoint(w.endpoint)
	if !s.unstarted {
		w.must(w.Migrate(ctx))
		w.track(inbox.Request{Token: "an old contract", Done: true})
		w.check()
	}
	return w
}

func (w *world) client() *sonarview.Client {
	client, err := sonarview.NewClient(w.URL, w.APIKey, &w.profile)
	w.must(err)
	return client
}

// replica returns another inbox in the same database, with a pool of its own.
func (w *world) replica() *inbox.Inbox {
	return w.inboxOn(w.kind.Open(w.t, w.database, w.name, w.connections))
}

func (w *world) inboxOn(store inbox.Store) *inbox.Inbox {
	if w.receiver != nil {
		return inbox.New(w.client(), store, w.receiver(w), &w.options)
	}
	return inbox.New(w.client(), store, &webhook.Router{
		DocViewed:    func(ctx context.Context, e *events.DocViewed) error { return w.Receive(ctx, e) },
		DocRefused:   func(ctx context.Context, e *events.DocRefused) error { return w.Receive(ctx, e) },
		DocCompleted: func(ctx context.Context, e *events.DocCompleted) error { return w.Receive(ctx, e) },
		DocCanceled:  func(ctx context.Context, e *events.DocCanceled) error { return w.Receive(ctx, e) },
		DocExpired:   func(ctx context.Context, e *events.DocExpired) error { return w.Receive(ctx, e) },
	}, &w.options)
}

// everything is a receiver for setup that also takes doc_signed and unknown types.
func everything(w *world) webhook.Receiver { return w }

// restart replaces the world's replica with one that has the present setup.
func (w *world) restart() {
	w.store = w.kind.Open(w.t, w.database, w.name, w.connections)
	box := w.inboxOn(w.store)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Inbox = box
}

// Receive writes an effect in the event's transaction, and keeps the event.
func (w *world) Receive(ctx context.Context, e events.Event) error {
	w.mu.Lock()
	before := w.before
	w.mu.Unlock()
	if before != nil {
		if err := before(ctx, e); err != nil {
			return err
		}
	}
	if err := w.kind.Write(ctx, `INSERT INTO effects VALUES ($1, $2)`, e.Common().Token, string(e.Common().Type)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.received = append(w.received, e)
	return nil
}

// beforeEach makes the receiver call fn first, and stop if that fails.
func (w *world) beforeEach(fn webhook.ReceiverFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.before = fn
}

// failWith makes the receiver fail, or with nil work again.
func (w *world) failWith(err error) {
	w.beforeEach(func(context.Context, events.Event) error { return err })
}

// intercept shows fn each status query before the provider sees it.
func (w *world) intercept(fn interceptor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onQuery = fn
}

// breakStatus makes each status query fail, while the secrets list still works.
func (w *world) breakStatus() { w.intercept(answering(500)) }

// interceptAll is intercept for every call, those for keys and PDFs included.
func (w *world) interceptAll(fn interceptor) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.onCall = fn
}

func (w *world) watch(api http.Handler) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		onCall, onQuery := w.onCall, w.onQuery
		w.mu.Unlock()
		if onCall != nil && onCall(rw, r) {
			return
		}
		if strings.HasPrefix(r.URL.Path, "/v1/requests/") {
			w.queries.Add(1)
			if onQuery != nil && onQuery(rw, r) {
				return
			}
		}
		api.ServeHTTP(rw, r)
	})
}

// pass lets time go by for the inbox and for the provider, which retries.
func (w *world) pass(d time.Duration) {
	w.ahead.Add(int64(d))
	w.Advance(d)
}

// now is the inbox's clock.
func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }

// unheard runs steps of the provider's whose webhooks do not arrive. Their retries
// do not either, until [world.reconnect].
func (w *world) unheard(steps func() error) {
	w.t.Helper()
	w.SetEndpoint("")
	w.must(steps())
}

func (w *world) reconnect() { w.SetEndpoint(w.endpoint) }

// post delivers a body under a key, and returns the answer's status.
func (w *world) post(key webhook.Secret, body []byte) int {
	answer := httptest.NewRecorder()
	w.ServeHTTP(answer, signed(key, body))
	return answer.Code
}
