package inbox_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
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

// wantPDF checks that the inbox gives the provider's bytes, and describes them in the history.
func (w *world) wantPDF(r sonarview.Request) {
	w.t.Helper()
	pdf, err := w.Inbox.PDF(w.ctx, r.Token)
	w.must(err)
	defer pdf.Close()
	got, err := io.ReadAll(pdf)
	w.must(err)
	want, file := w.Server.PDF(r.ID), w.history(r.Token).PDF
	testkit.Equal(w.t, got, want)
	testkit.Equal(w.t, file.Size, int64(len(want)))
	testkit.Equal(w.t, file.SHA256, fmt.Sprintf("%x", sha256.Sum256(want)))
}

func (w *world) pdfError(ref string) error {
	pdf, err := w.Inbox.PDF(w.ctx, ref)
	if err == nil {
		return pdf.Close()
	}
	return err
}

func (w *world) pdfPath(ref string) string { return filepath.Join(w.folder, w.history(ref).PDF.Name) }

// archived lists every file under the archive's folder, temporary ones included.
func (w *world) archived() (names []string) {
	_ = fs.WalkDir(os.DirFS(w.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names
}

// onDownloads is an interceptor for the PDF links alone.
func onDownloads(fn interceptor) interceptor {
	return func(rw http.ResponseWriter, r *http.Request) bool {
		return !strings.HasPrefix(r.URL.Path, "/v1/") && fn(rw, r)
	}
}

// bait returns a link that the client would fetch if asked, and fails the test if it does.
func (w *world) bait() string {
	w.interceptAll(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/bait.pdf" {
			w.t.Error("the link of an unproven body was fetched")
		}
		return false
	})
	return w.URL + "/bait.pdf"
}

// guardedArchive calls before ahead of each Put.
type guardedArchive struct {
	inbox.Archive
	before func() error
}

func (a guardedArchive) Put(ctx context.Context, name string, pdf io.ReadSeeker) error {
	if err := a.before(); err != nil {
		return err
	}
	return a.Archive.Put(ctx, name, pdf)
}

func (w *world) beforePut(fn func() error) {
	w.options.Archive = guardedArchive{inbox.Folder(w.folder), fn}
	w.restart()
}

func TestTheNextCheckKeepsThePDF(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		heard, lost, canceled := w.loan("heard"), w.loan("lost"), w.loan("canceled")
		w.check()
		w.must(errors.Join(w.Complete(heard.ID), w.Cancel(canceled.ID)))
		testkit.ErrorIs(t, w.pdfError("heard"), inbox.ErrNoPDF)
		w.check() // Its status is not due for a day.
		w.wantPDF(heard)
		w.wantAge("keeping the PDF", w.history("heard").PDF.KeptAt, 0)

		w.completeUnheard(lost)
		w.checkFor(day, day)
		w.wantPDF(lost)
		testkit.ErrorIs(t, w.pdfError("canceled"), inbox.ErrNoPDF)
		testkit.ErrorIs(t, w.pdfError("nobody"), inbox.ErrNotFound)
		testkit.Equal(t, len(w.archived()), 2)
		testkit.Equal(t, w.health().Open, 0)

		w.must(w.Erase(w.ctx, "heard"))
		w.wantPDF(heard)
	})
}

func TestTheReceiverAndThePDFDoNotWaitForEachOther(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		unpaid := w.loan("unpaid")
		w.failWith(errBug)
		w.must(w.Complete(unpaid.ID))
		w.attempt()
		w.wantPDF(unpaid)
		w.failWith(nil)

		var putting atomic.Bool
		opened, open := w.gate()
		defer open()
		w.beforePut(func() error { putting.Store(true); <-opened; return nil })
		slow := w.loan("slow")
		w.completeUnheard(slow)
		w.run()
		w.eventually("the Put", putting.Load)
		w.completeUnheard(w.loan("next"))
		w.retry()
		w.eventually("the three completions", func() bool { return w.effects() == 3 })
		testkit.Equal(t, w.history("slow").Open, true)
		open()
		w.eventually("the PDF", func() bool { return !w.history("slow").Open })
		w.wantPDF(slow)
	})
}

