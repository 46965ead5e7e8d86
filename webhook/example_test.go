package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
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
