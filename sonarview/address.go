package sonarview

import (
	"net/netip"
	"slices"
)

var (
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// special holds the ranges that are set aside for special purposes, though netip
	// calls them global and not private.
	special = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),     // carrier NAT, and one cloud's metadata
		netip.MustParsePrefix("168.63.129.16/32"),  // Azure's host services
		netip.MustParsePrefix("192.0.0.0/24"),      // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),      // documentation
		netip.MustParsePrefix("192.31.196.0/24"),   // AS112
		netip.MustParsePrefix("192.52.193.0/24"),   // multicast relays
		netip.MustParsePrefix("192.88.99.0/24"),    // 6to4 relays
		netip.MustParsePrefix("192.175.48.0/24"),   // AS112
		netip.MustParsePrefix("198.18.0.0/15"),     // benchmarking
		netip.MustParsePrefix("198.51.100.0/24"),   // documentation
		netip.MustParsePrefix("203.0.113.0/24"),    // documentation
		netip.MustParsePrefix("240.0.0.0/4"),       // reserved
		netip.MustParsePrefix("2001::/23"),         // protocol assignments, with Teredo and benchmarking
		netip.MustParsePrefix("2001:db8::/32"),     // documentation
		netip.MustParsePrefix("2002::/16"),         // 6to4, which leads to any IPv4 address
		netip.MustParsePrefix("2620:4f:8000::/48"), // AS112
		netip.MustParsePrefix("3ffe::/16"),         // the former 6bone
		netip.MustParsePrefix("3fff::/20"),         // documentation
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
