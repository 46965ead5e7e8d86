package webhook_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// forwarded returns a receiver that stores the body which its handler gets.
func forwarded(got *string) webhook.Receiver {
	return webhook.Forward(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*got = string(body)
	}))
}

func TestForwardRepeatsEachDocumentedPayload(t *testing.T) {
	payloads := map[events.Type][]byte{"doc_new": []byte(`{"event_type":"doc_new","vault":{"id":1}}`)}
	for _, typ := range events.Types() {
		payloads[typ] = webhooktest.Payload(webhooktest.Event(typ))
	}
	for typ, payload := range payloads {
		t.Run(string(typ), func(t *testing.T) {
			var got string
			testkit.Equal(t, serve(staticRig(key).Handler(forwarded(&got)), webhooktest.NewRawRequest(key, payload)).Code, 200)
			testkit.Equal(t, got, string(payload))
		})
	}
}

func TestForwardWritesRecoveredEventsAsTheProviderWould(t *testing.T) {
	const nulls = `"notification_type":null,"days_to_expire":null}`
	for name, c := range map[string]struct {
		event events.Event
		want  string
	}{
		"completion": {
			&events.DocCompleted{Base: events.Base{Recovered: true, Envelope: events.Envelope{Token: "t", ExternalID: "loan-1", Status: "completed"}}},
			`{"event_type":"doc_completed","token":"t","external_id":"loan-1","status":"completed","signers":[],"signed_file":"",` + nulls,
		},
		"refusal": {
			&events.DocRefused{Base: events.Base{Recovered: true, Envelope: events.Envelope{
				Token: "t", Status: "in_progress", Signers: []events.Signer{{Name: "Ana", Status: "declined"}},
			}}},
			`{"event_type":"doc_refused","token":"t","external_id":null,"status":"in_progress","signers":[{"name":"Ana","email":"",` +
				`"phone_number":"","status":"declined","sign_url":"","phone_country":"","times_viewed":0,"last_view_at":null}],` +
				`"signer_who_signed":{"name":"Ana","email":"","status":"signed"},"rejected_reason":"",` + nulls,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			testkit.Must(t, forwarded(&got).Receive(t.Context(), c.event))
			testkit.Equal(t, got, c.want)
		})
	}
}

func TestForwardDoesNotRepeatAScopeThatTheKeyLacks(t *testing.T) {
	payload := []byte(`{"event_type":"doc_expired","token":"t","signed_scope":"organization"}`)
	for _, scope := range []events.Scope{events.ScopeAccount, events.ScopeOrganization} {
		var got string
		serve(staticRig(scoped(scope, "A")).Handler(forwarded(&got)), webhooktest.NewRawRequest(key, payload))
		testkit.Contains(t, got, `"signed_scope":"`+string(scope))
	}
}

func TestForwardPostsWithTheReceiversContext(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /{$}", func(_ http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.Context().Value(traceKey{}), "trace")
		testkit.Equal(t, r.Header.Get("Content-Type"), "application/json")
		testkit.Equal(t, r.Header.Get(webhook.SignatureHeader), "")
		body, _ := io.ReadAll(r.Body)
		testkit.Equal(t, r.ContentLength, int64(len(body)))
	})
	testkit.Must(t, webhook.Forward(mux).Receive(context.WithValue(t.Context(), traceKey{}, "trace"), &events.DocExpired{}))
}

func TestForwardJudgesTheAnswer(t *testing.T) {
	type writer = http.ResponseWriter
	for name, c := range map[string]struct {
		h       http.HandlerFunc
		outcome webhook.Outcome
		cause   string
	}{
		"silent":       {func(writer, *http.Request) {}, "processed", ""},
		"204":          {func(w writer, _ *http.Request) { w.WriteHeader(103); w.WriteHeader(204) }, "processed", ""},
		"500":          {func(w writer, _ *http.Request) { http.Error(w, "PRIVATE", 500) }, "receiver_failed", "answered 500"},
		"410":          {func(w writer, _ *http.Request) { w.WriteHeader(410) }, "receiver_failed", "answered 410"},
		"redirect":     {http.RedirectHandler("/login", http.StatusFound).ServeHTTP, "receiver_failed", "answered 302"},
		"no route":     {http.NotFound, "receiver_failed", `POST "/"`},
		"own check":    {func(w writer, _ *http.Request) { w.WriteHeader(401) }, "receiver_failed", "sends no signature"},
		"out of time":  {func(_ writer, r *http.Request) { <-r.Context().Done() }, "receiver_timeout", "deadline"},
		"200, a panic": {func(w writer, _ *http.Request) { _, _ = io.WriteString(w, "PRIVATE"); panic("boom") }, "receiver_panicked", "boom"},
		"200, an error": {func(w writer, _ *http.Request) {
			w.(http.Flusher).Flush()
			http.Error(w, "PRIVATE", 500)
		}, "receiver_failed", "200 and then 500"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := staticRig(key)
				serve(v.Handler(webhook.Forward(c.h)), signed())
				o := v.observed(t)
				testkit.Equal(t, o.Outcome, c.outcome)
				testkit.Contains(t, o.Err, c.cause)
				testkit.Omits(t, o.Err, "PRIVATE")
			})
		})
	}
}

func TestForwardSilenceAfterCancellationIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { cancel() })
	testkit.ErrorIs(t, webhook.Forward(gaveUp).Receive(ctx, &events.DocExpired{}), context.Canceled)
}
