package netproxy

import (
	"net"
	"net/netip"
	"slices"
)

// addressClass ranks addresses from the least sensitive to the most. A rule permits one class and all those below it.
type addressClass int

const (
	public  addressClass = iota
	private              // a company's or a home's network, and whatever else the internet does not route
	local                // this machine, link-local addresses, and a cloud's metadata service
)

func loopback4() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

var (
	// The "this network" block, which reaches this machine, and then the metadata services that clouds keep outside the
	// link-local range.
	localRanges = ranges("0.0.0.0/8", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32",
		"fd00:ec2::/32", "fd20:ce::254/128", "fd00:c1::a9fe:a9fe/128", "fd00:42::42/128")
	// Special-purpose blocks that netip.Addr.IsPrivate leaves out.
	reservedRanges = ranges("100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20")
	globalIPv6  = ranges("2000::/3")
	nat64       = ranges("64:ff9b::/96")
	endsInIPv4  = ranges("64:ff9b::/96", "64:ff9b:1::/48", "::/96", "::ffff:0:0:0/96")
	sixToFourV6 = ranges("2002::/16")
)

// ranges returns a function that reports whether an address is in one of the CIDR ranges.
func ranges(texts ...string) func(netip.Addr) bool {
	var prefixes []netip.Prefix
	for _, text := range texts {
		prefixes = append(prefixes, netip.MustParsePrefix(text))
	}
	return func(addr netip.Addr) bool {
		return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
}

// embeddedIPv4 returns the IPv4 address inside a mapped, NAT64 or 6to4 address, or else addr itself. Without this step,
// an IPv6 spelling of a forbidden IPv4 address would pass the checks.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	switch b := addr.As16(); {
	case !addr.IsLoopback() && endsInIPv4(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case sixToFourV6(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr.Unmap()
}

func classify(addr netip.Addr) addressClass {
	addr = addr.WithZone("").Unmap()
	switch inner := embeddedIPv4(addr); {
	case !inner.IsGlobalUnicast() || localRanges(inner):
		return local
	case nat64(addr):
		// On a network with only IPv6, every IPv4 site resolves to this form.
		return classify(inner)
	case addr.IsPrivate() || reservedRanges(addr) || addr.Is6() && !globalIPv6(addr):
		return private
	}
	return public
}

// isOwnAddress reports whether addr belongs to one of this machine's interfaces. A connection to such an address passes
// no outer firewall, and reaches every server that listens on all addresses. The interfaces are read each time, because
// a laptop changes networks.
func isOwnAddress(addr netip.Addr) bool {
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}
