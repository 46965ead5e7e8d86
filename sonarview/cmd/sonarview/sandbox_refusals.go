package main

import (
	"encoding/json"
	"net/http"
)

// serveAPI prints why the fake provider refused a POST. The client keeps an API's
// own words out of its errors, so the service's log shows only the status.
func (s *sandbox) serveAPI(api http.Handler, w http.ResponseWriter, r *http.Request) {
	answer := &refusalWriter{ResponseWriter: w}
	api.ServeHTTP(answer, r)
	var refusal struct{ Message string }
	if r.Method == http.MethodPost && json.Unmarshal(answer.body, &refusal) == nil {
		s.warn("POST %.200s was answered with %d: %s", r.URL.Path, answer.status, refusal.Message)
	}
}

// refusalWriter keeps the body of an answer that is an error.
type refusalWriter struct {
	http.ResponseWriter
	status int
	body   []byte
}

func (w *refusalWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *refusalWriter) Write(p []byte) (int, error) {
	if w.status >= http.StatusBadRequest {
		w.body = append(w.body, p...)
	}
	return w.ResponseWriter.Write(p)
}
