package netproxy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// counters is the sandbox's /proc/net/snmp, the only sign of the connections that the kernel refuses by itself.
// Once open, it can still be read after the sandbox has ended.
type counters struct{ *os.File }

// read returns one counter, or "" if it cannot be read. Each protocol has a line of names and then one of values.
func (c counters) read(protocol, name string) string {
	table := make([]byte, 8<<10)
	n, _ := c.ReadAt(table, 0)
	_, rest, _ := strings.Cut(string(table[:n]), protocol+":")
	names, rest, _ := strings.Cut(rest, protocol+":")
	column, values := slices.Index(strings.Fields(names), name), strings.Fields(rest)
	if column < 0 || column >= len(values) {
		return ""
	}
	return values[column]
}

// watchForUnknownAddress says at the end whether the command tried an address that no rule has given a route.
func (s *Server) watchForUnknownAddress() {
	s.snmp.File, _ = os.Open(fmt.Sprintf("/proc/%d/net/snmp", s.inside.namespace.PID()))
	s.tasks.Go(func() {
		<-s.ctx.Done()
		if count := s.snmp.read("Ip", "OutNoRoutes"); count != "" && count != "0" {
			s.report.notice("blocked a direct connection to an IP address, which --trace names; allow it with --domain ADDRESS:PORT")
		}
	})
}

// watchForWrongPort reports a connection to an allowed name on a port with no listener. The signs are that the name
// was looked up, nothing arrived for it, and an attempt failed.
func (s *Server) watchForWrongPort(entry *standIn) {
	const grace = time.Second
	before := s.snmp.read("Tcp", "AttemptFails")
	s.tasks.Go(func() {
		select {
		case <-entry.ctx.Done():
		case <-time.After(grace):
		}
		if !entry.used.Load() && s.snmp.read("Tcp", "AttemptFails") != before {
			reason := "the host is allowed, but it seems to have been wanted on another port"
			s.report.failure(refuse(target{host: entry.host}, reason, "--domain "+entry.host.String()+":PORT"))
		}
	})
}
