package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/reconcile"
	"github.com/sonarview-go/sonarsign/sonarview/sonarviewtest"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/dedupe"
)

type id = sonarview.RequestID

func upTo(n int) iter.Seq2[id, error] {
	return func(yield func(id, error) bool) {
		for i := range id(n) {
			if !yield(i+1, nil) {
				return
			}
		}
	}
}

// inbox is a receiver that keeps what it gets.
type inbox struct {
	mu     sync.Mutex
	events []events.Event
}

func (b *inbox) Receive(_ context.Context, e events.Event) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, e)
	return nil
}

func (b *inbox) take() []events.Event {
	b.mu.Lock()
	defer b.mu.Unlock()
	list := b.events
	b.events = nil
	return list
}

// listen points the provider at a service with r behind the handler.
func listen(t testing.TB, provider *sonarviewtest.Server, r webhook.Receiver) (http.Handler, string) {
	t.Helper()
	cache := webhook.NewSecretCache(provider.Client().Secrets, &webhook.CacheOptions{MinInterval: time.Millisecond})
	h := webhook.NewVerifier(cache, &webhook.Options{Logger: testkit.Quiet}).Handler(r)
	service := httptest.NewServer(h)
	t.Cleanup(service.Close)
	provider.SetEndpoint(service.URL)
	return h, service.URL
}

func state(n id, status events.Status, signers ...events.Signer) *sonarview.Request {
	return &sonarview.Request{Envelope: events.Envelope{Token: fmt.Sprint("t", n), Status: status, Signers: append([]events.Signer{}, signers...)}}
}

func completed(_ context.Context, n id) (*sonarview.Request, error) {
	return state(n, events.StatusCompleted), nil
}

var accept = webhook.ReceiverFunc(func(context.Context, events.Event) error { return nil })

// The fake resends only completions, so this is also the override for "what a
// resend sends".
func TestWebhookAndCheckTogetherFireOnce(t *testing.T) {
	provider := sonarviewtest.NewServer(nil)
	defer provider.Close()
	var got inbox
	receiver := dedupe.Once(dedupe.NewMemory(nil), &webhook.Router{
		DocSigned: func(context.Context, *events.DocSigned) error { return webhook.ErrSkip }, Default: got.Receive,
	})
	_, url := listen(t, provider, receiver)
	for range 6 {
		provider.Create(sonarviewtest.Document{Signers: []events.Person{{Name: "A"}, {Name: "B", Email: "b@example.com"}}})
	}
	testkit.Must(t, errors.Join(provider.Complete(1), provider.Refuse(2, 0, "no")))
	testkit.Equal(t, len(got.take()), 2)
	provider.SetEndpoint("")
	testkit.Must(t, errors.Join(provider.Refuse(2, 1, "nor I"), provider.Cancel(2), provider.Complete(3), provider.Expire(4), provider.View(5, 0)))

	var progress []int
	report, err := reconcile.Run(t.Context(), provider.Client().Status, upTo(6), receiver, &reconcile.Options{
		Concurrency: 1, Progress: func(r reconcile.Report) { progress = append(progress, r.Checked) },
	})
	testkit.Must(t, err)
	testkit.Equal(t, report, reconcile.Report{Checked: 6, Recovered: 4, Duplicates: 2})
	testkit.Equal(t, progress, []int{1, 2, 3, 4, 5, 6})
	var found []string
	for _, e := range got.take() {
		found = append(found, fmt.Sprintf("%d %s %T", e.Common().RequestID, e.Common().Type, e))
		testkit.Equal(t, e.Common().Recovered, true)
		testkit.Must(t, e.Common().CheckOrganization("org-1"))
	}
	testkit.Equal(t, found, []string{
		"2 doc_refused *events.DocRefused", "2 doc_canceled *events.DocCanceled",
		"3 doc_completed *events.DocCompleted", "4 doc_expired *events.DocExpired",
	})

	provider.SetEndpoint(url)
	provider.Advance(time.Hour)
	testkit.Equal(t, provider.Pending(), 0)
	late := got.take()
	testkit.Equal(t, len(late), 1)
	testkit.Equal(t, late[0].Common().Type, events.TypeDocViewed)
}

