package pgxstore_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/inbox/pgxstore"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// These examples need PostgreSQL, so they are compiled but not run.

// The shorter examples use what the first one sets up.
var (
	ctx    = context.Background()
	pool   *pgxpool.Pool
	box    *inbox.Inbox
	router *webhook.Router
)

func Example() {
	ctx := context.Background()
	client, err := sonarview.NewClient(os.Getenv("SONARVIEW_BASE_URL"), os.Getenv("SONARVIEW_API_KEY"), nil)
	if err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.New(ctx, "postgres:///bank?pool_max_conns=16")
	if err != nil {
		log.Fatal(err)
	}

	pay := func(ctx context.Context, e *events.DocCompleted) error {
		tx, err := pgxstore.Tx(ctx) // What you write in it happens exactly once.
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `INSERT INTO payouts (loan) VALUES ($1)`, e.ExternalID)
		return err
	}
	box := inbox.New(client, pgxstore.New(pool, "loans"), &webhook.Router{DocCompleted: pay}, nil)
	if err := box.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	go box.Run(ctx) //nolint:errcheck // It logs failures, and returns only when ctx ends.

	// Elsewhere, call box.Track or TrackTx for each signature request that you create.
	server := &http.Server{Addr: ":8080", Handler: box, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// The loan is saved and tracked together, or not at all.
func ExampleTrackTx() {
	r := inbox.Request{ID: 42, Token: "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90", ExternalID: "loan-981"}
	err := pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `INSERT INTO loans (id, token) VALUES ($1, $2)`, r.ExternalID, r.Token); err != nil {
			return err
		}
		return pgxstore.TrackTx(ctx, box, tx, r)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// Without an inbox, a store is a ledger for dedupe.Once.
func ExampleStore() {
	ledger := pgxstore.New(pool, "loans")
	if err := ledger.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	secrets := webhook.StaticSecrets(webhook.NewSecret(os.Getenv("KEY_ID"), os.Getenv("SECRET")))
	http.Handle("/hooks/sign", webhook.NewVerifier(secrets, nil).Handler(dedupe.Once(ledger, router)))
}
