package netproxy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/system/hostinfo"
)

const defaultApprovalPort = 8787

// followListeners implements --publish auto: it publishes each port for as long as something inside listens on it.
func (s *Server) followListeners() {
	const interval, ticksToRescan = 100 * time.Millisecond, 20
	pid := s.inside.namespace.PID()
	published := map[uint16]context.CancelFunc{}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var counted string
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
			counted = counts
			s.republish(published, hostinfo.ListeningPorts(pid))
		}
	}
}

// republish makes the published ports match the ports that are open inside.
func (s *Server) republish(published map[uint16]context.CancelFunc, open []uint16) {
	for port, withdraw := range published {
		if !slices.Contains(open, port) {
			withdraw()
			delete(published, port)
		}
	}
	for _, port := range open {
		ours := port == proxyPort && s.config.Filtered || s.isForwarded(port) || slices.Contains(s.config.Publish, port)
		switch {
		case ours || published[port] != nil:
		case s.config.isApprovalPort(port):
			s.report.notice("port %d is not published: it is kept for paddock's approval page, unless --publish %[1]d asks for it", port)
		case s.config.isUpstreamPort(port):
			s.report.notice("port %d is not published: it is the port of your upstream proxy", port)
		case len(published) == maxAutoPorts:
			s.report.notice("some ports are not published: the limit of --publish auto is %d", maxAutoPorts)
		default:
			ctx, withdraw := context.WithCancel(s.ctx)
			published[port] = withdraw
			if err := s.publish(ctx, port); err != nil {
				withdraw()
				delete(published, port)
				if errors.Is(err, unix.EADDRINUSE) {
					err = errors.New("it is already in use on this machine")
				}
				s.report.notice("port %d is not published: %v", port, err)
			}
		}
	}
}

// isApprovalPort reports whether port is that of the page on which the user approves MCP calls. A command that could
// publish it could serve a fake page, to which the user's browser would send the real page's token.
func (c Config) isApprovalPort(port uint16) bool {
	_, text := c.getenv("PADDOCK_APPROVE_PORT")
	chosen, _ := strconv.Atoi(text)
	return port == defaultApprovalPort || int(port) == chosen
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
