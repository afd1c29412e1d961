package netproxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const defaultApprovalPort = 8787

// publishAuto implements --publish auto: it publishes each port for as long as something inside listens on it.
func (s *Server) publishAuto() {
	published := map[uint16]context.CancelFunc{}
	s.followListeners(100*time.Millisecond, 500*time.Millisecond, func(open []uint16) { s.republish(published, open) })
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
		switch {
		case published[port] != nil:
		case s.config.isApprovalPort(port):
			s.report.notice("port %d is not published: it is kept for paddock's approval page; to publish it all the same: %s",
				port, s.config.allowCommand(fmt.Sprint("--publish ", port)))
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
					err = fmt.Errorf("it is already in use on this machine, so localhost:%d does not lead to this command", port)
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
	return port == defaultApprovalPort || int(port) == chosen || c.HasApprovalPage != nil && c.HasApprovalPage(port)
}
