package sonarviewtest

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// object is a JSON reply. Its names are spelled here apart from the client's
// structs, so that a slip in either shows in a test.
type object map[string]any

func (s *Server) routes() http.Handler {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/webhook/secret", s.serveSecrets)
	api.HandleFunc("POST /v1/webhook/resend", s.serveResend)
	api.HandleFunc("GET /v1/requests/{id}", s.withRequest(serveStatus))
	api.HandleFunc("GET /v1/requests/{id}/signed-file", s.withRequest(s.serveLink))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /files/{id}", s.withRequest(s.serveFile))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.APIKey {
			fail(w, http.StatusUnauthorized, "wrong API key")
			return
		}
		api.ServeHTTP(w, r)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		down := s.outage
		s.mu.Unlock()
		if down {
			fail(w, http.StatusServiceUnavailable, "outage")
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) withRequest(serve func(http.ResponseWriter, *http.Request, sonarview.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // What is no number finds no request.
		request, err := s.request(sonarview.RequestID(id))
		if err != nil {
			fail(w, http.StatusNotFound, "no such request")
			return
		}
		serve(w, r, request)
	}
}

func (s *Server) serveSecrets(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	listed := slices.Clone(s.listed)
	s.mu.Unlock()

	items := []object{}
	for _, k := range listed {
		items = append(items, object{"keyId": k.KeyID, "secret": k.Reveal(), "scope": k.Scope, "organizationId": nullable(k.Organization)})
	}
	reply(w, http.StatusOK, object{"secrets": items})
}

func serveStatus(w http.ResponseWriter, _ *http.Request, r sonarview.Request) {
	var signers []object
	for _, s := range r.Signers {
		signers = append(signers, object{"name": s.Name, "email": s.Email, "status": s.Status})
	}
	reply(w, http.StatusOK, object{
		"id": r.ID, "token": r.Token, "externalId": nullable(r.ExternalID),
		"status": r.Status, "organizationId": r.Organization, "signers": signers,
	})
}

func (s *Server) serveLink(w http.ResponseWriter, _ *http.Request, r sonarview.Request) {
	if r.Status != events.StatusCompleted {
		fail(w, http.StatusConflict, "the request is not completed")
		return
	}
	s.mu.Lock()
	link := s.link(r.ID)
	s.mu.Unlock()
	reply(w, http.StatusOK, object{"url": link})
}

// serveResend delivers before it answers, so that a test need not wait.
func (s *Server) serveResend(w http.ResponseWriter, r *http.Request) {
	var body struct {
		ID sonarview.RequestID `json:"requestId"`
	}
	if json.NewDecoder(io.LimitReader(r.Body, 1<<10)).Decode(&body) != nil || body.ID == 0 {
		fail(w, http.StatusBadRequest, "requestId is required")
		return
	}

	var completion []message
	s.mu.Lock()
	e, err := s.find(body.ID)
	if err == nil {
		completion = e.completion
	}
	s.mu.Unlock()

	switch {
	case err != nil:
		fail(w, http.StatusNotFound, "no such request")
	case completion == nil:
		fail(w, http.StatusConflict, "the request is not completed")
	default:
		s.send(completion)
		reply(w, http.StatusAccepted, object{})
	}
}

func nullable(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": message})
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller has hung up.
}
