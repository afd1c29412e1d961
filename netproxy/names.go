package netproxy

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Names are given addresses in 127.128.0.0/9, away from the loopback addresses that people use.
const standInBits = 23

func isStandIn(addr netip.Addr) bool {
	return addr.Is4() && addr.IsLoopback() && addr.As4()[1] >= 128
}

// standIn is the loopback address at which a name is reached from inside.
type standIn struct {
	host    host
	addr    netip.Addr
	ports   []uint16 // those with a listener
	asked   time.Time
	used    atomic.Bool // a connection has come for it
	ctx     context.Context
	release context.CancelFunc
}

type nameTable struct {
	mu     sync.Mutex
	byHost map[host]*standIn
	given  uint32
}

// addressFor returns an allowed name's address, with its listeners open. They are bound to that address alone, and
// only once it is asked for, so that they are in the way of a server inside as little as can be.
func (s *Server) addressFor(h host, now time.Time) (netip.Addr, error) {
	s.names.mu.Lock()
	defer s.names.mu.Unlock()
	entry, err := s.names.entry(s.ctx, h, now)
	if err != nil {
		return netip.Addr{}, err
	}
	if entry.ports == nil {
		s.watchForWrongPort(entry)
	}
	// These three listen even where they are not allowed, so that the refusal can be reported with its flag.
	for _, port := range append(s.policy.ports(h), sshPort, httpPort, httpsPort) {
		if slices.Contains(entry.ports, port) {
			continue
		}
		t := target{h, port}
		listener, err := s.inside.listen(netip.AddrPortFrom(entry.addr, port))
		if errors.Is(err, unix.EADDRINUSE) {
			s.report.notice("%s is reachable only by the proxy: a server inside has port %d on every address, and not on 127.0.0.1 alone", t, port)
			continue
		} else if err != nil {
			return netip.Addr{}, fmt.Errorf("a name cannot be served inside: %s", explain(err))
		}
		entry.ports = append(entry.ports, port)
		s.accept(entry.ctx, listener, func(c *client) { s.serveDirect(c, t) })
	}
	return entry.addr, nil
}

func (n *nameTable) entry(ctx context.Context, h host, now time.Time) (*standIn, error) {
	entry := n.byHost[h]
	if entry == nil {
		if len(n.byHost) == maxNames && !n.forgetOldest(now) {
			return nil, fmt.Errorf("refused a lookup: the limit is %d different names a minute", maxNames)
		}
		n.given = n.given%(1<<standInBits-2) + 1
		entry = &standIn{host: h, addr: netip.AddrFrom4([4]byte{127, 128 | byte(n.given>>16), byte(n.given >> 8), byte(n.given)})}
		entry.ctx, entry.release = context.WithCancel(ctx)
		if n.byHost == nil {
			n.byHost = map[host]*standIn{}
		}
		n.byHost[h] = entry
	}
	entry.asked = now
	return entry, nil
}

func (n *nameTable) forgetOldest(now time.Time) bool {
	var oldest *standIn
	for _, entry := range n.byHost {
		if oldest == nil || entry.asked.Before(oldest.asked) {
			oldest = entry
		}
	}
	if now.Sub(oldest.asked) < nameLifetime {
		return false
	}
	oldest.release()
	delete(n.byHost, oldest.host)
	return true
}

func (n *nameTable) markUsed(h host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if entry := n.byHost[h]; entry != nil {
		entry.used.Store(true)
	}
}

// behind puts a name back in the place of its stand-in, for a client that looks it up and then asks the proxy.
func (n *nameTable) behind(t target) target {
	if !isStandIn(t.host.addr) {
		return t
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, entry := range n.byHost {
		if entry.addr == t.host.addr {
			return target{entry.host, t.port}
		}
	}
	return t
}
