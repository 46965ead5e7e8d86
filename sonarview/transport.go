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

func newTransport(dialer *net.Dialer, headerTimeout time.Duration) *http.Transport {
	dialer.Timeout = 10 * time.Second
	return &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    10 * time.Second,
		ResponseHeaderTimeout:  headerTimeout,
		MaxResponseHeaderBytes: 1 << 20,
		MaxIdleConns:           128,
		MaxIdleConnsPerHost:    64,
		IdleConnTimeout:        90 * time.Second,
	}
}

// guardedTransport has no CloseIdleConnections, on purpose: go-retryablehttp
// calls it after each failure, which would empty a pool that the user shares.
type guardedTransport struct{ next http.RoundTripper }

func (t guardedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(r)
	if err == nil && resp.StatusCode/100 == 3 {
		// http.Client would quote a Location that it cannot parse, query and all.
		if _, err := url.Parse(resp.Header.Get("Location")); err != nil {
			resp.Header.Del("Location")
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
