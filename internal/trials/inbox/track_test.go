package inbox_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func TestADeliveryIsHeldUntilItsTokenIsTracked(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.must(w.Refuse(r.ID, 0, "the rate"))
		testkit.Equal(t, w.answer(), 200)
		testkit.Contains(t, &w.log, "level=WARN", "not tracked")
		testkit.Equal(t, w.check(), inbox.Report{})
		testkit.Equal(t, w.history(r.Token).Tracked, false)
		testkit.Equal(t, w.delivery(r.Token).Outcome, inbox.OutcomeUntracked)
		testkit.Equal(t, w.health().Held, 1)
		testkit.Equal(t, w.queries.Load(), 0)

		w.track(recordOf(r))
		testkit.Equal(t, w.check(), inbox.Report{Checked: 1, Delivered: 1, Duplicates: 1})
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.Equal(t, w.health().Held, 0)
		testkit.Omits(t, &w.log, "level=ERROR")
	})
}

// trackTx tracks in a new transaction, and returns the ways to end it.
func (w *world) trackTx(list ...inbox.Request) (commit, rollback func() error) {
	w.t.Helper()
	if w.store.Pool != nil {
		tx, err := w.store.Pool.Begin(w.ctx)
		w.must(err)
		w.must(pgxstore.TrackTx(w.ctx, w.Inbox, tx, list...))
		return func() error { return tx.Commit(w.ctx) }, func() error { return tx.Rollback(w.ctx) }
	}
	tx, err := w.store.DB.BeginTx(w.ctx, nil)
	w.must(err)
	w.must(w.TrackTx(w.ctx, tx, list...))
	return tx.Commit, tx.Rollback
}

func TestADeliveryThatOutrunsTheCommitIsNotLost(t *testing.T) {
	onEachStore(t, setup{proven: true}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		commit, _ := w.trackTx(recordOf(r))
		status := make(chan int, 1)
		go func() { status <- w.send(r, &events.DocRefused{Signer: ana, Reason: "the rate"}) }()
		if w.kind.Dialect == dedupe.SQLite { // The delivery waits for the one writer.
			testkit.Eventually(t, time.Minute, "the delivery to reach the database", func() bool { return w.store.DB.Stats().InUse > 1 })
			w.must(commit())
			testkit.Equal(t, <-status, 200)
		} else {
			testkit.Equal(t, <-status, 200)
			testkit.Equal(t, w.check(), inbox.Report{})
			w.must(commit())
		}
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
	})
}

func TestTrackTxIsUndoneWithItsTransaction(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		_, rollback := w.trackTx(recordOf(w.create("loan-1")))
		w.must(rollback())
		_, err := w.Find(w.ctx, "loan-1")
		testkit.ErrorIs(t, err, inbox.ErrNotFound)
	})
}

func TestTrackFillsInAndCorrects(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		w.track(inbox.Request{Token: "\uFEFF " + strings.ToUpper(r.Token) + "\r\n", ID: 99}, inbox.Request{Token: r.Token, ExternalID: "loan-1"})
		w.track(inbox.Request{Token: r.Token, ID: r.ID, Organization: ours})
		w.track(inbox.Request{Token: r.Token})
		testkit.Equal(t, w.history("loan-1").Request, inbox.Request{ID: r.ID, Token: r.Token, ExternalID: "loan-1", Organization: ours})

		testkit.Equal(t, w.check().Checked, 1)
		w.track(recordOf(r)) // Nothing changes, so nothing is due.
		testkit.Equal(t, w.check().Checked, 0)
	})
}

func TestTrackRefusesBadInputWhole(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for cause, bad := range map[string]inbox.Request{
			"no Token":    {ID: 1, Token: " "},
			"negative ID": {ID: -1, Token: "t"},
			"over 500":    {Token: strings.Repeat("t", 501)},
			"U+0000":      {Token: "t", ExternalID: "a\x00"},
			"not UTF-8":   {Token: "t", Organization: "\xe7"},
		} {
			testkit.Contains(t, w.Track(w.ctx, inbox.Request{Token: "good"}, bad), "item 2 of 2", cause)
		}
		_, err := w.Find(w.ctx, "good")
		testkit.ErrorIs(t, err, inbox.ErrNotFound)
	})
}

func TestReplicasMayTrackTheSameListInAnyOrder(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL}, func(t *testing.T, w *world) {
		var list []inbox.Request
		for i := range 4 {
			list = append(list, inbox.Request{Token: fmt.Sprint("t", i)})
		}
		// Each row is slow, so the two statements meet in the middle.
		rig.Exec(t, w.db, `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.05); RETURN NEW; END';
			CREATE TRIGGER slow BEFORE INSERT ON sonarsign_requests FOR EACH ROW EXECUTE FUNCTION slow()`)
		lists := [][]inbox.Request{list, slices.Clone(list)}
		slices.Reverse(lists[1])
		w.must(together(2, func(i int) error { return w.Track(w.ctx, lists[i]...) }))
		testkit.Equal(t, w.health().Open, 4)
	})
}

func TestForgettingMigrateIsLoud(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(t *testing.T, w *world) {
		r := w.create("loan-1")
		testkit.Contains(t, w.Track(w.ctx, recordOf(r)), "call Migrate")
		for _, state := range []string{"no tables", "the tables of another inbox"} {
			t.Run(state, func(t *testing.T) {
				testkit.Equal(t, w.send(r, &events.DocCompleted{}), 503)
				_, err := w.Check(w.ctx)
				testkit.Contains(t, err, "call Migrate")
				_, err = w.Health(w.ctx)
				testkit.Contains(t, err, "call Migrate")
			})
			w.must(w.inboxOn(w.kind.Open(t, w.database, "other", 1)).Migrate(w.ctx))
		}
		testkit.Equal(t, strings.Count(w.log.String(), "call Migrate"), 2)
	})
}

