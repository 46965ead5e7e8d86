package inbox_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestARefMustNameOneRequest(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.loan("twice")
		w.loan("twice")
		w.loan("")
		for name, call := range map[string]func(ref string) error{
			"Sync":   func(ref string) error { _, err := w.Sync(w.ctx, ref); return err },
			"Resend": func(ref string) error { return w.Resend(w.ctx, ref) },
			"Replay": func(ref string) error { return w.Replay(w.ctx, ref, events.TypeDocCompleted) },
			"Erase":  func(ref string) error { return w.Erase(w.ctx, ref) },
		} {
			for ref, want := range map[string]error{"twice": inbox.ErrAmbiguous, "none": inbox.ErrNotFound, "": inbox.ErrNotFound, "%\x00\xff": inbox.ErrNotFound} {
				if err := call(ref); !errors.Is(err, want) {
					t.Errorf("%s(%q): got %v, want %v", name, ref, err, want)
				}
			}
		}
		found, err := w.Find(w.ctx, " twice\n")
		w.must(err)
		testkit.Equal(t, len(found), 2)
	})
}

func TestSyncWaitsForNothing(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.loan("another")
		w.check()
		w.failWith(errBug)
		w.must(w.Refuse(r.ID, 0, "the rate"))
		_, _ = w.failingCheck() // Its next try is not due.
		w.failWith(nil)
		w.unheard(func() error { return errors.Join(w.Refuse(r.ID, 1, "unheard"), w.Cancel(r.ID)) })

		report, err := w.Sync(w.ctx, "loan-1")
		w.must(err)
		testkit.Equal(t, report, inbox.Report{Checked: 1, Delivered: 1, Duplicates: 1, Recovered: 2})
		testkit.Equal(t, w.take()[0].(*events.DocRefused).Reason, "the rate")
		testkit.Equal(t, w.history("loan-1").Open, false)

		report, err = w.Sync(w.ctx, r.Token)
		w.must(err)
		testkit.Equal(t, report, inbox.Report{Checked: 1, Duplicates: 3})
	})
}

func TestResendByExternalID(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return w.Complete(r.ID) })
		w.reconnect()
		for range 2 {
			w.must(w.Resend(w.ctx, "loan-1"))
		}
		testkit.Equal(t, takeOne[*events.DocCompleted](w).Recovered, false)
	})
}

func TestMatchSavesOnlyTheNumbersOfTrackedTokens(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r, untracked := w.create("loan-1"), w.create("loan-2")
		w.track(inbox.Request{Token: r.Token})
		matched, err := w.Match(w.ctx, 999, r.ID, untracked.ID, r.ID)
		testkit.Contains(t, err, "number 999")
		testkit.Equal(t, matched, 1)
		testkit.Equal(t, w.queries.Load(), 3)
		testkit.Equal(t, w.history(r.Token).ID, r.ID)
		testkit.Equal(t, w.health().Open, 1)
	})
}

func TestReplayUsesTheDeliveryThatMadeTheMark(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(errors.Join(w.Refuse(r.ID, 0, "the rate"), w.Refuse(r.ID, 1, "the term"), w.Cancel(r.ID)))
		first := w.take()
		w.send(r, &events.DocRefused{Signer: ana, Reason: "a later duplicate"})

		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocRefused))
		again := w.take()
		slices.SortFunc(again, func(a, b events.Event) int {
			return strings.Compare(a.(*events.DocRefused).Reason, b.(*events.DocRefused).Reason)
		})
		first[0].Common().Replayed, first[1].Common().Replayed = true, true
		testkit.Equal(t, again, first[:2])
		testkit.Equal(t, w.queries.Load(), 0)
		w.wantAge("the replay", w.history("loan-1").Events[0].ReplayedAt, 0)
		testkit.Equal(t, w.history("loan-1").Events[2].ReplayedAt, time.Time{})

		testkit.Contains(t, w.Replay(w.ctx, "loan-1", events.TypeDocCompleted), "no doc_completed to replay")
		testkit.Contains(t, w.Replay(w.ctx, "loan-1", events.TypeDocViewed), "have no mark")
	})
}

func TestReplayTrustsNoUnprovenBody(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.unheard(func() error { return w.Complete(r.ID) })
		w.send(r, &events.DocCompleted{SignedFile: "https://files.example.invalid/hers.pdf"})
		takeOne[*events.DocCompleted](w)
		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocCompleted))
		testkit.Equal(t, takeOne[*events.DocCompleted](w).SignedFile, "")
	})
}

func TestAFailedReplayKeepsTheMark(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		w.failWith(errBug)
		testkit.ErrorIs(t, w.Replay(w.ctx, "loan-1", events.TypeDocCompleted), errBug)
		w.failWith(nil)
		w.must(w.Resend(w.ctx, "loan-1"))
		w.check()
		testkit.Equal(t, w.effects(), 1)
	})
}

func TestReplaysOnTwoReplicasTakeTurns(t *testing.T) {
	onEachStore(t, setup{proven: true, only: dedupe.PostgreSQL}, func(t *testing.T, w *world) {
		w.must(w.Complete(w.loan("loan-1").ID))
		other, second := w.replica(), make(chan error, 1)
		var started atomic.Bool
		w.beforeEach(func(ctx context.Context, _ events.Event) error {
			if started.Swap(true) {
				return nil
			}
			go func() { second <- other.Replay(w.ctx, "loan-1", events.TypeDocCompleted) }()
			return w.kind.Write(ctx, `DO $$ BEGIN
				WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))) LOOP
					PERFORM pg_sleep(0.01);
				END LOOP; END $$`) // It ends once the second waits for this transaction.
		})
		w.must(w.Replay(w.ctx, "loan-1", events.TypeDocCompleted))
		w.must(<-second)
		testkit.Equal(t, w.effects(), 3)
	})
}

func TestAStoredDeliveryPassesTheVerifyCommand(t *testing.T) {
	command := rig.Build(t, "sonarview/cmd/sonarview")
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Refuse(r.ID, 0, "não é a taxa combinada"))
		d, dir := w.delivery("loan-1"), t.TempDir()
		w.must(os.WriteFile(filepath.Join(dir, "body.json"), d.Body, 0o600))
		testkit.Contains(t, w.verify(command, dir, d.Signature, "body.json"), "doc_refused", r.Token)
	})
}
