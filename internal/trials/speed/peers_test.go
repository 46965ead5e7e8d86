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
	turn        = 30 * time.Millisecond
)

var key = func() webhook.Secret {
	s := webhook.NewSecret("key-2027-01", secretValue)
	s.Scope, s.Organization = events.ScopeOrganization, "org-1"
	return s
}()

var accept = &webhook.Router{DocCompleted: func(context.Context, *events.DocCompleted) error { return nil }}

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
	name   string
	verify func(body []byte) error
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
		{"github", func(body []byte) error { return github.ValidateSignature(digest, body, secret) }},
		{"stripe", func(body []byte) error { return stripe.ValidatePayload(body, stripeHeader, secretValue) }},
		{"standard", func(body []byte) error { return hook.Verify(body, r.Header) }},
	}
}

func (p peer) handler(receive func(*completion)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || p.verify(body) != nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var e completion
		if json.Unmarshal(body, &e) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		receive(&e)
		w.WriteHeader(http.StatusOK)
	})
}

// The comparison is fair only if each peer checks the body and reads what we do.
func TestPeersDoTheSameWork(t *testing.T) {
	body := testkit.Bodies(3)[1].Bytes
	ours, err := events.Parse(body)
	testkit.Must(t, err)
	r := webhooktest.NewRawRequest(key, body)
	for _, p := range peers(t, r, body) {
		if p.verify(append(bytes.Clone(body), ' ')) == nil {
			t.Errorf("%s accepts a changed body", p.name)
		}
		var read []byte
		testkit.Replay(t, p.handler(func(e *completion) { read, _ = json.Marshal(e) }), r, body)()
		theirs, err := events.Parse(read)
		testkit.Must(t, err)
		testkit.Equal(t, theirs, ours)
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

func againstPeers(b *testing.B, signers []int, h http.Handler) {
	eachBody(b, signers, func(b *testing.B, r *http.Request, body []byte) {
		var rivals []rig.Contender
		for _, p := range peers(b, r, body) {
			rivals = append(rivals, rig.Contender{Name: p.name, Do: testkit.Replay(b, p.handler(func(*completion) {}), r, body)})
		}
		rig.Compare(b, 1, turn, testkit.Replay(b, h, r, body), rivals...)
	})
}

func BenchmarkHandler(b *testing.B) {
	againstPeers(b, []int{1, 10, 200, 2000}, newVerifier().Handler(accept))
}

// BenchmarkHandlerTimed pays for the timer that a receiver's context starts on
// first use. The peers have no timeout.
func BenchmarkHandlerTimed(b *testing.B) {
	againstPeers(b, []int{1}, newVerifier().Handler(&webhook.Router{
		DocCompleted: func(ctx context.Context, _ *events.DocCompleted) error { return ctx.Err() },
	}))
}

// BenchmarkMiddleware compares with Handler, under an organization's key, for
// which it must read the body's owner.
func BenchmarkMiddleware(b *testing.B) {
	v := newVerifier()
	own := v.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }))
	eachBody(b, []int{1, 10, 200}, func(b *testing.B, r *http.Request, body []byte) {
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

func BenchmarkVerify(b *testing.B) { verifyAgainstRivals(b, []int{1, 10, 200}, 1) }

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