func TestForgettingTrackIsLoud(t *testing.T) {
	onEachStore(t, setup{unstarted: true}, func(t *testing.T, w *world) {
		w.must(w.Migrate(w.ctx))
		w.check()
		r := w.create("loan-1")
		w.must(w.Cancel(r.ID))
		testkit.Equal(t, w.answer(), 503)
		testkit.Contains(t, &w.log, "level=ERROR", "call Track")
		testkit.Contains(t, w.health().Err(), "call Track")

		w.track(recordOf(r))
		testkit.Equal(t, w.check().Delivered, 1)
	})
}

func TestForgettingRunIsLoud(t *testing.T) {
	onEachStore(t, setup{unstarted: true, proven: true}, func(t *testing.T, w *world) {
		w.must(w.Migrate(w.ctx))
		testkit.Equal(t, w.send(w.loan("at once"), &events.DocCanceled{}), 200)
		testkit.Omits(t, &w.log, "level=WARN") // The first check may be on its way.
		w.pass(2 * time.Minute)
		testkit.Equal(t, w.send(w.loan("tracked"), &events.DocCanceled{}), 200)
		testkit.Contains(t, &w.log, "level=WARN", "start Run")
		untracked := w.create("untracked")
		testkit.Equal(t, w.send(untracked, &events.DocCanceled{}), 503)
		testkit.Contains(t, &w.log, "level=ERROR")
		testkit.Contains(t, w.health().Err(), "start Run")

		w.check()
		w.pass(2*day - time.Hour)
		testkit.Equal(t, w.send(untracked, &events.DocCanceled{}), 200)
		w.pass(2 * time.Hour)
		testkit.Equal(t, w.send(untracked, &events.DocCanceled{}), 503)
	})
}

func TestAReceiverMayTrack(t *testing.T) {
	for _, connections := range []int{1, 4} {
		t.Run(fmt.Sprint("a pool of ", connections), func(t *testing.T) {
			onEachStore(t, setup{proven: true, connections: connections}, func(t *testing.T, w *world) {
				r := w.loan("loan-1")
				renew := func(result error) int {
					w.beforeEach(func(ctx context.Context, _ events.Event) error {
						w.must(w.kind.Write(ctx, `DELETE FROM effects`))
						w.must(w.Track(ctx, inbox.Request{Token: "renewal"}, inbox.Request{Token: r.Token, Done: true}))
						return result
					})
					return w.send(r, &events.DocExpired{})
				}
				testkit.Equal(t, renew(errBug), 503)
				_, err := w.Find(w.ctx, "renewal")
				testkit.ErrorIs(t, err, inbox.ErrNotFound)
				testkit.Equal(t, renew(nil), 200)
				testkit.Equal(t, w.history("renewal").Open, true)
				testkit.Equal(t, w.history("loan-1").Done, true)
			})
		})
	}
}

func TestNoReceiverStartsOnARecordThatHasChanged(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		for _, change := range []inbox.Request{{Done: true}, {ExternalID: "another loan"}} {
			for _, live := range []bool{false, true} {
				r := w.loan(fmt.Sprint(change, live))
				change.Token = r.Token
				w.completeUnheard(r)
				w.intercept(func(_ http.ResponseWriter, query *http.Request) bool {
					if path.Base(query.URL.Path) == fmt.Sprint(r.ID) {
						testkit.ErrorIs(t, w.Track(w.ctx, change), nil)
					}
					return false
				})
				if live {
					w.send(r, &events.DocCompleted{})
				}
				w.attempt()
				if got := w.take(); len(got) > 0 {
					t.Errorf("after Track(%+v), with live=%v, the receiver got %+v", change, live, got[0])
				}
			}
		}
	})
}

func TestTrackRefusesAnExternalIDGivenAsTheToken(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		testkit.Contains(t, w.Track(w.ctx, inbox.Request{Token: "loan-1", Done: true}), "external id")
		testkit.Equal(t, w.history("loan-1").Request, recordOf(r))
	})
}

func TestLongListsInOppositeOrderBothCommit(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL}, func(t *testing.T, w *world) {
		var list []inbox.Request
		for i := range 2500 {
			list = append(list, inbox.Request{Token: fmt.Sprint("t", i), Done: true})
		}
		// Each statement is slow, so the two transactions meet in the middle.
		rig.Exec(t, w.db, `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.02); RETURN NULL; END';
			CREATE TRIGGER slow AFTER INSERT ON sonarsign_requests EXECUTE FUNCTION slow()`)
		lists := [][]inbox.Request{list, slices.Clone(list)}
		slices.Reverse(lists[1])
		w.must(together(2, func(i int) error {
			commit, _ := w.trackTx(lists[i]...)
			return commit()
		}))
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM sonarsign_requests WHERE token LIKE 't%'`), len(list))
	})
}

func TestAWebhookRightAfterTheStartOfRunGivesNoWarning(t *testing.T) {
	onEachStore(t, setup{unstarted: true, stores: bothDatabases}, func(t *testing.T, w *world) {
		w.must(w.Migrate(w.ctx))
		r := w.loan("loan-1")
		w.run()
		w.must(w.View(r.ID, 0))
		testkit.Equal(t, w.answer(), 200)
		testkit.Omits(t, &w.log, "level=WARN", "level=ERROR")
	})
}
