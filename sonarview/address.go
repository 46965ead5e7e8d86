package sonarview

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

// ErrForbiddenLink is a PDF link, or a redirect from one, that is not https,
// holds credentials, or leads to an address that is not public.
var ErrForbiddenLink = errors.New("the link is refused")

const maxRedirects = 5

// fileClient fetches links, which whoever holds a key can choose. It has no
// credentials, no cookies and no proxy: behind one, the address that we dial
// would not be the one that is fetched.
func fileClient(allowLoopback bool, headerTimeout time.Duration) *http.Client {
	// Control sees each address after DNS, on every hop, before the connect.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(address)
		if err != nil || !allowedAddress(to.Addr(), allowLoopback) {
			return fmt.Errorf("%w: its address is not public", ErrForbiddenLink)
		}
		return nil
	}}
	return &http.Client{
		Transport: linkTransport{guardedTransport{newTransport(dialer, headerTimeout)}, allowLoopback},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			next.Header.Del("Referer") // It would carry the signed query to the next host.
			if len(via) > maxRedirects {
				return fmt.Errorf("%w: more than %d redirects", ErrForbiddenLink, maxRedirects)
			}
			return nil
		},
	}
}

// linkTransport applies checkLink to the first hop and to each redirect.
type linkTransport struct {
	next          http.RoundTripper
	allowLoopback bool
}

func (t linkTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkLink(r.URL, t.allowLoopback); err != nil {
		return nil, err
	}
	resp, err := t.next.RoundTrip(r)
	if err != nil {
		return nil, networkError(err, r) // Only here is a later hop's query known.
	}
	return resp, nil
}

func checkLink(u *url.URL, allowLoopback bool) error {
	switch {
	case !secure(u, allowLoopback) || u.Hostname() == "":
		return fmt.Errorf("%w: it is not an https URL", ErrForbiddenLink)
	case u.User != nil:
		return fmt.Errorf("%w: it holds a user name", ErrForbiddenLink)
	}
	return nil
}

var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// Not public, though netip calls them global and not private.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT, and one cloud's metadata
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 lead to any IPv4 address
		netip.MustParsePrefix("2002::/16"),
	}
)

func allowedAddress(addr netip.Addr, allowLoopback bool) bool {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		return allowedAddress(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])), false)
	}
	if addr.IsLoopback() {
		return allowLoopback
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || globalIPv6.Contains(addr)) &&
		!slices.ContainsFunc(special, func(p netip.Prefix) bool { return p.Contains(addr) })
}
