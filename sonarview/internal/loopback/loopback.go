// Package loopback tells whether a host is this machine.
package loopback

import (
	"net/netip"
	"strings"
)

// Host reports whether host is "localhost" or a loopback address. It resolves
// no name, since an answer from DNS can change before the dial.
func Host(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
