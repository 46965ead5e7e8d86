package inbox_test

import (
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var binaryLiteral = regexp.MustCompile(`\b(hex|bytes)'([^']*)'`)

// load runs a file of testdata.
func (w *world) load(name string) {
	w.t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	w.must(err)
	form := map[dedupe.Dialect]string{dedupe.PostgreSQL: `'\x%s'`, dedupe.SQLite: `x'%s'`}[w.kind.Dialect]
	rig.Exec(w.t, w.db, binaryLiteral.ReplaceAllStringFunc(string(text), func(literal string) string {
		parts := binaryLiteral.FindStringSubmatch(literal)
		if parts[1] == "bytes" {
			parts[2] = hex.EncodeToString([]byte(parts[2]))
		}
		return fmt.Sprintf(form, parts[2])
	}))
}

func goldenToken(n any) string { return fmt.Sprint("00000000-0000-4000-8000-00000000000", n) }

func goldenTime(second int) time.Time { return time.Date(2027, 1, 1, 0, 0, second, 0, time.UTC) }

// Users keep these rows, so every later version must pass this test with the same files.
func TestRowsOfVersion1OpenWhole(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(t *testing.T, w *world) {
		w.pass(time.Until(goldenTime(10)))
		w.load("version1_" + string(w.kind.Dialect) + ".sql")
		w.load("version1_rows.sql")
		w.must(w.Migrate(w.ctx))
		t.Run("they are read", func(t *testing.T) { readGoldenRows(t, w) })
		t.Run("their work goes on", func(t *testing.T) { continueGoldenRows(t, w) })
	})
}

func readGoldenRows(t *testing.T, w *world) {
	body := []byte(`{"event_type":"doc_completed","token":"` + goldenToken(1) + `","status":"completed","signed_scope":"empresa","dono":"lender",` +
		`"signers":[{"name":"Ana","email":"ana@example.com","status":"signed"}],"signed_file":"https://files.example.invalid/1.pdf"}`)
	testkit.Equal(t, w.history("completed"), inbox.History{
		Request: inbox.Request{ID: 1, Token: goldenToken(1), ExternalID: "completed"},
		Tracked: true, Status: events.StatusCompleted, CheckedAt: goldenTime(3), DeliveryCount: 1,
		Actions: []inbox.Action{{Kind: inbox.ActionTrack, At: goldenTime(0)}},
		Deliveries: []inbox.Delivery{{
			Delivery: webhook.Delivery{Body: body, KeyID: "k1", KeyScope: events.ScopeOrganization, KeyOrganization: ours,
				ScopeWords: map[string]events.Scope{"empresa": events.ScopeOrganization}, OrganizationField: "dono"},
			Signature: webhooktest.Sign(webhook.NewSecret("k1", "v1"), body), Type: events.TypeDocCompleted,
			Standing: inbox.StandingProven, Outcome: inbox.OutcomeProcessed, Arrivals: 2, FirstAt: goldenTime(1), LastAt: goldenTime(2),
		}},
		Events: []inbox.Event{{Type: events.TypeDocCompleted, RequestID: 1, Token: goldenToken(1), ExternalID: "completed",
			ProcessedAt: goldenTime(1), ReplayedAt: goldenTime(4)}},
	})
	testkit.Equal(t, w.history("failed").Organization, ours)
	testkit.Equal(t, w.history("failed").Failure, "the API was down")
	testkit.Equal(t, w.delivery("failed").Failure, "the receiver was down")
	testkit.Equal(t, w.history("erased").Done, true)
	testkit.Equal(t, w.history("erased").Erased, true)
	testkit.Equal(t, w.delivery("erased").Body, nil)

	h := w.health()
	testkit.Equal(t, h.Open, 2)
	testkit.Equal(t, h.Failing, 1)
	testkit.Equal(t, h.HeldBytes, 800)
	testkit.Equal(t, h.Strays, []string{goldenToken(3)})
	testkit.Equal(t, h.LastDelivery, goldenTime(1))
	testkit.Equal(t, h.LastCheck, goldenTime(5))
}

func continueGoldenRows(t *testing.T, w *world) {
	w.pass(3 * day)
	w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		number := path.Base(r.URL.Path)
		signer := map[string]string{"2": "declined", "3": "notified", "5": "declined"}[number]
		_, _ = fmt.Fprintf(rw, `{"token": %q, "status": "in_progress", "signers": [{"name": "Ana", "email": "ana@example.com", "status": %q}]}`, goldenToken(number), signer)
		return true
	})

	testkit.Equal(t, w.send(sonarview.Request{Envelope: events.Envelope{Token: goldenToken(1)}}, &events.DocCompleted{}), 200)
	testkit.Equal(t, w.effects(), 0)
	w.must(w.Replay(w.ctx, "completed", events.TypeDocCompleted))
	testkit.Equal(t, takeOne[*events.DocCompleted](w).SignedFile, "https://files.example.invalid/1.pdf")

	report := w.check()
	report.Duplicates = 0 // The awaited refusal may run before its check, or after.
	testkit.Equal(t, report, inbox.Report{Checked: 2, Delivered: 1, Recovered: 1})
	testkit.Equal(t, w.take()[0].(*events.DocRefused).Reason, "the rate")
	testkit.Equal(t, only(t, w.history("awaited").Events).Recovered, true)

	w.track(inbox.Request{ID: 3, Token: goldenToken(3)})
	w.check()
	takeOne[*events.DocCanceled](w) // Its stored key proves it, though this API would not.
}
