package sonarviewtest

import (
	"net"
	"net/http"
	"net/url"

	"github.com/sonarview-go/sonarsign/sonarview/internal/cleartext"
)

// ownHost returns the host and port by which this machine reaches the listener.
func ownHost(listening net.Addr) (hostPort string, onLoopback bool) {
	host, port, _ := net.SplitHostPort(listening.String())
	if net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port), false
	}
	return listening.String(), cleartext.Loopback(host)
}

// calledHost returns the host and port by which a client reached a server that
// listens beyond loopback, or "". A client takes links only on its base URL's
// host, and the listener's address does not tell that name.
func (s *Server) calledHost(r *http.Request) string {
	if s.onLoopback {
		return ""
	}
	return r.Host
}

// notingHosts keeps the host for events' links, which answer no call. It is the
// latest that a caller used, unless an earlier one reaches further: a health check
// by address, or a call from inside the container, does not replace a name.
func (s *Server) notingHosts(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := s.calledHost(r); host != "" {
			s.mu.Lock()
			if reachOf(host) >= reachOf(s.linkHost) {
				s.linkHost = host
			}
			s.mu.Unlock()
		}
		next.ServeHTTP(w, r)
	})
}

// reach orders the ways to write a host by how likely a service is to use them.
type reach int

const (
	wildcard reach = iota
	thisMachine
	byAddress
	byName
)

func reachOf(hostPort string) reach {
	host := (&url.URL{Host: hostPort}).Hostname()
	switch ip := net.ParseIP(host); {
	case host == "" || ip.IsUnspecified():
		return wildcard
	case cleartext.Loopback(host):
		return thisMachine
	case ip != nil:
		return byAddress
	}
	return byName
}
