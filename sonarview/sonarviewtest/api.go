package sonarviewtest

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
	"github.com/sonarview-go/sonarsign/sonarview/internal/profiletext"
)

// object is a JSON object whose names come from the profile.
type object map[string]any

func (o object) with(path string, value any) object {
	jsonpath.Set(o, path, value)
	return o
}

func (s *Server) serveSecrets(w http.ResponseWriter, _ *http.Request, _ string) {
	s.mu.Lock()
	listed := slices.Clone(s.listed)
	s.mu.Unlock()

	fields, own := s.profile.Fields.Secrets, cmp.Or(s.profile.Organization, s.opts.Organization)
	items := []object{}
	for _, k := range listed {
		if fields.Organization == jsonpath.None && k.Scope == events.ScopeOrganization && k.Organization != own {
			continue // That setting states that the list holds no sibling's key.
		}
		items = append(items, object{}.
			with(fields.KeyID, k.KeyID).
			with(fields.Secret, profiletext.EncodeSecret(fields.Encoding, k.Reveal())).
			with(fields.Scope, dialect.Word(s.profile.Words.Scopes, k.Scope)).
			with(fields.Organization, nullable(k.Organization)))
	}
	if fields.List == jsonpath.Whole {
		reply(w, http.StatusOK, items)
		return
	}
	reply(w, http.StatusOK, object{}.with(fields.List, items))
}

func (s *Server) serveStatus(w http.ResponseWriter, _ *http.Request, r sonarview.Request) {
	fields, words := &s.profile.Fields.Status, &s.profile.Words
	var signers []object
	for i, signer := range r.Signers {
		signers = append(signers, object{}.
			with(fields.SignerName, signer.Name).
			with(fields.SignerEmail, signer.Email).
			with(fields.SignerReason, nullable(s.reason(r.ID, i))).
			with(fields.SignerStatus, dialect.Word(words.SignerStatuses, signer.Status)))
	}
	reply(w, http.StatusOK, object{}.
		with(fields.ID, r.ID).
		with(fields.Token, r.Token).
		with(fields.ExternalID, nullable(r.ExternalID)).
		with(fields.Status, dialect.Word(words.Statuses, r.Status)).
		with(fields.Organization, r.Organization).
		with(fields.Signers, signers))
}

func (s *Server) serveLink(w http.ResponseWriter, call *http.Request, r sonarview.Request) {
	if r.Status != events.StatusCompleted {
		fail(w, http.StatusConflict, "the request is not completed")
		return
	}
	if s.profile.Fields.SignedFileURL == jsonpath.None {
		s.writePDF(w, r.ID)
		return
	}
	s.mu.Lock()
	link := s.link(cmp.Or(s.calledHost(call), s.linkHost), r.ID)
	s.mu.Unlock()
	reply(w, http.StatusOK, object{}.with(s.profile.Fields.SignedFileURL, link))
}

// serveResend delivers before it answers, so that a test need not wait.
func (s *Server) serveResend(w http.ResponseWriter, r *http.Request, _ string) {
	field := s.profile.Fields.ResendNumber
	id := readNumber(io.LimitReader(r.Body, 1<<10), field)
	if id == 0 {
		fail(w, http.StatusBadRequest, field+" is required")
		return
	}

	var completion []message
	s.mu.Lock()
	e, err := s.find(id)
	if err == nil {
		completion = e.Completion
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

// readNumber returns the number at path, or 0. Unlike the client, it wants each
// name spelled exactly, as a real back end would.
func readNumber(body io.Reader, path string) (id sonarview.RequestID) {
	value, _ := io.ReadAll(body) // A body that is cut is not JSON.
	for name := range strings.SplitSeq(path, ".") {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return 0
		}
		value = members[name]
	}
	_ = json.Unmarshal(value, &id) // What is no number leaves 0.
	return id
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

func reply[T object | []object](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The caller has hung up.
}
