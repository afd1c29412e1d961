package netproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// outflow is the direction of a connection that leads out of the sandbox. The sockets between the command and its peer
// hold megabytes, all of which the command believes it has sent.
type outflow struct {
	from net.Conn // inside
	to   net.Conn // outside; nil until that is connected

	acked   uint64    // how much the peer had taken when flush last looked
	movedAt time.Time // when flush saw that change
}

// outflows holds those that may have bytes which paddock has not yet handed to the socket outside. From there on, the
// kernel delivers them even after paddock has exited.
type outflows struct {
	mu      sync.Mutex // also guards the fields of each outflow
	pending map[*outflow]bool
}

func (o *outflows) set(flow *outflow, pending bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !pending {
		delete(o.pending, flow)
		return
	}
	if o.pending == nil {
		o.pending = map[*outflow]bool{}
	}
	o.pending[flow] = true
}

func (o *outflows) connect(flow *outflow, to net.Conn) {
	o.mu.Lock()
	defer o.mu.Unlock()
	flow.to = to
}

// flush returns when each outflow has ended or has been given up. Its error is about the first that lost bytes.
func (s *Server) flush(ctx context.Context) (err error) {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		left, lost := s.dropStalled(ctx.Err() != nil)
		if err = cmp.Or(err, lost); left == 0 {
			return err
		}
		time.Sleep(pause)
	}
}

// dropStalled gives up the outflows that are past their limit, or all of them, and returns how many are left.
func (s *Server) dropStalled(all bool) (left int, err error) {
	s.outflows.mu.Lock()
	defer s.outflows.mu.Unlock()
	for flow := range s.outflows.pending {
		from, to := queuesOf(flow.from), queuesOf(flow.to)
		if to.acked != flow.acked || flow.movedAt.IsZero() {
			flow.acked, flow.movedAt = to.acked, time.Now()
		}
		limit := s.flushTimeout
		if to.unsent > 0 {
			limit = s.stallTimeout
		}
		if !all && time.Since(flow.movedAt) < limit {
			continue
		}
		delete(s.outflows.pending, flow)
		if from.unread == 0 && to.unsent == 0 {
			continue
		}
		why := fmt.Sprintf("it read nothing for %v", limit)
		if all {
			why = "the run was stopped"
		}
		peer := flow.from.LocalAddr()
		if flow.to != nil {
			peer = flow.to.RemoteAddr()
			reset(transport(flow.to))
		}
		err = cmp.Or(err, fmt.Errorf("%s did not get all that the command sent: %s, so the connection was reset", peer, why))
	}
	return len(s.outflows.pending), err
}

// queues is what the kernel says of a TCP socket. It is zero for one that is nil or closed.
type queues struct {
	unread, unsent int
	acked          uint64
}

func queuesOf(conn net.Conn) (q queues) {
	if raw, ok := rawSocket(transport(conn)); ok {
		_ = raw.Control(func(fd uintptr) {
			q.unread, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
			q.unsent, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
				q.acked = info.Bytes_acked
			}
		})
	}
	return q
}

// transport returns the TCP connection below any layers of TLS.
func transport(conn net.Conn) net.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		return transport(secure.NetConn())
	}
	return conn
}
