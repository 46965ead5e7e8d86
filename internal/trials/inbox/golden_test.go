package inbox_test

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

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
	w.goldenAPI(nil, map[string]string{"2": "declined", "5": "declined"})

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

const goldenPDF = "%PDF-1.7\n%%EOF\n"

// goldenAPI answers for the frozen rows. The maps have the statuses of signature requests and of Ana, by number.
func (w *world) goldenAPI(statuses, anas map[string]string) {
	w.intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		number := path.Base(r.URL.Path)
		if number == "signed-file" {
			_, _ = io.WriteString(rw, goldenPDF)
			return true
		}
		_, _ = fmt.Fprintf(rw, `{"token": %q, "status": %q, "signers": [{"name": "Ana", "email": "ana@example.com", "status": %q}]}`,
			goldenToken(number), cmp.Or(statuses[number], "in_progress"), cmp.Or(anas[number], "notified"))
		return true
	})
}

func goldenRequest(n int) sonarview.Request {
	return sonarview.Request{ID: sonarview.RequestID(n), Envelope: events.Envelope{Token: goldenToken(n)}}
}

// Users keep these rows too. version2_histories.json is what the code that wrote them said about them.
func TestRowsOfVersion2OpenWhole(t *testing.T) {
	onEachStore(t, setup{unstarted: true, archive: true, proven: true}, func(t *testing.T, w *world) {
		w.pass(time.Until(goldenTime(60)))
		w.load("version2_" + string(w.kind.Dialect) + ".sql")
		w.load("version2_rows.sql")
		w.must(os.CopyFS(w.folder, os.DirFS("testdata/version2_archive")))
		w.must(w.Migrate(w.ctx))

		var histories []inbox.History
		w.must(json.Unmarshal(w.read("testdata", "version2_histories.json"), &histories))
		testkit.Equal(t, len(histories), 9)
		for _, want := range histories {
			testkit.Equal(t, w.history(want.Token), want, cmpopts.EquateEmpty())
		}
		w.must(w.pdfError("completed"))
		w.wantProblems(inbox.ProblemReceiverFailed, inbox.ProblemStray, inbox.ProblemImported, inbox.ProblemPDFFailed)
		continueVersion2(t, w)
	})
}

func continueVersion2(t *testing.T, w *world) {
	statuses := map[string]string{"1": "completed", "7": "completed", "9": "completed"}
	w.goldenAPI(statuses, map[string]string{"2": "declined", "5": "declined"})
	w.checkFor(2*day, day)
	w.must(w.pdfError("without its PDF"))
	testkit.Equal(t, w.send(goldenRequest(1), &events.DocCompleted{}), 200)
	testkit.Equal(t, w.replayAll(inbox.Selection{Ref: "completed"}).Replayed, 0) // It has been replayed already.
	testkit.Equal(t, w.effects(), 2)

	w.track(recordOf(goldenRequest(3)))
	w.must(w.Release(w.ctx, "dismissed", "imported"))
	w.check()
	testkit.Equal(t, w.effectsOf(events.TypeDocRefused), times(1, goldenRequest(2), goldenRequest(5)))
	testkit.Equal(t, w.effectsOf(events.TypeDocCanceled), times(1, goldenRequest(3), goldenRequest(6)))
	testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, goldenRequest(7)))
	w.wantProblems()
}

// tablesAndIndexes describes them in the database's own words.
func (w *world) tablesAndIndexes() []string {
	if w.kind.Dialect == dedupe.SQLite {
		return w.selectAll(`SELECT replace(sql, ' ', '') FROM sqlite_schema ORDER BY name`)
	}
	// PostgreSQL names the primary keys, and numbers a name that is taken during an upgrade.
	return w.selectAll(`SELECT replace(indexdef, schemaname, '') FROM pg_indexes
			WHERE schemaname = current_schema() AND indexname NOT LIKE '%pkey%'
		UNION ALL SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, column_default)
			FROM information_schema.columns WHERE table_schema = current_schema()
		UNION ALL SELECT conrelid::regclass || pg_get_constraintdef(oid) FROM pg_constraint
			WHERE connamespace = current_schema()::regnamespace ORDER BY 1`)
}

// This fails if the tables change with no step that takes users' databases there.
func TestOldTablesEndUpLikeNewOnes(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		for version := 1; version <= inbox.SchemaVersion; version++ {
			old := newWorld(t, w.kind, setup{unstarted: true})
			old.load(fmt.Sprintf("version%d_%s.sql", version, w.kind.Dialect))
			old.must(old.Migrate(w.ctx))
			testkit.Equal(t, old.tablesAndIndexes(), w.tablesAndIndexes())
		}
	})
}
