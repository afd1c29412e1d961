package netproxy

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// snmpCounters is the sandbox's /proc/net/snmp. The kernel refuses a connection to an address that has no
// route, and these counters are the only sign that one was tried. The open file stays readable after the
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
			s.report.notice("blocked a direct connection to an IP address, which --trace names; allow it with %s",
				s.config.allowCommand("--domain ADDRESS:PORT"))
		}
	})
}