func TestWithAnArchiveCompletionsNeedNoFunction(t *testing.T) {
	s := setup{archive: true, receiver: func(*world) webhook.Receiver { return &webhook.Router{} }}
	onEachStore(t, s, func(t *testing.T, w *world) {
		heard, lost := w.loan("heard"), w.loan("lost")
		w.must(w.Complete(heard.ID))
		testkit.Equal(t, w.Pending(), 0)
		w.completeUnheard(lost)
		w.check()
		w.wantPDF(heard)
		w.wantPDF(lost)
		testkit.Equal(t, w.health().Open, 0)
		w.wantHealthy()
	})
}

func TestOnlyAProvenLinkIsFetched(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		own := w.ownKey(ours)
		forged := w.loan("forged")
		w.completeUnheard(forged)
		testkit.Equal(t, w.send(forged, &events.DocCompleted{SignedFile: w.bait()}), 200)
		w.check()
		w.wantPDF(forged)

		proven := w.create("proven") // With no number, only its link can give the PDF.
		w.track(inbox.Request{Token: proven.Token})
		w.SetScope(own.Scope)
		w.reconnect()
		w.must(w.Complete(proven.ID))
		w.attempt()
		w.wantPDF(proven)
	})
}

func TestADeadLinkIsReplacedByTheAPIs(t *testing.T) {
	onEachStore(t, setup{archive: true, proven: true}, func(_ *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		w.pass(2 * day)
		w.check()
		w.wantPDF(r)
	})
}

func TestAPDFThatFailsIsAProblemUntilARetryKeepsIt(t *testing.T) {
	onEachStore(t, setup{archive: true, proven: true}, func(t *testing.T, w *world) {
		var full atomic.Bool
		w.beforePut(func() error {
			if full.Load() {
				return errors.New("the disk is full")
			}
			return nil
		})
		writing := func(text string) interceptor {
			return onDownloads(func(rw http.ResponseWriter, _ *http.Request) bool { _, _ = io.WriteString(rw, text); return true })
		}
		notReady := func(rw http.ResponseWriter, r *http.Request) bool {
			return strings.Contains(r.URL.Path, "signed-file") && answering(404)(rw, r) // The links and the API's route both have that.
		}
		for name, fault := range map[string]interceptor{
			"dead links": onDownloads(answering(403)), "not ready": notReady,
			"a web page": writing("<html>"), "cut short": writing("%PDF-1.7\n1 0 obj"), "a failing Put": nil,
		} {
			r, kept := w.loan(name), w.archived()
			w.interceptAll(fault)
			full.Store(fault == nil)
			w.must(w.Complete(r.ID))
			w.attempt()
			w.checkFor(time.Hour, time.Hour)
			w.wantProblems(inbox.ProblemPDFFailed)
			testkit.Equal(t, only(t, w.problems()).Attempts, 2)
			testkit.Equal(t, w.history(name).Open, true)
			testkit.Equal(t, w.archived(), kept)

			w.interceptAll(nil)
			full.Store(false)
			w.checkFor(time.Hour, time.Hour)
			w.wantPDF(r)
			testkit.Equal(t, w.history(name).Open, false)
			w.wantHealthy()
		}
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, w.Requests()...))
	})
}

func TestSyncFetchesAMissingOrDamagedPDFAgain(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		w.check()
		first := w.history("loan-1").PDF

		w.must(os.WriteFile(w.pdfPath("loan-1"), bytes.ToUpper(w.Server.PDF(r.ID)), 0o600))
		testkit.ErrorIs(t, w.pdfError("loan-1"), inbox.ErrDamagedPDF)
		w.sync("loan-1")
		w.wantPDF(r)

		w.must(os.RemoveAll(w.folder))
		testkit.ErrorIs(t, w.pdfError("loan-1"), fs.ErrNotExist)
		w.sync("loan-1")
		w.wantPDF(r)
		testkit.Equal(t, w.history("loan-1").PDF.Name, first.Name)
		testkit.Equal(t, w.effects(), 1)
	})
}

func TestTheFirstPDFWins(t *testing.T) {
	onEachStore(t, setup{archive: true, proven: true}, func(t *testing.T, w *world) {
		r, other := w.loan("loan-1"), w.create("other")
		w.must(w.Complete(r.ID))
		w.check()
		first := w.history("loan-1").PDF

		w.interceptAll(onDownloads(func(rw http.ResponseWriter, _ *http.Request) bool {
			_, _ = rw.Write(w.Server.PDF(other.ID))
			return true
		}))
		w.must(w.Resend(w.ctx, "loan-1"))
		w.check()
		w.sync("loan-1")
		testkit.Equal(t, w.history("loan-1").PDF, first)
		w.wantPDF(r)
	})
}

