package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// These tests use SQLite, or for the demo DATABASE_URL if it is set. The trial in
// internal/trials runs this program with replicas, crashes and outages.

// serving runs start on a free port until the test ends, and returns its URL and log.
func serving(t *testing.T, start func(context.Context, net.Listener) error) (string, *testkit.Buffer) {
	t.Helper()
	logged := new(testkit.Buffer)
	log.SetOutput(logged)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	stopped := make(chan error)
	go func() { stopped <- start(t.Context(), listener) }()
	t.Cleanup(func() {
		testkit.ErrorIs(t, <-stopped, nil)
		log.SetOutput(os.Stderr)
	})
	return "http://" + listener.Addr().String(), logged
}

func get(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url)
	testkit.Must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	testkit.Must(t, err)
	return string(body)
}

func TestDemoShowsInTheMetrics(t *testing.T) {
	url, logged := serving(t, func(ctx context.Context, l net.Listener) error {
		return demo(ctx, config{databaseURL: os.Getenv("DATABASE_URL")}, l)
	})
	testkit.Eventually(t, time.Minute, "the events and the check", func() bool {
		return strings.Contains(logged.String(), "has sent its events") && strings.Contains(logged.String(), "daily check")
	})
	testkit.Equal(t, get(t, url+"/healthz"), "ok\n")
	metrics := get(t, url+"/metrics")
	testkit.Contains(t, metrics, `sonarsign_deliveries_total{outcome="duplicate",type="doc_completed"}`,
		"sonarsign_secrets_age_seconds ", "sonarsign_recovered_events_total ", `sonarsign_daily_checks_total{failed="false"} 1`)
	testkit.Omits(t, metrics, "sonarsign_recovered_events_total 0")
}

func TestOrders(t *testing.T) {
	provider := sonarviewtest.NewServer(nil)
	t.Cleanup(provider.Close)
	s, err := newService(t.Context(), config{baseURL: provider.URL, apiKey: provider.APIKey, dataDir: filepath.Join(t.TempDir(), "a b?#%")})
	testkit.Must(t, err)
	url, logged := serving(t, s.serve)
	testkit.Eventually(t, time.Minute, "the first check", func() bool { return strings.Contains(logged.String(), "daily check") })
	provider.SetEndpoint(url + "/hooks/sign")

	early := provider.Create(sonarviewtest.Document{ExternalID: "order-1"})
	foreign := provider.Create(sonarviewtest.Document{ExternalID: "invoice-1"})
	testkit.Must(t, errors.Join(provider.View(early.ID, 0), provider.Cancel(foreign.ID)))
	testkit.Equal(t, []int{provider.Attempts()[0].StatusCode, provider.Attempts()[1].StatusCode}, []int{503, 200})
	testkit.Must(t, s.addOrder(t.Context(), early))

	forge := func() int {
		e := &events.DocCompleted{Base: events.Base{Envelope: early.Envelope}, SignedFile: provider.URL + "/files/2"}
		e.Status = events.StatusCompleted
		signed := webhooktest.NewRequest(provider.Key(""), e)
		r, err := http.NewRequest(http.MethodPost, url+"/hooks/sign", signed.Body)
		testkit.Must(t, err)
		r.Header = signed.Header
		r.Header.Set("Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
		resp, err := http.DefaultClient.Do(r)
		testkit.Must(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	testkit.Equal(t, forge(), 503)
	provider.SetEndpoint("")
	testkit.Must(t, provider.Complete(early.ID))
	testkit.Equal(t, forge(), 200) // It is true now, but its link is not used.
	testkit.Contains(t, logged, "trace_id=0af7651916cd43dd8448eb211c80319c")
	provider.SetEndpoint(url + "/hooks/sign")
	provider.Advance(time.Hour)

	var status, history string
	testkit.Must(t, s.db.QueryRow(`SELECT status, (SELECT group_concat(event) FROM order_history) FROM orders`).Scan(&status, &history))
	testkit.Equal(t, status+": "+history, "completed: doc_completed,doc_viewed")
	var pdf []byte
	testkit.Eventually(t, time.Minute, "the PDF", func() bool {
		pdf, err = os.ReadFile(filepath.Join(s.archive, fmt.Sprint(early.ID, ".pdf")))
		return err == nil
	})
	testkit.Equal(t, pdf, provider.PDF(early.ID))
}
