package console_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// atOnce sends a form four times together, to two replicas.
func (p page) atOnce(pairs ...string) {
	var senders sync.WaitGroup
	for _, path := range []string{"/admin/", "/admin/", "/replica/", "/replica/"} {
		senders.Go(func() {
			same := p
			same.path = path
			same.submit(pairs...).want(200)
		})
	}
	senders.Wait()
}

func TestAReplayFormRunsOnce(t *testing.T) {
	w := newWorld(t)
	r := w.complete(w.open("loan"))
	first, colleagues := w.admin("replay", r.Token), w.admin("replay", r.Token)
	first.atOnce("type", "doc_completed")
	colleagues.submit("type", "doc_completed").want(200, "Nothing was repeated.")
	w.wantPaid("loan", 2)

	second := w.admin("replay", r.Token).want(200, "Last replayed today", "by ana")
	second.submit("type", "doc_completed").want(200, "The event is replayed.")
	second.submit("type", "doc_completed")
	first.submit("type", "doc_completed")
	w.wantPaid("loan", 3)
}

func TestAMistakenDoneIsRunOnce(t *testing.T) {
	w := newWorld(t)
	r := w.open("loan")
	w.admin("done", r.Token).submit().want(200, "The document is marked as settled.", "Even if they sign, nothing will be processed.")
	form := w.admin("run", r.Token)
	form.submit("type", "doc_completed").want(409, "Not everything worked.")
	w.complete(r)
	w.admin("request", r.Token).want(200, "Signed, and marked as settled.", "Process anyway")
	w.wantPaid("loan", 0)

	form.atOnce("type", "doc_completed")
	form.submit("type", "doc_completed").want(200, "Nothing was repeated.", "Signed and paid.").wantNo("recovered by asking")
	w.wantPaid("loan", 1)
}

func TestAnAdminsActionNeedsItsConfirmation(t *testing.T) {
	w := newWorld(t)
	r := w.failing("loan", errBank)
	before := len(w.history(r.Token).Actions)
	for name := range strings.FieldsSeq("track correct done release dismiss erase erase-claims replay run replay-all") {
		w.fetch("POST", "/admin/?q=loan&page="+name+"&token="+r.Token, nil).want(400, "Nothing was done.")
	}
	w.admin("correct", r.Token).submit("number", "12a").want(400, "The number is not valid.")
	if after := w.history(r.Token); len(after.Actions) != before || after.ID != r.ID {
		t.Errorf("the history is now %+v", after)
	}
}

func TestDismissThenRelease(t *testing.T) {
	w := newWorld(t)
	r := w.open("loan")
	early := w.admin("dismiss", r.Token)
	w.fail("loan", errBank)
	w.complete(r)
	early.submit("note", "old").want(409, "This document has a new problem.")

	w.admin("dismiss", r.Token).atOnce("note", "Paid by hand.")
	w.wantProblems(inbox.ProblemReceiverFailed, 0)
	w.fail("loan", nil)
	w.admin("request", r.Token).want(200, "the problem was dismissed.", "Paid by hand.", "will not be tried again", "Release")
	w.admin("release", r.Token).want(200, "Problem dismissed today", "by ana", "Paid by hand.").atOnce()
	w.wantPaid("loan", 1)
}

func TestAnOldReleaseFormDoesNotUndoALaterDismissal(t *testing.T) {
	w := newWorld(t)
	r := w.failing("loan", errBank)
	w.admin("dismiss", r.Token).submit("note", "The bank is down.")
	form := w.admin("release", r.Token)
	form.submit()
	w.admin("dismiss", r.Token).submit("note", "Paid by hand.")
	w.fail("loan", nil)
	form.submit().want(409, "Nothing was released.", "Paid by hand.")
	w.wantPaid("loan", 0)
}

