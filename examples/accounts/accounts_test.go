package accounts_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/examples/accounts"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// newPool returns a pool in a schema that lasts until the test ends.
func newPool(t *testing.T) *pgxpool.Pool {
	if os.Getenv("DATABASE_URL") == "" && os.Getenv("CI") == "" {
		t.Skip("DATABASE_URL is missing")
	}
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	testkit.Must(t, err)
	schema := "accounts_" + strings.ToLower(rand.Text())
	config.ConnConfig.RuntimeParams["search_path"] = schema
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	testkit.Must(t, err)
	t.Cleanup(func() {
		defer pool.Close()
		_, err := pool.Exec(context.Background(), `DROP SCHEMA `+schema+` CASCADE`)
		testkit.Must(t, err)
	})
	_, err = pool.Exec(t.Context(), `CREATE SCHEMA `+schema+`; CREATE TABLE payouts (account text, loan text)`)
	testkit.Must(t, err)
	return pool
}

func payouts(t *testing.T, pool *pgxpool.Pool) []string {
	rows, _ := pool.Query(t.Context(), `SELECT account || ' ' || loan FROM payouts ORDER BY 1`)
	list, err := pgx.CollectRows(rows, pgx.RowTo[string])
	testkit.Must(t, err)
	return list
}

// replica is a service behind a server.
type replica struct {
	*accounts.Service
	url string
}

func newReplica(t *testing.T, pool *pgxpool.Pool) replica {
	s := accounts.New(pool)
	t.Cleanup(s.Close)
	return replica{s, testkit.Serve(t, s.ServeHTTP)}
}

// customer is an account with a provider of its own.
type customer struct {
	accounts.Account
	provider *sonarviewtest.Server
	box      *inbox.Inbox
}

func passwordOf(name string) string { return "the password of " + name }

func newCustomer(t *testing.T, name string) *customer {
	provider := sonarviewtest.NewServer(nil)
	t.Cleanup(provider.Close)
	pay := func(ctx context.Context, e *events.DocCompleted) error {
		tx, err := pgxstore.Tx(ctx)
		if err == nil {
			_, err = tx.Exec(ctx, `INSERT INTO payouts VALUES ($1, $2)`, name, e.ExternalID)
		}
		return err
	}
	return &customer{provider: provider, Account: accounts.Account{
		Name: name, Client: provider.Client(), Receiver: &webhook.Router{DocCompleted: pay},
		Login: console.Password("support", passwordOf(name)),
	}}
}

func (c *customer) join(t *testing.T, r replica) *customer {
	var err error
	c.box, err = r.Add(t.Context(), c.Account)
	testkit.Must(t, err)
	c.provider.SetEndpoint(r.url + "/hooks/sign/" + c.Name)
	return c
}

func (c *customer) lend(t *testing.T, loan string) sonarview.RequestID {
	r := c.provider.Create(sonarviewtest.Document{ExternalID: loan})
	testkit.Must(t, c.box.Track(t.Context(), inbox.Request{ID: r.ID, Token: r.Token, ExternalID: loan}))
	return r.ID
}

func TestAnAccountIsAddedWhileOthersRun(t *testing.T) {
	pool := newPool(t)
	r := newReplica(t, pool)
	for _, name := range []string{"acme", "zenit"} {
		c := newCustomer(t, name).join(t, r)
		testkit.Must(t, c.provider.Complete(c.lend(t, "loan-1")))
	}
	testkit.Equal(t, payouts(t, pool), []string{"acme loan-1", "zenit loan-1"})
}

func TestADeliveryToAnotherAccountsPathIsRefused(t *testing.T) {
	pool := newPool(t)
	r := newReplica(t, pool)
	acme, zenit := newCustomer(t, "acme").join(t, r), newCustomer(t, "zenit").join(t, r)
	zenit.lend(t, "loan-1")
	acme.provider.SetEndpoint(r.url + "/hooks/sign/zenit")
	testkit.Must(t, acme.provider.Complete(acme.provider.Create(sonarviewtest.Document{ExternalID: "loan-1"}).ID))
	testkit.Equal(t, acme.provider.Pending(), 2)
	testkit.Equal(t, len(payouts(t, pool)), 0)
}

func TestAReplicaThatLacksAnAccountLosesNothing(t *testing.T) {
	pool := newPool(t)
	first, second := newReplica(t, pool), newReplica(t, pool)
	acme := newCustomer(t, "acme").join(t, first)
	first.Close()
	acme.provider.SetEndpoint(second.url + "/hooks/sign/acme")
	testkit.Must(t, acme.provider.Complete(acme.lend(t, "loan-1")))
	testkit.Equal(t, acme.provider.Attempts()[0].StatusCode, http.StatusServiceUnavailable)

	_, err := second.Resume(t.Context(), acme.Account)
	testkit.Must(t, err)
	acme.provider.Advance(time.Hour)
	testkit.Equal(t, acme.provider.Pending(), 0)
	testkit.Equal(t, payouts(t, pool), []string{"acme loan-1"})
}

