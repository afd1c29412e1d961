package netproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"
)

// route is an open connection towards a target.
type route struct {
	net.Conn
	target target
	proxy  *upstream // set when the other end is a proxy that expects plain HTTP requests, and not the target itself
	secure bool      // paddock itself speaks TLS to the target
}

// connect judges a target and opens a connection to it. plainHTTP promises that only HTTP requests will follow.
func (s *Server) connect(t target, plainHTTP bool) (route, error) {
	s.names.markUsed(t.host)
	reach, err := s.policy.judge(t)
	if err != nil {
		return route{}, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, dialTimeout)
	defer cancel()
	if proxy, err := s.config.upstreamFor(t, plainHTTP); proxy != nil || err != nil {
		var r route
		if err == nil {
			r, err = s.connectThrough(ctx, proxy, t, plainHTTP)
		}
		if err != nil {
			// The command cannot know of this proxy, so the user is told.
			if err = (unreachableError{t, err}); s.ctx.Err() == nil {
				s.report.notice("%v", err)
			}
		}
		return r, err
	}
	addrs, err := s.resolve(ctx, t, reach)
	if err != nil {
		return route{}, err
	}
	conn, err := s.dialFirst(ctx, addrs, t.port)
	if err != nil {
		return route{}, unreachableError{t, err}
	}
	return route{Conn: conn, target: t}, nil
}

// unreachableError is a failure of the network, and not a refusal.
type unreachableError struct {
	target target
	cause  error
}

// Error leaves out the addresses of the host's resolver and routes, which are not the sandbox's to know.
func (e unreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %s", e.target, briefly(e.cause))
}

func briefly(err error) string {
	switch err := err.(type) { //nolint:errorlint // an error that was wrapped on purpose keeps its words
	case *net.DNSError:
		if err.IsNotFound {
			return "no such host"
		}
		return "its name could not be looked up"
	case *net.OpError:
		return briefly(err.Err)
	case *os.SyscallError:
		return briefly(err.Err)
	}
	return err.Error()
}

// resolve looks a target up once and returns the addresses that may be dialled, so a second answer has no say.
func (s *Server) resolve(ctx context.Context, t target, reach class) (permitted []netip.Addr, err error) {
	var addrs []netip.Addr
	switch {
	case t.host.addr.IsValid():
		addrs = []netip.Addr{t.host.addr}
	case t.host.isLocalhost():
		addrs = []netip.Addr{loopback4(), netip.IPv6Loopback()}
	default:
		if addrs, err = s.lookup(ctx, "ip", t.host.name); err != nil {
			return nil, unreachableError{t, err}
		}
	}
	var refusal error
	for _, addr := range addrs {
		addr = addr.Unmap().WithZone("")
		if err := s.policy.judgeAddress(t, reach, addr); err != nil {
			refusal = cmp.Or(refusal, err)
		} else {
			permitted = append(permitted, addr)
		}
	}
	if len(permitted) == 0 {
		return nil, cmp.Or[error](refusal, unreachableError{t, errors.New("it has no address")})
	}
	return permitted, nil
}

// dialFirst returns the first connection that opens. Each address has a head start on the next, as in RFC 8305.
func (s *Server) dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	const headStart = 250 * time.Millisecond
	first := netip.AddrPortFrom(addrs[0], port).String()
	if len(addrs) == 1 {
		return s.dial(ctx, "tcp", first)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	firstFailed := make(chan struct{})
	var other net.Conn
	var otherErr error
	otherDone := make(chan struct{})
	go func() {
		defer close(otherDone)
		select {
		case <-ctx.Done():
			otherErr = ctx.Err()
			return
		case <-firstFailed:
		case <-time.After(headStart):
		}
		if other, otherErr = s.dialFirst(ctx, addrs[1:], port); otherErr == nil {
			cancel()
		}
	}()
	conn, err := s.dial(ctx, "tcp", first)
	if err == nil {
		cancel()
	} else {
		close(firstFailed)
	}
	<-otherDone
	switch {
	case otherErr != nil:
		return conn, err
	case err == nil:
		conn.Close()
	}
	return other, nil
}
