package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestDemoShowsInTheMetrics(t *testing.T) {
	s := newSite(t, nil)
	s.env = map[string]string{"DATABASE_URL": os.Getenv("DATABASE_URL"), "ADDR": "127.0.0.1:0"}
	s.serve()
	s.await("the events and the check", func() bool {
		return strings.Contains(s.log.String(), "has sent its events") && strings.Contains(s.log.String(), "no webhook had brought")
	})
	testkit.Equal(t, s.get("/healthz"), "ok\n")
	testkit.Contains(t, s.get("/metrics"), `sonarsign_deliveries_total{outcome="duplicate",type="doc_completed"}`, "sonarsign_inbox_missed 1\n")
}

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
	testkit.Omits(t, s.column(`SELECT CAST(args AS text) FROM river_job`), "/files/")
	s.awaitPDF(ours.ID)
}

func TestProfile(t *testing.T) {
	const text = `{"auth": {"header": "X-Chave"}, "organization": "filial-7", "routes": {"status": "/pedidos/{id}"}, "event": {"organization": "dono"}}`
	profile, err := sonarview.ParseProfile([]byte(text))
	testkit.Must(t, err)
	s := newSite(t, profile)
	s.provider.SetScope(events.ScopeOrganization)
	s.env["SONARVIEW_PROFILE"] = filepath.Join(t.TempDir(), "profile.json")
	_, err = s.try("", "health")
	testkit.ErrorIs(t, err, os.ErrNotExist)
	testkit.Contains(t, err, "SONARVIEW_PROFILE")

	testkit.Must(t, os.WriteFile(s.env["SONARVIEW_PROFILE"], []byte(text), 0o600))
	s.serve()
	r := s.order("order-1")
	testkit.Must(t, s.provider.Cancel(r.ID))
	s.do("sync", "order-1")
	testkit.Contains(t, s.do("find", "order-1"), `the API said "canceled"`, `"doc_canceled": proven, processed`)
}

func TestKilledReplicasJobIsRescuedInMinutes(t *testing.T) {
	s := newSite(t, nil)
	r := s.order("order-1")
	testkit.Must(t, s.provider.Complete(r.ID))
	s.do("sync", "order-1")
	sixMinutesAgo := `datetime('now', '-6 minutes')`
	if s.env["DATABASE_URL"] != "" {
		sixMinutesAgo = `now() - interval '6 minutes'`
	}
	s.exec(`UPDATE river_job SET state = 'running', attempt = 1, attempted_at = ` + sixMinutesAgo)
	s.serve()
	s.await("the rescue", func() bool { return s.column(`SELECT state FROM river_job`)[0] != "running" })
	s.awaitPDF(r.ID)
}

func TestGivenUpPDFIsCountedUntilItIsQueuedAgain(t *testing.T) {
	s := newSite(t, nil)
	failing, old, fine := s.order("order-1"), s.order("order-2"), s.order("order-3")
	testkit.Must(t, errors.Join(s.provider.Complete(failing.ID), s.provider.Complete(old.ID), s.provider.Complete(fine.ID)))
	s.do("sync", "order-1", "order-2", "order-3")
	testkit.Must(t, os.Mkdir(s.pdfPath(failing.ID), 0o750)) // A folder is in the file's way.
	s.exec(`UPDATE river_job SET max_attempts = 1`)
	for id, state := range map[int]string{2: "discarded", 3: "completed"} {
		s.exec(fmt.Sprintf(`UPDATE river_job SET state = '%s', attempt = 1, finalized_at = '2020-01-01 00:00:00' WHERE id = %d`, state, id))
	}

	s.serve()
	s.await("River's cleaner, and the last attempt", func() bool {
		return len(s.column(`SELECT id FROM river_job WHERE state <> 'discarded'`)) == 0
	})
	testkit.Contains(t, s.get("/metrics"), "sonarsign_pdfs_given_up 2\n")
	out, _ := s.try("", "health")
	testkit.Contains(t, out, "requeue tries again (2 in all)")

	testkit.Must(t, os.Remove(s.pdfPath(failing.ID)))
	testkit.Equal(t, s.do("requeue"), "PDFs queued again: 2\n")
	s.awaitPDF(failing.ID)
	s.awaitPDF(old.ID)
	testkit.Contains(t, s.get("/metrics"), "sonarsign_pdfs_given_up 0\n")
}
