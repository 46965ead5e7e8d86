package dedupe_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func ExampleOnce() {
	receiver := dedupe.Once(dedupe.NewMemory(nil), &webhook.Router{
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			key, _ := dedupe.KeyOf(e)
			fmt.Println("paying, with an idempotency key of", len(key.String()), "digits")
			return nil
		},
	})
	for range 3 {
		if err := receiver.Receive(context.Background(), webhooktest.Event(events.TypeDocCompleted)); err != nil {
			log.Fatal(err)
		}
	}
	// Output: paying, with an idempotency key of 32 digits
}

// This example needs a database and its driver, so it is compiled but not run.
// examples/service runs the same calls.
func ExampleTx() {
	db, err := sql.Open("pgx", "postgres:///shop")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	ledger := dedupe.NewSQL(db, dedupe.PostgreSQL, nil)
	if err := ledger.Migrate(ctx); err != nil {
		log.Fatal(err)
	}
	receiver := dedupe.Once(ledger, &webhook.Router{
		DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
			tx, err := dedupe.Tx(ctx)
			if err != nil {
				return err
			}
			_, err = tx.ExecContext(ctx, `INSERT INTO payouts (token) VALUES ($1)`, e.Token)
			return err
		},
	})
	fmt.Println(receiver.Receive(ctx, webhooktest.Event(events.TypeDocCompleted)))
}
