// Package sonarview is a client for Sonarview Sign's API. It gets the webhook
// secrets, and for a signature request it gets the status, asks for a resend and
// downloads the signed PDF.
//
// Of the API, the provider's pages that we have give only the resend route. The
// other routes, the authentication and the names of fields are assumptions. A
// profile corrects them with no Go code: see [ParseProfile] and docs/contract.md.
// A reply that does not fit is a [*ContractError] that names the profile's key.
package sonarview

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/option"
	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
)

// Client calls the API. It is safe for concurrent use and needs no closing.
//
// Calls retry 408, 429, 5xx and network errors, with jitter, inside
// Options.Timeout. Replies are limited to 8 MiB.
type Client struct {
	base string // with no trailing slash
	// The credentials, and a user's http.Client that may hold more, are behind a
	// closure, where fmt cannot reach them even through an unexported field.
	private func() *private
}

type private struct {
	Options
	words     vocabulary
	authorize func(*http.Request) error

	api, fileRoute         *http.Client // to the API; the second may receive a PDF
	eventLinks, freshLinks *http.Client // to wherever a link leads

	mu     sync.Mutex
	warned map[string]bool // the unmapped words that were logged
}

// NewClient returns a client for the API at baseURL, which must be https, or
// http on loopback. It does no I/O. Space around either argument is ignored. If
// baseURL ends in /v1 and a route starts with it, it is written only once.
//
// A sandbox may run on another host, such as a container. If apiKey is "sandbox",
// its public key, and Options.Authorize is nil, baseURL may be http on any host,
// and PDF links may lead to baseURL's own host and port. The default pool then
// uses no proxy. The client cannot see a credential that the transport of
// Options.HTTPClient adds, so add yours in Options.Authorize.
func NewClient(baseURL, apiKey string, opts *Options) (*Client, error) {
	p := &private{warned: map[string]bool{}}
	if opts != nil {
		p.Options = *opts
	}
	apiKey = strings.TrimSpace(apiKey)
	sandbox := apiKey == cleartext.SandboxKey && p.Authorize == nil
	base, err := parseBaseURL(strings.TrimSpace(baseURL), sandbox)
	if err != nil {
		return nil, err
	}
	option.Default(&p.Timeout, 30*time.Second)
	option.Default(&p.MaxAttempts, 4)
	option.Default(&p.MaxRetryWait, 10*time.Second)
	option.Default(&p.DownloadTimeout, 10*time.Minute)
	option.Default(&p.MaxDownloadBytes, 512<<20)
	if p.words, err = p.completeProfile(); err != nil {
		return nil, err
	}
	if p.authorize = p.Authorize; p.authorize == nil {
		if p.authorize, err = p.Auth.sender(apiKey); err != nil {
			return nil, err
		}
	}
	transport := apiTransport(p.HTTPClient, base, p.Timeout)
	p.api = apiClient(p.HTTPClient, transport)
	p.fileRoute = apiClient(p.HTTPClient, stallTransport{transport, p.Timeout})
	p.fileRoute.Timeout = 0 // The user's is meant for API calls, and would cut a long PDF.
	p.eventLinks, p.freshLinks = linkClients(base, sandbox, transport, p.Timeout)
	return &Client{base: strings.TrimRight(base.String(), "/"), private: func() *private { return p }}, nil
}

// Options returns a copy of the options in force, with the defaults filled in.
// HTTPClient and Authorize, which may hold credentials, are left out.
func (c *Client) Options() Options {
	opts := c.private().Options
	opts.HTTPClient, opts.Authorize = nil, nil
	opts.Words = opts.Words.clone()
	return opts
}

// Format prints the base URL, and no credentials, under every verb.
func (c Client) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "Client{%s credentials:REDACTED}", c.base)
}

// LogValue logs what Format prints.
func (c Client) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(c)) }

// parseBaseURL never quotes its argument, which may be a misplaced API key.
func parseBaseURL(raw string, sandbox bool) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case raw == "":
		return nil, errors.New("sonarview: the base URL is empty; pass the address of the provider's API")
	case err != nil || u.Hostname() == "":
		return nil, errors.New("sonarview: the base URL is not of the form https://host")
	case u.User != nil || strings.ContainsAny(raw, "?#"):
		return nil, errors.New("sonarview: the base URL must have no user, query or fragment")
	case !secure(u, true) && (u.Scheme != "http" || !sandbox):
		return nil, fmt.Errorf("sonarview: the base URL must be https, or http on loopback; "+
			"a sandbox on another host needs the API key %q and no Options.Authorize", cleartext.SandboxKey)
	}
	return u, nil
}

func secure(u *url.URL, allowLoopback bool) bool {
	return u.Scheme == "https" || u.Scheme == "http" && allowLoopback && cleartext.Loopback(u.Hostname())
}

// sender returns a function that adds apiKey to an API call.
func (a Auth) sender(apiKey string) (func(*http.Request) error, error) {
	if apiKey == "" {
		return nil, errors.New("sonarview: the API key is empty; pass the key, or set Options.Authorize")
	}
	if strings.ContainsFunc(apiKey, unicode.IsControl) {
		return nil, errors.New("sonarview: the API key holds a line break or another control character")
	}
	value := apiKey
	// A key that was copied from the provider's examples may have its scheme already.
	if first, _, spaced := strings.Cut(apiKey, " "); a.Scheme != none && (!spaced || !strings.EqualFold(first, a.Scheme)) {
		value = a.Scheme + " " + apiKey
	}
	return func(r *http.Request) error {
		r.Header.Set(a.Header, value)
		return nil
	}, nil
}
