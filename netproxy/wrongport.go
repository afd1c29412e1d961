package netproxy

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// watchForWrongPort reports a connection to an allowed name on a port with no listener. The kernel refuses those by
// itself, so the only signs are that the name was looked up, nothing arrived for it, and an attempt failed.
func (s *Server) watchForWrongPort(entry *standIn) {
	const grace = time.Second
	// Once open, the file can still be read after the sandbox has ended.
	counters, err := os.Open(fmt.Sprintf("/proc/%d/net/snmp", s.inside.namespace.PID()))
	if err != nil {
		return
	}
	before := failedAttempts(counters)
	s.tasks.Go(func() {
		defer counters.Close()
		select {
		case <-entry.ctx.Done():
		case <-time.After(grace):
		}
		if !entry.used.Load() && failedAttempts(counters) != before {
			reason := "the host is allowed, but it seems to have been wanted on another port"
			s.report.failure(refuse(target{host: entry.host}, reason, "--domain "+entry.host.String()+":PORT"))
		}
	})
}

// failedAttempts reads a counter from a table in which a line of names is followed by a line of values.
func failedAttempts(counters io.ReaderAt) string {
	table, _ := io.ReadAll(io.NewSectionReader(counters, 0, everything))
	_, rest, _ := strings.Cut(string(table), "\nTcp:")
	names, rest, _ := strings.Cut(rest, "\nTcp:")
	column, values := slices.Index(strings.Fields(names), "AttemptFails"), strings.Fields(rest)
	if column < 0 || column >= len(values) {
		return ""
	}
	return values[column]
}
