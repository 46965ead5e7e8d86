package testkit

import (
	"bytes"
	"io"
	"net/http"
	"testing"
)

// Replay returns a function that serves r again, with no allocation of its own,
// and stops the benchmark unless the answer is 200.
func Replay(t testing.TB, h http.Handler, r *http.Request, body []byte) func() {
	reader := bytes.NewReader(body)
	closer := io.NopCloser(reader)
	w := &statusWriter{header: http.Header{}}
	return func() {
		reader.Reset(body)
		r.Body, w.status = closer, 0
		h.ServeHTTP(w, r)
		if w.status != http.StatusOK {
			t.Fatalf("answered %d", w.status)
		}
	}
}

type statusWriter struct {
	header http.Header
	status int
}

func (w *statusWriter) Header() http.Header         { return w.header }
func (w *statusWriter) Write(p []byte) (int, error) { return len(p), nil }
func (w *statusWriter) WriteHeader(status int)      { w.status = status }
