// Package inboxspeed_test compares the inbox with hand-written SQL, and with itself
// at ten times the size. `make bench` runs it.
package inboxspeed_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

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
)

var (
	key      = webhook.NewSecret("k1", secretValue)
	template = testkit.Bodies(3)[0].Bytes
	// stores are pgxstore, and inbox.SQL on PostgreSQL and on SQLite.
	stores = rig.StoreKinds[:3]
)

func tokenOf(n int64) string {
	return fmt.Sprintf("%08x-0000-4000-8000-%012d", uint32(n*2654435761), n)
}

func requestOf(n int64) inbox.Request {
	return inbox.Request{ID: sonarview.RequestID(n), Token: tokenOf(n), ExternalID: fmt.Sprint("loan-", n)}
}

func requestsUpTo(last int64) []inbox.Request {
	list := make([]inbox.Request, last)
	for i := range list {
		list[i] = requestOf(int64(i + 1))
	}
	return list
}

// deliver sends h the proven completion of signature request n, with 3 signers.
func deliver(t testing.TB, h http.Handler, n int64) {
	r := requestOf(n)
	body := bytes.Replace(bytes.Replace(template, []byte(webhooktest.Token), []byte(r.Token), 1), []byte("order-20270102"), []byte(r.ExternalID), 1)
	request := &http.Request{Method: http.MethodPost, Header: http.Header{webhook.SignatureHeader: {webhooktest.Sign(key, body)}}, ContentLength: int64(len(body))}
	request.Body = readCloser{bytes.NewReader(body)}
	w := httptest.NewRecorder()
	if h.ServeHTTP(w, request); w.Code != http.StatusOK {
		t.Errorf("answered %d", w.Code)
	}
}

type readCloser struct{ *bytes.Reader }

func (readCloser) Close() error { return nil }

// service is an inbox that pays each completion. Its API keeps no state, so that it
// adds nothing to the heap: every tenth signature request is completed.
type service struct {
	*inbox.Inbox
	store   rig.Store
	queries atomic.Int64
}

func newService(t testing.TB, kind rig.StoreKind, database rig.Database) *service {
	t.Helper()
	s := &service{store: kind.Open(t, database, "loans", connections)}
	api := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "secret") {
			fmt.Fprintf(w, `{"secrets":[{"keyId":"k1","secret":%q,"scope":"organization","organizationId":"org-1"}]}`, secretValue)
			return
		}
		s.queries.Add(1)
		n, _ := strconv.ParseInt(path.Base(r.URL.Path), 10, 64)
		status := map[bool]string{true: "completed", false: "sent"}[n%10 == 0]
		fmt.Fprintf(w, `{"token":%q,"status":%q,"signers":[{"name":"Ana","email":"ana@example.com","status":"signed"}]}`, tokenOf(n), status)
	})
	client, err := sonarview.NewClient(api, "key", &sonarview.Options{Organization: "org-1"})
	testkit.Must(t, err)
	s.Inbox = inbox.New(client, s.store, &webhook.Router{DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
		return kind.Write(ctx, pay, e.Token)
	}}, nil)
	testkit.Must(t, s.Migrate(t.Context()))
	rig.Exec(t, database.Open(t, 1), `CREATE TABLE payouts (token text)`)
	_, err = s.Check(t.Context())
	testkit.Must(t, err)
	return s
}
