// Package ledger_test tries the SQL ledger on real PostgreSQL and SQLite.
package ledger_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/internal/usercode"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/dedupe/dedupetest"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// replica is a pool and its ledger.
type replica struct {
	*dedupe.SQL
	db       *sql.DB
	database rig.Database
}

func newReplica(t testing.TB, database rig.Database, connections int) replica {
	t.Helper()
	db := database.Open(t, connections)
	r := replica{dedupe.NewSQL(db, database.Dialect, nil), db, database}
	testkit.Must(t, r.Migrate(t.Context()))
	rig.Exec(t, db, `CREATE TABLE IF NOT EXISTS payments (token text)`)
	return r
}

func onEachDriver(t *testing.T, test func(*testing.T, replica)) {
	t.Helper()
	for _, dialect := range rig.Dialects {
		onDriversOf(t, dialect, test)
	}
}

func onDriversOf(t *testing.T, dialect dedupe.Dialect, test func(*testing.T, replica)) {
	t.Helper()
	for _, driver := range rig.Drivers[dialect] {
		t.Run(driver, func(t *testing.T) {
			database := rig.NewDatabase(t, dialect)
			database.Driver = driver
			test(t, newReplica(t, database, 4))
		})
	}
}

type rows struct{ Marks, Payments int }

func (r replica) counts(t *testing.T) rows {
	t.Helper()
	return rows{rig.Count(t, r.db, `SELECT count(*) FROM sonarsign_marks`), rig.Count(t, r.db, `SELECT count(*) FROM payments`)}
}

func keyOf(token any) dedupe.Key { return dedupe.Key{Token: fmt.Sprint(token), Event: "doc_completed"} }

func nothing(context.Context) error { return nil }

