package sonarview_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
)

// completedRequest starts a fake provider that has one completed signature request.
func completedRequest() (*sonarviewtest.Server, sonarview.RequestID) {
	provider := sonarviewtest.NewServer(nil)
	requestID := provider.Create(sonarviewtest.Document{}).ID
	if err := provider.Complete(requestID); err != nil {
		log.Fatal(err)
	}
	return provider, requestID
}

func ExampleClient_Status() {
	provider, requestID := completedRequest()
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()

	request, err := client.Status(ctx, requestID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.Status)
	// Output: completed
}

func ExampleClient_Resend() {
	provider, requestID := completedRequest()
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()

	// requestID is the number that you stored when you created the signature request.
	if err := client.Resend(ctx, requestID); err != nil {
		log.Fatal(err)
	}
	fmt.Println("The provider will deliver the completion again.")

	var refusal *sonarview.APIError
	if err := client.Resend(ctx, 999_999); errors.As(err, &refusal) {
		fmt.Println("A wrong number gets", refusal.StatusCode)
	}
	// Output:
	// The provider will deliver the completion again.
	// A wrong number gets 404
}

func ExampleClient_Download() {
	provider, requestID := completedRequest()
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()

	var file bytes.Buffer
	if err := client.Download(ctx, &file, "", requestID); err != nil { // With no link, it asks for one.
		log.Fatal(err)
	}
	fmt.Printf("%.5s\n", file.Bytes())
	// Output: %PDF-
}

func ExampleClient_DownloadFile() {
	provider, requestID := completedRequest()
	defer provider.Close()
	ctx, client := context.Background(), provider.Client()
	dir, err := os.MkdirTemp("", "contracts")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	// In a receiver, link is the event's SignedFile. Pass the number too, since the
	// link lasts only 24 hours.
	link := ""
	if err := client.DownloadFile(ctx, filepath.Join(dir, "loan-981.pdf"), link, requestID); err != nil {
		log.Fatal(err)
	}
	saved, err := os.ReadDir(dir)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(saved)
	// Output: [- loan-981.pdf]
}

func ExampleParseProfile() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"uuid": "3f6c1a52", "situacao": "CONCLUIDO", "signers": []}}`)
	}))
	defer provider.Close()
	baseURL, apiKey := provider.URL, "key"

	// A service reads this from a file, with os.ReadFile or go:embed.
	profile := []byte(`{
		"auth": {"header": "X-Api-Key"},
		"routes": {"status": "/v1/solicitacoes/{id}"},
		"status": {"token": "data.uuid", "status": "data.situacao", "signers": "data.signers"},
		"words": {"statuses": {"concluido": "completed"}}
	}`)
	opts, err := sonarview.ParseProfile(profile)
	if err != nil {
		log.Fatal(err)
	}
	client, err := sonarview.NewClient(baseURL, apiKey, opts)
	if err != nil {
		log.Fatal(err)
	}

	request, err := client.Status(context.Background(), 42)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(request.Token, request.Status)
	// Output: 3f6c1a52 completed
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
