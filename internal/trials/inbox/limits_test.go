package inbox_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// bulky is a refusal that takes a little under 10,000 bytes to store.
func bulky() events.Event {
	return &events.DocRefused{Signer: ana, Reason: strings.Repeat("x", 8500)}
}

func TestDeliveriesThatHaveNotPassedShareABudget(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{MaxHeldBytes: 30_000}}, func(t *testing.T, w *world) {
		var held []sonarview.Request
		for i := range 3 {
			held = append(held, w.create(fmt.Sprint("held-", i)))
			testkit.Equal(t, w.send(held[i], bulky()), 200)
			if i == 1 {
				w.check() // The count goes on from a check's.
			}
		}
		surplus := w.create("surplus")
		testkit.Equal(t, w.send(surplus, bulky()), 503)
		testkit.Contains(t, &w.log, "MaxHeldBytes")
		testkit.Contains(t, w.health().Err(), "MaxHeldBytes")
		_, err := w.Find(w.ctx, surplus.Token)
		testkit.ErrorIs(t, err, inbox.ErrNotFound)
		testkit.Equal(t, w.send(held[0], bulky()), 200) // A repeat takes no room.

		r := w.loan("true") // A full budget stops no true event.
		w.must(w.Refuse(r.ID, 0, strings.Repeat("x", 8500)))
		takeOne[*events.DocRefused](w)
		testkit.Equal(t, w.delivery("true").Outcome, inbox.OutcomeProcessed)

		w.pass(29 * day)
		w.check()
		testkit.Equal(t, w.health().Held, 3)
		w.pass(2 * day)
		w.check()
		testkit.Equal(t, w.health().HeldBytes, 0)
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(*) FROM sonarsign_deliveries`), 1)
		testkit.Equal(t, w.send(surplus, bulky()), 200)
	})
}

func TestSendingTwiceAtOnceDoesNotPassTheBudget(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{MaxHeldBytes: 5000}}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		var repeated atomic.Bool
		w.intercept(func(http.ResponseWriter, *http.Request) bool {
			if !repeated.Swap(true) {
				w.send(r, bulky())
			}
			return false
		})
		testkit.Equal(t, w.send(r, bulky()), 503)
		testkit.Equal(t, w.health().HeldBytes, 0)
	})
}

func TestKeepBodiesSparesWhatStillWaits(t *testing.T) {
	onEachStore(t, setup{proven: true, options: inbox.Options{KeepBodies: 7 * day}}, func(t *testing.T, w *world) {
		done, held := w.loan("done"), w.create("held")
		w.must(w.Cancel(done.ID))
		w.must(w.Refuse(held.ID, 0, "the rate"))
		w.take()
		w.pass(6 * day)
		w.check()
		testkit.Contains(t, string(w.delivery("done").Body), ana.Name)

		w.pass(2 * day)
		w.check()
		testkit.Equal(t, w.delivery("done").Body, nil)
		testkit.Equal(t, w.delivery("done").Outcome, inbox.OutcomeProcessed)
		w.track(recordOf(held))
		w.check()
		testkit.Equal(t, takeOne[*events.DocRefused](w).Reason, "the rate")
		testkit.Equal(t, w.delivery("held").Body, nil)
	})
}

func TestByDefaultABodyThatPassedIsKept(t *testing.T) {
	onEachStore(t, setup{}, func(t *testing.T, w *world) {
		w.must(w.Cancel(w.loan("loan-1").ID))
		w.pass(3650 * day)
		w.check()
		testkit.Contains(t, string(w.delivery("loan-1").Body), ana.Name)
	})
}

func TestHonestEvidenceStaysOutsideTheBudget(t *testing.T) {
	onEachStore(t, setup{options: inbox.Options{MaxHeldBytes: 1}}, func(t *testing.T, w *world) {
		completed, refused := w.loan("completed"), w.loan("refused")
		w.must(w.Complete(completed.ID))
		w.unheard(func() error { return w.Refuse(refused.ID, 0, "the rate") })
		w.sync("refused")
		w.reconnect()
		w.pass(time.Hour)
		testkit.Equal(t, w.Pending(), 0)
		testkit.Equal(t, w.health().HeldBytes, 0)

		w.checkFor(62*day, 31*day)
		twins := w.history("completed").Deliveries
		testkit.Equal(t, len(twins), 2)
		for _, d := range twins {
			testkit.Contains(t, string(d.Body), ana.Name)
		}
		testkit.Contains(t, string(w.delivery("refused").Body), "the rate")
	})
}

func TestOnlyTheFirstFewRepeatsOfAnEndingStay(t *testing.T) {
	onEachStore(t, setup{stores: bothDatabases}, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.must(w.Complete(r.ID))
		for i := range 30 {
			w.send(r, &events.DocCompleted{SignedFile: fmt.Sprint("https://files.example.invalid/", i)})
		}
		w.checkFor(31*day, 31*day)
		testkit.Equal(t, w.history("loan-1").DeliveryCount, 8)
		testkit.Equal(t, w.health().HeldBytes, 0)
	})
}

func TestKeepBodiesRemovesABacklogInBatches(t *testing.T) {
	onEachStore(t, setup{proven: true, stores: []string{"pgxstore"}}, func(t *testing.T, w *world) {
		w.must(w.Cancel(w.loan("loan-1").ID))
		// The trigger stands for a statement_timeout, which would depend on the machine.
		rig.Exec(t, w.db, `CREATE TABLE copies AS SELECT d.* FROM sonarsign_deliveries d, generate_series(1, 5000);
			UPDATE copies SET envelope = sha256(ctid::text::bytea);
			INSERT INTO sonarsign_deliveries SELECT * FROM copies;
			CREATE FUNCTION few() RETURNS trigger LANGUAGE plpgsql AS
				'BEGIN ASSERT (SELECT count(*) FROM changed) <= 1000, ''the statement is too large''; RETURN NULL; END';
			CREATE TRIGGER few AFTER UPDATE ON sonarsign_deliveries REFERENCING NEW TABLE changed EXECUTE FUNCTION few()`)
		w.options.KeepBodies = day
		w.restart()
		w.pass(2 * day)
		w.check()
		testkit.Equal(t, rig.Count(t, w.db, `SELECT count(body) FROM sonarsign_deliveries`), 0)
	})
}
