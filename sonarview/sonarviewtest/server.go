// Package sonarviewtest is a fake Sonarview Sign on a real loopback server, for
// tests and offline development.
//
// It serves the API, takes envelopes through their life and delivers signed
// events. It is written from the provider's two pages and from this SDK's own
// assumptions, so passing against it proves nothing about the live service.
// Where the pages are silent it chooses: every answer but 2xx and 410 is
// retried, after a minute and then at doubling intervals of up to six hours, and
// each attempt is signed with the key of the moment.
//
// Nothing happens in the background. A method that causes an event makes its
// first delivery before it returns, and retries run inside [Server.Advance].
package sonarviewtest

import (
	"cmp"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Options tunes a [Server]. Nil, or a zero field, means the default.
type Options struct {
	// Listener is where to serve. Default: a free port on loopback.
	Listener net.Listener
	// APIKey is the bearer token that the API wants. Default: a random one.
	APIKey string
	// Organization owns the documents that name none. Default: "org-1".
	Organization string
	// Scope is that of the first keys. Default: events.ScopeAccount.
	Scope events.Scope
	// OnAttempt is called after each attempt at a delivery, perhaps concurrently.
	// Default: attempts are kept for [Server.Attempts].
	OnAttempt func(Attempt)
}

// Server is the fake provider. It is safe for concurrent use.
type Server struct {
	// URL is the base URL of the API.
	URL string
	// APIKey is the key that the API accepts.
	APIKey string

	opts    Options
	server  *httptest.Server
	sender  *http.Client
	linkKey webhook.Secret

	mu        sync.Mutex
	now       time.Duration // on the fake clock
	outage    bool
	scope     events.Scope
	listed    []webhook.Secret
	signing   map[string]webhook.Secret // by organization; "" for the account's
	envelopes []*envelope               // by request number, from 1
	endpoint  string
	gone      bool // the endpoint answered 410
	retries   retryQueue
	attempts  []Attempt
}

// NewServer starts a fake provider with one key. Close it when done.
func NewServer(opts *Options) *Server {
	s := &Server{signing: make(map[string]webhook.Secret), linkKey: webhook.NewSecret("link", rand.Text())}
	if opts != nil {
		s.opts = *opts
	}
	s.opts.Organization = cmp.Or(s.opts.Organization, "org-1")
	s.APIKey = cmp.Or(s.opts.APIKey, rand.Text())
	s.SetScope(cmp.Or(s.opts.Scope, events.ScopeAccount))
	s.sender = &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		Timeout:       45 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}

	s.server = httptest.NewUnstartedServer(s.routes())
	if s.opts.Listener != nil {
		_ = s.server.Listener.Close() // It was never used.
		s.server.Listener = s.opts.Listener
	}
	s.URL = "http://" + s.server.Listener.Addr().String()
	s.server.Start()
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.server.Close()
	s.sender.CloseIdleConnections()
}

// Client returns an API client for this server, with default options.
func (s *Server) Client() *sonarview.Client {
	client, err := sonarview.NewClient(s.URL, s.APIKey, nil)
	if err != nil {
		panic("sonarviewtest: Options.Listener or APIKey is unusable: " + err.Error())
	}
	return client
}

// SetOutage makes the API and the PDF links answer 503, or work again.
// Deliveries go on.
func (s *Server) SetOutage(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = down
}
