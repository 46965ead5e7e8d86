package webhook_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func cachedVerifier(t testing.TB, secret webhook.Secret) *webhook.Verifier {
	t.Helper()
	cache := webhook.NewSecretCache(func(context.Context) ([]webhook.Secret, error) { return []webhook.Secret{secret}, nil }, nil)
	testkit.Must(t, cache.Refresh(t.Context()))
	return webhook.NewVerifier(cache, nil)
}

func BenchmarkVerify(b *testing.B) {
	v := cachedVerifier(b, key)
	for _, body := range testkit.Bodies(1, 12, 150) {
		header := webhooktest.Sign(key, body.Bytes)
		b.Run(body.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := v.Verify(body.Bytes, header); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkHandler(b *testing.B) {
	receiver := webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { return ctx.Err() })
	benchmarkServe(b, cachedVerifier(b, scoped(events.ScopeOrganization, "org-1")).Handler(receiver))
}

func BenchmarkMiddleware(b *testing.B) {
	next := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	benchmarkServe(b, cachedVerifier(b, scoped(events.ScopeOrganization, "org-1")).Middleware(next))
}

func benchmarkServe(b *testing.B, h http.Handler) {
	for _, body := range testkit.Bodies(1, 12, 150) {
		b.Run(body.Name, func(b *testing.B) {
			b.ReportAllocs()
			deliver := testkit.Replay(b, h, webhooktest.NewRawRequest(key, body.Bytes), body.Bytes)
			for b.Loop() {
				deliver()
			}
		})
	}
}
