package newuser_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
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

	store := inbox.SQL(db, dedupe.PostgreSQL, "loans") // or pgxstore.New(pool, "loans")
	box := inbox.New(client, store, &webhook.Router{DocCompleted: pay}, nil)
	if err := box.Migrate(ctx); err != nil {
		return err
	}
	mux.Handle("/hooks/sign", box)
	go box.Run(ctx) //nolint:errcheck // It returns only ctx's error.

	l.client, l.box = client, box
	return nil
}

func pay(ctx context.Context, e *events.DocCompleted) error {
	tx, err := dedupe.Tx(ctx) // or pgxstore.Tx(ctx)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO payouts (loan) VALUES ($1)`, e.ExternalID)
	return err
}

func showDeliveries(ctx context.Context, box *inbox.Inbox) error {
	histories, err := box.Find(ctx, "loan-981")
	if err != nil {
		return err
	}
	for _, d := range histories[0].Deliveries {
		fmt.Println(d.FirstAt, d.Type, d.Standing, d.Outcome, d.Failure)
	}
	return nil
}

func replayCompletions(ctx context.Context, box *inbox.Inbox, from, to time.Time) error {
	completions, err := box.Events(ctx, events.TypeDocCompleted, from, to)
	if err != nil {
		return err
	}
	for _, e := range completions {
		if err := box.Replay(ctx, e.Token, e.Type); err != nil {
			return err
		}
	}
	return nil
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

func keepPDF(ctx context.Context, client *sonarview.Client, path string, e *events.DocCompleted) error {
	err := client.DownloadFile(ctx, path, e.SignedFile, e.RequestID)
	return err
}

func TestTheManualsLender(t *testing.T) {
	ctx, provider := t.Context(), sonarviewtest.NewServer(nil)
	defer provider.Close()
	db := rig.NewDatabase(t, dedupe.PostgreSQL).Open(t, 4)
	rig.Exec(t, db, `CREATE TABLE payouts (loan text)`)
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

	for _, id := range []sonarview.RequestID{old.ID, 42, number} {
		testkit.Must(t, provider.Complete(id))
	}
	err = client.Resend(ctx, 42)
	testkit.Must(t, err)
	testkit.Must(t, box.Resend(ctx, "loan-981"))
	testkit.Equal(t, payouts(), 2)
	testkit.Must(t, showDeliveries(ctx, box))
	testkit.Eventually(t, time.Minute, "the first check", func() bool { return monitor(ctx, box) == nil })
	testkit.Must(t, replayCompletions(ctx, box, time.Now().Add(-time.Hour), time.Now()))
	testkit.Equal(t, payouts(), 4)

	e := &events.DocCompleted{Base: events.Base{Envelope: created.Envelope, RequestID: number}}
	bank, path := transfers{}, filepath.Join(t.TempDir(), "loan.pdf")
	for range 2 {
		testkit.Must(t, transfer(ctx, bank, e))
	}
	testkit.Equal(t, len(bank), 1)
	testkit.Must(t, keepPDF(ctx, client, path, e))
	testkit.Equal(t, read(t, path), string(provider.PDF(number)))
}
