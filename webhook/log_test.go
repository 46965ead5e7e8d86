package webhook_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestSkipIsLoggedOnlyWithAReason(t *testing.T) {
	reasoned := fmt.Errorf("not our order: %w", webhook.ErrSkip)
	for name, c := range map[string]struct {
		err    error
		logged bool
	}{
		"bare":             {webhook.ErrSkip, false},
		"bare, joined":     {errors.Join(webhook.ErrSkip, webhook.ErrSkip), false},
		"a reason":         {reasoned, true},
		"a reason, joined": {errors.Join(webhook.ErrSkip, reasoned), true},
	} {
		t.Run(name, func(t *testing.T) {
			v := staticRig(key)
			testkit.Equal(t, serve(v.Handler(returning(c.err)), signed()).Code, 200)
			if c.logged {
				testkit.Contains(t, &v.log, "level=WARN", "not our order", webhooktest.Token)
			} else {
				testkit.Equal(t, v.log.String(), "")
			}
		})
	}
}

func TestStrangersGetFewLogLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := staticRig(key)
		lines := func(part string) int { return strings.Count(v.log.String(), part) }
		for range 1000 {
			v.Dispatch(t.Context(), body, "", accept)
			testkit.Equal(t, v.observed(t).Outcome, webhook.OutcomeMissingSignature)
		}
		testkit.Equal(t, lines("missing_signature"), 10)

		v.Dispatch(t.Context(), body, "junk", accept)
		testkit.Equal(t, lines("malformed_signature"), 1)
		for range 20 {
			v.Dispatch(t.Context(), body, webhooktest.Sign(key, body), returning(io.EOF))
		}
		testkit.Equal(t, lines("receiver_failed"), 20)

		time.Sleep(time.Minute)
		synctest.Wait()
		testkit.Contains(t, &v.log, "outcome=missing_signature not_logged=990")
		testkit.Equal(t, lines("not_logged"), 1)
		v.Dispatch(t.Context(), body, "", accept)
		testkit.Equal(t, lines("missing_signature"), 12)
	})
}

func TestReceiverThatHangsIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := staticRig(key)
		serve(v.Handler(webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error { <-ctx.Done(); return nil })), signed())
		serve(v.Handler(webhook.ReceiverFunc(func(context.Context, events.Event) error {
			time.Sleep(29 * time.Second)
			testkit.Equal(t, v.log.String(), "")
			time.Sleep(2 * time.Second)
			testkit.Contains(t, &v.log, "level=ERROR", "still running", webhooktest.Token)
			time.Sleep(time.Hour)
			return nil
		})), signed())
		testkit.Equal(t, strings.Count(v.log.String(), "\n"), 1)
	})
}

func TestEachHangIsLoggedAtItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := staticRig(key)
		hang := v.Handler(webhook.ReceiverFunc(func(context.Context, events.Event) error { time.Sleep(time.Hour); return nil }))
		serve(v.Handler(accept), signed())
		for range 3 { // at 10, 20 and 30 seconds
			time.Sleep(10 * time.Second)
			go serve(hang, signed())
		}
		time.Sleep(time.Second)
		for logged := range 4 {
			testkit.Equal(t, strings.Count(v.log.String(), "still running"), logged)
			time.Sleep(10 * time.Second)
		}
		time.Sleep(time.Hour)
	})
}

func TestDeliveryLogsNoBody(t *testing.T) {
	var log testkit.Buffer
	log.Logger().Info("", "d", webhook.Delivery{Body: []byte("PRIVATE"), KeyID: "k1"})
	testkit.Contains(t, &log, "d.key_id=k1 d.bytes=7\n")
}

func TestSendersKeyIDIsQuotedAndShortened(t *testing.T) {
	id := "a\n\x1b" + strings.Repeat("x", 1000)
	_, err := staticRig(key).Verify(body, webhooktest.Sign(webhook.NewSecret(id, "guess"), body))
	testkit.Contains(t, err, `"a\n\x1bxxx`)
	testkit.Omits(t, err, strings.Repeat("x", 48))
}
