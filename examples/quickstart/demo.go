package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// demo plays the provider, and a forger, against the receiver in main.go.
func demo() error {
	slog.SetLogLoggerLevel(slog.LevelError) // The forgery's warning is told below.
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	client := provider.Client()
	handler := routes(client)
	service := httptest.NewServer(handler)
	defer service.Close()
	provider.SetEndpoint(service.URL + "/hooks/sign")

	create := func(externalID string) sonarview.RequestID {
		return provider.Create(sonarviewtest.Document{ExternalID: externalID}).ID
	}
	accepted := func(err error) error {
		if attempts := provider.Attempts(); err == nil && attempts[len(attempts)-1].StatusCode != http.StatusOK {
			return errors.New("the last delivery was not accepted")
		}
		return err
	}

	fmt.Println("Running against the fake provider.")
	first, second := create("order-1"), create("order-2")
	if err := accepted(errors.Join(provider.View(first, 0), provider.Complete(first), provider.Refuse(second, 0, "wrong price"))); err != nil {
		return err
	}

	provider.RotateKey()
	if err := accepted(provider.Complete(create("order-3"))); err != nil {
		return err
	}
	fmt.Println("rotation: order-3 came under a new key and passed on its first delivery")

	forged := webhooktest.NewRequest(webhook.NewSecret(provider.Key("").KeyID, "a guess"), &events.DocCompleted{})
	forged.URL.Path = "/hooks/sign"
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, forged)
	if answer.Code != http.StatusUnauthorized {
		return fmt.Errorf("a forgery got %d", answer.Code)
	}
	fmt.Println("forgery:  a completion signed with a guessed secret was refused with 401")

	missed := create("order-4")
	provider.SetEndpoint("") // The service is down until the provider gives up.
	err := provider.Complete(missed)
	provider.Advance(8 * 24 * time.Hour)
	provider.SetEndpoint(service.URL + "/hooks/sign")
	if err := accepted(errors.Join(err, client.Resend(context.Background(), missed))); err != nil {
		return err
	}
	fmt.Println("resend:   order-4 was missed for 8 days and recovered with Resend")
	return nil
}
