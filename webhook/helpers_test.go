package webhook_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

var (
	key  = webhook.NewSecret("k1", "first-secret-value")
	body = webhooktest.Payload(&events.DocCompleted{})

	accept = webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil })
)

func scoped(scope events.Scope, organization string) webhook.Secret {
	s := key
	s.Scope, s.Organization = scope, organization
	return s
}

type storeFunc func(context.Context, string) (webhook.Secret, error)

func (f storeFunc) Secret(ctx context.Context, id string) (webhook.Secret, error) { return f(ctx, id) }

// rig is a verifier with its log and its observations.
type rig struct {
	*webhook.Verifier
	log  testkit.Buffer
	seen chan webhook.Observation
}

func newRig(store webhook.SecretStore, opts webhook.Options) *rig {
	r := &rig{seen: make(chan webhook.Observation, 100)}
	opts.Logger = r.log.Logger()
	opts.Observe = func(_ context.Context, o webhook.Observation) { r.seen <- o }
	r.Verifier = webhook.NewVerifier(store, &opts)
	return r
}

func staticRig(secrets ...webhook.Secret) *rig {
	return newRig(webhook.StaticSecrets(secrets...), webhook.Options{})
}

// observed returns the one observation made since the last call.
func (r *rig) observed(t *testing.T) webhook.Observation {
	t.Helper()
	o := <-r.seen
	testkit.Equal(t, len(r.seen), 0)
	return o
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func signed() *http.Request { return webhooktest.NewRawRequest(key, body) }

// post sends a signed body to a real server, and follows no redirect.
func post(t *testing.T, url string) (status int, header http.Header, err error) {
	t.Helper()
	r := signed()
	out, err := http.NewRequest(http.MethodPost, url, r.Body)
	testkit.Must(t, err)
	out.Header, out.Close = r.Header, true
	resp, err := http.DefaultTransport.RoundTrip(out)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode, resp.Header, err
}
