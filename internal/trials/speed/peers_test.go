// Package speed_test compares the SDK with its peers and with the floor that the
// standard library sets. `make bench` runs it.
package speed_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/bytedance/sonic"
	goccy "github.com/goccy/go-json"
	"github.com/google/go-github/v93/github"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	secretValue = "c2VjcmV0LW9mLXRoaXJ0eS10d28tYnl0"
	timeout     = 30 * time.Second // the verifier's default
	turn        = 30 * time.Millisecond
)

var key = func() webhook.Secret {
	s := webhook.NewSecret("key-2027-01", secretValue)
	s.Scope, s.Organization = events.ScopeOrganization, "org-1"
	return s
}()

// signerCounts are the sizes of the bodies that the handlers are timed on.
var signerCounts = []int{1, 3, 12, 150, 2000}

// work uses its context, as any call to a database does.
func work(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	default:
		return nil
	}
}

var accept = &webhook.Router{DocCompleted: func(ctx context.Context, _ *events.DocCompleted) error { return work(ctx) }}

// newVerifier has the default options and the cache.
func newVerifier() *webhook.Verifier {
	return webhook.NewVerifier(webhook.NewSecretCache(func(context.Context) ([]webhook.Secret, error) { return []webhook.Secret{key}, nil }, nil), nil)
}

// completion has the fields of events.DocCompleted, and no more.
type completion struct {
	EventType  string `json:"event_type"`
	Token      string `json:"token"`
	ExternalID string `json:"external_id"`
	Status     string `json:"status"`
	Signers    []struct {
		Name   string `json:"name"`
		Email  string `json:"email"`
		Phone  string `json:"phone_number"`
		Status string `json:"status"`
	} `json:"signers"`
	SignedFile   string `json:"signed_file"`
	SignedScope  string `json:"signed_scope"`
	Organization string `json:"organization_id"`
}

// peer is another SDK's check of a request that is signed in its own scheme.
type peer struct {
	name      string
	verify    func(body []byte) error
	unmarshal func([]byte, any) error
}

// peers signs r in every scheme. The peers' own helpers parse their own event
// types, so each gets the call that only verifies.
func peers(t testing.TB, r *http.Request, body []byte) []peer {
	now, secret := time.Now(), []byte(secretValue)
	_, digest, _ := strings.Cut(r.Header.Get(webhook.SignatureHeader), ",")
	r.Header.Set("X-Hub-Signature-256", digest)
	r.Header.Set("Stripe-Signature", fmt.Sprintf("t=%d,v1=%x", now.Unix(), stripe.ComputeSignature(now, body, secretValue)))
	hook, err := standard.NewWebhookRaw(secret)
	testkit.Must(t, err)
	signature, err := hook.Sign("msg_1", now, body)
	testkit.Must(t, err)
	r.Header.Set("Webhook-Id", "msg_1")
	r.Header.Set("Webhook-Timestamp", fmt.Sprint(now.Unix()))
	r.Header.Set("Webhook-Signature", signature)

	stripeHeader := r.Header.Get("Stripe-Signature")
	return []peer{
		{"github", func(body []byte) error { return github.ValidateSignature(digest, body, secret) }, json.Unmarshal},
		{"stripe", func(body []byte) error { return stripe.ValidatePayload(body, stripeHeader, secretValue) }, json.Unmarshal},
		{"standard", func(body []byte) error { return hook.Verify(body, r.Header) }, json.Unmarshal},
	}
}

// handlerPeers adds go-github's check with each of two faster JSON decoders, in
// their default settings.
func handlerPeers(t testing.TB, r *http.Request, body []byte) []peer {
	all := peers(t, r, body)
	verify := all[0].verify
	return append(all, peer{"goccy", verify, goccy.Unmarshal}, peer{"sonic", verify, sonic.Unmarshal})
}

// handler gives receive the context that our own receivers get.
func (p peer) handler(receive func(context.Context, *completion) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || p.verify(body) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var e completion
		if p.unmarshal(body, &e) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), timeout)
		defer cancel()
		if receive(ctx, &e) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusOK)
	})
}

