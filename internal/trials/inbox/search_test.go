package inbox_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func TestAnExternalIDInABodyIsOnlyAClaim(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		r, hers := w.loan("loan-1"), w.hers("loan-1")
		w.must(errors.Join(w.Complete(r.ID), w.Cancel(hers.ID)))
		found, err := w.Find(w.ctx, "loan-1")
		w.must(err)
		claimed := map[string]bool{}
		for _, h := range found {
			claimed[h.Token] = h.Claimed
		}
		testkit.Equal(t, claimed, map[string]bool{r.Token: false, hers.Token: true})
		testkit.Equal(t, w.history(hers.Token).Claimed, false)

		w.sync("loan-1")
		for name, call := range w.callsByRef() {
			if err := call("loan-1"); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		testkit.Equal(t, w.actions(hers.Token), nil)
	})
}

// callsByRef has each method that acts on one signature request, but for Erase.
func (w *world) callsByRef() map[string]func(ref string) error {
	return map[string]func(string) error{
		"Sync":    func(ref string) error { _, err := w.Sync(w.ctx, ref); return err },
		"Status":  func(ref string) error { _, err := w.Status(w.ctx, ref); return err },
		"Retry":   func(ref string) error { _, err := w.Retry(w.ctx, ref); return err },
		"Resend":  func(ref string) error { return w.Resend(w.ctx, ref) },
		"Release": func(ref string) error { return w.Release(w.ctx, ref) },
		"Dismiss": func(ref string) error { return w.Dismiss(w.ctx, ref, "") },
		"Replay":  func(ref string) error { return w.Replay(w.ctx, ref, events.TypeDocCompleted) },
		"Export":  func(ref string) error { return w.Export(w.ctx, io.Discard, ref) },
		"PDF":     w.pdfError,
		"ReplayAll": func(ref string) error {
			_, err := w.ReplayAll(w.ctx, w.completions(inbox.Selection{Ref: ref}))
			return err
		},
	}
}

func TestNoCallActsOnAClaimOrOnAnAmbiguousRef(t *testing.T) {
	onEachStore(t, setup{archive: true}, func(t *testing.T, w *world) {
		w.must(errors.Join(w.Complete(w.create("claimed").ID), w.Complete(w.loan("twice").ID), w.Complete(w.loan("twice").ID)))
		for name, call := range w.callsByRef() {
			for ref, want := range map[string]error{"claimed": inbox.ErrNotFound, "twice": inbox.ErrAmbiguous} {
				if err := call(ref); !errors.Is(err, want) {
					t.Errorf("%s of %q: got %v, want %v", name, ref, err, want)
				}
			}
		}
		testkit.Equal(t, w.effects(), 2)
	})
}

func TestEraseByAClaimTakesThatDeliveryAlone(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Refuse(r.ID, 0, "the rate"))
		forged := r
		forged.ExternalID = "loan-2"
		w.send(forged, &events.DocViewed{Signer: events.Person{Name: "Carla Mendonça"}})
		testkit.Equal(t, w.history("loan-2").Claimed, true)

		w.must(w.Erase(w.ctx, "loan-2"))
		w.must(w.Refuse(r.ID, 1, "the term"))
		testkit.Omits(t, w.dump(), "Carla")
		testkit.Contains(t, w.dump(), "the rate", "the term")
		testkit.Equal(t, w.history("loan-1").Erased, false)
	})
}

func TestSearchTakesATokenAnExternalIDOrANumberHoweverItIsPasted(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("nº 100%_'")
		w.must(w.Complete(r.ID))
		want := w.history(r.Token)
		want.Deliveries = nil
		for _, text := range []string{r.Token, strings.ToUpper(r.Token), r.ExternalID, fmt.Sprint(r.ID)} {
			for _, pasted := range []string{text, "\uFEFF " + text + "\u00A0\r\n"} {
				found, err := w.Search(w.ctx, pasted)
				w.must(err)
				testkit.Equal(t, only(t, found), want)
			}
		}
		for _, text := range []string{"", " ", "0", "-1", "%", "99999999999999999999", "a\x00", "\xe7", strings.Repeat("é", 5000)} {
			if found, err := w.Search(w.ctx, text); !errors.Is(err, inbox.ErrNotFound) {
				t.Errorf("%.20q: got %+v, %v", text, found, err)
			}
		}

		w.loan(fmt.Sprint(r.ID))
		found, err := w.Search(w.ctx, fmt.Sprint(r.ID))
		w.must(err)
		testkit.Equal(t, len(found), 2)
	})
}

func TestDeliveriesComeInPages(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(errors.Join(w.View(r.ID, 0), w.View(r.ID, 1), w.Refuse(r.ID, 0, "no"), w.Cancel(r.ID)))
		all := w.history("loan-1").Deliveries
		testkit.Equal(t, w.history("loan-1").DeliveryCount, 4)
		for i, sent := range w.Attempts() {
			testkit.Equal(t, all[i].Body, sent.Body)
		}
		for offset := range 6 {
			page, err := w.Deliveries(w.ctx, strings.ToUpper(r.Token), offset, 3)
			w.must(err)
			testkit.Equal(t, page, all[min(offset, 4):min(offset+3, 4)], cmpopts.EquateEmpty())
		}
		for _, limit := range []int{0, -1} {
			page, _ := w.Deliveries(w.ctx, r.Token, 0, limit)
			testkit.Equal(t, len(page), 0)
		}
	})
}

func TestStatusAsksTheAPIAndChangesNothing(t *testing.T) {
	onEachStore(t, setup{profile: sonarview.Options{Routes: byToken}}, func(t *testing.T, w *world) {
		r, wrong := w.create("loan-1"), w.create("wrong")
		w.track(inbox.Request{Token: r.Token}, inbox.Request{Token: wrong.Token, ID: r.ID})
		w.completeUnheard(r)
		before := w.dump()
		state, err := w.Status(w.ctx, r.Token)
		w.must(err)
		testkit.Equal(t, state.Status, events.StatusCompleted)
		_, err = w.Status(w.ctx, wrong.Token)
		testkit.Contains(t, err, "another token")
		testkit.Equal(t, w.dump(), before)
	})
}

func TestActivityCountsEachDayInTheGivenZone(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		brasilia := time.FixedZone("BRT", -3*60*60)
		year, month, today := w.now().In(brasilia).Date()
		midnight := time.Date(year, month, today+2, 0, 0, 0, 0, brasilia)
		w.pass(midnight.Sub(w.now()) - 30*time.Minute)
		viewed := w.paid(2)[0]
		w.send(viewed, &events.DocViewed{Signer: ana})
		w.check()
		w.pass(time.Hour)
		w.must(w.Cancel(w.loan("canceled").ID))
		w.completed("lost")
		w.check()
		w.replayAll(inbox.Selection{})

		want := make([]inbox.Day, 30)
		for i := range want {
			want[i].Date = midnight.AddDate(0, 0, i-29)
		}
		want[28].Delivered, want[29].Delivered, want[29].Recovered = 2, 1, 1
		for range 2 { // It is the same before and after a check has added them up.
			days, err := w.Activity(w.ctx, brasilia)
			w.must(err)
			testkit.Equal(t, days, want)
			w.checkFor(3*time.Hour, time.Hour)
		}
	})
}
