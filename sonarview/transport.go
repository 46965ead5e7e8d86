package sonarview

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"
)

// newTransport returns a pool for calls that last up to timeout.
func newTransport(dialer *net.Dialer, timeout time.Duration) *http.Transport {
	// All calls share one HTTP/2 connection, so one that dies in silence would take
	// them all until TCP gives up. Pings find it in time for the call to try again.
	ping := min(max(timeout/6, time.Second), 5*time.Second)
	dialer.Timeout = 10 * time.Second
	return &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: ping, PingTimeout: ping},
		MaxResponseHeaderBytes: 1 << 20,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        90 * time.Second,
	}
}

// apiTransport returns the transport that the user chose, or else a pool of our own.
func apiTransport(user *http.Client, base *url.URL, timeout time.Duration) http.RoundTripper {
	switch {
	case user == nil:
		t := newTransport(new(net.Dialer), timeout)
		if secure(base, true) { // A proxy cannot reach a sandbox in a container, and would get its own password in the clear.
			t.Proxy = http.ProxyFromEnvironment
		}
		return t
	case user.Transport == nil:
		return http.DefaultTransport
	}
	return user.Transport
}

// apiClient returns a copy of the user's client, if any, on the given transport.
func apiClient(user *http.Client, transport http.RoundTripper) *http.Client {
	var c http.Client
	if user != nil {
		c = *user
	}
	c.Transport = guardedTransport{transport}
	// A redirect would carry the credentials elsewhere and turn POST into GET.
	c.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &c
}

// guardedTransport has no CloseIdleConnections, on purpose: go-retryablehttp
// calls it after each failure, which would empty a pool that the user shares.
type guardedTransport struct{ next http.RoundTripper }

func (t guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(r)
	if err == nil && resp.StatusCode/100 == 3 {
		// http.Client would quote a Location that it cannot parse, query and all.
		location := escapeStray(resp.Header.Get("Location"))
		resp.Header.Del("Location")
		if _, err := url.Parse(location); err == nil && location != "" {
			resp.Header.Set("Location", location)
		}
	}
	return resp, err
}

// escapeStray percent-encodes what a URL should not hold raw, and touches nothing
// else, since a link's signature may cover its exact bytes. Left to itself,
// net/url sends a query's spaces raw, and at one stray byte in a path it encodes
// the whole path anew, which turns %2F into a slash.
func escapeStray(link string) string {
	var out strings.Builder
	out.Grow(len(link))
	stray := " \"<>\\^`{|}"
	for _, b := range []byte(link) {
		if b == '?' {
			stray = " "
		}
		if b >= utf8.RuneSelf || strings.IndexByte(stray, b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
