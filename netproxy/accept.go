package netproxy

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// accept hands each of a listener's connections to serve. The end of ctx closes the listener, but not those.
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
				s.acceptWaiting(listener, serve)
				return
			case err != nil:
				s.report.notice("a connection has to wait: %v", errors.Unwrap(err))
				time.Sleep(10 * time.Millisecond)
			default:
				s.admit(conn, serve)
			}
		}
	})
}

// acceptWaiting empties the kernel's queue. A command can connect, write and end before its connection is accepted.
func (s *Server) acceptWaiting(listener *net.TCPListener, serve func(*client)) {
	_ = listener.SetDeadline(time.Now().Add(s.flushTimeout))
	for hasWaiting(listener) {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		s.admit(conn, serve)
	}
}

func hasWaiting(listener *net.TCPListener) (waiting bool) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			// For a listener, the kernel reports the length of its queue in this field.
			info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
			waiting = err == nil && info.Unacked > 0
		})
	}
	return waiting
}

func (s *Server) admit(conn *net.TCPConn, serve func(*client)) {
	if s.connections.Add(1) > maxConnections {
		s.connections.Add(-1)
		s.report.notice("refused a connection: the limit is %d open at once", maxConnections)
		reset(conn)
		return
	}
	c := &client{TCPConn: conn, unflushed: &s.unflushed}
	c.holdClose(true)
	s.tasks.Go(func() {
		defer s.connections.Add(-1)
		defer c.holdClose(false)
		defer closeWith(s.ctx, conn)()
		serve(c)
	})
}
