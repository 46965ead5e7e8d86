package sonarviewtest_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// world is the fake provider and a service that receives from it.
type world struct {
	*sonarviewtest.Server
	cache    *webhook.SecretCache
	endpoint string
	status   atomic.Int32 // if set, a proxy's answer
	got      chan events.Event
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Server: sonarviewtest.NewServer(nil), got: make(chan events.Event, 100)}
	t.Cleanup(w.Close)
	client, err := sonarview.NewClient(w.URL, w.APIKey, &sonarview.Options{MaxAttempts: 1})
	testkit.Must(t, err)
	w.cache = webhook.NewSecretCache(client.Secrets, &webhook.CacheOptions{MinInterval: time.Millisecond, Logger: testkit.Quiet})
	h := webhook.NewVerifier(w.cache, &webhook.Options{Logger: testkit.Quiet}).Handler(
		webhook.ReceiverFunc(func(_ context.Context, e events.Event) error { w.got <- e; return nil }))
	service := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if status := w.status.Load(); status != 0 {
			rw.WriteHeader(int(status))
			return
		}
		h.ServeHTTP(rw, r)
	}))
	t.Cleanup(service.Close)
	w.endpoint = service.URL
	w.SetEndpoint(w.endpoint)
	return w
}

func (w *world) create() sonarview.RequestID {
	return w.Create(sonarviewtest.Document{ExternalID: "x", Signers: []events.Person{{Name: "A"}, {Name: "B"}}}).ID
}

// received drains the events so far, as "type status".
func (w *world) received() (list []string) {
	for len(w.got) > 0 {
		e := (<-w.got).Common()
		list = append(list, string(e.Type)+" "+string(e.Status))
	}
	return list
}

func TestLifeOfEnvelopes(t *testing.T) {
	w := newWorld(t)
	signed, refused, late := w.create(), w.create(), w.create()
	testkit.Must(t, w.View(signed, 0))
	testkit.Must(t, w.View(signed, 0))
	testkit.Must(t, w.Sign(signed, 0))
	testkit.Must(t, w.Sign(signed, 1))
	testkit.Must(t, w.Refuse(refused, 1, "no"))
	testkit.Must(t, w.Cancel(refused))
	testkit.Must(t, w.Expire(late))
	testkit.Equal(t, w.received(), []string{
		"doc_viewed in_progress", "doc_viewed in_progress", "doc_signed completed", "doc_completed completed",
		"doc_refused sent", "doc_canceled canceled", "doc_expired expired",
	})
	testkit.Equal(t, w.Attempts()[0].Body, w.Attempts()[1].Body)
	for _, a := range w.Attempts() {
		testkit.Contains(t, string(a.Body), `"event_type":"`+string(a.Type)+`"`)
	}

	r, err := w.Client().Status(t.Context(), refused)
	testkit.Must(t, err)
	testkit.Equal(t, r.Declined(), []events.Signer{{Name: "B", Status: events.SignerDeclined}})

	testkit.Contains(t, w.Cancel(signed), "already completed")
	testkit.Contains(t, w.Complete(refused), "already canceled")
	open := w.create()
	testkit.Must(t, w.Refuse(open, 0, "no"))
	testkit.Contains(t, w.Complete(open), "a signer has refused")
	testkit.Contains(t, w.View(w.create(), 2), "no signer 2")
	testkit.Contains(t, w.Expire(99), "no signature request 99")
	testkit.Contains(t, w.Client().Resend(t.Context(), late), "409")
	testkit.Contains(t, w.Client().Resend(t.Context(), 99), "404")
	stranger, err := sonarview.NewClient(w.URL, "wrong", nil)
	testkit.Must(t, err)
	testkit.Contains(t, stranger.Resend(t.Context(), signed), "401")
}

func TestRetriesEndAfterSevenDaysAndResendRecovers(t *testing.T) {
	w := newWorld(t)
	w.status.Store(503)
	id := w.create()
	testkit.Must(t, w.Complete(id))
	w.Advance(6 * 24 * time.Hour)
	testkit.Equal(t, w.Pending(), 2)
	w.Advance(24 * time.Hour)
	testkit.Equal(t, w.Pending(), 0)
	w.status.Store(0)
	w.Advance(30 * 24 * time.Hour)
	testkit.Equal(t, len(w.got), 0)

	testkit.Must(t, w.Client().Resend(t.Context(), id))
	testkit.Equal(t, len(w.got), 2)
	attempts := w.Attempts()
	for i, a := range attempts {
		testkit.Equal(t, a.Body, attempts[i%2].Body)
	}
	<-w.got
	link := (<-w.got).(*events.DocCompleted).SignedFile
	testkit.Contains(t, w.Client().Download(t.Context(), io.Discard, link, 0), "403")
	var file bytes.Buffer
	testkit.Must(t, w.Client().Download(t.Context(), &file, link, id))
	testkit.Equal(t, file.Bytes(), w.PDF(id))
}

func TestGoneStopsDeliveries(t *testing.T) {
	w := newWorld(t)
	w.status.Store(410)
	id := w.create()
	testkit.Must(t, w.Complete(id))
	w.status.Store(0)
	w.Advance(time.Hour)
	testkit.Must(t, w.Client().Resend(t.Context(), id))
	testkit.Equal(t, len(w.Attempts()), 1)

	w.SetEndpoint(w.endpoint)
	testkit.Must(t, w.Client().Resend(t.Context(), id))
	testkit.Equal(t, len(w.got), 2)
}

func TestKeysScopesAndOutages(t *testing.T) {
	w := newWorld(t)
	old := w.Key("")
	testkit.Must(t, w.Cancel(w.create()))
	testkit.ErrorIs(t, (<-w.got).Common().CheckOrganization("org-1"), events.ErrUnproven)

	w.SetScope(events.ScopeOrganization)
	w.RevokeKey(old.KeyID)
	testkit.Must(t, w.Cancel(w.Create(sonarviewtest.Document{Organization: "org-2"}).ID))
	testkit.Must(t, (<-w.got).Common().CheckOrganization("org-2"))
	_, err := w.cache.Secret(t.Context(), old.KeyID)
	testkit.ErrorIs(t, err, webhook.ErrUnknownKey)

	w.SetOutage(true)
	testkit.Must(t, w.Cancel(w.create())) // under a known key
	w.RotateKey()
	testkit.Must(t, w.Expire(w.create()))
	testkit.Equal(t, w.received(), []string{"doc_canceled canceled"})
	w.SetOutage(false)
	testkit.Must(t, w.cache.Refresh(t.Context())) // The cache's backoff runs on the real clock.
	w.Advance(time.Minute)
	testkit.Equal(t, w.received(), []string{"doc_expired expired"})
}
