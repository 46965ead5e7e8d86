// Quickstart receives Sonarview Sign events. Copy this file.
//
// With SONARVIEW_BASE_URL and SONARVIEW_API_KEY set, it serves /hooks/sign on
// ADDR (default :8080). With neither, it runs demo.go against the fake provider.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

func main() {
	baseURL, apiKey := os.Getenv("SONARVIEW_BASE_URL"), os.Getenv("SONARVIEW_API_KEY")
	if baseURL == "" && apiKey == "" {
		if err := demo(); err != nil {
			log.Fatal(err)
		}
		return
	}
	log.Fatal(serve(baseURL, apiKey))
}

func serve(baseURL, apiKey string) error {
	client, err := sonarview.NewClient(baseURL, apiKey, nil)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: cmp.Or(os.Getenv("ADDR"), ":8080"), Handler: routes(client), ReadTimeout: 15 * time.Second}
	log.Printf("receiving at %s/hooks/sign", server.Addr)
	return server.ListenAndServe()
}

func routes(client *sonarview.Client) http.Handler {
	v := webhook.NewVerifier(webhook.NewSecretCache(client.Secrets, nil), nil)
	mux := http.NewServeMux()
	mux.Handle("/hooks/sign", v.Handler(&webhook.Router{DocViewed: viewed, DocRefused: refused, DocCompleted: completed}))
	return mux
}

// Return nil once the work is safe; an error makes the provider try again. An
// event can arrive twice or never: examples/service uses the inbox for that.

func viewed(_ context.Context, e *events.DocViewed) error {
	fmt.Printf("event:    %q was opened\n", e.ExternalID)
	return nil
}

func refused(_ context.Context, e *events.DocRefused) error {
	fmt.Printf("event:    %q was refused: %q\n", e.ExternalID, e.Reason)
	return nil
}

func completed(_ context.Context, e *events.DocCompleted) error {
	fmt.Printf("event:    %q is signed by all (%d)\n", e.ExternalID, len(e.Signers))
	return nil
}
