package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

func TestPagesSayWhatHappened(t *testing.T) {
	w := newWorld(t)
	w.get("/viewer/").want(200, "There are no documents here yet.")
	w.get("/viewer/?q=Maria").want(200, "Nothing was found for", "does not find names")
	paid, waiting := w.complete(w.open("paid")), w.open("waiting")
	w.get("/viewer/").want(200, "All is well.")

	w.stalled.Store(true)
	w.admin("request", paid.Token).want(200, "Signed and paid.", "This page shows what is stored")
	w.stalled.Store(false)
	w.provider.SetOutage(true)
	w.admin("request", paid.Token).want(200, "Signed and paid.", "This page shows what is stored", "According to a notice", "Maria Souza")
	w.admin("request", waiting.Token).want(200, "No completion is confirmed here.", "does not prove that nobody has signed")
	w.pass(time.Hour)
	w.get("/viewer/").want(200, "There is a general fault.", "The automatic check is not running")

	form := w.admin("erase", paid.Token)
	w.must(w.db.Close())
	for _, p := range []page{w.get("/viewer/"), w.get("/viewer/?q=paid"), w.admin("request", paid.Token), form.submit()} {
		p.want(503, "The database could not be reached.", "database is closed")
	}
}

func TestTheAnswer(t *testing.T) {
	w := newWorld(t)
	canceled, expired, half := w.open("canceled"), w.open("expired"), w.open("half")
	w.must(w.provider.Cancel(canceled.ID))
	w.must(w.provider.Expire(expired.ID))
	w.must(w.provider.Sign(half.ID, 0))
	w.failing("failing", errBank)
	forged := w.open("forged")
	w.deliver(completionOf(forged.Token, "forged"))

	archived := w.completeVia("", w.open("archived"))
	_, err := inbox.New(w.client, w.store, &webhook.Router{}, &w.options).Sync(t.Context(), archived.Token)
	w.must(err)

	for ref, want := range map[string]string{
		"canceled": "The document was canceled.", "expired": "The time to sign ran out.", "half": "Signatures: 1 of 2.",
		"failing": "Signed, but there is a problem.", "forged": "Signatures: 0 of 2.", "archived": "Signed by everyone.",
	} {
		w.get("/viewer/?q="+ref).want(200, want).wantNo("paid")
	}
	w.provider.SetOutage(true)
	w.get("/viewer/?q=forged").want(200, "No completion is confirmed here.", "contradicted", "We have no list of signers.")
	w.get("/viewer/?q=failing").want(200, "Signed, but there is a problem.")
}

func TestACompletionIsNotPaidWhileOneOfItsEventsWaitsForTheAPI(t *testing.T) {
	w := newWorld(t, func(_ *sonarview.Options, o *inbox.Options) { o.Archive, o.Concurrency = nil, 1 })
	r := w.open("loan")
	var toFail atomic.Int64
	toFail.Store(100)
	w.answerStatus(func(answer http.ResponseWriter) bool {
		failing := toFail.Add(-1) >= 0
		if failing {
			answer.WriteHeader(http.StatusInternalServerError)
		}
		return failing
	})
	router := w.receiver().(*webhook.Router)
	router.Default = func(context.Context, events.Event) error { return nil }
	box := inbox.New(w.client, w.store, router, &w.options)
	w.provider.SetEndpoint(testkit.Serve(t, box.ServeHTTP))
	w.complete(r)
	toFail.Store(1) // The query for doc_completed fails, and the one for doc_signed does not.
	_, _ = box.Check(t.Context())

	testkit.Equal(t, w.history(r.Token).Events[0].Type, events.TypeDocSigned)
	w.wantPaid("loan", 0)
	w.admin("request", r.Token).want(200, "Signed, but there is a problem.")
}

func TestAnAnswerThatCannotBeReadIsNoRecovery(t *testing.T) {
	w := newWorld(t)
	r := w.create("loan")
	w.answerStatus(func(answer http.ResponseWriter) bool {
		_, _ = fmt.Fprintf(answer, `{"token": %q, "status": "finalizado", "signers": []}`, r.Token)
		return true
	})
	w.trackAs(r, r.ID)
	w.check()
	w.admin("request", r.Token).want(200, "send your engineers").wantNo("answering again")
	w.answerStatus(func(http.ResponseWriter) bool { return false })
	w.admin("request", r.Token).want(200, "answering again")
}

