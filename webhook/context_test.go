package webhook_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

type traceKey struct{}

func TestReceiverContext(t *testing.T) {
	for name, c := range map[string]struct {
		host      context.Context
		keptTrace any
	}{
		"net/http's server": {context.WithValue(t.Context(), http.ServerContextKey, new(http.Server)), "trace"},
		"another host":      {t.Context(), nil},
	} {
		t.Run(name, func(t *testing.T) {
			request, hangUp := context.WithCancel(context.WithValue(c.host, traceKey{}, "trace"))
			var kept context.Context
			h := staticRig(key).Handler(webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
				hangUp()
				testkit.Must(t, ctx.Err())
				testkit.Must(t, context.Cause(ctx))
				testkit.Equal(t, ctx.Value(traceKey{}), "trace")
				var cancel context.CancelFunc
				kept, cancel = context.WithTimeout(ctx, time.Hour)
				t.Cleanup(cancel)
				return nil
			}))
			testkit.Equal(t, serve(h, signed().WithContext(request)).Code, 200)

			testkit.ErrorIs(t, kept.Err(), context.Canceled)
			testkit.Equal(t, kept.Value(traceKey{}), c.keptTrace)
			d, _ := webhook.FromContext(kept)
			testkit.Equal(t, d, webhook.Delivery{Body: body, KeyID: "k1"})
		})
	}
	_, ok := webhook.FromContext(t.Context())
	testkit.Equal(t, ok, false)
}

// fmt prints bytes as text, as hex or as a list of numbers, according to the verb.
func TestReceiverContextPrintsNoBody(t *testing.T) {
	var printed string
	staticRig(key).Dispatch(t.Context(), body, webhooktest.Sign(key, body), webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
		printed = testkit.Renderings(ctx, context.WithoutCancel(ctx))
		return nil
	}))
	private := []byte("signer@example.com")
	testkit.Contains(t, string(body), string(private))
	testkit.Contains(t, printed, "WithDeadline")
	testkit.Omits(t, printed, string(private), fmt.Sprintf("%x", private), strings.Trim(fmt.Sprintf("%d", private), "[]"))
}

func TestEndlessTimeoutDoesNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newRig(webhook.StaticSecrets(key), webhook.Options{Timeout: math.MaxInt64})
		serve(v.Handler(webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
			time.Sleep(time.Hour)
			return ctx.Err()
		})), signed())
		testkit.Equal(t, v.log.String(), "")
	})
}
