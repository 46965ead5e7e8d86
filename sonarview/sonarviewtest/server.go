// Package sonarviewtest is a fake Sonarview Sign on a real loopback server, for
// tests and offline development.
//
// It serves the API, takes signature requests through their life and delivers
// signed events. It is written from the provider's two pages, from this SDK's own
// assumptions and from your profile, so a test that passes against it proves
// nothing about the live service.
//
// Where the provider's pages are silent, it makes its own choices. It retries
// every answer but 2xx and 410, first after a minute and then at doubling
// intervals of up to six hours. It signs each attempt with the key that is in use
// at that moment.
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
	"github.com/sonarview-go/sonarsign/sonarview/internal/dialect"
	"github.com/sonarview-go/sonarsign/webhook"
)

// Options tunes a [Server]. Nil, or a zero field, means the default.
type Options struct {
	// Listener is where to serve. Beyond loopback, PDF links carry the name by which
	// clients call the server, and APIKey must be "sandbox" for them to use plain
	// http. Default: a free port on loopback.
	Listener net.Listener
	// APIKey is the key that the API wants. Default: a random one.
	APIKey string
	// Profile makes the server speak as the provider that it describes; pass what
	// [sonarview.ParseProfile] returns for your production profile. Its Authorize
	// and HTTPClient are not used. Default: this SDK's assumptions.
	Profile *sonarview.Options
	// Organization owns the documents that name none. Default: the profile's
	// organization, or else "org-1".
	Organization string
	// Scope is that of the first keys. Default: events.ScopeAccount.
	Scope events.Scope
	// CreateRoute is a path, such as "/v1/documents", where a POST makes a signature
	// request. The provider's real route and body are unknown to this SDK. The fake
	// reads "externalId", and "signers" with each one's "name" and "email", or the
	// names that the profile's status fields give these. It ignores other fields,
	// fills in what is missing as [Server.Create] does, and answers as the status
	// route does. Default: there is no such route.
	CreateRoute string
	// OnCreate is called when CreateRoute has made a signature request, perhaps
	// concurrently. If it returns an error, the answer is 500. Default: none.
	OnCreate func(sonarview.Request) error
	// OnAttempt is called after each attempt at a delivery, perhaps concurrently.
	// Default: attempts are kept for [Server.Attempts].
	OnAttempt func(Attempt)
	// Wrap puts your own handler around the API and the PDF links, for example to
	// count calls or to delay them. Default: none.
	Wrap func(http.Handler) http.Handler
}

// Server is the fake provider. It is safe for concurrent use.
type Server struct {
	// URL is the base URL of the API.
	URL string
	// APIKey is the key that the API accepts.
	APIKey string

	opts       Options
	server     *httptest.Server
	sender     *http.Client
	profile    *sonarview.Options // with its defaults
	onLoopback bool

	mu        sync.Mutex
	linkKey   webhook.Secret
	now       time.Duration // on the fake clock
	outage    bool
	scope     events.Scope
	listed    []webhook.Secret
	signing   map[string]webhook.Secret      // by organization; "" for the account's
	envelopes []*envelope                    // by number, from 1
	numbers   map[string]sonarview.RequestID // by token
	endpoint  string
	gone      bool // the endpoint answered 410
	retries   retryQueue
	attempts  []Attempt
	linkHost  string   // for events' links; see notingHosts
	unsaved   *changes // nil until Save is called
}

// NewServer starts a fake provider with one key. Close it when done. It panics if
// Options.Profile is one that [sonarview.NewClient] refuses, or if
// Options.CreateRoute is one that [CheckCreateRoute] refuses.
func NewServer(opts *Options) *Server {
	s := &Server{
		signing: make(map[string]webhook.Secret),
		numbers: make(map[string]sonarview.RequestID),
		linkKey: webhook.NewSecret("link", rand.Text()),
	}
	if opts != nil {
		s.opts = *opts
	}
	var err error
	if s.profile, err = dialect.Complete(s.opts.Profile); err != nil {
		panic("sonarviewtest: Options.Profile is unusable: " + err.Error())
	}
	if err := CheckCreateRoute(s.opts.CreateRoute); err != nil {
		panic(err.Error())
	}
	s.opts.Organization = cmp.Or(s.opts.Organization, s.profile.Organization, "org-1")
	s.APIKey = cmp.Or(s.opts.APIKey, rand.Text())
	s.SetScope(cmp.Or(s.opts.Scope, events.ScopeAccount))
	s.sender = &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
		Timeout:       45 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}

	handler := s.routes()
	if s.opts.Wrap != nil {
		handler = s.opts.Wrap(handler)
	}
	s.server = httptest.NewUnstartedServer(s.notingHosts(handler))
	if s.opts.Listener != nil {
		_ = s.server.Listener.Close() // It was never used.
		s.server.Listener = s.opts.Listener
	}
	s.linkHost, s.onLoopback = ownHost(s.server.Listener.Addr())
	s.URL = "http://" + s.linkHost
	s.server.Start()
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.server.Close()
	s.sender.CloseIdleConnections()
}

// Client returns an API client for this server, with Options.Profile.
func (s *Server) Client() *sonarview.Client {
	client, err := sonarview.NewClient(s.URL, s.APIKey, s.profile)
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
