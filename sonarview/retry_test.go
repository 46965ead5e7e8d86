package sonarview_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
)

func TestWhatIsRetried(t *testing.T) {
	var stderr testkit.Buffer
	log.SetOutput(&stderr)
	defer log.SetOutput(os.Stderr)

	for _, c := range []struct {
		method       string
		status, want int
	}{
		{"resend", 408, 4}, {"resend", 429, 4}, {"resend", 500, 4}, {"resend", 503, 4}, {"resend", 400, 1}, {"resend", 401, 1},
		{"GET", 502, 4}, {"PUT", 502, 4}, {"DELETE", 502, 4}, {"POST", 502, 1}, {"PATCH", 502, 1},
	} {
		t.Run(fmt.Sprint(c.method, " ", c.status), func(t *testing.T) {
			var hits atomic.Int32
			client := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
				hits.Add(1)
				body, _ := io.ReadAll(r.Body)
				testkit.Contains(t, string(body), "42")
				w.WriteHeader(c.status)
				text(`{"error":"try later"}`)(w, r)
			}), sonarview.Options{})
			var err error
			if c.method == "resend" {
				err = client.Resend(t.Context(), 42)
			} else {
				err = client.Do(t.Context(), c.method, "/x", 42, nil)
			}
			testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err), &sonarview.APIError{StatusCode: c.status, Message: "try later"})
			testkit.Equal(t, int(hits.Load()), c.want)
		})
	}
	testkit.Equal(t, stderr.String(), "")
}

func TestNetworkErrorsAndCutRepliesAreRetried(t *testing.T) {
	var hits atomic.Int32
	c := newClient(t, testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch hits.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Content-Length", "999")
		}
		text(`{"secrets":[]}`)(w, r)
	}), sonarview.Options{})
	_, err := c.Secrets(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, hits.Load(), 3)
}

// inMemory answers without a socket, so that a fake clock can time the waits.
type inMemory struct {
	handler http.HandlerFunc
	times   []time.Time
	emptied bool
}

func (m *inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	m.times = append(m.times, time.Now())
	w := httptest.NewRecorder()
	m.handler(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (m *inMemory) CloseIdleConnections() { m.emptied = true }

func (m *inMemory) resend(ctx context.Context, t *testing.T) (took time.Duration, err error) {
	t.Helper()
	c, err := sonarview.NewClient("https://api.example.invalid", apiKey, &sonarview.Options{HTTPClient: &http.Client{Transport: m}})
	testkit.Must(t, err)
	start := time.Now()
	err = c.Resend(ctx, 1)
	testkit.Equal(t, m.emptied, false)
	return time.Since(start), err
}

func busy(retryAfter string) *inMemory {
	return &inMemory{handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(429)
	}}
}

func TestWaitsHaveJitter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		totals := map[time.Duration]bool{}
		for _, header := range []string{"", "-5", "soon", "0"} {
			took, _ := busy(header).resend(t.Context(), t)
			if totals[took] = true; took < 875*time.Millisecond || took > 1750*time.Millisecond {
				t.Errorf("three waits took %v", took)
			}
		}
		testkit.Equal(t, len(totals), 4)
	})
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for header, want := range map[string]time.Duration{
			"11": 11 * time.Second,
			time.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour,
			"99999999999999999999999":                               (1<<31 - 1) * time.Second,
		} {
			took, err := busy(header).resend(t.Context(), t)
			if took != 0 {
				t.Errorf("Retry-After %q: the call waited %v, want no wait", header, took)
			}
			if got := testkit.ErrorAs[*sonarview.APIError](t, err).RetryDelay(); got != want {
				t.Errorf("Retry-After %q: RetryDelay is %v, want %v", header, got, want)
			}
		}

		server := busy("3")
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_, err := server.resend(ctx, t) // There is time for one wait only.
		testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err).RetryAfter, 3*time.Second)
		testkit.Equal(t, len(server.times), 2)
		testkit.Equal(t, server.times[1].Sub(server.times[0]) >= 3*time.Second, true)
	})
}

func TestACallerThatPacesItselfGetsASlowDownAtOnce(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		attempts   int
	}{{429, "", 1}, {429, "2", 1}, {503, "2", 1}, {503, "", 4}, {500, "2", 4}} {
		t.Run(fmt.Sprint(c.status, " ", c.retryAfter), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := &inMemory{handler: func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Retry-After", c.retryAfter)
					w.WriteHeader(c.status)
				}}
				_, err := server.resend(pacing.ByCaller(t.Context()), t)
				testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err).StatusCode, c.status)
				testkit.Equal(t, len(server.times), c.attempts)
			})
		})
	}
}

func TestCallsEndWithTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := &inMemory{handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}
		took, err := hung.resend(t.Context(), t)
		testkit.ErrorIs(t, err, context.DeadlineExceeded)
		testkit.Equal(t, took, 30*time.Second)

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		took, err = busy("5").resend(ctx, t)
		testkit.Equal(t, took, time.Second)
		testkit.ErrorIs(t, err, context.Canceled)
		testkit.Equal(t, testkit.ErrorAs[*sonarview.APIError](t, err).StatusCode, 429)
	})
}
