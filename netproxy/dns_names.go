package netproxy

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// The DNS stub gives out addresses in 127.128.0.0/9, away from the loopback addresses that people use.
const stubAddrBits = 23

func isStubAddr(addr netip.Addr) bool {
	return addr.Is4() && addr.IsLoopback() && addr.As4()[1] >= 128
}

// stubName is an allowed name and the loopback address that the DNS stub gave it. Each name has its own address, so the
// address at which a connection arrives tells which host the client wants.
type stubName struct {
	host       host
	addr       netip.Addr
	ports      []uint16 // the ports that have a listener at addr
	lastLookup time.Time
	ctx        context.Context
	release    context.CancelFunc
}

// nameTable holds the names that have an address, at most maxNames of them.
type nameTable struct {
	mu     sync.Mutex
	byHost map[host]*stubName
	issued uint32 // the number of the last address given out
}

// addressFor returns an allowed name's loopback address, after opening a listener there on each of ports. A listener
// stops a server inside from binding that port on all addresses, so none is opened before the name is looked up.
func (s *Server) addressFor(h host, ports []uint16, now time.Time) (netip.Addr, error) {
	s.names.mu.Lock()
	defer s.names.mu.Unlock()
	entry, err := s.names.entry(s.ctx, h, now)
	if err != nil {
		return netip.Addr{}, err
	}
	// Ports 22, 80 and 443 get a listener even if they are not allowed, so that paddock sees the attempt and can report
	// the flag that would allow it.
	for _, port := range slices.Concat(ports, []uint16{sshPort, httpPort, httpsPort}) {
		if slices.Contains(entry.ports, port) {
			continue
		}
		t := target{h, port}
		listener, err := s.inside.listen(netip.AddrPortFrom(entry.addr, port))
		if errors.Is(err, unix.EADDRINUSE) {
			s.report.notice("%s is reachable only by the proxy: a server inside has port %d on every address, and not on 127.0.0.1 alone", t, port)
			continue
		} else if err != nil {
			return netip.Addr{}, fmt.Errorf("cannot make a host name reachable in the sandbox: %s", explainSocketError(err))
		}
		entry.ports = append(entry.ports, port)
		s.accept(entry.ctx, listener, func(c *client) { s.serveDirect(c, t) })
	}
	return entry.addr, nil
}

// entry finds a name in the table, or gives it the next address. The caller holds n.mu.
func (n *nameTable) entry(ctx context.Context, h host, now time.Time) (*stubName, error) {
	entry := n.byHost[h]
	if entry == nil {
		if len(n.byHost) == maxNames && !n.forgetOldest(now) {
			return nil, fmt.Errorf("refused a lookup: the limit is %d different names a minute", maxNames)
		}
		n.issued = n.issued%(1<<stubAddrBits-2) + 1
		entry = &stubName{host: h, addr: netip.AddrFrom4([4]byte{127, 128 | byte(n.issued>>16), byte(n.issued >> 8), byte(n.issued)})}
		entry.ctx, entry.release = context.WithCancel(ctx)
		if n.byHost == nil {
			n.byHost = map[host]*stubName{}
		}
		n.byHost[h] = entry
	}
	entry.lastLookup = now
	return entry, nil
}

func (n *nameTable) listensAt(t target) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	entry := n.byHost[t.host]
	return entry != nil && slices.Contains(entry.ports, t.port)
}

// forgetOldest makes room by dropping the name that was looked up longest ago, unless a client may still have it
// cached.
func (n *nameTable) forgetOldest(now time.Time) bool {
	var oldest *stubName
	for _, entry := range n.byHost {
		if oldest == nil || entry.lastLookup.Before(oldest.lastLookup) {
			oldest = entry
		}
	}
	if now.Sub(oldest.lastLookup) < nameLifetime {
		return false
	}
	oldest.release()
	delete(n.byHost, oldest.host)
	return true
}

// hostForAddr maps an address that the DNS stub gave out back to its host name, for clients that resolve a name first
// and then CONNECT to the address. Any other host is returned as it is.
func (n *nameTable) hostForAddr(h host) host {
	if !isStubAddr(h.addr) {
		return h
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, entry := range n.byHost {
		if entry.addr == h.addr {
			return entry.host
		}
	}
	return h
}
