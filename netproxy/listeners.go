package netproxy

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"paddock/internal/system/hostinfo"
)

// followListeners calls update at each interval, with the ports that listen inside and are not taken care of.
func (s *Server) followListeners(interval time.Duration, update func(open []uint16)) {
	// One server can replace another between two checks and leave the counts as they were.
	const ticksToRescan = 20
	pid := s.inside.namespace.PID()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var counted string
	var open []uint16
	for tick := 0; ; tick++ {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		// To produce /proc/net/tcp the kernel walks a hash table of the whole machine, which can take 10 ms. Doing that
		// on every tick would keep a tenth of a core busy, so it waits for a change in the socket counts, which are
		// cheap.
		if counts := socketCounts(pid); counts != counted || tick%ticksToRescan == 0 {
			counted, open = counts, slices.DeleteFunc(hostinfo.ListeningPorts(pid), s.isTakenCareOf)
		}
		for _, port := range open {
			s.local.markServed(port)
		}
		update(open)
	}
}

// isTakenCareOf reports whether a port that listens inside is paddock's own, or is published by number.
func (s *Server) isTakenCareOf(port uint16) bool {
	return port == proxyPort && s.config.Filtered || s.isForwarded(port) || s.held.holds(port) || slices.Contains(s.config.Publish, port)
}

// nameUnpublished tells the user of a server that nothing outside can reach. Tools also listen for their own purposes,
// so it names only a port that stays open from one check to the next, and none that the kernel chose: such a port has
// another number in the next run.
func (s *Server) nameUnpublished() {
	const interval = time.Second
	const firstEphemeral, lastEphemeral = 32768, 60999 // in each new network namespace
	var before []uint16
	s.followListeners(interval, func(open []uint16) {
		for _, port := range open {
			if slices.Contains(before, port) && (port < firstEphemeral || port > lastEphemeral) {
				s.report.notice("port %d is not published, so only the sandbox can reach the server there; to publish it from the next run on: %s",
					port, s.config.allowCommand(fmt.Sprint("--publish ", port)))
			}
		}
		before = open
	})
}

func socketCounts(pid int) (counts string) {
	for _, name := range []string{"sockstat", "sockstat6"} {
		content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, name))
		for line := range strings.Lines(string(content)) {
			// "TCP: inuse 3 orphan 0 ...", where only the first number is the namespace's own.
			if fields := strings.Fields(line); len(fields) > 2 && strings.HasPrefix(line, "TCP") {
				counts += fields[2] + " "
			}
		}
	}
	return counts
}
