package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// story causes one problem of its kind, and returns what a person then does, from the overview on.
type story func(*world, *browser) (resolve func())

func retryAfterFix(cause error) story {
	return func(w *world, b *browser) func() {
		w.failing("loan", cause)
		return func() {
			w.fail("loan", nil)
			b.press("Try again")
			b.want("Signed and paid.")
			w.wantPaid("loan", 1)
		}
	}
}

func correctNumber(wrong func(*world) sonarview.RequestID) story {
	return func(w *world, b *browser) func() {
		r := w.create("loan")
		w.completeVia("", w.trackAs(r, wrong(w)))
		w.check()
		return func() {
			b.press("Correct the record")
			b.fill("number", fmt.Sprint(r.ID))
			b.confirm("Correct the record")
			b.want("The record is saved.", "Signed and paid.")
			w.wantPaid("loan", 1)
		}
	}
}

var stories = map[inbox.ProblemKind]story{
	inbox.ProblemReceiverFailed:    retryAfterFix(errBank),
	inbox.ProblemReceiverRefused:   retryAfterFix(events.ErrWrongOrganization),
	inbox.ProblemCompletionSkipped: retryAfterFix(webhook.ErrSkip),
	inbox.ProblemUnnumbered:        correctNumber(func(*world) sonarview.RequestID { return 0 }),
	inbox.ProblemNotFound:          correctNumber(func(*world) sonarview.RequestID { return 999 }),
	inbox.ProblemWrongRecord:       correctNumber(func(w *world) sonarview.RequestID { return w.create("other").ID }),

	inbox.ProblemReceiverStuck: func(w *world, b *browser) func() {
		r := w.completeVia("", w.open("loan"))
		w.fail("loan", errHang)
		hasty := w.options
		hasty.Verifier.Timeout = 200 * time.Millisecond
		_, _ = inbox.New(w.client, w.store, w.receiver(), &hasty).Sync(w.t.Context(), r.Token)
		close(w.unhung)
		return func() {
			w.fail("loan", nil)
			b.press("Try again")
			w.wantPaid("loan", 1)
		}
	},
	inbox.ProblemStray: func(w *world, b *browser) func() {
		r := w.complete(w.create("loan"))
		return func() {
			b.press("Register")
			b.want("came from the notice and is not confirmed")
			b.fill("number", fmt.Sprint(r.ID))
			b.confirm("Register")
			b.want("Signed and paid.", "by ana")
			w.wantPaid("loan", 1)
		}
	},
	inbox.ProblemSameExternalID: func(w *world, b *browser) func() {
		first, second := w.complete(w.open("loan")), w.adopted("loan")
		return func() {
			b.press(second.Token)
			b.press("See all that have this reference")
			b.want(first.Token, "Signed and paid.", "only named in a notice")
			b.press(second.Token)
			b.press("Mark as settled")
			b.confirm("Mark as settled")
			w.wantPaid("loan", 1)
		}
	},
	inbox.ProblemImported: func(w *world, b *browser) func() {
		r := w.imported(1)[0]
		return func() {
			b.press("Release")
			w.wantPaid(r.ExternalID, 0)
			b.confirm("Release")
			w.wantPaid(r.ExternalID, 1)
		}
	},
	inbox.ProblemAdoptFailed: func(w *world, b *browser) func() {
		w.fail("loan", errBank)
		r := w.adopted("loan")
		return func() {
			w.fail("loan", nil)
			b.press(r.Token)
			b.press("Register")
			b.fill("number", fmt.Sprint(r.ID))
			b.confirm("Register")
			w.wantPaid("loan", 1)
		}
	},
	inbox.ProblemPDFFailed: func(w *world, b *browser) func() {
		unblock := w.blockArchive()
		w.complete(w.open("loan"))
		w.check()
		return func() {
			unblock()
			b.press("Try again")
			b.want("Signed PDF kept", "Download the PDF")
		}
	},
	inbox.ProblemAPIFailed: func(w *world, b *browser) func() {
		w.provider.SetOutage(true)
		w.open("loan")
		return func() {
			b.press("Try again")
			b.want("Not everything worked.", "Sonarview could not confirm this just now.")
			w.provider.SetOutage(false)
			b.open(w.url + "/admin/?q=loan")
			b.want("Sonarview is answering again.")
			b.press("Try again")
			b.want("Signatures: 0 of 2.")
		}
	},
	inbox.ProblemUnconfirmable: func(w *world, b *browser) func() {
		w.must(w.provider.Refuse(w.open("loan").ID, 0, "Não quero."))
		return func() {
			b.press("loan")
			b.press("Dismiss")
			b.fill("note", "Liguei para a cliente.")
			b.confirm("Dismiss")
			b.want("Liguei para a cliente.", "dismissed")
		}
	},
}

func TestEveryProblemCanBeResolvedFromThePage(t *testing.T) {
	tab := newBrowser(t)
	for _, kind := range inbox.ProblemKinds() {
		t.Run(string(kind), func(t *testing.T) {
			if stories[kind] == nil {
				t.Fatal("this kind has no story")
			}
			b, w := tab.in(t), newWorld(t, func(profile *sonarview.Options, _ *inbox.Options) {
				if kind == inbox.ProblemUnconfirmable {
					profile.Fields.Status.Signers = "-"
				}
			})
			w.open("another")
			resolve := stories[kind](w, b)
			w.wantProblems(kind, 1)
			b.open(w.url + "/admin/")
			b.want("1 problem needs attention.", "What to do:")
			resolve()
			b.press("Overview")
			b.want("Last automatic check")
			health, err := w.box.Health(t.Context())
			if w.must(err); len(health.Problems) > 0 {
				t.Errorf("problems are left: %v", health.Problems)
			}
		})
	}
}

func TestByKeyboardWithoutJavaScriptUnderAnyPath(t *testing.T) {
	b, w := newBrowser(t), newWorld(t)
	w.completeVia("", w.open("loan"))
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	w.must(err)
	for _, path := range []string{"/viewer/", "/admin/deeper/still", "/support/"} {
		b.open(w.url + path)
		b.follow(chromedp.KeyEvent(kb.Tab + kb.Tab + "loan" + kb.Enter))
		b.want("Signed, but not processed yet.")
		b.press("Português")
		b.press("Visão geral")
		b.want("Está tudo em ordem.")
		b.press("English")
	}
	b.follow(chromedp.KeyEvent(kb.Tab + kb.Tab + "loan" + kb.Enter))
	b.follow(chromedp.SendKeys(chromedp.CSS(".verdict button"), kb.Enter))
	b.want("The check is done.", "Signed and paid.", "recovered by asking Sonarview")
}

func TestABrowsersFormFromAnotherOriginIsRefused(t *testing.T) {
	b, w := newBrowser(t), newWorld(t)
	r := w.open("loan")
	other := httptest.NewServer(http.HandlerFunc(func(page http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(page, `<html><main><form method="post" action="%s/admin/?page=erase&token=%s">
			<button name="confirmed" value="yes">Go</button></form></main>`, w.url, r.Token)
	}))
	defer other.Close()
	b.open(other.URL)
	b.press("Go")
	b.want("This request came from another site.")
	if w.history(r.Token).Erased {
		t.Error("the signature request was erased")
	}
}
