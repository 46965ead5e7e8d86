package sonarviewtest_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

// A completion fails while the service is down, and a retry delivers it.
func Example() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()

	// This is the service under test.
	secrets := webhook.NewSecretCache(provider.Client().Secrets, nil)
	service := httptest.NewServer(webhook.NewVerifier(secrets, nil).Handler(&webhook.Router{
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			fmt.Println("signed:", e.ExternalID)
			return nil
		},
	}))
	defer service.Close()

	request := provider.Create(sonarviewtest.Document{ExternalID: "order-42"})
	if err := provider.Complete(request.ID); err != nil {
		log.Fatal(err)
	}
	fmt.Println("deliveries that wait:", provider.Pending())

	provider.SetEndpoint(service.URL)
	provider.Advance(time.Minute)
	// Output:
	// deliveries that wait: 2
	// signed: order-42
}

// Tests can use the same profile as production.
func ExampleOptions_profile() {
	profile, err := sonarview.ParseProfile([]byte(`{
		"auth": {"header": "X-Api-Key"},
		"routes": {"status_by_token": "/v1/documentos/{token}"},
		"status": {"status": "situacao"},
		"words": {"statuses": {"enviado": "sent"}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	provider := sonarviewtest.NewServer(&sonarviewtest.Options{Profile: profile})
	defer provider.Close()

	token := provider.Create(sonarviewtest.Document{}).Token
	request, err := provider.Client().StatusByToken(context.Background(), token)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.ID, request.Status)
	// Output: 1 sent
}
