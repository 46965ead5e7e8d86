package chaos_test

import (
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// probeHeader marks the trial's own requests for a link.
const probeHeader = "Trial-Probe"

// downloads stands in front of the provider's PDF links. It notes what the replicas
// fetch, and can stop each PDF half way.
type downloads struct {
	stalling atomic.Bool
	stalled  atomic.Int64 // now
	asked    sync.Map     // the numbers, as text

	cut, dead atomic.Int64
}

func (d *downloads) wrap(provider http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/_signed-files/") || r.Header.Get(probeHeader) != "" {
			provider.ServeHTTP(w, r)
			return
		}
		d.asked.Store(path.Base(r.URL.Path), true)
		answer := httptest.NewRecorder()
		provider.ServeHTTP(answer, r)
		body := answer.Body.Bytes()
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(answer.Code)
		if answer.Code == http.StatusForbidden {
			d.dead.Add(1)
		}
		if answer.Code != http.StatusOK || !d.stalling.Load() {
			_, _ = w.Write(body)
			return
		}

		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
		d.stalled.Add(1)
		<-r.Context().Done()
		d.stalled.Add(-1)
		d.cut.Add(1)
	})
}
