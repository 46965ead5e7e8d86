package sonarview_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// Each test here meets a provider that breaks an assumption, and adapts to it in Go
// code, as users do where a profile is not enough. The default must fail closed,
// and the override must work.

func deliver(h http.Handler, secret webhook.Secret, body string) int {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, webhooktest.NewRawRequest(secret, []byte(body)))
	return w.Code
}

func verifier(fetch func(context.Context) ([]webhook.Secret, error)) *webhook.Verifier {
	cache := webhook.NewSecretCache(fetch, &webhook.CacheOptions{Logger: testkit.Quiet})
	return webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet})
}

func TestOverrideAuthentication(t *testing.T) {
	url := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "k" || r.Header.Get("Authorization") != "" {
			w.WriteHeader(401)
		}
	})
	testkit.Contains(t, newClient(t, url, sonarview.Options{}).Resend(t.Context(), 1), "401", "credentials")

	var vault error
	c, err := sonarview.NewClient(url, "", &sonarview.Options{Authorize: func(r *http.Request) error {
		r.Header.Set("X-Api-Key", "k")
		return vault
	}})
	testkit.Must(t, err)
	testkit.Must(t, c.Resend(t.Context(), 1))
	testkit.Equal(t, c.Options().Authorize == nil, true)
	vault = errors.New("sealed")
	testkit.ErrorIs(t, c.Resend(t.Context(), 1), vault)
}

func TestOverrideRoutes(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("GET /v2/keys", text(`{"secrets":[]}`))
	mux.Handle("GET /v2/envelopes/7", text(`{"token":"t","status":"sent","signers":[]}`))
	mux.Handle("GET /v2/envelopes/7/pdf", text(pdf))
	url := testkit.Serve(t, mux.ServeHTTP)
	calls := func(routes sonarview.Routes) []error {
		c := newClient(t, url, sonarview.Options{Routes: routes})
		_, secrets := c.Secrets(t.Context())
		_, status := c.Status(t.Context(), 7)
		return []error{secrets, status, c.Download(t.Context(), io.Discard, "", 7)}
	}
	for _, err := range calls(sonarview.Routes{}) {
		testkit.Contains(t, err, "GET /v1/", "404")
	}
	testkit.Must(t, errors.Join(calls(sonarview.Routes{Secrets: "/v2/keys", Status: "/v2/envelopes/{id}", SignedFile: "/v2/envelopes/{id}/pdf"})...))
}

func TestOverrideSecretsShapeAndEncoding(t *testing.T) {
	key := webhook.NewSecret("a", "\x00\xffbinary")
	encoded := base64.StdEncoding.EncodeToString([]byte(key.Reveal()))
	own := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})

	c := answering(t, `{"data":[{"id":"a","value":"`+encoded+`"}]}`)
	testkit.Equal(t, deliver(verifier(c.Secrets).Middleware(own), key, "{}"), 503)
	testkit.Equal(t, deliver(verifier(customSecrets(c)).Middleware(own), key, "{}"), 200)

	c = answering(t, `{"secrets":[{"keyId":"a","secret":"`+encoded+`"}]}`)
	testkit.Equal(t, deliver(verifier(c.Secrets).Middleware(own), key, "{}"), 401)
	testkit.Equal(t, deliver(verifier(func(ctx context.Context) ([]webhook.Secret, error) {
		list, err := c.Secrets(ctx)
		for i, s := range list {
			value, _ := base64.StdEncoding.DecodeString(s.Reveal())
			list[i] = webhook.NewSecret(s.KeyID, string(value))
		}
		return list, err
	}).Middleware(own), key, "{}"), 200)
}

// customSecrets is a fetch function of the user's own.
func customSecrets(client *sonarview.Client) func(context.Context) ([]webhook.Secret, error) {
	fetch := func(ctx context.Context) ([]webhook.Secret, error) {
		var reply struct {
			Data []struct {
				ID    string `json:"id"`
				Value []byte `json:"value"` // base64 on the wire
			} `json:"data"`
		}
		if err := client.Do(ctx, "GET", "/v1/webhook/secret", nil, &reply); err != nil {
			return nil, err
		}
		if reply.Data == nil { // An empty list would revoke every key.
			return nil, errors.New("the reply has no data")
		}
		var secrets []webhook.Secret
		for _, item := range reply.Data {
			secrets = append(secrets, webhook.NewSecret(item.ID, string(item.Value)))
		}
		return secrets, nil
	}
	return fetch
}

func TestOverrideResendBody(t *testing.T) {
	c := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); string(body) != `{"envelopeId":42}` {
			w.WriteHeader(422)
		}
	}), sonarview.Options{})
	testkit.Contains(t, c.Resend(t.Context(), 42), "POST /v1/webhook/resend", "422")
	testkit.Must(t, c.Do(t.Context(), "POST", "/v1/webhook/resend", map[string]int{"envelopeId": 42}, nil))
}

func TestOverrideFreshLink(t *testing.T) {
	c := answering(t, `{"downloadUrl":"`+testkit.Serve(t, text(pdf))+`"}`)
	var file bytes.Buffer
	testkit.Contains(t, c.Download(t.Context(), &file, "", 7), "GET /v1/requests/7/signed-file", `"url"`, "downloadUrl")

	var reply struct{ DownloadURL string }
	testkit.Must(t, c.Do(t.Context(), "GET", "/v1/requests/7/signed-file", nil, &reply))
	testkit.Must(t, c.Download(t.Context(), &file, reply.DownloadURL, 0))
	testkit.Equal(t, file.String(), pdf)
}

func TestOverridePayloadScopeAndOwner(t *testing.T) {
	key := webhook.NewSecret("a", "s")
	v := verifier(answering(t, `{"secrets":[{"keyId":"a","secret":"s","scope":"organizacao","organizationId":"A"}]}`).Secrets)

	const other = `{"evento":"assinado"}`
	testkit.Equal(t, deliver(v.Handler(new(webhook.Router)), key, other), 503)
	testkit.Equal(t, deliver(v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(204) })), key, other), 204)

	var owner struct{ Tenant string }
	testkit.Equal(t, deliver(v.Handler(webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		testkit.ErrorIs(t, e.Common().CheckOrganization("A"), events.ErrUnproven)
		d, _ := webhook.FromContext(ctx)
		return json.Unmarshal(d.Body, &owner)
	})), key, `{"event_type":"doc_completed","token":"t","signed_scope":"organizacao","tenant":"A"}`), 200)
	testkit.Equal(t, owner.Tenant, "A")
}
