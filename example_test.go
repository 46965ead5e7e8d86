package sonarsign_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
)

func mount(mux *http.ServeMux, baseURL, apiKey string) error {
	client, err := sonarview.NewClient(baseURL, apiKey, nil)
	if err != nil {
		return err
	}
	secrets := webhook.NewSecretCache(client.Secrets, nil)
	v := webhook.NewVerifier(secrets, nil)
	mux.Handle("/hooks/sign", v.Handler(&webhook.Router{DocCompleted: archive}))
	return nil
}

func archive(_ context.Context, e *events.DocCompleted) error {
	fmt.Println("signed:", e.ExternalID)
	return nil // An error makes the provider try again.
}

func Example() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	mux := http.NewServeMux()
	if err := mount(mux, provider.URL, provider.APIKey); err != nil {
		log.Fatal(err)
	}
	service := httptest.NewServer(mux)
	defer service.Close()
	provider.SetEndpoint(service.URL + "/hooks/sign")

	request := provider.Create(sonarviewtest.Document{ExternalID: "order-42"})
	if err := provider.Complete(request.ID); err != nil {
		log.Fatal(err)
	}
	fmt.Println("answered:", provider.Attempts()[1].StatusCode)
	// Output:
	// signed: order-42
	// answered: 200
}
