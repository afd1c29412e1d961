package netproxy

import (
	"fmt"
	"slices"
	"time"

	"paddock/internal/system/hostinfo"
)

// followListeners calls update with the ports that listen inside and are not taken care of. The pause between the calls
// is shortest after a change, and grows to longest, so that an idle run costs next to nothing.
func (s *Server) followListeners(shortest, longest time.Duration, update func(open []uint16)) {
	pid := s.inside.namespace.PID()
	sleep := func(pause time.Duration) bool {
		select {
		case <-s.ctx.Done():
			return false
		case <-time.After(pause):
			return true
		}
	}
	if !sleep(shortest) { // a short run does not pay for the table
		return
	}
	table, err := openListenerTable(pid)
	if err == nil {
		defer table.close()
	}
	var open, before []uint16
	for pause := shortest; ; pause = min(pause+pause/32, longest) {
		if err == nil {
			open, err = table.ports()
		}
		if err != nil {
			open = hostinfo.ListeningPorts(pid)
		}
		open = slices.DeleteFunc(open, s.isTakenCareOf)
		for _, port := range open {
			s.local.markServed(port)
		}
		if update(open); !slices.Equal(open, before) {
			pause, before = shortest, open
		}
		if !sleep(pause) {
			return
		}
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
	const firstEphemeral, lastEphemeral = 32768, 60999 // in each new network namespace
	var before []uint16
	s.followListeners(time.Second, 5*time.Second, func(open []uint16) {
		for _, port := range open {
			if slices.Contains(before, port) && (port < firstEphemeral || port > lastEphemeral) {
				s.report.notice("port %d is not published, so only the sandbox can reach the server there; to publish it from the next run on: %s",
					port, s.config.allowCommand(fmt.Sprint("--publish ", port)))
			}
		}
		before = open
	})
}
