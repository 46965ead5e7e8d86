package sonarviewtest

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

// Document describes a signature request to create. Every field is optional.
type Document struct {
	ExternalID string
	// Organization defaults to Options.Organization.
	Organization string
	// Signers defaults to one.
	Signers []events.Person
}

type envelope struct {
	sonarview.Request
	Completion []message      `json:"completion"`        // what a resend sends
	Reasons    map[int]string `json:"reasons,omitempty"` // of refusals, by the signer's index
}

// Create makes a signature request in status "sent", which causes no event.
// Signature requests are numbered from 1.
func (s *Server) Create(d Document) sonarview.Request {
	e := &envelope{Request: sonarview.Request{
		Organization: cmp.Or(d.Organization, s.opts.Organization),
		Envelope:     events.Envelope{Token: newToken(), ExternalID: d.ExternalID, Status: events.StatusSent},
	}}
	if len(d.Signers) == 0 {
		d.Signers = []events.Person{{Name: "Test Signer", Email: "signer@example.com"}}
	}
	for _, p := range d.Signers {
		e.Signers = append(e.Signers, events.Signer{Name: p.Name, Email: p.Email, Status: events.SignerNotified})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelopes = append(s.envelopes, e)
	e.ID = sonarview.RequestID(len(s.envelopes))
	s.numbers[e.Token] = e.ID
	s.unsaved.envelope(e)
	return e.snapshot()
}

// Requests returns the present state of every signature request, in order of number.
func (s *Server) Requests() []sonarview.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]sonarview.Request, len(s.envelopes))
	for i, e := range s.envelopes {
		requests[i] = e.snapshot()
	}
	return requests
}

// Lookup returns the present state of the signature request that has this token, or
// else this number. Leave the other one zero.
func (s *Server) Lookup(id sonarview.RequestID, token string) (sonarview.Request, bool) {
	s.mu.Lock()
	id = cmp.Or(s.numbers[strings.ToLower(token)], id)
	s.mu.Unlock()
	r, err := s.request(id)
	return r, err == nil
}

// View opens the document as the signer with that index, and sends doc_viewed.
//
// Like the other steps, it returns an error only if the step cannot happen.
// A failed delivery is retried; see [Server.Attempts].
func (s *Server) View(id sonarview.RequestID, signer int) error {
	return s.act(id, signer, func(e *envelope, who *events.Signer) []message {
		who.Status, e.Status = events.SignerViewed, events.StatusInProgress
		return []message{s.message(e, events.TypeDocViewed, &events.DocViewed{Signer: who.Person()})}
	})
}

// Sign signs as the signer with that index. Only the last signature sends
// events: doc_signed and doc_completed.
func (s *Server) Sign(id sonarview.RequestID, signer int) error {
	return s.act(id, signer, func(e *envelope, who *events.Signer) []message {
		who.Status, e.Status = events.SignerSigned, events.StatusInProgress
		for _, other := range slices.Backward(e.Signers) { // Complete signs from the front, so this stops at once.
			if other.Status != events.SignerSigned {
				return nil
			}
		}
		e.Status = events.StatusCompleted
		link := s.link(s.linkHost, e.ID)
		e.Completion = []message{
			s.message(e, events.TypeDocSigned, &events.DocSigned{Signer: who.Person(), SignedFile: link}),
			s.message(e, events.TypeDocCompleted, &events.DocCompleted{SignedFile: link}),
		}
		return e.Completion
	})
}

// Complete signs as everyone who has not yet.
func (s *Server) Complete(id sonarview.RequestID) error {
	r, err := s.request(id)
	if err != nil {
		return err
	}
	switch {
	case r.Status.Final():
		return fmt.Errorf("sonarviewtest: signature request %d is already %s, so it cannot complete", id, r.Status)
	case len(r.Declined()) > 0:
		return fmt.Errorf("sonarviewtest: a signer has refused signature request %d, so it cannot complete", id)
	}
	for i, signer := range r.Signers {
		if signer.Status != events.SignerSigned && err == nil {
			err = s.Sign(id, i)
		}
	}
	return err
}

// Refuse declines as the signer with that index, and sends doc_refused. The
// signature request's status stays as it is.
func (s *Server) Refuse(id sonarview.RequestID, signer int, reason string) error {
	return s.act(id, signer, func(e *envelope, who *events.Signer) []message {
		who.Status = events.SignerDeclined
		if e.Reasons == nil {
			e.Reasons = map[int]string{}
		}
		e.Reasons[signer] = reason
		return []message{s.message(e, events.TypeDocRefused, &events.DocRefused{Signer: who.Person(), Reason: reason})}
	})
}

func (s *Server) reason(id sonarview.RequestID, signer int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(id)
	if err != nil {
		return ""
	}
	return e.Reasons[signer]
}

// Cancel cancels the signature request, and sends doc_canceled.
func (s *Server) Cancel(id sonarview.RequestID) error {
	return s.end(id, events.StatusCanceled, events.TypeDocCanceled)
}

// Expire lets the signature request's deadline pass, and sends doc_expired.
func (s *Server) Expire(id sonarview.RequestID) error {
	return s.end(id, events.StatusExpired, events.TypeDocExpired)
}

func (s *Server) end(id sonarview.RequestID, status events.Status, kind events.Type) error {
	return s.change(id, func(e *envelope) ([]message, error) {
		e.Status = status
		return []message{s.message(e, kind, webhooktest.Event(kind))}, nil
	})
}

func (s *Server) act(id sonarview.RequestID, signer int, step func(*envelope, *events.Signer) []message) error {
	return s.change(id, func(e *envelope) ([]message, error) {
		if signer < 0 || signer >= len(e.Signers) {
			return nil, fmt.Errorf("sonarviewtest: signature request %d has no signer %d", id, signer)
		}
		who := &e.Signers[signer]
		if who.Status == events.SignerSigned || who.Status == events.SignerDeclined {
			return nil, fmt.Errorf("sonarviewtest: signer %d of signature request %d has already %s", signer, id, who.Status)
		}
		return step(e, who), nil
	})
}

// change runs step under the lock and delivers its events outside it, since a
// receiver may call the API.
func (s *Server) change(id sonarview.RequestID, step func(*envelope) ([]message, error)) error {
	var out []message
	s.mu.Lock()
	e, err := s.find(id)
	switch {
	case err != nil:
	case e.Status.Final():
		err = fmt.Errorf("sonarviewtest: signature request %d is already %s", id, e.Status)
	default:
		out, err = step(e)
		s.unsaved.envelope(e)
	}
	s.mu.Unlock()

	s.send(out)
	return err
}

// message fixes an event's payload, which every later attempt repeats.
func (s *Server) message(e *envelope, kind events.Type, event events.Event) message {
	event.Common().Envelope = e.Envelope
	return message{ID: e.ID, Type: kind, Scope: s.scope, Owner: e.Organization, Payload: webhooktest.Payload(event)}
}

func (s *Server) find(id sonarview.RequestID) (*envelope, error) {
	if id < 1 || int64(id) > int64(len(s.envelopes)) {
		return nil, fmt.Errorf("sonarviewtest: there is no signature request %d", id)
	}
	return s.envelopes[id-1], nil
}

func (s *Server) request(id sonarview.RequestID) (sonarview.Request, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.find(id)
	if err != nil {
		return sonarview.Request{}, err
	}
	return e.snapshot(), nil
}

func (e *envelope) snapshot() sonarview.Request {
	r := e.Request
	r.Signers = slices.Clone(r.Signers)
	return r
}

func newToken() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
