package netproxy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// snmpCounters is the sandbox's /proc/net/snmp. The kernel refuses a connection to an address or port where paddock
// does not listen, and these counters are the only sign that one was tried. The open file stays readable after the
// sandbox has ended.
type snmpCounters struct{ *os.File }

// read returns one counter, or "" if it cannot be read. Each protocol has a line of names and then one of values.
func (c snmpCounters) read(protocol, name string) string {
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

// watchForUnknownAddress reports, when the Server closes, whether the command tried an IP address that no rule names.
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
func (s *Server) watchForWrongPort(entry *stubName) {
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