func TestSyncKeepsThePDFOfAnOlderRequest(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		closed, done, unsigned := w.loan("closed"), w.create("done"), w.create("unsigned")
		w.must(errors.Join(w.Complete(closed.ID), w.Complete(done.ID)))
		w.track(inbox.Request{ID: done.ID, Token: done.Token, Done: true})
		w.track(inbox.Request{ID: unsigned.ID, Token: unsigned.Token, Done: true})
		w.check()
		imported := w.imported(21)[0]

		w.options.Archive = inbox.Folder(w.folder)
		w.restart()
		for _, r := range []sonarview.Request{closed, done, imported} {
			w.sync(r.Token)
			w.wantPDF(r)
		}
		w.sync(unsigned.Token)
		testkit.ErrorIs(t, w.pdfError(unsigned.Token), inbox.ErrNoPDF)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, closed))
		w.wantProblems(nOf(21, inbox.ProblemImported)...)
	})
}

func TestReplicasThatShareAFolderFetchEachPDFOnce(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		var downloads atomic.Int64
		w.interceptAll(onDownloads(func(http.ResponseWriter, *http.Request) bool { downloads.Add(1); return false }))
		loans := w.loans(12)
		for _, r := range loans {
			w.must(w.Complete(r.ID))
		}
		w.checkOnThreeReplicas()
		for _, r := range loans {
			w.wantPDF(r)
		}
		testkit.Equal(t, downloads.Load(), 12)
		testkit.Equal(t, len(w.archived()), 12)
	})
}

// Users keep these files, so the names must never change.
func TestTheArchivesFileNamesAreFrozen(t *testing.T) {
	const pdf = "%PDF-1.7\n%%EOF\n"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(pdf)))
	onEachStore(t, setup{archive: true, proven: true, stores: oneStore}, func(t *testing.T, w *world) {
		w.interceptAll(onDownloads(func(rw http.ResponseWriter, _ *http.Request) bool { _, _ = io.WriteString(rw, pdf); return true }))
		starts := map[string]string{
			"0000000A-0000-4000-8000-00000000000B": "0000000a-0000-4000-8000-00000000000b",
			"plain-7":                              "plain-7",
			"Plain-7":                              "t_6266471eedc9d0bcd3ebb4f1553f61bb",
			"../../up":                             "t_29b18949100a81be217adc74458a59ad",
			"-rf":                                  "t_686c39acd6327bbd2c7c3aeea382e60f",
			"ação: 1":                              "t_50b4a40b0cd1c86c3529df1c6e0f291e",
			strings.Repeat("a", 65):                "t_635361c48bb9eab14198e76ea8ab7f1a",
		}
		for token, start := range starts {
			w.track(inbox.Request{Token: token})
			r := sonarview.Request{Envelope: events.Envelope{Token: token}}
			testkit.Equal(t, w.send(r, &events.DocCompleted{SignedFile: w.URL + "/contract.pdf"}), 200)
			w.attempt()
			testkit.Equal(t, w.history(token).PDF.Name, start+"_"+sum+".pdf")
			testkit.Equal(t, slices.Contains(w.archived(), start+"_"+sum+".pdf"), true)
		}
		testkit.Equal(t, len(w.archived()), len(starts))
	})
}

func TestAFolderKeepsPrivateFilesInsideItself(t *testing.T) {
	ctx, parent := t.Context(), t.TempDir()
	folder := inbox.Folder(filepath.Join(parent, "new", "contracts"))
	_, err := folder.Open(ctx, "a.pdf")
	testkit.ErrorIs(t, err, fs.ErrNotExist)

	for _, content := range []string{"the first", "again"} {
		testkit.Must(t, folder.Put(ctx, "a.pdf", strings.NewReader(content)))
	}
	kept := filepath.Join(parent, "new", "contracts", "a.pdf")
	content, err := os.ReadFile(kept)
	testkit.Must(t, err)
	testkit.Equal(t, string(content), "again")
	info, err := os.Stat(kept)
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o600)

	testkit.Contains(t, folder.Put(ctx, "../b.pdf", strings.NewReader("outside")), "not a name")
}
