package netproxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

func (s *Server) checkPorts() error {
	for _, port := range slices.Concat(s.config.Publish, s.config.Forward) {
		switch {
		case port == 0:
			return errors.New("port 0 can be neither published nor forwarded")
		case port == proxyPort && s.config.Filtered:
			return ui.Hint(fmt.Errorf("port %d is paddock's own proxy inside the sandbox", port), "use another port")
		case slices.Contains(s.config.Publish, port) && s.isForwarded(port):
			err := fmt.Errorf("port %d is both published from the sandbox and forwarded into it", port)
			return ui.Hint(err, "--publish is for a server inside, and --forward for a server on this machine: keep one")
		}
	}
	return nil
}

// isForwarded reports whether the port, on the sandbox's loopback, leads to this machine's loopback.
func (s *Server) isForwarded(port uint16) bool {
	return slices.ContainsFunc(s.policy.addressTargets(), func(t target) bool { return t.host.isLoopback() && t.port == port })
}

// openAddresses listens inside at each address that a rule or --forward names. A client connects to those without
// asking the DNS stub, so the listeners must be open from the start.
func (s *Server) openAddresses() error {
	opened := map[netip.AddrPort]bool{}
	// Forwarded ports are last in the list. They are opened first, because only their failure stops the run.
	for _, t := range slices.Backward(s.policy.addressTargets()) {
		err := s.openAddress(t, opened)
		if err != nil && t.host.isLocalhost() && slices.Contains(s.config.Forward, t.port) {
			return fmt.Errorf("forward port %d: %s", t.port, explainSocketError(err))
		} else if err != nil {
			s.report.notice("%s is reachable only by the proxy: %s", t, explainSocketError(err))
		}
	}
	return nil
}

func (s *Server) openAddress(t target, opened map[netip.AddrPort]bool) error {
	listen := func(addr netip.Addr) error {
		at := netip.AddrPortFrom(addr, t.port)
		if opened[at] {
			return nil
		}
		opened[at] = true
		listener, err := s.inside.listen(at)
		if err == nil {
			s.accept(s.ctx, listener, func(c *client) { s.serveDirect(c, t) })
		}
		return err
	}
	addr := t.host.addr
	if t.host.isLocalhost() {
		// A kernel may have no IPv6.
		_ = listen(netip.IPv6Loopback())
		addr = loopback4()
	}
	if !addr.IsLoopback() {
		if err := s.addAddress(addr); err != nil {
			return err
		}
	}
	return listen(addr)
}

// addAddress lets paddock listen inside at the address of another machine.
func (s *Server) addAddress(addr netip.Addr) error {
	// With an IPv6 address and no IPv4 address but 127.0.0.1, glibc would stop asking for the A records of names.
	return errors.Join(s.inside.addAddress(addr), s.inside.addAddress(loopback4().Next()))
}

func (s *Server) openPublished() error {
	for _, port := range slices.Compact(slices.Sorted(slices.Values(s.config.Publish))) {
		switch err := s.publish(s.ctx, port); {
		case errors.Is(err, unix.EADDRINUSE):
			err = fmt.Errorf("cannot publish port %d: it is already in use on this machine", port)
			return ui.Hint(err, "stop what listens there (ss -ltnp 'sport = %d' names it), or use another port", port)
		case errors.Is(err, unix.EACCES):
			return ui.Hint(fmt.Errorf("cannot publish port %d: only root may listen there", port), "use a port from 1024 up")
		case err != nil:
			return fmt.Errorf("cannot publish port %d: %w", port, err)
		}
	}
	if s.config.PublishAuto {
		s.tasks.Go(s.publishAuto)
	} else {
		s.tasks.Go(s.nameUnpublished)
	}
	return nil
}

// publish forwards a port on this machine's 127.0.0.1 to the same port inside the sandbox, until ctx ends.
func (s *Server) publish(ctx context.Context, port uint16) error {
	listener, err := net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(loopback4(), port)))
	if err != nil {
		return err
	}
	s.accept(ctx, listener, func(c *client) {
		c.setUnflushed(false)
		for _, addr := range []netip.Addr{loopback4(), netip.IPv6Loopback()} {
			if conn, err := s.inside.dial(s.ctx, netip.AddrPortFrom(addr, port)); err == nil {
				s.relayPublished(c, conn)
				return
			}
		}
		reset(c.TCPConn)
	})
	return nil
}

// relayPublished relays a connection into the sandbox. It makes Shutdown wait for the response, because the server
// inside may answer and exit at once.
func (s *Server) relayPublished(c *client, conn net.Conn) {
	response := &outflow{from: conn, to: c.TCPConn}
	s.outflows.set(response, true)
	pair := s.newConnPair(c, serverConn{Conn: conn})
	s.tasks.Go(func() {
		<-pair.done
		s.outflows.set(response, false)
	})
	pair.relay()
}
