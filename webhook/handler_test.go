package webhook_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func returning(err error) webhook.Receiver {
	return webhook.ReceiverFunc(func(context.Context, events.Event) error { return err })
}

func TestStatusTable(t *testing.T) {
	type request = *http.Request
	header := func(value string) func(request) {
		return func(r request) { r.Header.Set(webhook.SignatureHeader, value) }
	}
	replace := func(payload []byte) func(request) {
		return func(r request) { *r = *webhooktest.NewRawRequest(key, payload) }
	}
	errDown := errors.New("down")
	for _, c := range []struct {
		name     string
		change   func(request)
		store    webhook.SecretStore
		receiver webhook.Receiver
		status   int
		outcome  webhook.Outcome
		err      error
	}{
		{name: "nil", status: 200, outcome: "processed"},
		{name: "skip", receiver: returning(webhook.ErrSkip), status: 200, outcome: "skipped", err: webhook.ErrSkip},
		{name: "odd content type", change: func(r request) { r.Header.Set("Content-Type", "text/plain; charset=UTF-16") }, status: 200, outcome: "processed"},
		{name: "split header", change: func(r request) {
			r.Header[webhook.SignatureHeader] = strings.Split(r.Header.Get(webhook.SignatureHeader), ",")
		}, status: 200, outcome: "processed"},
		{name: "lower-case header", change: func(r request) {
			r.Header = http.Header{"x-sonar-signature": r.Header[webhook.SignatureHeader]}
		}, status: 200, outcome: "processed"},
		{name: "wrong length, right bytes", change: func(r request) { r.ContentLength = 5 }, status: 200, outcome: "processed"},
		{name: "at the limit", change: replace(append(bytes.Repeat([]byte(" "), 1<<20-len(body)), body...)), status: 200, outcome: "processed"},

		{name: "no header", change: func(r request) { r.Header = nil }, status: 401, outcome: "missing_signature", err: webhook.ErrMissingSignature},
		{name: "malformed", change: header("keyId=k1"), status: 401, outcome: "malformed_signature", err: webhook.ErrMalformedSignature},
		{name: "forged", change: header(webhooktest.Sign(webhook.NewSecret("k1", "guess"), body)), status: 401, outcome: "bad_signature", err: webhook.ErrBadSignature},
		{name: "unknown key", change: header(webhooktest.Sign(webhook.NewSecret("k9", "guess"), body)), status: 401, outcome: "unknown_key", err: webhook.ErrUnknownKey},
		{name: "wrong organization", receiver: returning(events.ErrWrongOrganization), status: 403, outcome: "wrong_organization", err: events.ErrWrongOrganization},
		{name: "GET", change: func(r request) { r.Method = http.MethodGet }, status: 405, outcome: "method_not_allowed", err: webhook.ErrMethodNotAllowed},
		{name: "over the limit", change: replace(make([]byte, 1<<20+1)), status: 413, outcome: "body_too_large", err: webhook.ErrBodyTooLarge},
		{name: "endless", change: func(r request) { r.Body, r.ContentLength = io.NopCloser(testkit.Endless('x')), -1 }, status: 413, outcome: "body_too_large", err: webhook.ErrBodyTooLarge},
		{name: "limit in front", change: func(r request) { r.Body = http.MaxBytesReader(nil, r.Body, 10) }, status: 413, outcome: "body_too_large", err: webhook.ErrBodyTooLarge},

		{name: "error", receiver: returning(errDown), status: 503, outcome: "receiver_failed", err: errDown},
		{name: "error that wraps ours", receiver: returning(webhook.ErrBadSignature), status: 503, outcome: "receiver_failed", err: webhook.ErrReceiverFailed},
		{name: "skip joined with an error", receiver: returning(errors.Join(webhook.ErrSkip, errDown)), status: 503, outcome: "receiver_failed", err: errDown},
		{name: "panic", receiver: webhook.ReceiverFunc(func(context.Context, events.Event) error { panic(webhook.ErrSkip) }), status: 503, outcome: "receiver_panicked", err: webhook.ErrReceiverPanicked},
		{name: "timeout", receiver: webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
			<-ctx.Done()
			return ctx.Err()
		}), status: 503, outcome: "receiver_timeout", err: webhook.ErrReceiverTimeout},
		{name: "store down", store: storeFunc(func(context.Context, string) (webhook.Secret, error) { return key, errDown }), status: 503, outcome: "secrets_unavailable", err: errDown},
		{name: "empty secret", store: webhook.StaticSecrets(webhook.NewSecret("k1", "")), status: 503, outcome: "unusable_secret", err: webhook.ErrUnusableSecret},
		{name: "consumed", change: func(r request) { _, _ = io.ReadAll(r.Body) }, status: 503, outcome: "body_consumed", err: webhook.ErrBodyConsumed},
		{name: "half consumed", change: func(r request) { _, _ = io.CopyN(io.Discard, r.Body, 9) }, status: 503, outcome: "body_consumed", err: webhook.ErrBodyConsumed},
		{name: "consumed, chunked", change: func(r request) { r.Body, r.ContentLength = http.NoBody, -1 }, status: 503, outcome: "body_consumed", err: webhook.ErrBodyConsumed},
		{name: "closed", change: func(r request) { r.Body = io.NopCloser(iotest.ErrReader(http.ErrBodyReadAfterClose)) }, status: 503, outcome: "body_consumed", err: webhook.ErrBodyConsumed},
		{name: "cut", change: func(r request) { r.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) }, status: 503, outcome: "body_unreadable", err: webhook.ErrBodyUnreadable},
		{name: "signed junk", change: replace([]byte("junk")), status: 503, outcome: "invalid_payload", err: events.ErrInvalidPayload},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.store == nil {
					c.store = webhook.StaticSecrets(key)
				}
				if c.receiver == nil {
					c.receiver = webhook.ReceiverFunc(func(context.Context, events.Event) error {
						testkit.Equal(t, c.status, 200)
						return nil
					})
				}
				r := signed()
				if c.change != nil {
					c.change(r)
				}
				v := newRig(c.store, webhook.Options{})
				w := serve(v.Handler(c.receiver), r)

				o := v.observed(t)
				testkit.Equal(t, w.Code, c.status)
				testkit.Equal(t, o.StatusCode, c.status)
				testkit.Equal(t, webhook.StatusCode(o.Err), c.status)
				testkit.Equal(t, o.Outcome, c.outcome)
				testkit.ErrorIs(t, o.Err, c.err)
				testkit.Equal(t, w.Header().Get("Retry-After") != "", c.status == 503)
				testkit.Equal(t, w.Body.String(), "")
				testkit.Equal(t, v.log.String() == "", c.status == 200)
				testkit.Omits(t, &v.log, key.Reveal(), webhooktest.Sign(key, body)[16:40], "example.com", "Test Signer", "signed.pdf")
				if c.name == "timeout" {
					testkit.Equal(t, o.Duration, 30*time.Second)
				}
			})
		})
	}
}

