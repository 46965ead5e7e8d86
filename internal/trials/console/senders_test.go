package console_test

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

func completionOf(token, externalID string) *events.DocCompleted {
	e := &events.DocCompleted{}
	e.Token, e.ExternalID = token, externalID
	return e
}

func TestWhatOthersWroteStaysText(t *testing.T) {
	const odd = `"><img src=x id=odd>'</pre></title>` + "\u202e\u2066{{.}}%s"
	b, w := newBrowser(t), newWorld(t)
	r := w.provider.Create(sonarviewtest.Document{ExternalID: odd, Signers: []events.Person{{Name: odd, Email: odd}}})
	w.trackAs(r, r.ID)
	w.fail(odd, errors.New(odd))
	w.must(w.provider.Refuse(r.ID, 0, odd))
	w.admin("dismiss", r.Token).submit("note", odd)
	w.check()
	w.send(completionOf("../a\nb?c#d"+odd, odd))
	w.send(completionOf(fmt.Sprint(r.ID), "")) // This token is also a number.
	w.wantProblems(inbox.ProblemStray, 2)

	shown := 0
	w.crawl("/admin/", func(address string, p page) {
		if !strings.Contains(p.body, "id=odd") {
			return
		}
		b.open(w.url + address)
		if run(b, chromedp.Evaluate[bool](`!!document.querySelector("img, #odd")`)) {
			t.Errorf("%s has the sender's markup", address)
		}
		if text := b.text() + run(b, chromedp.Title()); strings.ContainsAny(text, "\u202e\u2066") {
			t.Errorf("%s has a right-to-left control: %+q", address, text)
		}
		shown++
	}, odd)
	if shown < 10 {
		t.Errorf("only %d pages showed the text", shown)
	}

	// The name, the address, the reason, the note, the error and the external id.
	if got := strings.Count(w.admin("request", r.Token).text(), `<img src=x id=odd>'</pre></title>[U+202E][U+2066]{{.}}%s`); got < 6 {
		t.Errorf("the text is shown %d times", got)
	}

	b.open(w.url + "/admin/?page=problems&kind=stray")
	b.follow(chromedp.Click(chromedp.CSS(".rows a")))
	b.press("details")
	b.press("Back to the document")
	b.press("Mark as settled")
	b.confirm("Mark as settled")
	w.wantProblems(inbox.ProblemStray, 1)
}

func TestOddNamesInDownloads(t *testing.T) {
	w := newWorld(t)
	safeHeader := regexp.MustCompile(`^attachment; filename="doc[\w-]{0,81}\.(zip|pdf)"$`)
	safeEntry := regexp.MustCompile(`^(timeline\.json|signed\.pdf|LEIA-ME\.txt|SHA256SUMS|deliveries/\d+\.(json|signature))$`)
	for _, name := range []string{"../../etc/passwd", "a\"; x=\"\r\nSet-Cookie: b", "fdp.\u202eexe", "契約", strings.Repeat("ab", 250)} {
		r := w.complete(w.open(name))
		w.check()
		pdf, export := w.admin("pdf", r.Token), w.fetch("POST", "/support/?page=export&token="+r.Token, nil)
		for _, p := range []page{pdf, export} {
			if got := p.header.Get("Content-Disposition"); !safeHeader.MatchString(got) {
				t.Errorf("%q gives the header %q", name, got)
			}
		}
		files, err := zip.NewReader(strings.NewReader(export.body), int64(len(export.body)))
		w.must(err)
		for _, file := range files.File {
			if !safeEntry.MatchString(file.Name) {
				t.Errorf("%q gives the file %q", name, file.Name)
			}
		}
	}
}

// The texts are of the characters that weigh most on a page and in an address. fetch weighs each page.
func TestPagesStayLightWhateverSendersWrote(t *testing.T) {
	w := newWorld(t)
	w.provider.SetScope(events.ScopeOrganization)
	var heaviest page
	weigh := func(_ string, p page) {
		if len(p.body) > len(heaviest.body) {
			heaviest = p
		}
	}
	long, wide := strings.Repeat(`"+`, 250), strings.Repeat("😀", 498)

	crowd := w.provider.Create(sonarviewtest.Document{ExternalID: "crowd", Signers: make([]events.Person, 10_000)})
	w.trackAs(crowd, crowd.ID)
	w.check()
	weigh("", w.admin("request", crowd.Token).want(200, "1 to 20 of 10,000"))
	weigh("", w.get("/admin/?page=request&signers=9990&token="+crowd.Token).want(200, "9,991 to 10,000 of 10,000"))

	var signers []events.Signer
	for range 25 {
		signers = append(signers, events.Signer{Name: long, Email: long, Status: events.SignerStatus(long)})
	}
	for i := range 45 {
		w.send(completionOf(fmt.Sprint(wide, i), wide))
	}
	for i := range 22 {
		e := &events.DocRefused{Signer: events.Person{Name: fmt.Sprint(i, long)}, Reason: strings.Repeat("+'", 1000)}
		if e.Token, e.ExternalID, e.Signers = wide+"0", wide, signers; i == 20 {
			e.Reason = strings.Repeat("'", 950<<10)
		}
		w.send(e)
	}
	w.fail(wide, errors.New(strings.Repeat("<", 1<<20)))
	w.crawl("/admin/", weigh)
	w.get("/admin/?q="+url.QueryEscape(wide)).want(200, "45 results")

	w.must(w.box.Track(t.Context(), inbox.Request{Token: wide + "0", ExternalID: wide}))
	w.check()
	w.wantProblems(inbox.ProblemReceiverFailed, 23)
	w.crawl("/admin/", weigh, wide)
	t.Logf("the heaviest page has %d bytes: %.20q", len(heaviest.body), heaviest.all(`<h1>([^<]*)`))
}

var views = flag.Int("views", 200, "how many views one signature request gets; 10000 takes minutes under the race detector")

func TestManyViews(t *testing.T) {
	w := newWorld(t)
	w.provider.SetScope(events.ScopeOrganization)
	r := w.open("loan")
	for i := range *views {
		e := &events.DocViewed{Signer: events.Person{Name: fmt.Sprintf("viewer-%d.", i)}}
		e.Token, e.ExternalID = r.Token, "loan"
		w.send(e)
	}
	w.admin("request", r.Token).want(200, fmt.Sprintf("viewer-%d.", *views-1), "Older").wantNo(fmt.Sprintf("viewer-%d.", *views-21))
	oldest := w.get(fmt.Sprintf("/admin/?page=request&deliveries=%d&token=%s", *views-10, r.Token))
	oldest.want(200, "viewer-0.", "Document registered").wantNo("Older")
}
