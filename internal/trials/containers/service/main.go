// Service is a small user of the SDK, which the trial runs in a network namespace.
// It creates one signature request, and prints what becomes of each completion.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

func main() { log.Fatal(run(context.Background())) }

func run(ctx context.Context) error {
	client, err := sonarview.NewClient(os.Getenv("SONARVIEW_BASE_URL"), os.Getenv("SONARVIEW_API_KEY"), nil)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", ":8080")
	if err != nil {
		return err
	}
	var created sonarview.Request
	document := json.RawMessage(`{"externalId":"loan-981","signers":[{"name":"Ana","email":"ana@example.com"}]}`)
	if err := client.Do(ctx, http.MethodPost, "/v1/documents", document, &created); err != nil {
		return err
	}
	fmt.Println("created", created.ID)

	router := &webhook.Router{DocCompleted: func(ctx context.Context, e *events.DocCompleted) error {
		if e.ExternalID != "loan-981" {
			fmt.Println("ignored", e.ExternalID)
			return nil
		}
		var pdf bytes.Buffer
		err := client.Download(ctx, &pdf, e.SignedFile, 0) // With no number, only the event's link can work.
		fmt.Printf("downloaded %.5s from %s\n", pdf.Bytes(), e.SignedFile)
		return err
	}}
	verifier := webhook.NewVerifier(webhook.NewSecretCache(client.Secrets, nil), nil)
	return (&http.Server{Handler: verifier.Handler(router), ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}
