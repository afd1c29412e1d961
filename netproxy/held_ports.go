package netproxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/system/hostinfo"
)

// heldPorts are the listeners that BeforeConnect has opened at addresses and at ports of localhost.
type heldPorts struct {
	mu     sync.Mutex
	isOpen map[target]bool // false for one that has been closed again
	opened int
}

// BeforeConnect is told of a TCP connection that the command is about to make, and which waits until it returns. The
// kernel would refuse that connection at once unless paddock listens there, so BeforeConnect starts to listen if the
// user can be asked, or has just allowed it. Listening any earlier would take the port from a server inside.
//
// No protection depends on to being true: what arrives at the listener goes through the policy like all else.
func (s *Server) BeforeConnect(to netip.AddrPort) {
	t := target{s.names.hostForAddr(host{addr: to.Addr().Unmap()}), to.Port()}
	isStubName := t.host.name != ""
	switch addr := t.host.addr; {
	case addr == loopback4() || addr == netip.IPv6Loopback() || addr.IsUnspecified():
		t.host = host{name: "localhost"}
	case addr.IsLoopback():
		return
	}
	s.held.mu.Lock()
	defer s.held.mu.Unlock()
	isOpen, wasOpen := s.held.isOpen[t]
	if isOpen || t.port == 0 || s.held.opened == maxHeldPorts || s.closing.Err() != nil ||
		t.host.isLocalhost() && (t.port == proxyPort || !wasOpen && s.local.isServed(t.port)) {
		return
	}
	if isStubName && s.names.listensAt(t) {
		return
	}
	if d := s.decideAfresh(attempt{target: t}); !d.allowed && !s.wouldAsk(d) {
		return
	}
	if isStubName {
		s.held.opened++
		_, _ = s.addressFor(t.host, []uint16{t.port}, time.Now())
	} else if listeners := s.listenAt(t); len(listeners) > 0 {
		s.held.opened++
		s.held.isOpen[t] = true
		s.serveHeld(t, listeners)
	}
}

// listenAt opens no listener if a server inside has the port, or paddock itself.
func (s *Server) listenAt(t target) (listeners []*net.TCPListener) {
	addrs := []netip.Addr{loopback4(), netip.IPv6Loopback()}
	if !t.host.isLocalhost() {
		if addrs = []netip.Addr{t.host.addr}; s.addAddress(t.host.addr) != nil {
			return nil
		}
	}
	for _, addr := range addrs {
		listener, err := s.inside.listen(netip.AddrPortFrom(addr, t.port))
		if err == nil {
			listeners = append(listeners, listener)
		} else if errors.Is(err, unix.EADDRINUSE) {
			for _, listener := range listeners {
				listener.Close()
			}
			return nil
		}
	}
	return listeners
}

// serveHeld serves the listeners until the user says no. The port is then free for a server inside again.
func (s *Server) serveHeld(t target, listeners []*net.TCPListener) {
	ctx, stop := context.WithCancel(s.ctx)
	release := sync.OnceFunc(func() {
		s.held.mu.Lock()
		defer s.held.mu.Unlock()
		stop()
		for _, listener := range listeners {
			listener.Close()
		}
		s.held.isOpen[t] = false
	})
	for _, listener := range listeners {
		s.accept(ctx, listener, func(c *client) {
			if err := s.awaitHost(t); err != nil {
				release()
				s.resetAndReport(c, err)
				return
			}
			s.serveDirect(c, t)
		})
	}
}

// holds reports whether a port that listens inside is one that BeforeConnect opened.
func (h *heldPorts) holds(port uint16) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.isOpen[target{host{name: "localhost"}, port}]
}

// listensOutside reports whether a server listens at a port of this machine's localhost. The kernel's table of sockets
// takes milliseconds to read, which a test suite would pay for each of its own servers. So a port that can be bound,
// as none with a listener can, is ruled out first.
func listensOutside(port uint16) bool {
	canBind := func(addr netip.Addr) bool {
		domain, address := sockaddr(netip.AddrPortFrom(addr, port))
		fd, err := unix.Socket(domain, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			defer unix.Close(fd)
			// With this option, a server that starts at this moment can bind the port too.
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
			err = unix.Bind(fd, address)
		}
		return !errors.Is(err, unix.EADDRINUSE) && !errors.Is(err, unix.EACCES)
	}
	if canBind(loopback4()) && canBind(netip.IPv6Loopback()) {
		return false
	}
	return slices.Contains(hostinfo.ListeningPorts(os.Getpid()), port)
}
