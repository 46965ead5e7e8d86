package webhooktest_test

import (
	"context"
	"fmt"
	"net/http/httptest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func ExampleNewRequest() {
	key := webhook.NewSecret("k1", "test secret")
	handler := webhook.NewVerifier(webhook.StaticSecrets(key), nil).Handler(&webhook.Router{
		DocCompleted: func(_ context.Context, e *events.DocCompleted) error {
			fmt.Println(e.ExternalID, "is", e.Status)
			return nil
		},
	})

	// Set only the fields that the test is about. The others are filled in.
	completion := new(events.DocCompleted)
	completion.ExternalID = "order-42"
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, webhooktest.NewRequest(key, completion))
	fmt.Println(w.Code)
	// Output:
	// order-42 is completed
	// 200
}

func ExampleSign() {
	key := webhook.NewSecret("k1", "test secret")
	v := webhook.NewVerifier(webhook.StaticSecrets(key), nil)
	body := webhooktest.Payload(&events.DocExpired{})
	header := webhooktest.Sign(key, body)

	_, err := v.Verify(body, header)
	fmt.Println("as signed:", webhook.StatusCode(err))
	_, err = v.Verify(append(body, '\n'), header)
	fmt.Println("with one more byte:", webhook.StatusCode(err))
	// Output:
	// as signed: 200
	// with one more byte: 401
}
