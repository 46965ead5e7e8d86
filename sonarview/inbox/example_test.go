package inbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/webhook"
)

// These examples need a database and its driver, so they are compiled but not run.
// internal/trials/inbox has one that runs on SQLite.

// The shorter examples use what the first one sets up.
var (
	ctx = context.Background()
	db  *sql.DB
	box *inbox.Inbox
)

// This service pays each loan once its contract is signed. It also imports a
// driver, such as github.com/jackc/pgx/v5/stdlib.
func Example() {
	pay := func(ctx context.Context, e *events.DocCompleted) error {
		tx, err := inbox.Tx(ctx) // What you write in it happens exactly once.
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO payouts (loan) VALUES ($1)`, e.ExternalID)
		return err
	}

	serve := func(ctx context.Context) error {
		client, err := sonarview.NewClient(os.Getenv("SONARVIEW_BASE_URL"), os.Getenv("SONARVIEW_API_KEY"), nil)
		if err != nil {
			return err
		}
		db, err := sql.Open("pgx", os.Getenv("DATABASE_URL"))
		if err != nil {
			return err
		}
		mux := http.NewServeMux()

		store := inbox.SQL(db, inbox.PostgreSQL, "loans") // or pgxstore.New(pool, "loans")
		box := inbox.New(client, store, &webhook.Router{DocCompleted: pay}, nil)
		if err := box.Migrate(ctx); err != nil {
			return err
		}
		mux.Handle("/hooks/sign", box)
		go box.Run(ctx) //nolint:errcheck // It logs failures, and returns only when ctx ends.

		// Do this for each signature request that you create.
		err = box.Track(ctx, inbox.Request{ID: 42, Token: "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90", ExternalID: "loan-981"})
		if err != nil {
			return err
		}
		server := &http.Server{Addr: ":8080", Handler: mux, ReadHeaderTimeout: 10 * time.Second}
		return server.ListenAndServe()
	}
	log.Fatal(serve(context.Background()))
}

// The loan is saved and tracked together, or not at all.
func ExampleInbox_TrackTx() {
	save := func(ctx context.Context, r inbox.Request) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		if _, err := tx.ExecContext(ctx, `INSERT INTO loans (id, token) VALUES ($1, $2)`, r.ExternalID, r.Token); err != nil {
			return err
		}
		if err := box.TrackTx(ctx, tx, r); err != nil {
			return err
		}
		return tx.Commit()
	}
	if err := save(ctx, inbox.Request{ID: 42, Token: "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90", ExternalID: "loan-981"}); err != nil {
		log.Fatal(err)
	}
}

// Your monitoring calls this address, and alerts a person when it gets a 500.
func ExampleInbox_Health() {
	internal := http.NewServeMux() // The answer holds tokens, so keep it off the public server.
	internal.HandleFunc("/health/inbox", func(w http.ResponseWriter, r *http.Request) {
		health, err := box.Health(r.Context())
		if err == nil {
			err = health.Err()
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

// A customer says that she has signed. Ask the API now, and see what has arrived.
func ExampleInbox_Find() {
	if _, err := box.Sync(ctx, "loan-981"); err != nil {
		log.Fatal(err)
	}
	found, err := box.Find(ctx, "loan-981")
	if err != nil {
		log.Fatal(err)
	}
	for _, history := range found {
		fmt.Println(history.Token, history.Status)
		for _, d := range history.Deliveries {
			fmt.Println(d.FirstAt, d.Type, d.Standing, d.Outcome, d.Failure)
		}
	}
}

// For a day, a bug made the receiver return nil without paying. After the fix, run
// that day's completions again. If some fail, it is safe to run this again.
func ExampleInbox_ReplayAll() {
	fixed := time.Date(2027, time.March, 2, 9, 0, 0, 0, time.UTC)
	report, err := box.ReplayAll(ctx, inbox.Selection{Type: events.TypeDocCompleted, From: fixed.Add(-24 * time.Hour), To: fixed})
	fmt.Println(report.Replayed, "replayed;", len(report.Failures), "failed:", err)
}

// After you have mended the receiver, try its failures again without waiting.
func ExampleInbox_Problems() {
	for p, err := range box.Problems(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(p.Since, p.Kind, p.ExternalID, p.Failure)
	}
	if _, err := box.Retry(ctx); err != nil {
		log.Fatal(err)
	}
}

// You start to use the inbox with contracts in flight, and have stored only their tokens.
func ExampleInbox_Match() {
	err := box.Track(ctx,
		inbox.Request{Token: "3f6c1a52-8d0e-4b8a-9c61-2f7d5e4a1b90"},
		inbox.Request{Token: "9b1e7c04-52aa-4f0d-8e37-6c5d0a9f2e11", Done: true}, // This one is already paid.
	)
	if err != nil {
		log.Fatal(err)
	}
	matched, err := box.Match(ctx, 41, 42, 43) // the envelopeId column of the provider's delivery logs
	fmt.Println(matched, err)
}