func TestACorrectionShowsInTheHistory(t *testing.T) {
	w := newWorld(t)
	r := w.complete(w.open("loan"))
	w.open("other")
	w.admin("correct", r.Token).want(200, "a payment may go out now").submit("number", "2", "external_id", "<b>").
		want(200, "Record corrected", "1 → 2; loan → <b>", "by ana", "The record must be corrected")
}

func TestADismissedCaseCanBeSettled(t *testing.T) {
	w := newWorld(t)
	r := w.failing("loan", errBank)
	w.admin("request", r.Token).want(200, "Mark as settled")
	w.admin("dismiss", r.Token).submit("note", "Paid by hand.").want(200, "Mark as settled")
	w.fail("loan", nil)
	w.admin("done", r.Token).submit().want(200, "Signed, and marked as settled.").wantNo("Release")
	w.wantPaid("loan", 0)
}

func TestBulkLeavesWhatWasNotConfirmed(t *testing.T) {
	w := newWorld(t)
	w.failing("a", errBank)
	w.failing("b", errBank)
	w.check()
	unblock := w.blockArchive()
	w.failing("also lacks its PDF", errBank)
	w.check()
	unblock()

	form := w.get("/admin/?page=dismiss&kind=receiver_failed").want(200, "There are 3 problems.")
	w.failing("later", errBank)
	form.submit("note", "x").want(200, "Done 2", "Left out 1")
	form.submit("note", "x").want(200, "Done 0")
	w.get("/admin/?page=problems&kind=receiver_failed").want(200, "later", "also lacks its PDF")
	w.wantProblems(inbox.ProblemReceiverFailed, 2)

	w.fail("later", nil)
	w.get("/support/?page=retry&kind=receiver_failed").submit().want(200, "Done 2")
	w.check()
	w.wantPaid("later", 1)
	w.get("/admin/?page=erase&kind=receiver_failed").want(404)
}

func TestBulkLeavesAnOldProblemThatHasJoinedItsKind(t *testing.T) {
	w := newWorld(t)
	w.failing("a", errBank)
	r := w.open("b")
	w.fail("b", errBank)
	w.provider.SetOutage(true)
	w.complete(r)
	form := w.get("/admin/?page=dismiss&kind=receiver_failed").want(200, "There is 1 problem.")
	w.provider.SetOutage(false)
	_, _ = w.box.Sync(t.Context(), r.Token)

	form.submit("note", "x")
	if p := w.history(r.Token).Problems[0]; p.Kind != inbox.ProblemReceiverFailed || p.Dismissed {
		t.Errorf("the problem that was not confirmed is %+v", p)
	}
}

// finish presses "Continue" until the work is over, and returns the last page and the number of batches.
func (p page) finish() (page, int) {
	batches := 1
	for ; strings.Contains(p.body, "Continue"); batches++ {
		p = p.submit()
	}
	return p, batches
}

func TestReleaseAndReplayInBatches(t *testing.T) {
	const count = 50
	w := newWorld(t, func(_ *sonarview.Options, o *inbox.Options) { o.Archive = nil })
	list := w.imported(count)
	w.payTime.Store(int64(200 * time.Millisecond)) // A batch runs out of time before it has done them all.
	seen := map[string]bool{}
	for links := []string{"?page=problems&kind=imported"}; len(links) > 0; {
		p := w.get("/viewer/" + links[0])
		for _, id := range p.all(`<bdi>(ANT-\d+)`) {
			seen[id] = true
		}
		links = p.all(`href="([^"]+)" rel="next"`)
	}
	if len(seen) != count {
		t.Errorf("the list's pages show %d problems, want %d", len(seen), count)
	}

	last, batches := w.get("/admin/?page=release&kind=imported").want(200, "There are 50 problems.", "ANT-0").submit().finish()
	if last.want(200, "Done 50 Failed 0 Left 0"); batches < 2 {
		t.Errorf("the work took %d batch", batches)
	}

	w.fail(list[7].ExternalID, errBank)
	period := fmt.Sprintf("/admin/?page=replay-all&type=doc_completed&from=2020-01-01&to=%d-01-01", w.now().Year()+2)
	form := w.get(period).want(200, "50 events will be replayed")
	w.complete(w.open("later"))
	form.submit().want(200, "There is more.") // The tab is closed, and the form is sent again.
	last, _ = form.submit().finish()
	last.want(200, "Failed 1 Left 0")
	form.submit().want(200, "Done 0 Failed 1", list[7].Token, "502 Bad Gateway")
	w.wantPaid("later", 1)

	w.fail(list[7].ExternalID, nil)
	w.get(period).want(200, "2 events will be replayed").submit().want(200, "Done 2")
	for _, r := range list {
		w.wantPaid(r.ExternalID, 2)
	}
	w.get(period).want(200, "There is no event to replay")

	w.pass(time.Hour)
	fixedAt := w.now().UTC().Add(-3*time.Hour - time.Minute).Format("2006-01-02T15:04")
	w.get(period+"&since="+fixedAt).want(200, "51 events will be replayed")
	w.get(period+"&since=2999-01-01T00:00").want(400, "Check the dates")
}

