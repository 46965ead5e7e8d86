// Package cleartext names the two cases in which plain http exposes nothing: the
// call stays on this machine, or its only credential is public.
package cleartext

import (
	"net/netip"
	"strings"
)

// SandboxKey is the API key of every sandbox. It is no secret.
const SandboxKey = "sandbox"

// Loopback reports whether host is "localhost" or a loopback address. It resolves
// no name, since an answer from DNS can change before the dial.
func Loopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}