func TestResumeRefusesANameThatHasChanged(t *testing.T) {
	pool := newPool(t)
	acme := newCustomer(t, "acme").join(t, newReplica(t, pool))
	testkit.Must(t, acme.provider.Complete(acme.lend(t, "loan-1")))
	acme.Name = "Acme"
	_, err := newReplica(t, pool).Resume(t.Context(), acme.Account)
	testkit.Contains(t, err, `account "Acme"`, "would run again")
}

func TestHealthNamesOnlyTheAccountsThatNeedAPerson(t *testing.T) {
	r := newReplica(t, newPool(t))
	acme, zenit := newCustomer(t, "acme").join(t, r), newCustomer(t, "zenit").join(t, r)
	acme.lend(t, "loan-1")
	zenit.lend(t, "loan-1")
	testkit.Eventually(t, time.Minute, "the first checks", func() bool { return r.Health(t.Context()) == nil })

	testkit.Must(t, zenit.box.Track(t.Context(), inbox.Request{ID: 99, Token: "unknown to the API"}))
	testkit.Eventually(t, time.Minute, "the problem", func() bool {
		_, _ = zenit.box.Check(t.Context()) // Its error is the problem.
		return r.Health(t.Context()) != nil
	})
	testkit.Contains(t, r.Health(t.Context()), `account "zenit"`, "does not know")
	testkit.Omits(t, r.Health(t.Context()), "acme")
}

func TestEachAccountHasItsOwnConsole(t *testing.T) {
	r := newReplica(t, newPool(t))
	newCustomer(t, "acme").join(t, r).lend(t, "loan-1")
	newCustomer(t, "zenit").join(t, r)
	search := func(account, login string) int {
		w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/admin/sign/"+account+"/?q=loan-1", nil)
		request.SetBasicAuth("support", passwordOf(login))
		r.ServeHTTP(w, request)
		return w.Code
	}
	const found, notFound = http.StatusSeeOther, http.StatusOK // One match leads to its page.
	testkit.Equal(t, search("acme", "acme"), found)
	testkit.Equal(t, search("zenit", "zenit"), notFound)
	testkit.Equal(t, search("acme", "zenit"), http.StatusUnauthorized)
}

func TestCloseWaitsForARunningReceiver(t *testing.T) {
	pool := newPool(t)
	r, acme := newReplica(t, pool), newCustomer(t, "acme")
	var paid atomic.Bool
	pay, started, resume := acme.Receiver, make(chan struct{}), make(chan struct{})
	acme.Receiver = &webhook.Router{DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
		close(started)
		<-resume
		defer paid.Store(true)
		return pay.Receive(ctx, e)
	}}
	acme.join(t, r).provider.SetEndpoint("")
	testkit.Must(t, acme.provider.Complete(acme.lend(t, "loan-1")))
	testkit.Eventually(t, time.Minute, "the recovery", func() bool {
		_, _ = acme.box.Retry(t.Context()) // This makes Run check now.
		select {
		case <-started:
			return true
		default:
			return false
		}
	})

	time.AfterFunc(50*time.Millisecond, func() { close(resume) })
	r.Close()
	testkit.Equal(t, paid.Load(), true)
	testkit.Equal(t, payouts(t, pool), []string{"acme loan-1"})
	_, err := r.Add(t.Context(), newCustomer(t, "zenit").Account)
	testkit.ErrorIs(t, err, context.Canceled)
}

func TestTwoAccountsWithOneName(t *testing.T) {
	t.Run("in one process", func(t *testing.T) {
		r := newReplica(t, newPool(t))
		newCustomer(t, "acme").join(t, r)
		_, err := r.Add(t.Context(), newCustomer(t, "acme").Account)
		testkit.Contains(t, err, "a name of its own")
	})

	// No process can see this mistake, until it asks its API about the other account's signature request.
	for name, documents := range map[string]int{"the API does not know the number": 0, "the API gives the number to another token": 1} {
		t.Run(name, func(t *testing.T) {
			pool := newPool(t)
			first, second := newReplica(t, pool), newReplica(t, pool)
			ours, theirs := newCustomer(t, "acme").join(t, first), newCustomer(t, "acme").join(t, second)
			first.Close()
			second.Close()
			for range documents {
				ours.provider.Create(sonarviewtest.Document{})
			}
			theirs.lend(t, "loan-1")

			_, err := ours.box.Check(t.Context())
			testkit.Contains(t, err, "account", `the name "acme"`)
			testkit.Contains(t, second.Health(t.Context()), "share a name")
			found, err := theirs.box.Find(t.Context(), "loan-1")
			testkit.Must(t, err)
			testkit.Contains(t, found[0].Failure, `the name "acme"`)
		})
	}
}
