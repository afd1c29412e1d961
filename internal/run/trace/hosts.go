package trace

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
)

// noteConnect looks at a connect(2), whose struct sockaddr is at address in the caller's memory.
func (t *Tracer) noteConnect(caller process, address, size uint64) {
	raw := make([]byte, unix.SizeofSockaddrUnix)
	caller.ReadMemory(address, raw[:max(1, min(size, unix.SizeofSockaddrUnix))])
	var ip netip.Addr
	switch binary.NativeEndian.Uint16(raw) {
	case unix.AF_UNIX:
		if path := caller.Absolute(unix.ByteSliceToString(raw[2:]), unix.AT_FDCWD); path != "" {
			t.paths.observe(attempt{path: path, use: reads, caller: caller})
		}
		return
	case unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(raw[4:]))
	case unix.AF_INET6:
		ip = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return
	}
	t.mu.Lock()
	t.lastCaller = caller.name()
	t.mu.Unlock()
	// The kernel itself refuses a connection to an address where paddock does not listen, so the proxy cannot report
	// it.
	target := netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:]))
	switch port := target.Port(); {
	case ip == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || ip == netip.IPv6Loopback():
		const dnsPort = 53
		if port != dnsPort && !slices.Contains(hostinfo.ListeningPorts(t.initPID), port) && slices.Contains(hostinfo.ListeningPorts(os.Getpid()), port) {
			t.noteHost(netproxy.Refusal{Host: "localhost", Port: port, Fix: fmt.Sprintf("--forward %d", port)})
		}
	case !ip.IsLoopback() && !ip.IsUnspecified() && port != 0 && !t.hasAddressRule(target):
		host := strings.TrimSuffix(target.String(), fmt.Sprintf(":%d", target.Port()))
		t.noteHost(netproxy.Refusal{Host: host, Port: target.Port(), Fix: "--domain " + ui.Quote(target.String())})
	}
}

func (t *Tracer) hasAddressRule(target netip.AddrPort) bool {
	network := t.plan.Policy.Network
	return network.Mode.Value == profiles.NetFull || slices.ContainsFunc(network.Allow, func(rule profiles.Entry[netproxy.Rule]) bool {
		spelled := rule.Value.String()
		return spelled == target.String() || strings.Trim(spelled, "[]") == target.Addr().String()
	})
}

// Refused records a refusal by the proxy.
func (t *Tracer) Refused(refusal netproxy.Refusal) {
	refusal.Reason, refusal.Command = "", ""
	t.mu.Lock()
	known := t.hosts[refusal] != nil
	t.mu.Unlock()
	// The proxy reports a port of localhost only after the run, when noteConnect has long named the right program.
	if !known || refusal.Host != "localhost" {
		t.noteHost(refusal)
	}
}

// noteHost names the program that connected last, because the proxy does not know which one asked.
func (t *Tracer) noteHost(refusal netproxy.Refusal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hosts[refusal] == nil {
		if len(t.hosts) == maxFindings {
			t.truncated = true
			return
		}
		t.hosts[refusal] = &Host{Host: refusal.Host, Port: refusal.Port, Fix: refusal.Fix}
	}
	addProgram(&t.hosts[refusal].Programs, func() string { return cmp.Or(t.lastCaller, "unknown") })
}
