package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestOnlyTrueEventsOfOurOrdersAreApplied(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	ours := s.order("order-1")
	hers := s.provider.Create(sonarviewtest.Document{ExternalID: "order-1", Organization: "org-sister"})
	testkit.Must(t, s.provider.Cancel(hers.ID))
	testkit.Equal(t, s.provider.Attempts()[0].StatusCode, 200)

	forge := func() int {
		e := &events.DocCompleted{Base: events.Base{Envelope: ours.Envelope}, SignedFile: s.provider.URL + "/files/2"}
		e.Status = events.StatusCompleted
		body := webhooktest.Payload(e)
		r, err := http.NewRequest(http.MethodPost, s.url+"/hooks/sign", bytes.NewReader(body))
		testkit.Must(t, err)
		r.Header.Set(webhook.SignatureHeader, webhooktest.Sign(s.provider.Key(""), body))
		r.Header.Set("Traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
		resp, err := http.DefaultClient.Do(r)
		testkit.Must(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	testkit.Equal(t, forge(), 503)
	testkit.Equal(t, s.history(), nil)

	s.provider.SetEndpoint("")
	testkit.Must(t, s.provider.Complete(ours.ID))
	testkit.Equal(t, forge(), 200) // It is true now, but its link is not used.
	testkit.Contains(t, s.log, "trace_id=0af7651916cd43dd8448eb211c80319c")
	testkit.Equal(t, s.history(), []string{"order-1 doc_completed"})
	testkit.Equal(t, s.column(`SELECT status FROM orders`), []string{"completed"})
	s.sync("order-1")
	s.awaitPDF(ours)
}

func TestDocumentMadeByHandIsAdopted(t *testing.T) {
	s := newSiteWithProfile(t,
		`{"auth": {"header": "X-Chave"}, "organization": "filial-7", "routes": {"status": "/pedidos/{id}"}, "event": {"organization": "dono"}}`)
	s.provider.Key("org-sister") // It is listed before the service first asks for the keys.
	s.provider.Key("")
	s.serve()
	s.do("add", "order-1")
	s.do("add", "order-2")
	s.exec(`INSERT INTO orders VALUES ('last-year', 0, 'old', '', 'completed')`)

	ours := s.provider.Create(sonarviewtest.Document{ExternalID: "order-1"})
	testkit.Must(t, s.provider.Complete(ours.ID))
	for _, d := range []sonarviewtest.Document{
		{ExternalID: "order-2", Organization: "org-sister"}, {ExternalID: "last-year"}, {ExternalID: "staging-1"},
	} {
		testkit.Must(t, s.provider.Complete(s.provider.Create(d).ID))
	}
	testkit.Equal(t, s.provider.Pending(), 0)
	testkit.Equal(t, s.history(), []string{"order-1 doc_completed"})
	testkit.Equal(t, s.column(`SELECT token FROM sonarsign_requests`), []string{ours.Token})
	s.sync("order-1")
	s.awaitPDF(ours)
}

func TestFaultsAndProblemsShowInTheMetrics(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	missed, orphan := s.order("order-1"), s.order("order-2")
	s.exec(`DELETE FROM orders WHERE id = 'order-2'`)
	testkit.Must(t, s.provider.Cancel(orphan.ID))
	s.provider.SetEndpoint("")
	testkit.Must(t, s.provider.Complete(missed.ID))
	s.sync("order-1")
	testkit.Contains(t, s.get("/metrics"),
		`sonarsign_inbox_fault{kind="webhooks_stopped"} 1`, `sonarsign_inbox_fault{kind="no_checks"} 0`,
		`sonarsign_inbox_problems{kind="receiver_failed"} 1`, `sonarsign_inbox_problems{kind="stray"} 0`,
		`sonarsign_receiver_runs_total{result="failed",trigger="live",type="doc_canceled"} 1`)
	testkit.Equal(t, s.get("/healthz"), "ok\n")
}

func TestReplayRepairsAndDoublesNothing(t *testing.T) {
	s := newSite(t, nil)
	s.serve()
	signed := s.order("order-1")
	refused := s.order("order-2", events.Person{Name: "Ana", Email: "casa@example.com"}, events.Person{Name: "Rui", Email: "casa@example.com"})
	testkit.Must(t, s.provider.Complete(signed.ID))
	testkit.Must(t, errors.Join(s.provider.Refuse(refused.ID, 0, "No."), s.provider.Refuse(refused.ID, 1, "Never.")))
	want := []string{"order-1 doc_completed", "order-2 doc_refused Never.", "order-2 doc_refused No."}
	testkit.Equal(t, s.history(), want)

	// As if a bug had acknowledged the events and done nothing.
	s.exec(`DELETE FROM order_history`)
	s.exec(`DELETE FROM river_job`)
	s.exec(`UPDATE orders SET status = 'sent'`)
	box := s.inbox()
	for range 2 {
		testkit.Must(t, box.Replay(t.Context(), "order-1", events.TypeDocCompleted))
		testkit.Must(t, box.Replay(t.Context(), "order-2", events.TypeDocRefused))
		testkit.Equal(t, s.history(), want)
	}
	testkit.Equal(t, s.column(`SELECT status FROM orders WHERE id = 'order-1'`), []string{"completed"})
	testkit.Equal(t, s.column(`SELECT kind FROM river_job`), []string{"signed_mail"})

	// With the bodies gone, the refusals come from the API and have no reason.
	testkit.Must(t, box.Erase(t.Context(), "order-2"))
	testkit.Must(t, box.Replay(t.Context(), "order-2", events.TypeDocRefused))
	testkit.Equal(t, s.history(), want)
}

func TestQueuedPDFJobsAreHandedToTheInbox(t *testing.T) {
	s := newSite(t, nil)
	var requests []sonarview.Request
	for i, state := range []string{"available", "retryable", "running", "discarded"} {
		r := s.order(state)
		testkit.Must(t, s.provider.Complete(r.ID))
		s.sync(state)
		requests = append(requests, r)
		s.exec(fmt.Sprintf(`UPDATE river_job SET kind = 'archive_pdf', args = jsonb('{"request_id": %d}'), state = '%s',
			attempt = 12, max_attempts = 12, finalized_at = CASE WHEN %t THEN created_at END WHERE id = %d`,
			r.ID, state, state == "discarded", i+1))
	}
	s.exec(`DELETE FROM sonarsign_pdfs`)
	s.exec(`DROP TABLE service_steps`)
	testkit.Must(t, os.RemoveAll(filepath.Join(s.env["DATA_DIR"], "archive")))

	s.serve()
	for _, r := range requests {
		s.awaitPDF(r)
	}
	testkit.Equal(t, len(s.history()), len(requests))
}
