package reconcile_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// A sibling organization holds the account's key, and signs a completion that has
// not happened. Only the true one reaches the receiver.
func ExampleConfirm() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	client := provider.Client()
	order := provider.Create(sonarviewtest.Document{ExternalID: "order-42"})

	records := map[string]reconcile.Record{order.Token: {RequestID: order.ID, Organization: "org-1"}}
	lookup := func(_ context.Context, e events.Event) (reconcile.Record, error) {
		record, ok := records[e.Common().Token]
		if !ok {
			return record, webhook.ErrSkip // It is not ours. Any other error means "not known yet".
		}
		return record, nil
	}
	receiver := reconcile.Confirm(client.Status, lookup, dedupe.Once(dedupe.NewMemory(nil), &webhook.Router{
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			fmt.Println("signed:", e.ExternalID)
			return nil
		},
	}))
	quiet := &webhook.Options{Logger: slog.New(slog.DiscardHandler)}
	handler := webhook.NewVerifier(webhook.NewSecretCache(client.Secrets, nil), quiet).Handler(receiver)

	forged, answer := &events.DocCompleted{}, httptest.NewRecorder()
	forged.Token = order.Token
	handler.ServeHTTP(answer, webhooktest.NewRequest(provider.Key(""), forged))
	fmt.Println("the forgery gets", answer.Code)

	service := httptest.NewServer(handler)
	defer service.Close()
	provider.SetEndpoint(service.URL)
	if err := provider.Complete(order.ID); err != nil {
		log.Fatal(err)
	}
	// Output:
	// the forgery gets 503
	// signed: order-42
}

// The check finds a completion whose webhook never came. On the next day, that
// event is already done.
func ExampleRun() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	order := provider.Create(sonarviewtest.Document{ExternalID: "order-42"})
	if err := provider.Complete(order.ID); err != nil { // No endpoint is set, so its events are missed.
		log.Fatal(err)
	}

	open := func(yield func(sonarview.RequestID, error) bool) { yield(order.ID, nil) } // Read these from your database.
	receiver := dedupe.Once(dedupe.NewMemory(nil), &webhook.Router{
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			fmt.Println("signed:", e.ExternalID)
			return nil
		},
	})
	for range 2 {
		report, err := reconcile.Run(context.Background(), provider.Client().Status, open, receiver, nil)
		fmt.Println(report.Recovered, "recovered,", report.Duplicates, "already done, error:", err)
	}
	// Output:
	// signed: order-42
	// 1 recovered, 0 already done, error: <nil>
	// 0 recovered, 1 already done, error: <nil>
}