func TestFailuresAreReportedAndTheRestGoOn(t *testing.T) {
	declined := events.Signer{Name: "A", Status: events.SignerDeclined}
	status := func(ctx context.Context, n id) (*sonarview.Request, error) {
		switch n {
		case 1:
			return nil, &sonarview.APIError{StatusCode: 403}
		case 2:
			panic("in status")
		case 3:
			return new(sonarview.Request), nil
		case 4:
			return state(n, "finalized"), nil
		case 5:
			return state(n, events.StatusCanceled, events.Signer{Status: "rejected"}), nil
		case 6, 7:
			return state(n, events.StatusCanceled, declined), nil
		}
		return completed(ctx, n)
	}
	receiver := webhook.ReceiverFunc(func(ctx context.Context, e events.Event) error {
		testkit.ErrorIs(t, e.Common().CheckOrganization(""), events.ErrUnproven)
		switch e.Common().RequestID {
		case 6:
			testkit.Equal(t, e.Common().Type, events.TypeDocRefused)
			return io.ErrClosedPipe
		case 7, 8:
			return webhook.ErrSkip
		case 9:
			panic("in the receiver")
		case 10:
			<-ctx.Done()
			return ctx.Err()
		}
		return nil
	})
	synctest.Test(t, func(t *testing.T) {
		report, err := reconcile.Run(t.Context(), status, upTo(20), receiver, nil)
		testkit.Contains(t, err, "9 of 20 signature requests failed")
		causes := map[id]string{
			1: "403", 2: "in status", 3: "no token", 4: `unknown status "finalized"`, 5: `"rejected" of a signer`,
			6: "doc_refused: io: ", 8: "skipped a completion", 9: "in the receiver", 10: "deadline",
		}
		for _, f := range report.Failures {
			if cause, ok := causes[f.RequestID]; !ok || !strings.Contains(f.Err.Error(), cause) {
				t.Errorf("signature request %d failed with %q, want %q", f.RequestID, f.Err, cause)
			}
			delete(causes, f.RequestID)
		}
		testkit.Equal(t, causes, map[id]string{})
		testkit.Equal(t, report.Recovered, 10)
		testkit.Equal(t, report.Skipped, 2)
	})
}

func TestRunStopsWhenNothingCanSucceed(t *testing.T) {
	for name, c := range map[string]struct {
		err    error
		reason string
	}{
		"401":             {&sonarview.APIError{StatusCode: 401}, "credentials"},
		"403":             {&sonarview.APIError{StatusCode: 403}, "credentials"},
		"429":             {&sonarview.APIError{StatusCode: 429}, "wait"},
		"429 for long":    {&sonarview.APIError{StatusCode: 429, RetryAfter: time.Hour}, "wait"},
		"503":             {&sonarview.APIError{StatusCode: 503}, "down"},
		"every one hangs": {context.DeadlineExceeded, "down"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				report, err := reconcile.Run(t.Context(), func(context.Context, id) (*sonarview.Request, error) {
					time.Sleep(time.Second)
					return nil, c.err
				}, upTo(10_000), accept, nil)
				testkit.ErrorIs(t, err, c.err)
				testkit.Contains(t, err, "stopped early", c.reason)
				if report.Checked > 50 || time.Since(start) > 10*time.Minute {
					t.Errorf("checked %d in %v", report.Checked, time.Since(start))
				}
			})
		})
	}
}

func TestScatteredOutagesDoNotStopTheRun(t *testing.T) {
	report, _ := reconcile.Run(t.Context(), func(ctx context.Context, n id) (*sonarview.Request, error) {
		if n%2 == 0 {
			return nil, &sonarview.APIError{StatusCode: 500}
		}
		return completed(ctx, n)
	}, upTo(200), accept, &reconcile.Options{Concurrency: 1})
	testkit.Equal(t, report.Recovered, 100)
}

func TestAnExitInAWorkerIsAFailure(t *testing.T) {
	report, err := reconcile.Run(t.Context(), func(ctx context.Context, n id) (*sonarview.Request, error) {
		if n > 10 {
			runtime.Goexit()
		}
		return completed(ctx, n)
	}, upTo(20), webhook.ReceiverFunc(func(context.Context, events.Event) error { runtime.Goexit(); return nil }), nil)
	testkit.Contains(t, err, "Goexit")
	testkit.Equal(t, len(report.Failures), 20)
}

func TestAStatusWithNilSignersIsAFailure(t *testing.T) {
	_, err := reconcile.Run(t.Context(), func(context.Context, id) (*sonarview.Request, error) {
		return &sonarview.Request{Envelope: events.Envelope{Token: "t", Status: events.StatusSent}}, nil
	}, upTo(1), accept, nil)
	testkit.Contains(t, err, "nil Signers")
}

func TestAReceiverThatHangsIsLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testkit.Buffer
		_, err := reconcile.Run(t.Context(), completed, upTo(1), webhook.ReceiverFunc(func(context.Context, events.Event) error {
			time.Sleep(time.Minute)
			testkit.Contains(t, &log, "still running", "token=t1")
			return nil
		}), &reconcile.Options{Logger: log.Logger()})
		testkit.Must(t, err)
	})
}

