package inboxspeed_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/examples/accounts"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const accountCount = 200

// statementCounter counts all that a pool runs, "begin" and "commit" included.
type statementCounter struct{ atomic.Int64 }

func (c *statementCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	c.Add(1)
	return ctx
}

func (*statementCounter) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}

// idleStatements returns how many an idle account runs in a minute, over an hour of its
// clock. It calls Check once a minute, as Run does.
func idleStatements(t testing.TB) float64 {
	d, counter := rig.NewDatabase(t, inbox.PostgreSQL), new(statementCounter)
	population{open: 10, closed: 10}.fill(t, d)
	config, err := pgxpool.ParseConfig(d.Source)
	testkit.Must(t, err)
	config.ConnConfig.Tracer = counter
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	testkit.Must(t, err)
	defer pool.Close()
	s := assemble(onPgx, rig.Store{Store: pgxstore.New(pool, "loans")}, newAPI(t), nil)
	testkit.Must(t, s.Migrate(t.Context()))
	s.check(t)

	const minutes = 60
	counter.Store(0)
	for range minutes {
		s.ahead.Add(int64(time.Minute))
		s.check(t)
	}
	testkit.Equal(t, s.queries.Load(), 0)
	return float64(counter.Load()) / minutes
}

func TestAnIdleAccountRunsFewStatements(t *testing.T) {
	if perMinute := idleStatements(t); perMinute > 6 {
		t.Errorf("it runs %.1f statements a minute", perMinute)
	}
}

// fleet is the recipe of examples/accounts, with many accounts on one pool.
type fleet struct {
	*accounts.Service
	boxes []*inbox.Inbox
	// The first account is the one that gets into trouble, so it has an API and a receiver of its own.
	troubled     *api
	troubledRuns atomic.Int64
}

func accountName(i int) string { return fmt.Sprint("account-", i) }

func newFleet(b *testing.B) *fleet {
	output := log.Writer()
	log.SetOutput(io.Discard) // The recipe logs through the default logger.
	b.Cleanup(func() { log.SetOutput(output) })
	d, others := rig.NewDatabase(b, inbox.PostgreSQL), newAPI(b)
	rig.Exec(b, d.Open(b, 1), `CREATE TABLE payouts (token text)`)
	f := &fleet{Service: accounts.New(d.Pool(b, connections)), troubled: newAPI(b)}
	b.Cleanup(f.Close)

	quickly := func(ctx context.Context, e *events.DocCompleted) error { return onPgx.Write(ctx, pay, e.Token) }
	slowly := func(ctx context.Context, e *events.DocCompleted) error {
		defer f.troubledRuns.Add(1)
		time.Sleep(200 * time.Millisecond) // It holds a connection meanwhile.
		return quickly(ctx, e)
	}
	for i := range accountCount {
		account := accounts.Account{Name: accountName(i), Client: others.client, Receiver: &webhook.Router{DocCompleted: quickly}}
		if i == 0 {
			account.Client, account.Receiver = f.troubled.client, &webhook.Router{DocCompleted: slowly}
		}
		box, err := f.Add(b.Context(), account)
		testkit.Must(b, err)
		testkit.Must(b, box.Track(b.Context(), requestsUpTo(9)...))
		_, err = box.Check(b.Context())
		testkit.Must(b, err)
		f.boxes = append(f.boxes, box)
	}
	return f
}

// at returns the handler of one account's path.
func (f *fleet) at(account int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL = &url.URL{Path: "/hooks/sign/" + accountName(account)}
		f.ServeHTTP(w, r)
	})
}

// latencies delivers two new completions to each account but the first, and returns the sorted
// milliseconds. It stops early if they take 5 seconds.
func (f *fleet) latencies(b *testing.B, first int) (list []float64) {
	for n, start := first, time.Now(); n < first+2; n++ {
		for account := 1; account < accountCount && time.Since(start) < 5*time.Second; account++ {
			time.Sleep(2 * time.Millisecond)
			list = append(list, elapsed(func() { deliver(b, f.at(account), n) })/1e6)
		}
	}
	slices.Sort(list)
	return list
}

// track gives the first account that many more signature requests, and makes it check now.
func (f *fleet) track(b *testing.B, count int) {
	testkit.Must(b, f.boxes[0].Track(b.Context(), requestsUpTo(9 + count)[9:]...))
	_, err := f.boxes[0].Retry(b.Context())
	testkit.Must(b, err)
}

// flood has 32 senders deliver new completions to the first account, whatever it answers, until the benchmark ends.
func (f *fleet) flood(b *testing.B) {
	var senders sync.WaitGroup
	var last atomic.Int64
	b.Cleanup(senders.Wait)
	for range 32 {
		senders.Go(func() {
			for ; b.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
				r := webhooktest.NewRawRequest(key, completionOf(int(last.Add(1))))
				f.at(0).ServeHTTP(httptest.NewRecorder(), r.WithContext(b.Context()))
			}
		})
	}
}

// BenchmarkInboxAccounts runs 200 accounts on one pool. It times the deliveries of 199
// of them before the other gets into trouble, and then while it is.
func BenchmarkInboxAccounts(b *testing.B) {
	b.Run("idle", func(b *testing.B) {
		f := newFleet(b)
		verdict := func() { testkit.Must(b, f.Health(b.Context())) }
		verdict()
		reportOnce(b, map[string]float64{"statements/min": idleStatements(b), "Health-ms": elapsed(verdict) / 1e6})
	})

	for _, trouble := range []struct {
		name  string
		start func(*testing.B, *fleet)
	}{
		{"backlog", func(b *testing.B, f *fleet) { // Held completions all become due at once.
			burst(10, 2_000, func(n int) { deliver(b, f.at(0), n) })
			f.track(b, 2_000)
			testkit.Eventually(b, time.Minute, "the backlog's start", func() bool { return f.troubledRuns.Load() > 0 })
		}},
		{"dead-API", func(b *testing.B, f *fleet) { // Checks wait for an answer, and deliveries for the keys.
			f.troubled.silent.Store(true)
			before := f.troubled.queries.Load()
			f.track(b, 2_000)
			f.flood(b)
			testkit.Eventually(b, time.Minute, "the first calls", func() bool { return f.troubled.queries.Load() > before+8 })
		}},
		{"slow-flood", func(b *testing.B, f *fleet) { // Live deliveries, to a slow receiver, outnumber the connections.
			testkit.Must(b, f.boxes[0].Track(b.Context(), requestsUpTo(20_000)...))
			f.flood(b)
			testkit.Eventually(b, time.Minute, "the flood's start", func() bool { return f.troubledRuns.Load() > 0 })
		}},
	} {
		b.Run(trouble.name, func(b *testing.B) {
			f := newFleet(b)
			f.latencies(b, 1) // This fetches the keys.
			calm := f.latencies(b, 3)
			trouble.start(b, f)
			during := f.latencies(b, 5)
			percentile := func(sorted []float64, n int) float64 { return sorted[len(sorted)*n/100] }
			reportOnce(b, map[string]float64{
				"calm-ms": percentile(calm, 50), "calm-p99-ms": percentile(calm, 99),
				"during-ms": percentile(during, 50), "during-p99-ms": percentile(during, 99),
			})
		})
	}
}
