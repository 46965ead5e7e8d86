package inboxspeed_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

const burstSize = 1_000

// payment is a job that River accepts once for each token. It keeps the body, as the inbox does.
type payment struct {
	Token string `river:"unique"`
	Body  json.RawMessage
}

func (payment) Kind() string { return "payment" }

// queue is what a user would build on River: go-github's check, a unique job, and a
// worker that completes the job in the payment's transaction. It looks no token up.
type queue struct {
	river.WorkerDefaults[payment]
	http.Handler
	pool *pgxpool.Pool
	paid chan struct{} // gets a value after each commit
}

func (q *queue) Work(ctx context.Context, job *river.Job[payment]) error {
	err := pgx.BeginFunc(ctx, q.pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, pay, job.Args.Token); err != nil {
			return err
		}
		_, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job)
		return err
	})
	if err == nil {
		q.paid <- struct{}{}
	}
	return err
}

// riverSettings are what River's speed depends on.
type riverSettings struct {
	name           string
	cooldown, poll time.Duration
	workers        int
}

var (
	// River announces no job that comes within the cooldown of another, so the end of a burst waits for a poll.
	riversForABurst = []riverSettings{
		{"river", river.FetchCooldownDefault, river.FetchCooldownDefault, burstSize},
		{"river-1ms", time.Millisecond, 20 * time.Millisecond, 100},
	}
	// Each poll starts a cooldown, so one event is fastest with few polls.
	riversForOneEvent = []riverSettings{
		{"river", river.FetchCooldownDefault, time.Minute, 100},
		{"river-1ms", time.Millisecond, time.Minute, 100},
	}
)

func newQueue(t testing.TB, d rig.Database, settings riverSettings) *queue {
	t.Helper()
	q := &queue{pool: d.Pool(t, connections+1), paid: make(chan struct{}, burstSize)} // River listens on one.
	rig.Exec(t, d.Open(t, 1), `CREATE TABLE payouts (token text)`)
	driver := riverpgxv5.New(q.pool)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: testkit.Quiet})
	testkit.Must(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil)
	testkit.Must(t, err)

	workers := river.NewWorkers()
	river.AddWorker(workers, q)
	client, err := river.NewClient(driver, &river.Config{
		FetchCooldown: settings.cooldown, FetchPollInterval: settings.poll, Logger: testkit.Quiet, Workers: workers,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: settings.workers}},
	})
	testkit.Must(t, err)
	testkit.Must(t, client.Start(context.Background()))
	t.Cleanup(func() { testkit.Must(t, client.Stop(context.Background())) })

	q.Handler = withGitHubsCheck(t, func(ctx context.Context, e *events.DocCompleted, body []byte, _ string) error {
		_, err := client.Insert(ctx, payment{e.Token, body}, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}})
		return err
	})
	return q
}

// await returns once that many more payments have committed.
func (q *queue) await(t testing.TB, payments int) {
	limit := time.After(time.Minute)
	for range payments {
		select {
		case <-q.paid:
		case <-limit:
			t.Fatal("River did not pay")
		}
	}
}

func TestTheRiverPeerPaysEachEventOnce(t *testing.T) {
	d := rig.NewDatabase(t, inbox.PostgreSQL)
	q, db := newQueue(t, d, riversForABurst[1]), d.Open(t, 1)
	burst(0, 40, func(n int) { deliver(t, q, n%20+1) })
	q.await(t, 20)
	testkit.Equal(t, rig.Count(t, db, `SELECT count(*) FROM river_job`), 20)
	testkit.Equal(t, rig.Count(t, db, `SELECT count(*) FROM river_job WHERE state = 'completed'`), 20)
	testkit.Equal(t, rig.Count(t, db, `SELECT count(DISTINCT token) FROM payouts`), 20)
}

// BenchmarkInboxRiver times events from their arrival to the committed payment, on a
// local PostgreSQL. The inbox answers a delivery only after that commit.
func BenchmarkInboxRiver(b *testing.B) {
	numbers := &supply{size: 100_000}
	s, _ := population{open: numbers.size}.serve(b, onPgx, nil)

	compare := func(b *testing.B, count int, rivers []riverSettings) {
		timed := func(h http.Handler, await func(testing.TB, int)) func() float64 {
			turn := func() float64 {
				time.Sleep(river.FetchCooldownDefault + 10*time.Millisecond) // No cooldown is left from the last turn.
				first := numbers.take(b, count)
				return elapsed(func() {
					burst(first, count, func(n int) { deliver(b, h, n) })
					await(b, count)
				}) / float64(count)
			}
			turn() // This opens the connections.
			return turn
		}
		var rivals []rig.Timed
		for _, settings := range rivers {
			q := newQueue(b, rig.NewDatabase(b, inbox.PostgreSQL), settings)
			rivals = append(rivals, rig.Timed{Name: settings.name, Do: timed(q, q.await)})
		}
		rig.CompareTimed(b, timed(s, func(testing.TB, int) {}), rivals...)
	}
	b.Run("burst", func(b *testing.B) { compare(b, burstSize, riversForABurst) })
	b.Run("one-event", func(b *testing.B) { compare(b, 1, riversForOneEvent) })
}
