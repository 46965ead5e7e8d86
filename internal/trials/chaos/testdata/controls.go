package main

// The trial builds this file into examples/service. It lets the trial set the service's
// clock, and call the methods that must run in a replica because they run its receiver.

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

var trialAhead, _ = time.ParseDuration(os.Getenv("TRIAL_AHEAD"))

func trialNow() time.Time { return time.Now().Add(trialAhead) }

func (s *service) trialMux() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("POST /retry", control(func(ctx context.Context, refs []string) (int, error) { return s.inbox.Retry(ctx, refs...) }))
	mux.Handle("POST /release", control(func(ctx context.Context, refs []string) (int, error) { return 0, s.inbox.Release(ctx, refs...) }))
	mux.Handle("POST /replay", control(func(ctx context.Context, selection inbox.Selection) (int, error) {
		report, err := s.inbox.ReplayAll(ctx, selection)
		return report.Replayed, err
	}))
	return mux
}

func control[T any](do func(context.Context, T) (int, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		var argument T
		n, err := 0, json.NewDecoder(r.Body).Decode(&argument)
		if err == nil {
			n, err = do(r.Context(), argument)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(n)
	}
}
