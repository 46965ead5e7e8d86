package newuser_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/console"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// lender holds the manual's snippets about the inbox, so that they are run.
type lender struct {
	client *sonarview.Client
	box    *inbox.Inbox
}

func (l *lender) start(ctx context.Context, mux *http.ServeMux, db *sql.DB, profile []byte, baseURL, apiKey string) error {
	opts, err := sonarview.ParseProfile(profile)
	if err != nil {
		return err
	}
	client, err := sonarview.NewClient(baseURL, apiKey, opts)
	if err != nil {
		return err
	}

	findLoan := func(ctx context.Context, e events.Event) (*inbox.Request, error) {
		var ours bool
		err := db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM loans WHERE id = $1)`, e.Common().ExternalID).Scan(&ours)
		if err != nil || !ours {
			return nil, err
		}
		return &inbox.Request{}, nil // The inbox fills it in from the event.
	}

	store := inbox.SQL(db, inbox.PostgreSQL, "loans") // or inbox.SQLite, or pgxstore.New(pool, "loans")
	box := inbox.New(client, store, &webhook.Router{DocCompleted: pay}, &inbox.Options{
		Adopt:   findLoan,
		Archive: inbox.Folder("contracts"), // every signed PDF, within about a minute
	})
	if err := box.Migrate(ctx); err != nil {
		return err
	}
	mux.Handle("/hooks/sign", box)
	go box.Run(ctx) //nolint:errcheck // It returns only ctx's error.

	const password = "a long password"
	mux.Handle("/admin/sign/", console.New(box, console.Password("suporte", password), nil))

	l.client, l.box = client, box
	return nil
}

func pay(ctx context.Context, e *events.DocCompleted) error {
	tx, err := inbox.Tx(ctx) // or pgxstore.Tx(ctx)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO payouts (loan) VALUES ($1)`, e.ExternalID)
	return err
}

func create(ctx context.Context, client *sonarview.Client, box *inbox.Inbox, loan string) error {
	var created struct {
		ID    sonarview.RequestID
		Token string
	}
	err := client.Do(ctx, "POST", "/v1/documents", map[string]string{"externalId": loan}, &created)
	if err != nil {
		return err
	}
	return box.Track(ctx, inbox.Request{ID: created.ID, Token: created.Token, ExternalID: loan})
}

func serve(ctx context.Context, box *inbox.Inbox, server *http.Server) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	work.Go(func() { _ = box.Run(ctx) })
	work.Go(func() { <-ctx.Done(); _ = server.Shutdown(context.Background()) })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func showProblems(ctx context.Context, box *inbox.Inbox) error {
	for p, err := range box.Problems(ctx) {
		if err != nil {
			return err
		}
		fmt.Println(p.Since, p.Kind, p.ExternalID, p.Failure)
	}
	return nil
}

func replayCompletions(ctx context.Context, box *inbox.Inbox, from, to time.Time) error {
	report, err := box.ReplayAll(ctx, inbox.Selection{Type: events.TypeDocCompleted, From: from, To: to})
	fmt.Println(report.Replayed, "replayed;", len(report.Failures), "failed")
	return err
}

func monitor(ctx context.Context, box *inbox.Inbox) error {
	health, err := box.Health(ctx)
	if err != nil {
		return err
	}
	return health.Err()
}

type oldLoan struct {
	ID, Token string
	Paid      bool
}

func adopt(ctx context.Context, box *inbox.Inbox, loans ...oldLoan) error {
	var requests []inbox.Request
	for _, loan := range loans {
		requests = append(requests, inbox.Request{Token: loan.Token, ExternalID: loan.ID, Done: loan.Paid})
	}
	err := box.Track(ctx, requests...)
	return err
}

// transfers is a bank that keeps the loan of each idempotency key.
type transfers map[string]string

func (t transfers) Transfer(_ context.Context, loan, key string) error { t[key] = loan; return nil }

func transfer(ctx context.Context, bank transfers, e *events.DocCompleted) error {
	key, _ := dedupe.KeyOf(e)
	return bank.Transfer(ctx, e.ExternalID, key.String())
}

func TestTheManualsLender(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, provider := t.Context(), sonarviewtest.NewServer(&sonarviewtest.Options{CreateRoute: "/v1/documents", Scope: events.ScopeOrganization})
	defer provider.Close()
	db := rig.NewDatabase(t, dedupe.PostgreSQL).Open(t, 4)
	rig.Exec(t, db, `CREATE TABLE payouts (loan text); CREATE TABLE loans (id text); INSERT INTO loans VALUES ('never tracked')`)
	payouts := func() int { return rig.Count(t, db, `SELECT count(*) FROM payouts`) }
	var l lender
	mux := http.NewServeMux()
	testkit.Must(t, l.start(ctx, mux, db, []byte(`{"organization": "org-1"}`), provider.URL, provider.APIKey))
	service := httptest.NewServer(mux)
	defer service.Close()
	provider.SetEndpoint(service.URL + "/hooks/sign")
	box, client := l.box, l.client

	for range 40 {
		provider.Create(sonarviewtest.Document{})
	}
	old := provider.Create(sonarviewtest.Document{ExternalID: "loan-1"})
	token := provider.Create(sonarviewtest.Document{ExternalID: "loan-981"}).Token
	var err error
	testkit.Must(t, adopt(ctx, box, oldLoan{"loan-1", old.Token, true}))
	err = box.Track(ctx, inbox.Request{ID: 42, Token: token, ExternalID: "loan-981"})
	testkit.Must(t, err)

	created := provider.Create(sonarviewtest.Document{ExternalID: "loan-982"})
	number, token, loan := created.ID, created.Token, created.ExternalID
	tx, err := db.Begin()
	testkit.Must(t, err)
	err = box.TrackTx(ctx, tx, inbox.Request{ID: number, Token: token, ExternalID: loan})
	testkit.Must(t, err)
	testkit.Must(t, tx.Commit())

	testkit.Must(t, create(ctx, client, box, "created here"))
	provider.Create(sonarviewtest.Document{ExternalID: "never tracked"})
	provider.Create(sonarviewtest.Document{ExternalID: "of the staging system"})
	for _, r := range provider.Requests()[40:] {
		testkit.Must(t, provider.Complete(r.ID))
	}
	err = client.Resend(ctx, 42)
	testkit.Must(t, err)
	testkit.Must(t, box.Resend(ctx, "loan-981"))
	testkit.Equal(t, payouts(), 4)
	testkit.Must(t, showProblems(ctx, box))
	testkit.Eventually(t, time.Minute, "the first check", func() bool { return monitor(ctx, box) == nil })
	for range 2 {
		testkit.Must(t, replayCompletions(ctx, box, time.Now().Add(-time.Hour), time.Now()))
	}
	testkit.Equal(t, payouts(), 8)

	e, bank := &events.DocCompleted{Base: events.Base{Envelope: created.Envelope}}, transfers{}
	for range 2 {
		testkit.Must(t, transfer(ctx, bank, e))
	}
	testkit.Equal(t, len(bank), 1)

	running, stop := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() {
		stopped <- serve(running, box, &http.Server{Addr: rig.FreeAddress(t), ReadHeaderTimeout: time.Second})
	}()
	testkit.Eventually(t, 2*time.Minute, "the four PDFs", func() bool {
		kept, _ := filepath.Glob("contracts/*.pdf")
		return len(kept) == 4
	})
	stop()
	testkit.Must(t, <-stopped)
}
