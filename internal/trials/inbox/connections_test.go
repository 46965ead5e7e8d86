package inbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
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

// join carries bytes both ways until either side closes. While silent is true, it drops them.
func join(near net.Conn, network, address string, silent func() bool) {
	defer near.Close()
	far, err := net.Dial(network, address)
	if err != nil {
		return
	}
	carry := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !silent() {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go carry(far, near)
	carry(near, far)
}

func TestRunGoesOnAfterAPooledConnectionGoesSilent(t *testing.T) {
	s := setup{connections: 2, stores: []string{"pgxstore", "postgresql"}} // lib/pq cannot be interrupted while it reads.
	s.options.Every, s.options.Verifier.Timeout = time.Second, 5*time.Second
	onEachStore(t, s, func(_ *testing.T, w *world) {
		var cut atomic.Bool
		w.database = w.database.Through(w.t, func(near net.Conn, network, address string) {
			defer context.AfterFunc(w.ctx, func() { _ = near.Close() })()
			old := !cut.Load()
			join(near, network, address, func() bool { return old && cut.Load() })
		})
		w.restart()
		w.completeUnheard(w.loan("loan-1"))
		cut.Store(true)
		w.run()
		w.eventually("a line in the log", func() bool { return strings.Contains(w.log.String(), "the check failed") })
		w.eventually("the completion", func() bool { return w.effects() == 1 })
	})
}

// The old primary comes back as a standby, and the pools connect to it before the database's name has moved.
func TestAfterAFailoverTheReadOnlyConnectionsAreDropped(t *testing.T) {
	t.Parallel()
	var target atomic.Pointer[rig.Cluster]
	first := rig.NewCluster(t)
	target.Store(first)
	name := first.Through(t, func(near net.Conn, network, _ string) {
		join(near, network, target.Load().Socket(), func() bool { return false })
	})
	s := setup{only: dedupe.PostgreSQL, server: name, durable: true, proven: true}
	var list []*world
	for _, kind := range s.kinds() {
		w := newWorld(t, kind, s)
		w.completeUnheard(w.loans(4)[3])
		list = append(list, w)
	}
	primary := first.Standby()
	first.Crash()
	primary.Promote()
	standby := primary.Standby()

	for _, w := range list {
		t.Run(w.kind.Name, func(t *testing.T) {
			target.Store(standby)
			w.restart()
			w.fillPool()
			target.Store(primary)
			var statuses []int
			for _, r := range w.Requests()[:3] {
				statuses = append(statuses, w.send(r, &events.DocCanceled{}))
			}
			testkit.Equal(t, statuses[1:], []int{200, 200}) // The first may have had to find out.
			_, err := w.Check(w.ctx)
			testkit.Must(t, err)
			w.reopen()
			testkit.Equal(t, w.effectsOf(events.TypeDocCompleted), times(1, w.Requests()[3]))
		})
	}
}

// fillPool opens every connection that the store may have.
func (w *world) fillPool() {
	w.t.Helper()
	w.must(together(w.connections, func(int) error { return w.store.Exec(w.ctx, `SELECT pg_sleep(0.2)`) }))
}

func TestAStricterDefaultIsolationBreaksNothing(t *testing.T) {
	for _, level := range []string{"repeatable read", "serializable"} {
		t.Run(level, func(t *testing.T) {
			onEachStore(t, setup{only: dedupe.PostgreSQL, unstarted: true}, func(t *testing.T, w *world) {
				w.database = w.database.With(t, "default_transaction_isolation", level)
				w.restart()
				replicas := []*inbox.Inbox{w.Inbox, w.replica(), w.replica(), w.replica()}
				w.must(together(len(replicas), func(i int) error { return replicas[i].Migrate(w.ctx) }))
				w.beforeEach(func(ctx context.Context, _ events.Event) error {
					return w.kind.Write(ctx, `INSERT INTO effects VALUES (current_setting('transaction_isolation'), 'level')`)
				})
				w.wantBusyDayPasses()
				testkit.Equal(t, slices.Collect(maps.Keys(w.effectsOf("level"))), []string{level})
			})
		})
	}
}

// wantBusyDayPasses sends twin deliveries and held ones at once, and then recovers lost ones on three replicas.
func (w *world) wantBusyDayPasses() {
	w.t.Helper()
	loans := w.loans(18)
	w.check()
	w.completeUnheard(loans...)
	w.must(together(3*8, func(i int) error {
		r, e := loans[i/3], []events.Event{&events.DocSigned{}, &events.DocCompleted{}, &events.DocViewed{}}[i%3]
		if i%3 == 2 {
			r = w.create("")
		}
		if status := w.send(r, e); status != 200 {
			return fmt.Errorf("a %T got %d:\n%s", e, status, &w.log)
		}
		return nil
	}))
	w.pass(day)
	w.checkOnThreeReplicas()
	testkit.Equal(w.t, w.effectsOf(events.TypeDocCompleted), times(1, loans...))
	w.wantProblems()
}

func TestBehindPgBouncerTheErrorNamesASettingThatWorks(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL, archive: true}, func(t *testing.T, w *world) {
		setting, value := "default_query_exec_mode", "exec"
		if w.kind.Driver == "postgres" {
			setting, value = "binary_parameters", "yes"
		}
		r, direct := w.create("held"), w.database
		w.database = direct.BehindPgBouncer(t, 4)
		w.restart()
		w.fillPool()
		w.eventually("a delivery to fail", func() bool { return w.send(r, &events.DocViewed{}) == 503 })
		testkit.Contains(t, &w.log, "PgBouncer", setting+"="+value)

		w.database = direct.BehindPgBouncer(t, 4).With(t, setting, value)
		w.restart()
		w.must(w.Migrate(w.ctx))
		w.wantBusyDayPasses()
		w.wantEveryMethodWorks()
	})
}

