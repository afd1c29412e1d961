package netproxy

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// accept calls serve, in a goroutine, for each connection to listener. When ctx ends the listener is closed, but
// connections that were already accepted stay open.
func (s *Server) accept(ctx context.Context, listener *net.TCPListener, serve func(*client)) {
	s.accepting.RLock()
	s.tasks.Go(func() {
		defer s.accepting.RUnlock()
		defer closeWith(ctx, listener)()
		defer context.AfterFunc(s.closing, func() { _ = listener.SetDeadline(time.Now()) })()
		for {
			conn, err := listener.AcceptTCP()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case errors.Is(err, os.ErrDeadlineExceeded):
				s.acceptQueued(listener, serve)
				return
			case err != nil:
				s.report.notice("a connection has to wait: %v", errors.Unwrap(err))
				time.Sleep(10 * time.Millisecond)
			default:
				s.startClient(conn, serve)
			}
		}
	})
}

// acceptQueued accepts what is left in the kernel's queue when the Server closes. A command can connect, write and exit
// before its connection is accepted, and those bytes must still be delivered.
func (s *Server) acceptQueued(listener *net.TCPListener, serve func(*client)) {
	_ = listener.SetDeadline(time.Now().Add(s.flushTimeout))
	for hasQueued(listener) {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		s.startClient(conn, serve)
	}
}

func hasQueued(listener *net.TCPListener) (waiting bool) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			// For a listener, the kernel reports the length of its queue in this field.
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			waiting = err == nil && info.Unacked > 0
		})
	}
	return waiting
}

// startClient serves one connection, unless the limit on open connections has been reached.
func (s *Server) startClient(conn *net.TCPConn, serve func(*client)) {
	if s.connections.Add(1) > maxConnections {
		s.connections.Add(-1)
		s.report.notice("refused a connection: the limit is %d open at once", maxConnections)
		reset(conn)
		return
	}
	c := &client{TCPConn: conn, outflows: &s.outflows, outflow: outflow{from: conn}}
	c.setUnflushed(true)
	s.tasks.Go(func() {
		defer s.connections.Add(-1)
		defer c.setUnflushed(false)
		defer closeWith(s.ctx, conn)()
		serve(c)
	})
}