func pay(ctx context.Context) error {
	tx, err := dedupe.Tx(ctx)
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO payments VALUES ('x')`)
	}
	return err
}

// burst runs n calls at once, and fails on any error or on a deadlock.
func burst(t *testing.T, n int, call func(context.Context, int) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return call(ctx, i) })
	}
	testkit.Must(t, group.Wait())
}

func TestSQLConforms(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		for name, connections := range map[string]int{"one connection": 1, "four": 4, "no limit": 0} {
			t.Run(name, func(t *testing.T) {
				testkit.Must(t, dedupetest.CheckLedger(t.Context(), newReplica(t, r.database, connections)))
			})
		}
	})
}

func TestMarkAndWritesCommitTogether(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		for name, then := range map[string]func(*sql.Tx) error{
			"error":    func(*sql.Tx) error { return io.EOF },
			"skip":     func(*sql.Tx) error { return webhook.ErrSkip },
			"panic":    func(*sql.Tx) error { panic("boom") },
			"rollback": (*sql.Tx).Rollback,
		} {
			err := usercode.Catch(func() error {
				return r.Do(t.Context(), keyOf("a"), func(ctx context.Context) error {
					testkit.Must(t, pay(ctx))
					tx, _ := dedupe.Tx(ctx)
					return then(tx)
				})
			})
			if err == nil {
				t.Errorf("%s ended in success", name)
			}
			if left := r.counts(t); left != (rows{}) {
				t.Errorf("%s left %+v", name, left)
			}
		}

		var kept context.Context
		for range 2 {
			testkit.Must(t, r.Do(t.Context(), keyOf("a"), func(ctx context.Context) error { kept = ctx; return pay(ctx) }))
		}
		testkit.Equal(t, r.counts(t), rows{Marks: 1, Payments: 1})
		testkit.ErrorIs(t, pay(kept), dedupe.ErrNoTx)
		testkit.Equal(t, r.db.Stats().InUse, 0)
	})
}

func TestWorkThatEndsAtItsDeadlineIsMarked(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		for i, work := range []func(context.Context) error{pay, nothing} {
			ctx, cancel := context.WithCancel(t.Context())
			testkit.Must(t, r.Do(ctx, keyOf(i), func(ctx context.Context) error { defer cancel(); return work(ctx) }))
		}
		testkit.Equal(t, r.counts(t), rows{Marks: 2, Payments: 1})
	})
}

func TestViewsGetATransactionAndNoMark(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		once := dedupe.Once(r.SQL, webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return pay(ctx) }))
		burst(t, 20, func(ctx context.Context, _ int) error { return once.Receive(ctx, new(events.DocViewed)) })
		testkit.Equal(t, r.counts(t), rows{Marks: 0, Payments: 20})
	})
}

func TestReplicasWriteOnce(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		replicas := []replica{r, newReplica(t, r.database, 4), newReplica(t, r.database, 4)}
		var runs atomic.Int32
		burst(t, 300, func(ctx context.Context, i int) error {
			return replicas[i%3].Do(ctx, keyOf(i/6), func(ctx context.Context) error { runs.Add(1); return pay(ctx) })
		})
		testkit.Equal(t, r.counts(t), rows{Marks: 50, Payments: 50})
		if r.database.Dialect == dedupe.PostgreSQL {
			testkit.Equal(t, runs.Load(), 50)
		}
	})
}

func TestADeadReplicaLeavesNoMark(t *testing.T) { onDriversOf(t, dedupe.PostgreSQL, replicaDies) }

func replicaDies(t *testing.T, survivor replica) {
	dying := newReplica(t, survivor.database, 4)
	waiter := make(chan error)
	err := dying.Do(t.Context(), keyOf("a"), func(ctx context.Context) error {
		testkit.Must(t, pay(ctx))
		tx, _ := dedupe.Tx(ctx)
		var backend int
		testkit.Must(t, tx.QueryRow(`SELECT pg_backend_pid()`).Scan(&backend))
		go func() { waiter <- survivor.Do(t.Context(), keyOf("a"), pay) }()
		testkit.Eventually(t, time.Minute, "the duplicate to wait", func() bool {
			return rig.Count(t, survivor.db, `SELECT count(*) FROM pg_stat_activity WHERE $1 = ANY (pg_blocking_pids(pid))`, backend) == 1
		})
		rig.Exec(t, survivor.db, `SELECT pg_terminate_backend($1)`, backend)
		testkit.Must(t, <-waiter)
		return nil
	})
	testkit.Contains(t, err, "committing")
	testkit.Equal(t, survivor.counts(t), rows{Marks: 1, Payments: 1})
}

func TestWithTheDatabaseDownNothingRuns(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		never := func(context.Context) error { t.Error("the receiver ran"); return nil }
		rig.Exec(t, r.db, `DROP TABLE sonarsign_marks`)
		testkit.Contains(t, r.Do(t.Context(), keyOf("a"), never), "sonarsign_marks")
		testkit.Must(t, r.db.Close())
		testkit.Equal(t, webhook.StatusCode(r.Do(t.Context(), keyOf("a"), never)), 503)
	})
}

func TestOwnPoolWritesNeverDeadlock(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		for _, size := range []int{1, 2, 3} {
			db := r.database.Open(t, 0)
			var ledgers []*dedupe.SQL
			for _, name := range []string{"pay", "archive"} {
				ledgers = append(ledgers, dedupe.NewSQL(db, r.database.Dialect, &dedupe.SQLOptions{Name: name, MaxTransactions: 50}))
			}
			db.SetMaxOpenConns(size)
			burst(t, 200, func(ctx context.Context, i int) error {
				return ledgers[i%2].Do(ctx, keyOf(fmt.Sprint(size, i/4)), func(ctx context.Context) error {
					if i%5 == 0 {
						return pay(ctx)
					}
					_, err := db.ExecContext(ctx, `INSERT INTO payments VALUES ('own pool')`)
					return err
				})
			})
			testkit.Equal(t, r.counts(t), rows{Marks: 100 * size, Payments: 100 * size})
		}
	})
}

func TestASlowReceiverHoldsUpNoOtherEnvelope(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		started, others := make(chan struct{}), make(chan struct{})
		var left atomic.Int32
		left.Store(20)
		burst(t, 40, func(ctx context.Context, i int) error {
			if i%2 == 0 { // the slow event, with more duplicates than there are connections
				return r.Do(ctx, keyOf("slow"), func(ctx context.Context) error {
					close(started)
					select {
					case <-others:
					case <-ctx.Done():
						return errors.New("the other envelopes were held up")
					}
					return pay(ctx)
				})
			}
			<-started
			err := r.Do(ctx, keyOf(i), pay)
			if left.Add(-1) == 0 {
				close(others)
			}
			return err
		})
		testkit.Equal(t, r.counts(t), rows{Marks: 21, Payments: 21})
	})
}

func TestMaxTransactions(t *testing.T) {
	r := newReplica(t, rig.NewDatabase(t, dedupe.PostgreSQL), 10)
	l := dedupe.NewSQL(r.db, dedupe.PostgreSQL, &dedupe.SQLOptions{MaxTransactions: 1})
	testkit.Must(t, l.Do(t.Context(), keyOf("a"), func(context.Context) error {
		brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		testkit.ErrorIs(t, l.Do(brief, keyOf("b"), pay), context.DeadlineExceeded)
		patient, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		return r.Do(patient, keyOf("b"), pay) // Another ledger on the pool is not held up.
	}))
}

func TestNestedLedgersAreRefused(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		err := r.Do(t.Context(), keyOf("a"), func(ctx context.Context) error { return r.Do(ctx, keyOf("a"), pay) })
		testkit.Contains(t, err, "one after the other")
	})
}

func TestSQLiteWithNoSettings(t *testing.T) {
	for _, driver := range rig.Drivers[dedupe.SQLite] {
		t.Run(driver, func(t *testing.T) {
			r := newReplica(t, rig.Database{Dialect: dedupe.SQLite, Source: t.TempDir() + "/bare.db", Driver: driver}, 0)
			burst(t, 100, func(ctx context.Context, i int) error { return r.Do(ctx, keyOf(i/2), pay) })
			testkit.Equal(t, r.counts(t), rows{Marks: 50, Payments: 50})
		})
	}
}

func TestMigrateFromManyReplicas(t *testing.T) {
	for _, dialect := range rig.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			for range 3 {
				db := rig.NewDatabase(t, dialect).Open(t, 10)
				burst(t, 10, func(ctx context.Context, _ int) error { return dedupe.NewSQL(db, dialect, nil).Migrate(ctx) })
				testkit.Equal(t, rig.Count(t, db, `SELECT count(*) FROM sonarsign_marks`), 0)
			}
		})
	}
}

func TestForgetAndPurgeKeepToTheirName(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		other := dedupe.NewSQL(r.db, r.database.Dialect, &dedupe.SQLOptions{Name: "other"})
		both := func(token string) {
			testkit.Must(t, errors.Join(r.Do(t.Context(), keyOf(token), pay), other.Do(t.Context(), keyOf(token), pay)))
		}
		both("old")
		rig.Exec(t, r.db, `UPDATE sonarsign_marks SET done_at = '2020-01-01 00:00:00'`)
		both("new")
		for _, step := range []struct {
			age  time.Duration
			want int64
		}{{100 * 365 * 24 * time.Hour, 0}, {time.Hour + time.Millisecond, 1}, {time.Hour, 0}} {
			n, err := r.Purge(t.Context(), step.age)
			testkit.Must(t, err)
			if n != step.want {
				t.Errorf("an age of %v purged %d marks, want %d", step.age, n, step.want)
			}
		}
		_, err := r.Purge(t.Context(), 0)
		testkit.Contains(t, err, "positive age")
		testkit.Must(t, r.Forget(t.Context(), "new"))
		testkit.Equal(t, r.counts(t), rows{Marks: 2, Payments: 4})
	})
}

func TestPurgeKeepsTheRefusalsOfAnOpenEnvelope(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		mark := func(token, event string) {
			testkit.Must(t, r.Do(t.Context(), dedupe.Key{Token: token, Event: event}, nothing))
		}
		for _, token := range []string{"open", "ended long ago", "ended today"} {
			mark(token, "doc_refused:1")
			mark(token, "doc_refused:2")
		}
		mark("ended long ago", "doc_canceled")
		rig.Exec(t, r.db, `UPDATE sonarsign_marks SET done_at = '2020-01-01 00:00:00'`)
		mark("ended today", "doc_canceled")

		purged, err := r.Purge(t.Context(), time.Hour)
		testkit.Must(t, err)
		testkit.Equal(t, purged, 3)
		testkit.Must(t, r.Do(t.Context(), dedupe.Key{Token: "open", Event: "doc_refused:1"}, pay))
		testkit.Equal(t, r.counts(t).Payments, 0)
	})
}

func TestAWrappedLedgerGivesViewsATransaction(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		once := dedupe.Once(struct{ *dedupe.SQL }{r.SQL}, webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return pay(ctx) }))
		testkit.Must(t, once.Receive(t.Context(), new(events.DocViewed)))
		testkit.Equal(t, r.counts(t), rows{Payments: 1})
	})
}

func TestTwoLedgersOfOneNameAreOne(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		secret := webhook.NewSecret("k", "v")
		effect := webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return pay(ctx) })
		deliver := func(secondName string) int {
			first, second := dedupe.Once(r, effect), dedupe.Once(dedupe.NewSQL(r.db, r.database.Dialect, &dedupe.SQLOptions{Name: secondName}), effect)
			body := webhooktest.Payload(&events.DocCompleted{})
			return webhook.NewVerifier(webhook.StaticSecrets(secret), &webhook.Options{Logger: testkit.Quiet}).Dispatch(t.Context(), body, webhooktest.Sign(secret, body),
				webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
					return errors.Join(first.Receive(ctx, e), second.Receive(ctx, e))
				})).StatusCode
		}
		testkit.Equal(t, deliver(""), 503)
		testkit.Equal(t, deliver("archive"), 200)
		testkit.Equal(t, r.counts(t), rows{Marks: 2, Payments: 2})
	})
}

func TestRowsLeftOpenOnSQLiteStillCommit(t *testing.T) {
	onDriversOf(t, dedupe.SQLite, func(t *testing.T, r replica) {
		testkit.Must(t, r.Do(t.Context(), keyOf("a"), func(ctx context.Context) error {
			tx, err := dedupe.Tx(ctx)
			testkit.Must(t, err)
			open, err := tx.QueryContext(ctx, `INSERT INTO payments VALUES ('x') RETURNING token`)
			testkit.Must(t, err)
			testkit.Equal(t, open.Next(), true)
			return open.Err()
		}))
		testkit.Equal(t, r.counts(t), rows{Marks: 1, Payments: 1})
	})
}

func TestSQLiteEndingTheTransactionIsNamed(t *testing.T) {
	onDriversOf(t, dedupe.SQLite, func(t *testing.T, r replica) {
		rig.Exec(t, r.db, `CREATE TABLE strict (n int NOT NULL ON CONFLICT ROLLBACK)`)
		err := r.Do(t.Context(), keyOf("a"), func(ctx context.Context) error {
			tx, _ := dedupe.Tx(ctx)
			_, swallowed := tx.ExecContext(ctx, `INSERT INTO strict VALUES (NULL)`)
			testkit.Contains(t, swallowed, "NOT NULL")
			return nil
		})
		testkit.Contains(t, err, "SQLite undid the transaction")
	})
}

func TestMigrateNeedsNoRightToCreateWhatExists(t *testing.T) {
	onDriversOf(t, dedupe.PostgreSQL, func(t *testing.T, r replica) {
		db := r.database.Open(t, 1)
		rig.Demote(t, db, r.db)
		ledger := dedupe.NewSQL(db, dedupe.PostgreSQL, nil)
		testkit.Must(t, ledger.Migrate(t.Context()))
		rig.Exec(t, r.db, `DROP TABLE sonarsign_marks`)
		testkit.Contains(t, ledger.Migrate(t.Context()), "permission denied")
	})
}

// Users keep these rows, so their form may change only with a migration.
func TestStoredRow(t *testing.T) {
	onEachDriver(t, func(t *testing.T, r replica) {
		once := dedupe.Once(r, webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil }))
		refusal := &events.DocRefused{Signer: events.Person{Name: "Ana", Email: "a@example.com"}, Reason: "\x00"}
		refusal.Token = "t"
		testkit.Must(t, once.Receive(t.Context(), refusal))
		var name, event string
		var envelope []byte
		testkit.Must(t, r.db.QueryRow(`SELECT name, envelope, event FROM sonarsign_marks`).Scan(&name, &envelope, &event))
		testkit.Equal(t, name, "default")
		testkit.Equal(t, fmt.Sprintf("%x", envelope), "e3b98a4da31a127d4bde6e43033f66ba274cab0eb7eb1c70ec41402bf6273dd8")
		testkit.Equal(t, event, "doc_refused:1414a66cee355856473f5c64076d01d0")

		refusal.Token = strings.Repeat("\x00long", 50_000)
		testkit.Must(t, once.Receive(t.Context(), refusal))
	})
}
