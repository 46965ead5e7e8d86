package webhook_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

func TestRefusalReadsNoBody(t *testing.T) {
	lookups := 0
	v := newRig(storeFunc(func(context.Context, string) (webhook.Secret, error) {
		lookups++
		return webhook.Secret{}, webhook.ErrUnknownKey
	}), webhook.Options{})
	for name, c := range map[string]struct {
		header  string
		lookups int
	}{"junk": {"junk", 0}, "huge": {strings.Repeat(",", 1<<20), 0}, "unknown key": {webhooktest.Sign(key, body), 1}} {
		for way, h := range map[string]http.Handler{"Handler": v.Handler(accept), "Middleware": v.Middleware(echo)} {
			t.Run(name+"/"+way, func(t *testing.T) {
				lookups = 0
				unread := bytes.NewReader(body)
				r := httptest.NewRequest(http.MethodPost, "/", unread)
				r.Header.Set(webhook.SignatureHeader, c.header)
				testkit.Equal(t, serve(h, r).Code, 401)
				testkit.Equal(t, lookups, c.lookups)
				testkit.Equal(t, unread.Len(), len(body))
			})
		}
	}
}

// trickle gives a body 1,000 bytes at a time, and checks the size of the buffer
// that waits for the rest.
type trickle struct {
	t       *testing.T
	arrived int
}

func (r *trickle) Read(p []byte) (int, error) {
	if held := r.arrived + cap(p); held > max(4096, 3*r.arrived) {
		r.t.Fatalf("%d bytes are held for %d that arrived", held, r.arrived)
	}
	if r.arrived > 900_000 {
		return 0, io.ErrUnexpectedEOF
	}
	n := min(len(p), 1000)
	r.arrived += n
	return n, nil
}

func TestMemoryFollowsTheBytesThatArrive(t *testing.T) {
	for name, claimed := range map[string]int64{"claimed": 1 << 20, "chunked": -1} {
		t.Run(name, func(t *testing.T) {
			v, r := staticRig(key), signed()
			r.Body, r.ContentLength = io.NopCloser(&trickle{t: t}), claimed
			serve(v.Handler(accept), r)
			testkit.ErrorIs(t, v.observed(t).Err, io.ErrUnexpectedEOF)
		})
	}
}

func TestStalledBodyEnds(t *testing.T) {
	for name, c := range map[string]struct {
		method, signature string
		status            int
	}{
		"signed":       {"POST", webhooktest.Sign(key, body), 503},
		"no signature": {"POST", "", 401},
		"unknown key":  {"POST", webhooktest.Sign(webhook.NewSecret("k9", "guess"), body), 401},
		"PUT":          {"PUT", "", 405},
	} {
		t.Run(name, func(t *testing.T) {
			v := newRig(webhook.StaticSecrets(key), webhook.Options{Timeout: 50 * time.Millisecond})
			conn, err := net.Dial("tcp", strings.TrimPrefix(testkit.Serve(t, v.Handler(accept).ServeHTTP), "http://"))
			testkit.Must(t, err)
			defer conn.Close()
			testkit.Must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))

			_, err = fmt.Fprintf(conn, "%s / HTTP/1.1\r\nHost: x\r\nContent-Length: 99999\r\nX-Sonar-Signature: %s\r\n\r\n{", c.method, c.signature)
			testkit.Must(t, err)
			untilClosed, err := io.ReadAll(conn)
			testkit.Must(t, err)
			resp, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(untilClosed)), nil)
			testkit.Must(t, err)
			defer resp.Body.Close()
			testkit.Equal(t, resp.StatusCode, c.status)
		})
	}
}

type deadlineRecorder struct {
	*httptest.ResponseRecorder
	limits []time.Duration // 0 stands for no deadline
}

func (w *deadlineRecorder) SetReadDeadline(deadline time.Time) error {
	w.limits = append(w.limits, max(0, time.Until(deadline)))
	return nil
}

func TestBodyDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		readTimeout time.Duration
		want        []time.Duration
	}{
		"set for the body, then lifted": {0, []time.Duration{10 * time.Second, 0}},
		"the server's own is kept":      {time.Minute, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{ReadTimeout: c.readTimeout})
				w := &deadlineRecorder{ResponseRecorder: httptest.NewRecorder()}
				staticRig(key).Handler(accept).ServeHTTP(w, signed().WithContext(ctx))
				testkit.Equal(t, w.limits, c.want)
			})
		})
	}
}