func TestTablesCanBeCreatedAndUpgradedBehindPgBouncer(t *testing.T) {
	onEachStore(t, setup{only: dedupe.PostgreSQL, unstarted: true}, func(t *testing.T, w *world) {
		w.load("version1_postgresql.sql")
		w.load("version1_rows.sql")
		if w.database = w.database.BehindPgBouncer(t, 4); w.kind.Driver == "postgres" {
			w.database = w.database.With(t, "binary_parameters", "yes")
		} else {
			w.database = w.database.With(t, "default_query_exec_mode", "exec")
		}
		replicas := []*inbox.Inbox{w.replica(), w.replica(), w.replica()}
		w.must(together(len(replicas), func(i int) error { return replicas[i].Migrate(w.ctx) }))
		testkit.Equal(t, w.delivery("failed").Failure, "the receiver was down")
	})
}

// wantEveryMethodWorks runs the statements that deliveries and checks do not.
func (w *world) wantEveryMethodWorks() {
	w.t.Helper()
	r := w.create("every method")
	commit, _ := w.trackTx(recordOf(r))
	w.must(commit())
	w.reconnect()
	w.failWith(errBug)
	w.must(w.Complete(r.ID))
	w.failWith(nil)
	testkit.Equal(w.t, w.retry(), 1)
	w.must(w.Dismiss(w.ctx, r.Token, `não: \x00 'é'`))
	w.must(w.Release(w.ctx, r.Token))
	w.sync(r.Token)
	w.must(w.Resend(w.ctx, r.Token))
	testkit.Equal(w.t, w.replayAll(inbox.Selection{Ref: r.Token}).Replayed, 1)
	testkit.Contains(w.t, string(w.history(r.Token).Deliveries[0].Body), r.Token, ana.Name)
	w.wantPDF(r)
	w.must(w.Export(w.ctx, io.Discard, r.Token))
	_, searchErr := w.Search(w.ctx, fmt.Sprint(r.ID))
	_, activityErr := w.Activity(w.ctx, time.UTC)
	w.must(errors.Join(searchErr, activityErr, w.Erase(w.ctx, r.ExternalID)))
	testkit.Equal(w.t, w.effectsOf(events.TypeDocCompleted)[r.Token], 2)
}
