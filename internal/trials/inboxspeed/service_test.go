// Package inboxspeed_test compares the inbox with hand-written SQL, with a job queue,
// and with itself at ten times the size. `make bench` runs it.
package inboxspeed_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	connections = 20
	secretValue = "a secret of thirty-two characters"
	pay         = `INSERT INTO payouts (token) VALUES ($1)`
	// templateID is the external id in the bodies of testkit.
	templateID = "order-20270102"
)

var (
	key      = webhook.NewSecret("k1", secretValue)
	template = testkit.Bodies(3)[0].Bytes

	onPgx, onSQL, onSQLite = rig.StoreKinds[0], rig.StoreKinds[1], rig.StoreKinds[2]
	// databases has one store for each. On PostgreSQL, inbox.SQL runs the statements of pgxstore.
	databases = []rig.StoreKind{onPgx, onSQLite}
)

func tokenOf(n int) string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012d", uint32(n)*2654435761, n)
}

func requestOf(n int) inbox.Request {
	return inbox.Request{ID: sonarview.RequestID(n), Token: tokenOf(n), ExternalID: fmt.Sprint("loan-", n)}
}

func requestsUpTo(last int) []inbox.Request {
	list := make([]inbox.Request, last)
	for i := range list {
		list[i] = requestOf(i + 1)
	}
	return list
}

// deliver sends h the proven completion of signature request n, with 3 signers.
func deliver(t testing.TB, h http.Handler, n int) { send(t, h, completionOf(n)) }

func completionOf(n int) []byte {
	r := requestOf(n)
	return bytes.Replace(bytes.Replace(template, []byte(webhooktest.Token), []byte(r.Token), 1), []byte(templateID), []byte(r.ExternalID), 1)
}

// viewOf returns a proven view of signature request n, whose bytes differ for each copy.
func viewOf(n, copyNumber int) []byte {
	e := &events.DocViewed{Signer: events.Person{Name: fmt.Sprint("Ana ", copyNumber), Email: "ana@example.com"}}
	e.Token, e.ExternalID = tokenOf(n), requestOf(n).ExternalID
	e.Origin = events.Origin{SignedScope: events.ScopeOrganization, ClaimedOrganization: "org-1"}
	return webhooktest.Payload(e)
}

func send(t testing.TB, h http.Handler, body []byte) {
	header := http.Header{webhook.SignatureHeader: {webhooktest.Sign(key, body)}}
	w := httptest.NewRecorder()
	reader := io.NopCloser(bytes.NewReader(body))
	h.ServeHTTP(w, &http.Request{Method: http.MethodPost, Header: header, Body: reader, ContentLength: int64(len(body))})
	if w.Code != http.StatusOK {
		t.Errorf("answered %d", w.Code)
	}
}

// api stands for the provider's. It keeps no state, so that it adds nothing to the heap:
// every tenth signature request is completed.
type api struct {
	client   *sonarview.Client
	queries  atomic.Int64
	pdfBytes atomic.Int64
	silent   atomic.Bool // no call gets an answer
	ended    <-chan struct{}
}

func newAPI(t testing.TB) *api {
	t.Helper()
	a := &api{ended: t.Context().Done()}
	routes := sonarview.Routes{Secrets: "/secrets", Status: "/status/{id}", SignedFile: "/pdf/{id}"}
	var err error
	a.client, err = sonarview.NewClient(testkit.Serve(t, a.serve), "key", &sonarview.Options{Organization: "org-1", Routes: routes})
	testkit.Must(t, err)
	return a
}

func (a *api) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case a.silent.Load():
		a.queries.Add(1)
		select {
		case <-r.Context().Done():
		case <-a.ended:
		}
	case r.URL.Path == "/secrets":
		fmt.Fprintf(w, `{"secrets":[{"keyId":"k1","secret":%q,"scope":"organization","organizationId":"org-1"}]}`, secretValue)
	case strings.HasPrefix(r.URL.Path, "/pdf/"):
		filling := io.LimitReader(testkit.Endless(' '), a.pdfBytes.Load())
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader("%PDF-1.7\n"), filling, strings.NewReader("\n%%EOF\n")))
	default:
		a.queries.Add(1)
		n, _ := strconv.Atoi(path.Base(r.URL.Path))
		status := map[bool]string{true: "completed", false: "sent"}[n%10 == 0]
		fmt.Fprintf(w, `{"token":%q,"status":%q,"signers":[{"name":"Ana","email":"ana@example.com","status":"signed"}]}`, tokenOf(n), status)
	}
}

// service is an inbox that pays each completion.
type service struct {
	*inbox.Inbox
	*api
	store  rig.Store
	broken atomic.Bool  // the receiver fails
	views  atomic.Int64 // how many the receiver has seen
	ahead  atomic.Int64 // of its clock, in nanoseconds
}

func newService(t testing.TB, kind rig.StoreKind, database rig.Database, opts *inbox.Options) *service {
	t.Helper()
	rig.Exec(t, database.Open(t, 1), `CREATE TABLE IF NOT EXISTS payouts (token text)`)
	s := assemble(kind, kind.Open(t, database, "loans", connections), newAPI(t), opts)
	testkit.Must(t, s.Migrate(t.Context()))
	s.check(t)
	return s
}

func assemble(kind rig.StoreKind, store rig.Store, api *api, opts *inbox.Options) *service {
	s, o := &service{api: api, store: store}, *cmp.Or(opts, new(inbox.Options))
	o.Logger = testkit.Quiet
	o.Now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	s.Inbox = inbox.New(api.client, store, &webhook.Router{
		DocViewed: func(context.Context, *events.DocViewed) error {
			s.views.Add(1)
			return nil
		},
		DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
			if s.broken.Load() {
				return errors.New("the bank is closed")
			}
			return kind.Write(ctx, pay, e.Token)
		},
	}, &o)
	return s
}

func (s *service) check(t testing.TB) inbox.Report {
	t.Helper()
	report, err := s.Check(t.Context())
	testkit.Must(t, err)
	return report
}

func (s *service) health(t testing.TB) inbox.Health {
	t.Helper()
	health, err := s.Health(t.Context())
	testkit.Must(t, err)
	return health
}
