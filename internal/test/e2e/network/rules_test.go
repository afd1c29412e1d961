package network

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func enterWithCurl(t *testing.T) bool {
	testbed.Need(t, "curl")
	return netlab.Enter(t)
}

func TestModesAndRules(t *testing.T) {
	if !enterWithCurl(t) {
		return
	}
	const fetch = "curl -fsS https://" + allowed
	newSite(t, sayHost).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(fetch).Fails().Says("--domain " + allowed)
		bed.Sandboxed(fetch, "--net=full").OK().Prints(allowed + "\n").Silent()
		bed.Sandboxed(fetch, "--domain", "HTTPS://"+strings.ToUpper(allowed)+"/docs?page=1").OK().Prints(allowed + "\n").Silent()
		bed.Sandboxed("curl -sS http://"+other, "--domain", allowed).OK().Shows("blocked "+other, "paddock allow --domain "+other+" -- sh")
		bed.Sandboxed(fetch, "--domain", "*.example.test").Fails().Says("private", "--domain "+allowed)
		bed.Sandboxed("echo ran", "--domain", "*.co.uk").Exits(125).Prints("").Says("public suffix")
		bed.Sandboxed("echo ran", "--domain", "two words").Exits(125).Prints("").Says("malformed host")

		const byAddress = withoutProxy + "curl -fsS http://" + netlab.Address
		bed.Sandboxed(byAddress, "--domain", allowed).Fails().Says("paddock allow --domain ADDRESS:PORT")
		bed.Sandboxed(byAddress, "--domain", netlab.Address).OK().Prints(netlab.Address + "\n").Silent()
		bed.Sandboxed(withoutProxy+fetch+":8443", "--domain", allowed).Fails().Says("--domain " + allowed + ":8443 -- sh")
	})
}

func TestAnAllowedHostIsNoWayToItsNeighbour(t *testing.T) {
	if !enterWithCurl(t) {
		return
	}
	newSite(t, sayHost).each(t, func(t *testing.T, bed *testbed.Bed) {
		for reason, script := range map[string]string{
			"TLS name " + other:    "curl -fsS --connect-to ::" + allowed + ": https://" + other,
			"Host header " + other: "curl -fsS --proxytunnel -H 'Host: " + other + "' http://" + allowed,
		} {
			bed.Sh(script).OK().Prints(other + "\n")
			for _, prefix := range []string{"", withoutProxy} {
				bed.Sandboxed(prefix+script, "--domain", allowed).Fails().Prints("").Says(reason)
			}
		}
	})
}

func TestNoQueryLeavesTheSandbox(t *testing.T) {
	if !enterWithCurl(t) {
		return
	}
	resolver, err := net.ListenPacket("udp", netlab.Address+":53")
	check(t, err)
	defer resolver.Close()
	var leaks atomic.Int32
	go func() {
		for query := make([]byte, 512); ; {
			n, asker, err := resolver.ReadFrom(query)
			if err != nil {
				return
			}
			if strings.Contains(string(query[:n]), "stolen") {
				leaks.Add(1)
			}
			query[2], query[3] = 0x81, 0x83 // a response: no such name
			_, _ = resolver.WriteTo(query[:n], asker)
		}
	}()
	const script = "getent hosts stolen.example.test; getent hosts stolen.wild.test; curl -s http://stolen.example.test"
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(script).Fails().Says("stolen.example.test")
		bed.Sandboxed(script, "--domain", "*.wild.test").OK().Shows("stolen.wild.test").Says("stolen.example.test")
		if leaks.Load() != 0 {
			t.Error("a query left the sandbox")
		}
		if bed.Sh(script); leaks.Swap(0) == 0 {
			t.Error("no query arrived even with no sandbox")
		}
	})
}

func TestAProjectsDenyBeatsAFlag(t *testing.T) {
	if !enterWithCurl(t) {
		return
	}
	const fetch = "curl -fsS https://" + allowed
	newSite(t, sayHost).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(fetch, "--domain", allowed).OK()
		bed.Write("paddock.toml", "[network]\ndeny = ['*.test']\n")
		for _, prefix := range []string{"", withoutProxy} {
			bed.Sandboxed(prefix+fetch, "--domain", allowed).Fails().Says(allowed, "network.deny")
		}
	})
}
