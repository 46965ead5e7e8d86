package inbox_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// onEachDriver runs test for each of PostgreSQL's stores in turn, on a server that it may crash.
func onEachDriver(t *testing.T, cluster *rig.Cluster, test func(*testing.T, *world)) {
	s := setup{only: dedupe.PostgreSQL, server: cluster.Database, durable: true}
	for _, kind := range s.kinds() {
		t.Run(kind.Name, func(t *testing.T) { test(t, newWorld(t, kind, s)) })
	}
}

// reopen gives the world new pools, after its server has crashed.
func (w *world) reopen() {
	w.db = w.database.Open(w.t, 2)
	w.restart()
}

func TestACrashWhileTheAPIConfirmsLosesNoAcknowledgedDelivery(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	onEachDriver(t, cluster, func(t *testing.T, w *world) {
		r := w.loan("loan-1")
		w.intercept(func(http.ResponseWriter, *http.Request) bool {
			cluster.Crash()
			cluster.Start()
			w.intercept(nil)
			return false
		})
		w.must(w.Refuse(r.ID, 0, "the rate"))
		for try := 0; w.answer() != 200 && try < 5; try++ {
			testkit.Equal(t, w.answer(), 503)
			w.pass(2 * time.Minute << try)
		}
		testkit.Equal(t, w.answer(), 200)
		held := w.create("held")
		testkit.Equal(t, w.send(held, &events.DocCanceled{}), 200)

		cluster.Crash()
		cluster.Start()
		w.reopen()
		testkit.Equal(t, w.effects(), 1)
		testkit.Contains(t, string(w.delivery("loan-1").Body), "the rate")
		testkit.Equal(t, w.delivery(held.Token).Outcome, inbox.OutcomeUntracked)
	})
}

// A commit waits half a minute for the standby, so all stores and deliveries go at once. The
// second try matters most: by then the first one's write is visible, though no standby has it.
func TestNothingIsAcknowledgedWhileTheSynchronousStandbyIsDown(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t)
	s := setup{only: dedupe.PostgreSQL, server: cluster.Database, durable: true, proven: true, connections: 8}
	s.options.Verifier.Timeout = 5 * time.Second
	var steps []func()
	for _, kind := range s.kinds() {
		w := newWorld(t, kind, s)
		fresh, done, held, ignored := w.loan("new"), w.loan("done"), w.create("held"), w.create("ignored")
		w.track(inbox.Request{Token: ignored.Token, Done: true})
		testkit.Equal(t, w.send(done, &events.DocCanceled{}), 200)
		for _, r := range []sonarview.Request{fresh, done, held, ignored} {
			steps = append(steps, func() {
				for try := range 2 {
					if status := w.send(r, &events.DocCanceled{}); status != 503 {
						t.Errorf("%s: try %d of the %s delivery got %d", kind.Name, try+1, r.ExternalID, status)
					}
				}
			})
		}
	}
	cluster.Set("synchronous_standby_names", "absent")
	testkit.Must(t, together(len(steps), func(i int) error { steps[i](); return nil }))
}

func TestSQLiteSyncsEveryWriteThatIsAcknowledged(t *testing.T) {
	onEachStore(t, setup{only: dedupe.SQLite, durable: true, proven: true}, func(t *testing.T, w *world) {
		w.database.Source += "&_pragma=synchronous(1)" // NORMAL is mattn's default.
		w.restart()
		w.store.DB.SetMaxIdleConns(0) // No connection can profit from the settings of an earlier one.
		testkit.Equal(t, rig.Count(t, w.store.DB, `PRAGMA synchronous`), 1)
		rig.Exec(t, w.db, `CREATE TABLE levels (level integer)`)
		for i, write := range []string{"INSERT ON sonarsign_requests", "INSERT ON sonarsign_deliveries", "UPDATE ON sonarsign_deliveries"} {
			const trigger = `CREATE TRIGGER t%d AFTER %s BEGIN INSERT INTO levels SELECT * FROM pragma_synchronous; END`
			rig.Exec(t, w.db, fmt.Sprintf(trigger, i, write))
		}

		r := w.loan("loan-1")
		for _, r := range []sonarview.Request{r, r, w.create("held")} {
			testkit.Equal(t, w.send(r, &events.DocCanceled{}), 200)
		}
		const full = "2"
		levels := w.selectAll(`SELECT level FROM levels`)
		testkit.Equal(t, levels, slices.Repeat([]string{full}, max(len(levels), 4)))
	})
}
