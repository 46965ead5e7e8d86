package inbox_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"

	_ "modernc.org/sqlite"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

// One loan's webhook arrives and is sent again. The other's never arrives. Each
// loan is paid once.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()

	dir, err := os.MkdirTemp("", "inbox")
	must(err)
	defer os.RemoveAll(dir)
	db, err := sql.Open("sqlite", filepath.Join(dir, "loans.db"))
	must(err)
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE payouts (loan text)`)
	must(err)

	pay := func(ctx context.Context, e *events.DocCompleted) error {
		fmt.Printf("paying %s, recovered: %v\n", e.ExternalID, e.Recovered)
		tx, err := dedupe.Tx(ctx)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO payouts VALUES (?)`, e.ExternalID)
		return err
	}
	box := inbox.New(provider.Client(), inbox.SQL(db, dedupe.SQLite, "loans"), &webhook.Router{DocCompleted: pay}, nil)
	must(box.Migrate(ctx))
	service := httptest.NewServer(box)
	defer service.Close()

	for _, loan := range []string{"loan-1", "loan-2"} {
		created := provider.Create(sonarviewtest.Document{ExternalID: loan})
		must(box.Track(ctx, inbox.Request{ID: created.ID, Token: created.Token, ExternalID: loan}))
	}
	must(provider.Complete(2)) // No endpoint is set, so its webhook is lost.
	_, err = box.Check(ctx)    // In a service, Run does this.
	must(err)

	provider.SetEndpoint(service.URL)
	must(provider.Complete(1))
	must(box.Resend(ctx, "loan-1"))

	var payouts int
	must(db.QueryRow(`SELECT count(*) FROM payouts`).Scan(&payouts))
	fmt.Println(payouts, "payouts")
	// Output:
	// paying loan-2, recovered: true
	// paying loan-1, recovered: false
	// 2 payouts
}