func TestAMatchByNumberAloneSaysSo(t *testing.T) {
	w := newWorld(t)
	w.complete(w.open("someone else's"))
	w.get("/viewer/?q=0001").want(200, "found by its number")
	w.open("2")
	w.get("/viewer/?q=2").want(200, "Record").wantNo("found by its number")
}

func TestSearchTakesWhatIsPasted(t *testing.T) {
	w := newWorld(t)
	r := w.trackAs(w.create("EMP-7."), 12345)
	plain := w.open("EMP-7")
	for _, text := range []string{
		"EMP-7.", " EMP-7.\r\n", strings.ToUpper(r.Token), `"` + r.Token + `",`, "\u200e" + r.Token + "\u200b",
		"https://app.example/docs/" + r.Token + "?tab=1", "token: " + r.Token, "12345", "#12345", "nº 12.345",
	} {
		w.get("/viewer/?q="+url.QueryEscape(text)).want(200, "Record", r.Token)
	}
	w.get("/viewer/?q="+url.QueryEscape("*“EMP-7”*")).want(200, "Record", plain.Token)
	for _, text := range []string{"\x00", "\xff", "%", "99999999999999999999999", strings.Repeat("<", 5000)} {
		w.get("/viewer/?q="+url.QueryEscape(text)).want(200, "Nothing was found")
	}
}

func TestReadingChangesNothingAndEachRoleSeesItsOwn(t *testing.T) {
	w := newWorld(t)
	refused := w.open("refused")
	w.must(w.provider.Refuse(refused.ID, 0, "Veja https://site.example/secret"))
	tokens := []string{refused.Token, w.failing("failing", errBank).Token, w.complete(w.create("stray")).Token}
	w.check()
	w.completeVia("", w.open("lost"))
	histories := func() (list []inbox.History) {
		for _, ref := range append(tokens, "lost") {
			list = append(list, w.history(ref))
		}
		return list
	}
	before := histories()

	seen := map[string]string{}
	for _, path := range []string{"/viewer/", "/support/", "/admin/"} {
		w.crawl(path, func(_ string, p page) { seen[path] += p.body }, "refused", "lost", "stray")
	}
	for name := range strings.FieldsSeq("request sync retry resend export") {
		w.admin(name, before[3].Token).want(200, "Signed, but not processed yet.")
	}
	if after := histories(); !reflect.DeepEqual(before, after) {
		t.Errorf("reading changed\n%+v\ninto\n%+v", before, after)
	}
	for text, want := range map[string][3]bool{
		"[hidden link]": {true, false, false}, "secret": {false, true, true}, "://": {false, true, true}, "event_type": {false, true, true},
		`method="post"`: {false, true, true}, "page=erase": {false, false, true}, `href="http`: {},
	} {
		sees := func(path string) bool { return strings.Contains(seen[path], text) }
		if got := [3]bool{sees("/viewer/"), sees("/support/"), sees("/admin/")}; got != want {
			t.Errorf("whether a Viewer, Support and an Admin see %q: %v, want %v", text, got, want)
		}
	}
}

func TestTheTimelinesPagesShowEachEntryOnce(t *testing.T) {
	w := newWorld(t)
	w.provider.SetScope(events.ScopeOrganization)
	r := w.open("loan")
	const views, syncs = 130, 26
	for i := range views {
		e := &events.DocViewed{Signer: events.Person{Name: fmt.Sprintf("viewer-%d", i)}}
		e.Token, e.ExternalID = r.Token, "loan"
		if w.send(e); i%5 == 0 {
			_, err := w.box.Sync(t.Context(), r.Token)
			w.must(err)
		}
	}
	var names []string
	checks := 0
	for links := []string{"?page=request&token=" + r.Token}; len(links) > 0; {
		p := w.get("/viewer/" + links[0])
		names, checks = append(names, p.all(`<bdi>(viewer-\d+)`)...), checks+len(p.all(`(Check requested)`))
		links = p.all(`href="([^"#]+)#timeline" rel="next"`)
	}
	if len(names) != views || checks != syncs {
		t.Fatalf("the pages show %d views and %d checks, want %d and %d", len(names), checks, views, syncs)
	}
	for i, name := range names {
		if want := fmt.Sprintf("viewer-%d", views-1-i); name != want {
			t.Fatalf("entry %d is %s, want %s", i, name, want)
		}
	}
}
