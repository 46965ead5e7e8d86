package check

import (
	"io"
	"net/http"
)

const maxReplyBytes = 8 << 20

// tap keeps the API's last reply. So one API call gives both the client's
// verdict and the bytes that explain it. The checker makes one call at a time.
type tap struct {
	status int // 0 if the API did not answer
	body   []byte
}

func (t *tap) RoundTrip(r *http.Request) (*http.Response, error) {
	*t = tap{}
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	t.status = resp.StatusCode
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(resp.Body, t), resp.Body}
	return resp, nil
}

func (t *tap) Write(p []byte) (int, error) {
	if len(t.body) < maxReplyBytes {
		t.body = append(t.body, p...)
	}
	return len(p), nil
}

// answer is what one API call gave.
type answer struct {
	err    error // the client's
	status int
	json   any // nil if the reply was not JSON
}

func (t *tap) answer(err error) answer {
	a := answer{err: err, status: t.status, json: decode(t.body)}
	*t = tap{}
	return a
}

func (a answer) succeeded() bool { return a.status/100 == 2 }

// reached reports whether the API answered with success, whatever the shape of
// its reply. If not, it blames the assumption that explains the failure. route
// is the profile key of the route.
func (c *checker) reached(row assumption, route string, a answer) bool {
	if a.status != 0 {
		c.note(host, holds, "")
	}
	switch {
	case a.succeeded():
		c.note(authentication, holds, "")
		c.note(routes, holds, "The routes that were tried exist.")
		return true
	case a.status == http.StatusUnauthorized, a.status == http.StatusForbidden:
		c.note(authentication, fails, "%s", Explain(a.err))
		c.note(authentication, fails, "If SONARVIEW_API_KEY is right, set auth.header and auth.scheme in the profile.")
		c.note(row, untried, "The API refused the call.")
	case a.noRoute():
		c.note(routes, fails, "%s", Explain(a.err))
		c.note(routes, fails, "Look for this route in the provider's docs, and set %s in the profile.", route)
		c.note(row, untried, "The API did not find the route, or the signature request.")
	case a.status == 0 && c.findings[host].verdict != holds:
		c.note(host, fails, "%s", Explain(a.err))
		c.note(host, fails, "Correct SONARVIEW_BASE_URL.")
	default:
		c.incomplete(row, Explain(a.err))
	}
	return false
}

func (a answer) noRoute() bool {
	return a.status == http.StatusNotFound || a.status == http.StatusMethodNotAllowed || a.status/100 == 3
}

// readable is reached for a reply that must be JSON.
func (c *checker) readable(row assumption, route string, a answer) bool {
	if !c.reached(row, route, a) {
		return false
	}
	if a.json == nil {
		c.note(row, fails, "%s", Explain(a.err))
		c.note(row, fails, "Check SONARVIEW_BASE_URL, and %s in the profile.", route)
	}
	return a.json != nil
}

// confirm gives the client the last word: a reply that it refused never holds.
func (c *checker) confirm(row assumption, a answer) {
	if a.err != nil && c.findings[row].verdict < fails {
		c.note(row, fails, "%s", Explain(a.err))
	}
}
