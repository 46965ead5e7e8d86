package inbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// completions fills in a selection with every completion so far.
func (w *world) completions(s inbox.Selection) inbox.Selection {
	s.Type, s.From, s.To = events.TypeDocCompleted, w.now().Add(-365*day), w.now().Add(time.Minute)
	return s
}

// replayAll runs a ReplayAll of completions that must succeed.
func (w *world) replayAll(s inbox.Selection) inbox.Report {
	w.t.Helper()
	report, err := w.ReplayAll(w.ctx, w.completions(s))
	w.must(err)
	return report
}

// paid makes n signature requests whose completions the receiver has had.
func (w *world) paid(n int) []sonarview.Request {
	w.t.Helper()
	list := w.loans(n)
	for _, r := range list {
		w.must(w.Complete(r.ID))
	}
	w.take()
	return list
}

func TestReplayAllPaysEachOnceThoughItFailsAndIsRunAgain(t *testing.T) {
	onEachStore(t, setup{proven: true, stores: bothDatabases}, func(t *testing.T, w *world) {
		loans := w.paid(300)
		rig.Exec(t, w.db, `DELETE FROM effects`) // A bug made the receiver pay nothing.
		testkit.Equal(t, w.replayAll(inbox.Selection{DryRun: true}), inbox.Report{Checked: 300})
		testkit.Equal(t, w.effects(), 0)

		w.failFor(loans[149])
		report, err := w.ReplayAll(w.ctx, w.completions(inbox.Selection{}))
		testkit.ErrorIs(t, err, errBug)
		testkit.Equal(t, report.Replayed, 299)
		testkit.Equal(t, only(t, report.Failures).Token, loans[149].Token)

		w.failWith(nil)
		testkit.Equal(t, w.replayAll(inbox.Selection{}), inbox.Report{Checked: 1, Replayed: 1})
		testkit.Equal(t, w.replayAll(inbox.Selection{}), inbox.Report{})
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))

		w.wantTwoAtOnceReplayEachOnce(inbox.Selection{Since: w.now()}, loans)
	})
}

func (w *world) wantTwoAtOnceReplayEachOnce(s inbox.Selection, list []sonarview.Request) {
	w.t.Helper()
	rig.Exec(w.t, w.db, `DELETE FROM effects`)
	replicas, reports := []*inbox.Inbox{w.Inbox, w.replica()}, make([]inbox.Report, 2)
	w.must(together(2, func(i int) (err error) {
		reports[i], err = replicas[i].ReplayAll(w.ctx, w.completions(s))
		return err
	}))
	testkit.Equal(w.t, reports[0].Replayed+reports[1].Replayed, len(list))
	testkit.Equal(w.t, w.effectsOf(events.TypeDocCompleted), times(1, list...))
}

func TestTwoReplaysAtOnceRunEachEventOnce(t *testing.T) {
	onEachStore(t, setup{}, func(_ *testing.T, w *world) { w.wantTwoAtOnceReplayEachOnce(inbox.Selection{}, w.paid(15)) })
}

func TestReplayAllTakesOnlyMarkedEventsOfItsTypeAndTime(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.must(w.Complete(w.loan("before").ID))
		w.pass(time.Hour)
		from := w.now()
		heard, lost, failed, done := w.loan("heard"), w.loan("lost"), w.loan("failed"), w.create("done")
		w.track(inbox.Request{ID: done.ID, Token: done.Token, Done: true})
		w.failFor(failed)
		w.must(errors.Join(w.Complete(heard.ID), w.Complete(failed.ID), w.Complete(done.ID), w.Cancel(w.loan("canceled").ID)))
		w.completeUnheard(lost)
		w.attempt()
		to := w.now()
		w.pass(time.Hour)
		w.send(w.completed("after"), &events.DocCompleted{})
		w.failWith(nil)
		w.take()

		report, err := w.ReplayAll(w.ctx, inbox.Selection{Type: events.TypeDocCompleted, From: from, To: to})
		w.must(err)
		testkit.Equal(t, report, inbox.Report{Checked: 2, Replayed: 2})
		recovered := map[string]bool{}
		for _, e := range w.take() {
			testkit.Equal(t, e.Common().Replayed, true)
			recovered[e.Common().ExternalID] = e.Common().Recovered
		}
		testkit.Equal(t, recovered, map[string]bool{"heard": false, "lost": true})
	})
}

// completed makes a tracked signature request whose completion has not arrived.
func (w *world) completed(externalID string) sonarview.Request {
	w.t.Helper()
	r := w.loan(externalID)
	w.completeUnheard(r)
	return r
}

func TestReplayAllNeedsATypeAndTwoTimes(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		w.paid(1)
		from, to := w.now().Add(-day), w.now().Add(day)
		for name, s := range map[string]inbox.Selection{
			"no type":         {From: from, To: to},
			"no start":        {Type: events.TypeDocCompleted, To: to},
			"no end":          {Type: events.TypeDocCompleted, From: from},
			"swapped times":   {Type: events.TypeDocCompleted, From: to, To: from},
			"a misspelt type": {Type: "doc_complete", From: from, To: to},
			"a view":          {Type: events.TypeDocViewed, From: from, To: to},
		} {
			if report, err := w.ReplayAll(w.ctx, s); err == nil {
				t.Errorf("%s: got %+v and no error", name, report)
			}
		}
		testkit.Equal(t, w.effects(), 1)
	})
}

// Were Since ahead of the replay's own time, running it again would repeat every event.
func TestASinceInTheFutureRunsNothingTwice(t *testing.T) {
	onEachStore(t, setup{stores: oneStore}, func(t *testing.T, w *world) {
		w.paid(1)
		s := w.completions(inbox.Selection{Since: w.now().Add(3 * time.Hour)})
		for range 2 {
			_, _ = w.ReplayAll(w.ctx, s)
		}
		if n := len(w.take()); n > 1 {
			t.Errorf("the event was replayed %d times", n)
		}
	})
}

func TestReplayAllWorksInBatchesAndSurvivesAnInterruption(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		loans := w.paid(12)
		w.failFor(loans[1])
		report, _ := w.ReplayAll(w.ctx, w.completions(inbox.Selection{Limit: 3}))
		testkit.Equal(t, report.Replayed, 2)
		testkit.Equal(t, w.replayAll(inbox.Selection{Offset: len(report.Failures), Limit: 3}).Replayed, 3)

		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		w.beforeEach(func(context.Context, events.Event) error { cancel(); return nil })
		_, err := w.ReplayAll(ctx, w.completions(inbox.Selection{}))
		testkit.ErrorIs(t, err, context.Canceled)
		w.replayAll(inbox.Selection{})
		testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(2, loans...))
		w.wantProblems()
	})
}
