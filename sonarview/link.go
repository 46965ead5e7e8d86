package sonarview

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
)

// ErrForbiddenLink is a PDF link, or a redirect from one, that is not https,
// holds credentials, or leads to an address that is not public. It is also an
// event's link that would have to go through a proxy. [NewClient] gives the
// exception for a sandbox's own links.
var ErrForbiddenLink = errors.New("the link is refused")

var (
	errNotPublic  = fmt.Errorf("%w: its address is not public", ErrForbiddenLink)
	errNeedsProxy = fmt.Errorf("%w: an event's link never goes through the proxy; pass the signature request's number, so that the API gives a fresh link", ErrForbiddenLink)
)

const maxRedirects = 5

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// linkClients returns the clients for events' links and for links that the API
// gave. Neither has credentials or cookies. Only the second may use a proxy: behind
// one, the address that we dial and check is not the one that is fetched.
func linkClients(base *url.URL, sandbox bool, api http.RoundTripper, timeout time.Duration) (eventLinks, freshLinks *http.Client) {
	allowLoopback := cleartext.Loopback(base.Hostname())
	// Control sees each address after DNS, on every hop, before the connect.
	guarded := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil || !allowedAddress(to.Addr(), allowLoopback) {
			return errNotPublic
		}
		return nil
	}}
	links := linkTransport{base: base, allowLoopback: allowLoopback, direct: newTransport(guarded, timeout), proxied: proxyTransport(api, timeout)}
	if sandbox {
		links.toSandbox = newTransport(new(net.Dialer), timeout)
	}
	eventLinks = links.client(timeout)
	links.fromAPI = true
	return eventLinks, links.client(timeout)
}

// proxyTransport takes from the API's transport only what leads through its proxy.
// Of a transport that it cannot look into, it assumes the environment's proxy.
func proxyTransport(api http.RoundTripper, timeout time.Duration) *http.Transport {
	t := newTransport(new(net.Dialer), timeout)
	from, ok := api.(*http.Transport)
	if !ok {
		t.Proxy = http.ProxyFromEnvironment
		return t
	}
	t.Proxy, t.ProxyConnectHeader, t.GetProxyConnectHeader = from.Proxy, from.ProxyConnectHeader, from.GetProxyConnectHeader
	if from.TLSClientConfig != nil { // A proxy that inspects traffic signs with an authority of its own.
		t.TLSClientConfig = &tls.Config{RootCAs: from.TLSClientConfig.RootCAs}
	}
	return t
}

// linkTransport checks the first hop and each redirect, and chooses its way out.
type linkTransport struct {
	base          *url.URL
	allowLoopback bool
	fromAPI       bool
	direct        http.RoundTripper
	proxied       *http.Transport
	toSandbox     http.RoundTripper // to the base URL, at any address; nil unless the API is a sandbox
}

func (t linkTransport) client(timeout time.Duration) *http.Client {
	return &http.Client{
		Transport: stallTransport{guardedTransport{t}, timeout},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer") // It would carry the signed query to the next host.
			if len(via) > maxRedirects {
				return fmt.Errorf("%w: it redirects more than %d times", ErrForbiddenLink, maxRedirects)
			}
			return nil
		},
	}
}

func (t linkTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	next := t.direct
	if t.toSandbox != nil && sameOrigin(r.URL, t.base) && r.URL.User == nil {
		next = t.toSandbox
	} else if err := checkLink(r.URL, t.allowLoopback); err != nil {
		return nil, err
	}
	if t.usesProxy(t.base) && t.usesProxy(r.URL) {
		if !t.fromAPI {
			return nil, errNeedsProxy
		}
		next = t.proxied
	}
	resp, err := next.RoundTrip(r)
	if err != nil {
		return nil, networkError(err, r) // Only here is a later hop's query known.
	}
	return resp, nil
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// usesProxy counts a proxy that is set wrongly, so that its error is not bypassed.
func (t linkTransport) usesProxy(u *url.URL) bool {
	if t.proxied.Proxy == nil {
		return false
	}
	proxy, err := t.proxied.Proxy(&http.Request{Method: http.MethodGet, URL: u, Host: u.Host, Header: http.Header{}})
	return proxy != nil || err != nil
}

// checkLink refuses what the URL alone shows to be wrong. The address of a name is
// checked when it is dialed, or is left to the proxy that resolves it.
func checkLink(u *url.URL, allowLoopback bool) error {
	addr, err := netip.ParseAddr(u.Hostname())
	switch {
	case !secure(u, allowLoopback) || u.Hostname() == "":
		return fmt.Errorf("%w: it is not an https URL", ErrForbiddenLink)
	case u.User != nil:
		return fmt.Errorf("%w: it holds a user name", ErrForbiddenLink)
	case err == nil && !allowedAddress(addr, allowLoopback), cleartext.Loopback(u.Hostname()) && !allowLoopback:
		return errNotPublic
	}
	return nil
}
