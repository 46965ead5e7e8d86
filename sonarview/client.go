// Package sonarview is a client for Sonarview Sign's API: the webhook secrets,
// a request's status, resending its events, and its signed PDF.
//
// Of the API, the provider documents only the resend route. The other routes,
// the authentication and the shapes of replies are assumptions, listed in
// docs/contract.md with a way to override each. A reply that does not fit is a
// [*ContractError], never a zero value.
package sonarview

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/loopback"
	"github.com/sonarview-go/sonarsign/internal/option"
)

// Options tunes a [Client]. Nil, or a zero field, means the default.
type Options struct {
	// HTTPClient makes the API calls. It is copied, and the copy follows no
	// redirect. PDF links never go through it. Default: a pool of the client's own.
	HTTPClient *http.Client
	// Logger gets each retry, at debug level. Default: slog.Default().
	Logger *slog.Logger
	// Authorize adds the credentials to an API call. If it is set, the API key
	// is not used. Default: "Authorization: Bearer <API key>".
	Authorize func(*http.Request) error
	// Routes replaces the assumed paths. Default, for each: [DefaultRoutes].
	Routes Routes

	// Timeout bounds one API call, with its retries. Default: 30 seconds.
	Timeout time.Duration
	// MaxAttempts is how often a call is tried; 1 turns retries off. Default: 4.
	MaxAttempts int
	// MaxRetryWait is the longest pause between attempts. A longer Retry-After
	// ends the call at once, with an [*APIError]. Default: 10 seconds.
	MaxRetryWait time.Duration

	// DownloadTimeout bounds one Download. Default: 10 minutes.
	DownloadTimeout time.Duration
	// MaxDownloadBytes is the largest PDF accepted. Default: 512 MiB.
	MaxDownloadBytes int64
}

// Routes are paths under the base URL. In Status and SignedFile, {id} stands for
// the request's number.
type Routes struct{ Secrets, Status, SignedFile string }

// DefaultRoutes returns the assumed paths: /v1/webhook/secret, /v1/requests/{id}
// and /v1/requests/{id}/signed-file.
func DefaultRoutes() Routes {
	return Routes{Secrets: "/v1/webhook/secret", Status: "/v1/requests/{id}", SignedFile: "/v1/requests/{id}/signed-file"}
}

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
	api   *http.Client
	files *http.Client
}

// NewClient returns a client for the API at baseURL, which must be https, or
// http on loopback. It does no I/O. Space around either argument is ignored.
func NewClient(baseURL, apiKey string, opts *Options) (*Client, error) {
	base, err := parseBaseURL(strings.TrimSpace(baseURL))
	if err != nil {
		return nil, err
	}
	p := new(private)
	if opts != nil {
		p.Options = *opts
	}
	option.Default(&p.Timeout, 30*time.Second)
	option.Default(&p.MaxAttempts, 4)
	option.Default(&p.MaxRetryWait, 10*time.Second)
	option.Default(&p.DownloadTimeout, 10*time.Minute)
	option.Default(&p.MaxDownloadBytes, 512<<20)
	if err := p.Routes.complete(); err != nil {
		return nil, err
	}
	if p.Authorize == nil {
		if p.Authorize, err = bearer(strings.TrimSpace(apiKey)); err != nil {
			return nil, err
		}
	}
	p.api = apiClient(p.HTTPClient)
	p.files = fileClient(loopback.Host(base.Hostname()), p.Timeout)
	return &Client{base: strings.TrimRight(base.String(), "/"), private: func() *private { return p }}, nil
}

// Format prints the base URL, and no credentials, under every verb.
func (c Client) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "Client{%s credentials:REDACTED}", c.base)
}

// LogValue logs what Format prints.
func (c Client) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(c)) }

// parseBaseURL never quotes its argument, which may be a misplaced API key.
func parseBaseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case raw == "":
		return nil, errors.New("sonarview: the base URL is empty")
	case err != nil || u.Hostname() == "":
		return nil, errors.New("sonarview: the base URL is not of the form https://host")
	case u.User != nil || strings.ContainsAny(raw, "?#"):
		return nil, errors.New("sonarview: the base URL must have no user, query or fragment")
	case !secure(u, true):
		return nil, errors.New("sonarview: the base URL must be https, or http on loopback")
	}
	return u, nil
}

func secure(u *url.URL, allowLoopback bool) bool {
	return u.Scheme == "https" || u.Scheme == "http" && allowLoopback && loopback.Host(u.Hostname())
}

func (r *Routes) complete() error {
	assumed := DefaultRoutes()
	r.Secrets = cmp.Or(r.Secrets, assumed.Secrets)
	r.Status = cmp.Or(r.Status, assumed.Status)
	r.SignedFile = cmp.Or(r.SignedFile, assumed.SignedFile)
	if !strings.Contains(r.Status, "{id}") || !strings.Contains(r.SignedFile, "{id}") {
		return errors.New("sonarview: Routes.Status and Routes.SignedFile must contain {id}")
	}
	return errors.Join(checkPath(r.Secrets), checkPath(r.Status), checkPath(r.SignedFile))
}

func bearer(apiKey string) (func(*http.Request) error, error) {
	if apiKey == "" {
		return nil, errors.New("sonarview: the API key is empty")
	}
	if strings.ContainsFunc(apiKey, unicode.IsControl) {
		return nil, errors.New("sonarview: the API key holds a line break or another control character")
	}
	value := "Bearer " + apiKey
	return func(r *http.Request) error {
		r.Header.Set("Authorization", value)
		return nil
	}, nil
}

func apiClient(user *http.Client) *http.Client {
	var c http.Client
	if user != nil {
		c = *user
	} else {
		t := newTransport(new(net.Dialer), 0) // Each call has a deadline.
		t.Proxy = http.ProxyFromEnvironment
		c.Transport = t
	}
	if c.Transport == nil {
		c.Transport = http.DefaultTransport
	}
	c.Transport = guardedTransport{c.Transport}
	// A redirect would carry the credentials elsewhere and turn POST into GET.
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}