func TestErase(t *testing.T) {
	w := newWorld(t)
	ours := w.open("loan")
	w.must(w.provider.Refuse(ours.ID, 0, "Estou doente."))
	w.admin("request", ours.Token).want(200, "Maria Souza refused to sign.", "Estou doente.")
	double := w.complete(w.create("loan"))

	w.admin("erase", ours.Token).submit().want(200, "personal data was erased", "Someone refused").wantNo("Maria", "maria@", "doente")
	w.admin("request", double.Token).want(200, "Maria Souza")
	w.get("/admin/?q=loan").want(200, "2 results", "only named in a notice")
	w.get("/admin/?page=erase-claims&q=loan").submit().want(200, "The personal data is erased.")
	w.crawl("/admin/", func(_ string, p page) { p.wantNo("Maria") }, "loan")
}

func TestDocumentsWithOneReferenceNameEachOther(t *testing.T) {
	w := newWorld(t)
	first := w.open("loan")
	w.admin("request", first.Token).wantNo("Another document")
	second := w.adopted("loan")
	w.admin("request", first.Token).want(200, "Another document has the same reference", second.Token)
	w.admin("request", second.Token).want(200, first.Token, "waiting for signatures", "last activity: today")
	w.complete(first)
	w.admin("track", second.Token).want(200, first.Token, "Signed and paid.")
}

func TestAnActionReachesOnlyItsToken(t *testing.T) {
	w := newWorld(t)
	r := w.open("loan")
	w.fetch("POST", "/admin/?page=erase&token=loan", url.Values{"confirmed": {"yes"}}).want(404, "This document was not found.")
	if w.history(r.Token).Erased {
		t.Error("an external id passed for a token")
	}
}

func TestResendAndDownloads(t *testing.T) {
	w := newWorld(t)
	r := w.completeVia("", w.open("loan"))
	w.fetch("POST", "/support/?page=resend&token="+r.Token, nil).want(200, "accepted the request to resend", "Signed and paid.")
	w.check()
	if got := w.get("/support/?page=pdf&token=" + r.Token); got.body != string(w.provider.PDF(r.ID)) {
		t.Errorf("the PDF is %.100q", got.body)
	}

	w.must(os.WriteFile(filepath.Join(w.pdfs, w.history(r.Token).PDF.Name), []byte("damaged"), 0o600))
	for method, name := range map[string]string{"GET": "pdf", "POST": "export"} {
		p := w.fetch(method, "/support/?page="+name+"&token="+r.Token, nil).want(409, "The download failed.")
		if disposition := p.header.Get("Content-Disposition"); disposition != "" {
			t.Errorf("the error is an %s", disposition)
		}
	}
	w.fetch("POST", "/support/?page=sync&token="+r.Token, nil)
	w.admin("pdf", r.Token).want(200)
}