func TestRouter(t *testing.T) {
	var got []string
	note := func(name string) error { got = append(got, name); return nil }
	full := &webhook.Router{
		DocViewed:    func(context.Context, *events.DocViewed) error { return note("doc_viewed") },
		DocSigned:    func(context.Context, *events.DocSigned) error { return note("doc_signed") },
		DocRefused:   func(context.Context, *events.DocRefused) error { return note("doc_refused") },
		DocCompleted: func(context.Context, *events.DocCompleted) error { return note("doc_completed") },
		DocCanceled:  func(context.Context, *events.DocCanceled) error { return note("doc_canceled") },
		DocExpired:   func(context.Context, *events.DocExpired) error { return note("doc_expired") },
	}
	rest := &webhook.Router{Default: func(context.Context, events.Event) error { return note("default") }}
	v := staticRig(key)
	for _, typ := range events.Types() {
		got = nil
		for _, router := range []*webhook.Router{full, rest} {
			serve(v.Handler(router), webhooktest.NewRequest(key, webhooktest.Event(typ)))
			o := v.observed(t)
			testkit.Equal(t, o.Type, typ)
			testkit.Equal(t, o.KeyID, "k1")
		}
		testkit.Equal(t, got, []string{string(typ), "default"})
		testkit.ErrorIs(t, new(webhook.Router).Receive(t.Context(), webhooktest.Event(typ)), webhook.ErrSkip)
	}
	testkit.Equal(t, v.log.String(), "")

	testkit.Equal(t, serve(v.Handler(full), webhooktest.NewRequest(key, webhooktest.Event("doc_new\n"))).Code, 200)
	testkit.Equal(t, v.observed(t).Type, "")
	testkit.Contains(t, &v.log, "level=WARN", `"doc_new\n"`)
}

func TestDispatch(t *testing.T) {
	v := staticRig(key)
	header := webhooktest.Sign(key, body)
	reused := bytes.Clone(body)
	var kept webhook.Delivery
	reply := v.Dispatch(t.Context(), reused, header, webhook.ReceiverFunc(func(ctx context.Context, _ events.Event) error {
		kept, _ = webhook.FromContext(ctx)
		return nil
	}))
	clear(reused)
	testkit.Equal(t, reply, webhook.Reply{StatusCode: 200})
	testkit.Equal(t, kept.Body, body)
	testkit.Equal(t, v.observed(t).Outcome, webhook.OutcomeProcessed)

	testkit.Equal(t, v.Dispatch(t.Context(), reused, header, accept), webhook.Reply{StatusCode: 401})
	testkit.Equal(t, v.Dispatch(t.Context(), make([]byte, 1<<20+1), header, accept), webhook.Reply{StatusCode: 413})
	testkit.Equal(t, v.Dispatch(t.Context(), body, header, returning(io.EOF)),
		webhook.Reply{StatusCode: 503, Headers: map[string]string{"Retry-After": "30"}})
}
