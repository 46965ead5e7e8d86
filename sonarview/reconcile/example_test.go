package reconcile_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

func Example() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()
	request := provider.Create(sonarviewtest.Document{ExternalID: "order-42"})
	if err := provider.Complete(request.ID); err != nil { // No endpoint is set, so its events are missed.
		log.Fatal(err)
	}

	records := map[string]reconcile.Record{request.Token: {RequestID: request.ID, Organization: "org-1"}}
	openRequests := func(yield func(sonarview.RequestID, error) bool) { yield(request.ID, nil) }
	ledger := dedupe.NewMemory(nil)
	router := &webhook.Router{DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
		fmt.Println("signed:", e.ExternalID)
		return nil
	}}

	lookup := func(_ context.Context, e events.Event) (reconcile.Record, error) {
		record, ok := records[e.Common().Token]
		if !ok {
			return record, webhook.ErrSkip // not ours; any other error means "not known yet"
		}
		return record, nil
	}
	receiver := reconcile.Confirm(client.Status, lookup, dedupe.Once(ledger, router))

	for range 2 {
		report, err := reconcile.Run(ctx, client.Status, openRequests, receiver, nil)
		fmt.Println(report.Recovered, "recovered,", report.Duplicates, "already done, error:", err)
	}
	// Output:
	// signed: order-42
	// 1 recovered, 0 already done, error: <nil>
	// 0 recovered, 1 already done, error: <nil>
}
