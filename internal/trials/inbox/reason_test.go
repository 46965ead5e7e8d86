package inbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

func (w *world) replayedReason(ref string) string {
	w.t.Helper()
	w.must(w.Replay(w.ctx, ref, events.TypeDocRefused))
	return takeOne[*events.DocRefused](w).Reason
}

func TestRefusalsThatDisagreeGiveNoReasonByAnyPath(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for name, run := range map[string]func(sonarview.Request){
			"a check":       func(sonarview.Request) { w.check() },
			"Sync":          func(r sonarview.Request) { w.sync(r.Token) },
			"a live repeat": func(r sonarview.Request) { w.send(r, planted()) },
			"Replay":        func(r sonarview.Request) { w.must(w.Replay(w.ctx, r.Token, events.TypeDocRefused)) },
		} {
			r := w.create(name)
			w.send(r, planted())
			w.must(w.Refuse(r.ID, 0, "the rate"))
			w.track(recordOf(r))
			run(r)
			first := takeOne[*events.DocRefused](w).Reason
			w.check()
			if again := w.replayedReason(name); first != "" || again != "" {
				t.Errorf("%s gave the reason %q, and a replay after it %q", name, first, again)
			}
		}
	})
}

func TestReplayGivesTheStoredReason(t *testing.T) {
	for name, proven := range map[string]bool{"proven": true, "confirmed": false} {
		t.Run(name, func(t *testing.T) {
			onEachStore(t, setup{proven: proven, stores: bothDatabases}, func(t *testing.T, w *world) {
				w.failWith(webhook.ErrSkip)
				w.must(w.Refuse(w.loan("skipped").ID, 0, "the rate"))
				w.failWith(nil)
				testkit.Equal(t, w.replayedReason("skipped"), "the rate")

				late := w.loan("late")
				w.unheard(func() error { return w.Refuse(late.ID, 0, "the term") })
				w.sync("late")
				testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "")
				w.reconnect()
				w.pass(time.Hour)
				testkit.Equal(t, w.replayedReason("late"), "the term")
			})
		})
	}
}

func TestTheAPIsReasonBeatsAnUnprovenOne(t *testing.T) {
	s := setup{stores: oneStore}
	s.profile.Fields.Status.SignerReason = "reason"
	onEachStore(t, s, func(t *testing.T, w *world) {
		forged, lost := w.loan("forged"), w.loan("lost")
		w.unheard(func() error { return errors.Join(w.Refuse(forged.ID, 0, "the rate"), w.Refuse(lost.ID, 0, "the term")) })
		testkit.Equal(t, w.send(forged, planted()), 200)
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the term")
	})
}