func TestASkipIsLoggedOnlyWithAReason(t *testing.T) {
	logOf := func(skip error) string {
		var log testkit.Buffer
		_, err := reconcile.Run(t.Context(), func(context.Context, id) (*sonarview.Request, error) {
			return &sonarview.Request{Envelope: events.Envelope{Token: "t", Status: events.StatusExpired, Signers: []events.Signer{}}}, nil
		}, upTo(1), webhook.ReceiverFunc(func(context.Context, events.Event) error { return skip }), &reconcile.Options{Logger: log.Logger()})
		testkit.Must(t, err)
		return log.String()
	}
	testkit.Equal(t, logOf(webhook.ErrSkip), "")
	testkit.Contains(t, logOf(fmt.Errorf("the order is archived: %w", webhook.ErrSkip)), "level=WARN", "the order is archived", "doc_expired")
}

func TestInputFailureAndCancellationAreErrors(t *testing.T) {
	report, err := reconcile.Run(t.Context(), completed, func(yield func(id, error) bool) {
		_ = yield(1, nil) && yield(0, io.ErrUnexpectedEOF) && yield(2, nil)
	}, accept, nil)
	testkit.ErrorIs(t, err, io.ErrUnexpectedEOF)
	testkit.Equal(t, report, reconcile.Report{Checked: 1, Recovered: 1})

	ctx, cancel := context.WithCancel(t.Context())
	_, err = reconcile.Run(ctx, completed, upTo(1e9), accept, &reconcile.Options{Progress: func(reconcile.Report) { cancel() }})
	testkit.ErrorIs(t, err, context.Canceled)
}

func TestInputIsStreamedAndConcurrencyBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished atomic.Int64
		open := func(yield func(id, error) bool) {
			for n := id(1); n <= 300; n++ {
				if ahead := int64(n) - finished.Load(); ahead > 4 {
					t.Errorf("read %d ahead", ahead)
				}
				if !yield(n, nil) {
					return
				}
			}
		}
		start := time.Now()
		_, err := reconcile.Run(t.Context(), func(ctx context.Context, n id) (*sonarview.Request, error) {
			time.Sleep(time.Second)
			finished.Add(1)
			return completed(ctx, n)
		}, open, accept, &reconcile.Options{Concurrency: 3})
		testkit.Must(t, err)
		testkit.Equal(t, time.Since(start), 100*time.Second)
	})
}

type transport func(*http.Request) *http.Response

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

// The real client would hide this answer behind a retry of its own.
func TestOneRetryAfterSlowsTheWholeRun(t *testing.T) {
	for _, status := range []int{429, 503} {
		t.Run(fmt.Sprint(status), func(t *testing.T) { pausesOn(t, status) })
	}
}

func pausesOn(t *testing.T, status int) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var asked []time.Duration
		start := time.Now()
		client, err := sonarview.NewClient("https://api.example.invalid", "k", &sonarview.Options{HTTPClient: &http.Client{
			Transport: transport(func(*http.Request) *http.Response {
				mu.Lock()
				asked = append(asked, time.Since(start))
				limited := len(asked) == 20
				mu.Unlock()
				if limited {
					time.Sleep(time.Millisecond)
					return &http.Response{StatusCode: status, Header: http.Header{"Retry-After": {"5"}}, Body: http.NoBody}
				}
				time.Sleep(100 * time.Millisecond)
				return &http.Response{StatusCode: 200, Body: io.NopCloser(strings.NewReader(`{"token":"t","status":"sent","signers":[]}`))}
			}),
		}})
		testkit.Must(t, err)
		report, err := reconcile.Run(t.Context(), client.Status, upTo(100), accept, nil)
		testkit.Must(t, err)
		testkit.Equal(t, report.Checked, 100)
		testkit.Equal(t, len(asked), 101)
		testkit.Equal(t, slices.ContainsFunc(asked, func(at time.Duration) bool { return at > asked[19] && at < asked[19]+5*time.Second }), false)
	})
}

// Here the status has another shape, and the request's number is not the
// envelope's id.
func TestOverrideStatus(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"id":900,"uuid":"t1","situacao":"CONCLUIDO"}`)
	}))
	defer server.Close()
	client, err := sonarview.NewClient(server.URL, "k", nil)
	testkit.Must(t, err)
	var got inbox
	_, err = reconcile.Run(t.Context(), client.Status, upTo(1), &got, nil)
	testkit.Equal(t, testkit.ErrorAs[*sonarview.ContractError](t, err).Seen, []string{"id", "situacao", "uuid"})

	report, err := reconcile.Run(t.Context(), func(ctx context.Context, n id) (*sonarview.Request, error) {
		var reply struct{ UUID, Situacao string }
		err := client.Do(ctx, "GET", fmt.Sprint("/v1/requests/", n), nil, &reply)
		status := map[string]events.Status{"CONCLUIDO": events.StatusCompleted}[reply.Situacao]
		return &sonarview.Request{Envelope: events.Envelope{Token: reply.UUID, Status: status, Signers: []events.Signer{}}}, err
	}, upTo(1), &got, nil)
	testkit.Must(t, err)
	testkit.Equal(t, report.Recovered, 1)
	testkit.Equal(t, len(got.take()), 1)
}
