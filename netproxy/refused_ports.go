package netproxy

import (
	"maps"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"paddock/internal/system/hostinfo"
)

// localPorts records how the sandbox's own loopback answered the command. A refused connection alone means nothing,
// because a test may poll its own server until that is up. A port counts only while nothing inside has ever served it.
type localPorts struct {
	mu              sync.Mutex
	served, refused map[uint16]bool
	dead            []uint16 // see Server.DeadPorts
}

func (l *localPorts) markServed(port uint16) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.served[port] = true
	delete(l.refused, port)
}

func (l *localPorts) isServed(port uint16) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.served[port]
}

// markRefused reports whether the port is new among those that count.
func (l *localPorts) markRefused(port uint16) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.served[port] || l.refused[port] || len(l.refused) == maxReports {
		return false
	}
	l.refused[port] = true
	return true
}

func (l *localPorts) unserved() []uint16 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.refused))
}

// watchRefusedPorts names the ports of the connections that the kernel refuses inside. That is only a diagnosis, so the
// run goes on without it on a machine that does not let paddock join the sandbox's namespaces.
func (s *Server) watchRefusedPorts() {
	// paddock's own attempts to reach a published port are refused too, and so is a resolver that tries TCP.
	for _, port := range append([]uint16{dnsPort}, s.config.Publish...) {
		s.local.markServed(port)
	}
	refused := make(chan struct{}, 1)
	tap, err := openHandshakeTap(s.inside.namespace.PID(), func(h handshake) {
		switch addr, port := h.server.Addr(), h.server.Port(); {
		case h.accepted:
			s.local.markServed(port)
		case isStubAddr(addr):
			if name := s.names.hostForAddr(host{addr: addr}); name.name != "" {
				s.report.failure(s.policy.decide(attempt{target: target{name, port}}).err())
			}
		case (addr == loopback4() || addr == netip.IPv6Loopback()) && s.local.markRefused(port):
			select {
			case refused <- struct{}{}:
			default:
			}
		}
	})
	if err != nil {
		return
	}
	s.tasks.Go(func() {
		s.noticeRefusedPorts(refused)
		tap.close()
		s.reportRefusedPorts()
	})
}

// noticeRefusedPorts speaks while the command runs, because a development server that cannot reach its database often
// keeps running. It first gives a server inside the time to start. It returns when the Server stops.
func (s *Server) noticeRefusedPorts(refused <-chan struct{}) {
	const grace = 3 * time.Second
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-refused:
		}
		before := s.local.unserved()
		select {
		case <-s.ctx.Done():
			return
		case <-time.After(grace):
		}
		outside := hostinfo.ListeningPorts(os.Getpid())
		for _, port := range s.local.unserved() {
			if slices.Contains(before, port) && slices.Contains(outside, port) {
				s.report.notice("%v", s.report.withCommand(s.localRefusal(port)))
			}
		}
	}
}

// reportRefusedPorts gives the final account, once the command can start no more servers.
func (s *Server) reportRefusedPorts() {
	ports := s.local.unserved()
	if len(ports) == 0 {
		return
	}
	outside := hostinfo.ListeningPorts(os.Getpid())
	for _, port := range ports {
		if slices.Contains(outside, port) {
			s.report.failure(s.localRefusal(port))
		} else {
			s.local.dead = append(s.local.dead, port)
		}
	}
}

// localRefusal describes a refused connection to a port on which something listens outside the sandbox.
func (s *Server) localRefusal(port uint16) error {
	t := target{host{name: "localhost"}, port}
	switch _, denied := s.policy.denyRule(t); {
	case denied:
		return s.policy.decide(attempt{target: t}).err()
	case s.config.isApprovalPort(port):
		return refuse(t, "that port is kept for paddock's approval page", "")
	}
	return refuse(t, "a server listens there on this machine, but the sandbox has a localhost of its own", flagFor(t))
}

// DeadPorts returns the ports of localhost that refused the command, and on which nothing listens outside the sandbox
// either. Those connections would also have failed with no sandbox. It may be called only after Close.
func (s *Server) DeadPorts() []uint16 { return s.local.dead }
