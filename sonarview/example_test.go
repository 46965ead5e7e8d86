package sonarview_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

func ExampleClient() {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()
	requestID := provider.Create(sonarviewtest.Document{}).ID
	if err := provider.Complete(requestID); err != nil {
		log.Fatal(err)
	}

	request, err := client.Status(ctx, requestID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.Status)

	err = client.Resend(ctx, requestID)
	fmt.Println(err)

	var file bytes.Buffer
	err = client.Download(ctx, &file, "", requestID) // With no link, it asks for one.
	fmt.Printf("%.8s %v\n", file.Bytes(), err)
	// Output:
	// completed
	// <nil>
	// %PDF-1.4 <nil>
}

func ExampleOptions() {
	baseURL, apiKey := "https://api.example.invalid", "key"

	client, err := sonarview.NewClient(baseURL, "", &sonarview.Options{
		Authorize: func(r *http.Request) error {
			r.Header.Set("X-Api-Key", apiKey)
			return nil
		},
		Routes: sonarview.Routes{Status: "/v2/envelopes/{id}"},
	})
	fmt.Println(client, err)
	// Output: Client{https://api.example.invalid credentials:REDACTED} <nil>
}
