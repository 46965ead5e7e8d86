package webhook_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func ExampleVerifier_Handler() {
	receiver := &webhook.Router{DocRefused: func(_ context.Context, e *events.DocRefused) error {
		fmt.Println("refused:", e.Reason)
		return nil
	}}

	key := webhook.NewSecret("k1", "test secret")
	handler := webhook.NewVerifier(webhook.StaticSecrets(key), nil).Handler(receiver)

	w := httptest.NewRecorder()
	handler.ServeHTTP(w, webhooktest.NewRequest(key, &events.DocRefused{Reason: "Wrong price."}))
	fmt.Println(w.Code)
	// Output:
	// refused: Wrong price.
	// 200
}

func ExampleVerifier_Middleware() {
	key := webhook.NewSecret("k1", "test secret")
	v, mux := webhook.NewVerifier(webhook.StaticSecrets(key), nil), http.NewServeMux()
	yourHandler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		delivery, _ := webhook.FromContext(r.Context())
		fmt.Println("verified under", delivery.KeyID)
	})

	mux.Handle("/hooks/own", v.Middleware(yourHandler))

	r := webhooktest.NewRequest(key, &events.DocCompleted{})
	r.URL.Path = "/hooks/own"
	mux.ServeHTTP(httptest.NewRecorder(), r)
	// Output: verified under k1
}

func ExampleVerifier_Verify() {
	key := webhook.NewSecret("k1", "test secret")
	key.Scope, key.Organization = events.ScopeOrganization, "org-1"
	v := webhook.NewVerifier(webhook.StaticSecrets(key), nil)
	rawBody := []byte(`{"event_type":"doc_completed","token":"t-1","signed_scope":"organization"}`)

	handle := func(header string) error {
		delivery, err := v.Verify(rawBody, header)
		if err != nil {
			return err
		}
		e, err := delivery.Event()
		if err != nil {
			return err
		}
		switch err := e.Common().CheckOrganization("org-1"); {
		case errors.Is(err, events.ErrUnproven):
			fmt.Println("anyone in the account could have sent it: ask Status")
		case err != nil:
			return err // another organization: 403
		}
		return nil
	}
	fmt.Println(webhook.StatusCode(handle(webhooktest.Sign(key, rawBody))))
	fmt.Println(webhook.StatusCode(handle(webhooktest.Sign(webhook.NewSecret("k1", "a guess"), rawBody))))
	// Output:
	// 200
	// 401
}

func ExampleSecretCache() {
	// In a service, pass client.Secrets in place of this function.
	list := []webhook.Secret{webhook.NewSecret("k1", "first secret")}
	cache := webhook.NewSecretCache(func(context.Context) ([]webhook.Secret, error) { return list, nil }, nil)

	// Refresh is optional. It shows wrong credentials before the first delivery.
	if err := cache.Refresh(context.Background()); err != nil {
		log.Fatal(err)
	}
	v := webhook.NewVerifier(cache, nil)

	// The provider adds a key. Its first delivery makes the cache fetch again.
	added := webhook.NewSecret("k2", "second secret")
	list = append(list, added)
	body := webhooktest.Payload(&events.DocCompleted{})
	delivery, err := v.Verify(body, webhooktest.Sign(added, body))
	fmt.Println(delivery.KeyID, err)
	// Output: k2 <nil>
}

// withStagingKey is a store that knows one key more than the store it wraps.
type withStagingKey struct {
	staging webhook.Secret
	others  webhook.SecretStore
}

func (s withStagingKey) Secret(ctx context.Context, keyID string) (webhook.Secret, error) {
	if keyID == s.staging.KeyID {
		return s.staging, nil
	}
	return s.others.Secret(ctx, keyID) // Pass ctx on: a SecretCache needs it.
}

func ExampleSecretStore() {
	staging, listed := webhook.NewSecret("staging", "a secret"), webhook.NewSecret("k1", "another secret")
	v := webhook.NewVerifier(withStagingKey{staging, webhook.StaticSecrets(listed)}, nil)

	body := webhooktest.Payload(&events.DocCompleted{})
	for _, key := range []webhook.Secret{staging, listed, webhook.NewSecret("k9", "a guess")} {
		_, err := v.Verify(body, webhooktest.Sign(key, body))
		fmt.Println(key.KeyID, webhook.StatusCode(err))
	}
	// Output:
	// staging 200
	// k1 200
	// k9 401
}

func ExampleForward() {
	// This handler was written from the provider's pages, and knows nothing of the SDK.
	yourHandler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var payload struct {
			Type string `json:"event_type"`
		}
		if err := json.NewDecoder(r.Body).Decode(&payload); err != nil {
			http.Error(w, "bad JSON", http.StatusBadRequest)
			return
		}
		fmt.Println("handled", payload.Type)
	})

	// In production, give webhook.Forward(yourHandler) to the inbox.
	receiver := dedupe.Once(dedupe.NewMemory(nil), webhook.Forward(yourHandler))

	key := webhook.NewSecret("k1", "test secret")
	handler := webhook.NewVerifier(webhook.StaticSecrets(key), nil).Handler(receiver)
	for range 2 {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, webhooktest.NewRequest(key, &events.DocCompleted{}))
		fmt.Println(w.Code)
	}
	// Output:
	// handled doc_completed
	// 200
	// 200
}