// The comparison is fair only if each peer checks the body and reads what we do.
func TestPeersDoTheSameWork(t *testing.T) {
	body := testkit.Bodies(3)[1].Bytes
	ours, err := events.Parse(body)
	testkit.Must(t, err)
	r := webhooktest.NewRawRequest(key, body)
	for _, p := range handlerPeers(t, r, body) {
		t.Run(p.name, func(t *testing.T) {
			if p.verify(append(bytes.Clone(body), ' ')) == nil {
				t.Error("it accepts a changed body")
			}
			var read []byte
			testkit.Replay(t, p.handler(func(ctx context.Context, e *completion) (err error) {
				_, timed := ctx.Deadline()
				testkit.Equal(t, timed, true)
				read, err = json.Marshal(e)
				return err
			}), r, body)()
			theirs, err := events.Parse(read)
			testkit.Must(t, err)
			testkit.Equal(t, theirs, ours)
		})
	}
}

func eachBody(b *testing.B, signers []int, run func(*testing.B, *http.Request, []byte)) {
	for _, body := range testkit.Bodies(signers...) {
		b.Run(body.Name, func(b *testing.B) {
			run(b, webhooktest.NewRawRequest(key, body.Bytes), body.Bytes)
			b.ReportMetric(float64(len(body.Bytes)), "body-B")
		})
	}
}

func BenchmarkHandler(b *testing.B) {
	ours := newVerifier().Handler(accept)
	eachBody(b, signerCounts, func(b *testing.B, r *http.Request, body []byte) {
		var rivals []rig.Contender
		for _, p := range handlerPeers(b, r, body) {
			theirs := p.handler(func(ctx context.Context, _ *completion) error { return work(ctx) })
			rivals = append(rivals, rig.Contender{Name: p.name, Do: testkit.Replay(b, theirs, r, body)})
		}
		rig.Compare(b, 1, turn, testkit.Replay(b, ours, r, body), rivals...)
	})
}

// BenchmarkMiddleware compares with Handler, under an organization's key, for
// which it must read the body's owner.
func BenchmarkMiddleware(b *testing.B) {
	v := newVerifier()
	own := v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if work(r.Context()) == nil {
			w.WriteHeader(http.StatusOK)
		}
	}))
	eachBody(b, signerCounts, func(b *testing.B, r *http.Request, body []byte) {
		rig.Compare(b, 1, turn, testkit.Replay(b, own, r, body), rig.Contender{Name: "handler", Do: testkit.Replay(b, v.Handler(accept), r, body)})
	})
}

func check(b *testing.B, verify func([]byte) error, body []byte) func() {
	return func() {
		if err := verify(body); err != nil {
			b.Error(err)
		}
	}
}

func verifyAgainstRivals(b *testing.B, signers []int, goroutines int) {
	v := newVerifier()
	eachBody(b, signers, func(b *testing.B, r *http.Request, body []byte) {
		header := r.Header.Get(webhook.SignatureHeader)
		rivals := []rig.Contender{{Name: "sha256", Do: func() { sha256.Sum256(body) }}}
		for _, p := range peers(b, r, body) {
			rivals = append(rivals, rig.Contender{Name: p.name, Do: check(b, p.verify, body)})
		}
		ours := check(b, func(body []byte) error { _, err := v.Verify(body, header); return err }, body)
		rig.Compare(b, goroutines, turn, ours, rivals...)
	})
}

func BenchmarkVerify(b *testing.B) { verifyAgainstRivals(b, signerCounts, 1) }

// BenchmarkVerifyAllCores would show contention as a lower x-sha256 than
// BenchmarkVerify's, since SHA-256 shares nothing.
func BenchmarkVerifyAllCores(b *testing.B) { verifyAgainstRivals(b, []int{1}, runtime.GOMAXPROCS(0)) }

// BenchmarkLoopback compares with a handler that does nothing. The sender shares
// the machine.
func BenchmarkLoopback(b *testing.B) {
	body := testkit.Bodies(1)[0].Bytes
	header := http.Header{webhook.SignatureHeader: {webhooktest.Sign(key, body)}}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	sender := func(h http.Handler) func() {
		server := httptest.NewServer(h)
		b.Cleanup(server.Close)
		return func() {
			r, _ := http.NewRequest(http.MethodPost, server.URL, bytes.NewReader(body))
			r.Header = header
			resp, err := client.Do(r)
			if err != nil || resp.Body.Close() != nil || resp.StatusCode != http.StatusOK {
				b.Error(resp, err)
			}
		}
	}
	ours, empty := sender(newVerifier().Handler(accept)), sender(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	for _, senders := range []int{1, 16} {
		b.Run(fmt.Sprint(senders, "-senders"), func(b *testing.B) {
			rig.Compare(b, senders, 100*time.Millisecond, ours, rig.Contender{Name: "empty", Do: empty})
		})
	}
}
