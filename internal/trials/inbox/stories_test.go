package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// The sister company uses our external ids, and holds the account's key.
func TestTenDaysDownWithASisterCompany(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		loans := w.loans(30)
		completed, refused, unsigned := loans[:10], loans[10:20], loans[20:]
		w.check()

		wantReasons := map[string]string{}
		for i := range 10 {
			hers := w.Create(sonarviewtest.Document{Organization: sister, ExternalID: unsigned[i].ExternalID})
			reason := fmt.Sprint("reason of day ", i)
			w.unheard(func() error {
				return errors.Join(w.Complete(completed[i].ID), w.Refuse(refused[i].ID, 0, reason), w.Complete(hers.ID))
			})
			if i < 4 { // The provider gives these up before we are back.
				reason = ""
			}
			wantReasons[refused[i].Token] = reason
			w.pass(day)
		}

		w.restart()
		w.reconnect()
		w.check()
		w.pass(day)
		w.check()
		testkit.Equal(t, w.Pending(), 0)
		testkit.Omits(t, &w.log, "level=ERROR")
		testkit.Equal(t, w.health().Held, 6)

		for _, r := range unsigned {
			testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
		}
		w.pass(day)
		w.check()
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, completed...))
		testkit.Equal(t, w.effectsOf(events.TypeDocRefused), times(1, refused...))
		reasons := map[string]string{}
		for _, e := range w.take() {
			if refusal, ok := e.(*events.DocRefused); ok {
				reasons[refusal.Token] = refusal.Reason
			}
		}
		testkit.Equal(t, reasons, wantReasons)
	})
}

func TestAdoptingRequestsByTokenAlone(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		const total = 250 // The inbox reads and writes 100 at a time.
		var records []inbox.Request
		var numbers []sonarview.RequestID
		for i := range total {
			r := w.create(fmt.Sprint("loan-", i))
			records, numbers = append(records, inbox.Request{Token: r.Token, Done: i < total/10}), append(numbers, r.ID)
		}
		all := w.Requests()
		paid, open := all[:total/10], all[total/10:]
		missed, heard := open[:total/50], open[total/50:total/25]
		for _, r := range slices.Concat(paid, missed) {
			w.unheard(func() error { return w.Complete(r.ID) })
		}

		w.track(records...)
		w.reconnect()
		for _, r := range paid {
			testkit.Equal(t, w.send(r, &events.DocCompleted{}), 200)
		}
		for _, r := range heard {
			testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
			w.unheard(func() error { return w.Complete(r.ID) })
		}
		var tokens []string
		for _, r := range open {
			tokens = append(tokens, r.Token)
		}
		_, _ = w.failingCheck()
		h := w.health()
		testkit.Equal(t, slices.Sorted(slices.Values(h.Unnumbered)), slices.Sorted(slices.Values(tokens)))
		testkit.Contains(t, h.Err(), "call Match", fmt.Sprintf("(%d in all)", len(open)+len(heard)))
		testkit.Equal(t, w.effects(), 0)

		matched, err := w.Match(w.ctx, numbers...)
		w.must(err)
		testkit.Equal(t, matched, total)
		report := w.check()
		testkit.Equal(t, report.Checked, len(open))
		testkit.Equal(t, report.Delivered, len(heard))
		testkit.Equal(t, w.health().Problems, map[inbox.ProblemKind]int{inbox.ProblemImported: len(missed)})
		for p, err := range w.Problems(w.ctx) {
			w.must(errors.Join(err, w.Release(w.ctx, p.Token)))
		}
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, slices.Concat(missed, heard)...))
		testkit.Equal(t, len(w.health().Unnumbered), 0)
	})
}

func TestCompletionsThatABugAcknowledgedAreListedAndReplayed(t *testing.T) {
	buggy := func(w *world) webhook.Receiver {
		return &webhook.Router{
			DocRefused:   func(ctx context.Context, e *events.DocRefused) error { return w.Receive(ctx, e) },
			DocCompleted: func(context.Context, *events.DocCompleted) error { return nil },
		}
	}
	onEachStore(t, setup{proven: true, stores: bothDatabases}, func(t *testing.T, w *world) {
		const total = 30
		w.must(w.Complete(w.loan("before the bug").ID))
		w.pass(2 * day)

		w.receiver = buggy
		w.restart()
		loans := w.loans(total)
		w.check()
		refused := loans[:total/10] // The signer changed her mind.
		for _, r := range refused {
			w.send(r, &events.DocRefused{Signer: ana})
		}
		for i, r := range loans {
			w.unheard(func() error { return w.Complete(r.ID) })
			if i%3 > 0 {
				w.send(r, &events.DocCompleted{})
			}
		}
		w.pass(day)
		testkit.Equal(t, w.check().Recovered, total/3)
		w.pass(day)

		w.receiver = nil
		w.restart()
		w.must(w.Complete(w.loan("after the fix").ID))
		w.check()
		list, err := w.Events(w.ctx, events.TypeDocCompleted, w.now().Add(-3*day), w.now().Add(-day/2))
		w.must(err)
		testkit.Equal(t, len(list), total)
		recovered := 0
		for _, e := range list {
			w.must(w.Replay(w.ctx, e.ExternalID, e.Type))
			if e.Recovered {
				recovered++
			}
		}
		testkit.Equal(t, recovered, total/3)
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, w.Requests()...))
		testkit.Equal(t, w.effectsOf(events.TypeDocRefused), times(1, refused...))
	})
}
