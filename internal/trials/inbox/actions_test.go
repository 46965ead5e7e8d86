package inbox_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// actions returns each action's kind and, if it has one, its actor.
func (w *world) actions(ref string) (list []string) {
	w.t.Helper()
	for _, action := range w.history(ref).Actions {
		list = append(list, strings.TrimSpace(string(action.Kind)+" "+action.Actor))
	}
	return list
}

func TestEachActionIsRecordedWithItsTimeAndActor(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r, ctx := w.create("loan-1"), inbox.WithActor(w.ctx, "Inês")
		w.must(w.Track(ctx, recordOf(r)))
		w.failWith(errBug)
		w.must(w.Complete(r.ID))
		w.failWith(nil)
		w.pass(time.Second)
		_, err := w.Retry(ctx)
		w.must(errors.Join(err, w.Dismiss(ctx, "loan-1", "paid by hand"), w.Release(ctx, "loan-1"), w.Resend(ctx, "loan-1")))
		_, err = w.Sync(w.ctx, "loan-1")
		w.must(err)
		_, err = w.ReplayAll(ctx, w.completions(inbox.Selection{}))
		w.must(errors.Join(err, w.Replay(ctx, "loan-1", events.TypeDocCompleted), w.Export(ctx, io.Discard, "loan-1")))
		testkit.Equal(t, w.history("loan-1").Actions[2].Note, "paid by hand")
		w.pass(time.Hour)
		for range 2 {
			w.must(w.Track(ctx, inbox.Request{Token: r.Token, Done: true}))
		}
		w.must(w.Erase(ctx, "loan-1"))

		testkit.Equal(t, w.actions("loan-1"), []string{"track Inês", "retry Inês", "dismiss Inês", "release Inês", "resend Inês",
			"sync", "replay Inês", "replay Inês", "export Inês", "done Inês", "erase Inês"})
		actions := w.history("loan-1").Actions
		w.wantAge("the dismissal", actions[2].At, time.Hour)
		w.wantAge("setting Done", actions[9].At, 0)
		testkit.Equal(t, actions[2].Note, "")
		testkit.Equal(t, actions[6].Type, events.TypeDocCompleted)
	})
}

func TestAwkwardActorsAndNotesAreStored(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("stray")
		w.must(w.Cancel(r.ID))
		ctx := inbox.WithActor(w.ctx, "a\x00\xe7")
		w.must(errors.Join(w.Dismiss(ctx, r.Token, "b\x00\xe7"), w.Track(ctx, recordOf(r))))
		testkit.Equal(t, w.actions(r.Token), []string{"dismiss a\uFFFD\uFFFD", "track a\uFFFD\uFFFD"})
		testkit.Equal(t, w.history(r.Token).Actions[0].Note, "b\uFFFD\uFFFD")
	})
}

func TestAnEraseByAClaimIsRecordedToo(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.create("claimed")
		w.must(w.View(r.ID, 0))
		w.must(w.Erase(inbox.WithActor(w.ctx, "Inês"), "claimed"))
		testkit.Equal(t, w.actions(r.Token), []string{"erase Inês"})
	})
}

func TestObserveSeesEveryRunOfTheReceiver(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		runs := w.observe()
		r := w.loan("loan-1")
		w.failWith(errBug)
		w.must(w.Refuse(r.ID, 0, "the rate"))
		w.failWith(nil)
		w.unheard(func() error { return w.Cancel(r.ID) })
		w.check()
		w.send(r, &events.DocCanceled{}) // A duplicate is no run.
		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocCanceled))

		got := runs()
		for i := range got {
			testkit.Equal(t, got[i].Duration > 0, true)
			got[i].Duration = 0
		}
		testkit.Equal(t, got, []inbox.Observation{
			{Type: events.TypeDocRefused, Token: r.Token, Trigger: inbox.TriggerLive, Err: errBug},
			{Type: events.TypeDocRefused, Token: r.Token, Trigger: inbox.TriggerRetried},
			{Type: events.TypeDocCanceled, Token: r.Token, Trigger: inbox.TriggerRecovered},
			{Type: events.TypeDocCanceled, Token: r.Token, Trigger: inbox.TriggerReplayed},
		}, cmpopts.EquateErrors())
	})
}

func TestAPanicInObserveUndoesNothing(t *testing.T) {
	s := setup{stores: oneStore}
	s.options.Observe = func(context.Context, inbox.Observation) { panic("a nil counter") }
	onEachStore(t, s, func(t *testing.T, w *world) {
		w.must(w.Cancel(w.loan("loan-1").ID))
		testkit.Equal(t, w.answer(), 200)
		testkit.Equal(t, w.effects(), 1)
		testkit.Contains(t, &w.log, "a nil counter")
	})
}

func TestTrackRecordsEachValueThatItReplaces(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.track(inbox.Request{Token: "a"}, inbox.Request{Token: "b", ID: 7})
		w.track(inbox.Request{Token: "a", ID: 6, ExternalID: "loan-1"}) // It only fills in.
		for range 2 {
			w.must(w.Track(inbox.WithActor(w.ctx, "ana"), inbox.Request{Token: "a", ID: 9, ExternalID: "loan-2"}, inbox.Request{Token: "b", ID: 7}))
		}
		got := only(t, w.history("a").Actions[1:])
		testkit.Equal(t, got, inbox.Action{Kind: inbox.ActionCorrect, At: got.At, Actor: "ana", Note: "6 → 9; loan-1 → loan-2"})
		testkit.Equal(t, len(w.history("b").Actions), 1)
	})
}
