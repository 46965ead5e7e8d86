package sonarviewtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
	"github.com/sonarview-go/sonarsign/webhook"
	"github.com/sonarview-go/sonarsign/webhook/webhooktest"
)

const (
	retryWindow  = 7 * 24 * time.Hour
	firstRetry   = time.Minute
	longestRetry = 6 * time.Hour
)

// Attempt is one try at a delivery.
type Attempt struct {
	RequestID sonarview.RequestID
	Type      events.Type
	// At is the time on the fake clock since the server started.
	At        time.Duration
	Body      []byte
	Signature string
	// StatusCode is the endpoint's answer, or 0 with Err set.
	StatusCode int
	Err        error
}

// message is an event to deliver. Its fields are part of the saved state.
type message struct {
	ID    sonarview.RequestID `json:"id"`
	Type  events.Type         `json:"type"`
	Scope events.Scope        `json:"scope"`
	Owner string              `json:"owner"`
	// Payload lacks the scope and the owner, whose spelling is the profile's.
	Payload json.RawMessage `json:"payload"`

	GiveUp time.Duration `json:"give_up"`
	Due    time.Duration `json:"due"`
	Wait   time.Duration `json:"wait"`
}

// retryQueue is ordered by due time, then by arrival.
type retryQueue []message

// retryChange drops the first Drop retries of the queue, and then adds one, if any.
type retryChange struct {
	Drop int      `json:"drop,omitempty"`
	Add  *message `json:"add,omitempty"`
}

func (q retryQueue) after(c retryChange) retryQueue {
	q = q[c.Drop:]
	if c.Add == nil {
		return q
	}
	return slices.Insert(q, sort.Search(len(q), func(i int) bool { return q[i].Due > c.Add.Due }), *c.Add)
}

// changeRetries is called with the lock held.
func (s *Server) changeRetries(c retryChange) {
	s.retries = s.retries.after(c)
	s.unsaved.retry(c)
}

// SetEndpoint sets the URL that events go to. While it is empty, attempts fail
// as if the receiver were down. After a 410 nothing is delivered, not even a
// resend, until SetEndpoint is called again.
func (s *Server) SetEndpoint(url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endpoint, s.gone = url, false
}

// Advance moves the fake clock on, and makes each retry that falls due on the
// way. Deliveries are given up after 7 days, and PDF links die after 24 hours.
func (s *Server) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	until := s.now + d
	for len(s.retries) > 0 && s.retries[0].Due <= until {
		m := s.retries[0]
		s.changeRetries(retryChange{Drop: 1})
		s.now = max(s.now, m.Due)
		s.attempt(m)
	}
	s.now = max(s.now, until)
}

// Pending returns how many deliveries wait for a retry.
func (s *Server) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.retries)
}

// Attempts returns the attempts so far, oldest first, unless Options.OnAttempt
// takes them.
func (s *Server) Attempts() []Attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.attempts)
}

func (s *Server) send(messages []message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		m.GiveUp = s.now + retryWindow
		s.attempt(m)
	}
}

// attempt is called with the lock held, and releases it while the endpoint works.
func (s *Server) attempt(m message) {
	if s.gone {
		return
	}
	body := dialect.Delivery(s.profile, m.Payload, m.Scope, m.Owner)
	a := Attempt{RequestID: m.ID, Type: m.Type, At: s.now, Body: body, Signature: webhooktest.Sign(s.key(m.Scope, m.Owner), body)}
	s.postUnlocked(s.endpoint, &a)

	if s.opts.OnAttempt == nil {
		s.attempts = append(s.attempts, a)
	}
	switch {
	case a.StatusCode/100 == 2:
	case a.StatusCode == http.StatusGone:
		s.gone = true
		s.changeRetries(retryChange{Drop: len(s.retries)})
	default:
		m.Wait = min(max(2*m.Wait, firstRetry), longestRetry)
		if m.Due = s.now + m.Wait; m.Due <= m.GiveUp {
			s.changeRetries(retryChange{Add: &m})
		}
	}
}

func (s *Server) postUnlocked(endpoint string, a *Attempt) {
	s.mu.Unlock()
	defer s.mu.Lock()
	a.StatusCode, a.Err = s.post(endpoint, a)
	if s.opts.OnAttempt != nil {
		s.opts.OnAttempt(*a)
	}
}

func (s *Server) post(endpoint string, a *Attempt) (status int, err error) {
	if endpoint == "" {
		return 0, errors.New("sonarviewtest: no endpoint is set")
	}
	req, err := http.NewRequest(http.MethodPost, endpoint, bytes.NewReader(a.Body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set(webhook.SignatureHeader, a.Signature)
	resp, err := s.sender.Do(req)
	if err != nil {
		return 0, err
	}
	_, _ = io.CopyN(io.Discard, resp.Body, 16<<10) // only to reuse the connection
	return resp.StatusCode, resp.Body.Close()
}
