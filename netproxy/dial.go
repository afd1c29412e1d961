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

// serverConn is an open connection to a target, or to the upstream proxy that leads there.
type serverConn struct {
	net.Conn
	target target
	proxy  *upstream // set when the other end is a proxy that expects plain HTTP requests, and not the target itself
	secure bool      // paddock itself speaks TLS to the target
}

// connect checks a target against the rules and opens a connection to it. Every connection out of the sandbox is made
// here. With plainHTTP, the caller promises to send only HTTP requests, which an upstream proxy takes without CONNECT.
// If no rule decides, it waits for the user's answer.
func (s *Server) connect(t target, plainHTTP bool) (serverConn, error) {
	for {
		if conn, err := s.connectByRules(s.policy, t, plainHTTP); !s.awaitRule(err) {
			return conn, err
		}
	}
}

func (s *Server) connectByRules(p policy, t target, plainHTTP bool) (serverConn, error) {
	if err := p.decide(attempt{target: t}).err(); err != nil {
		return serverConn{}, err
	}
	ctx, cancel := context.WithTimeout(s.ctx, dialTimeout)
	defer cancel()
	if proxy, err := s.config.upstreamFor(t, plainHTTP); proxy != nil || err != nil {
		var r serverConn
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
	addrs, err := s.resolve(ctx, p, t)
	if err != nil {
		return serverConn{}, err
	}
	conn, err := s.dialFirst(ctx, addrs, t.port)
	if err != nil {
		return serverConn{}, unreachableError{t, err}
	}
	return serverConn{Conn: conn, target: t}, nil
}

// unreachableError is a failure of the network, and not a refusal.
type unreachableError struct {
	target target
	cause  error
}

// Error leaves out the addresses of this machine's resolver and routes, which are not the sandbox's to know.
func (e unreachableError) Error() string {
	return fmt.Sprintf("cannot reach %s: %s", e.target, withoutAddresses(e.cause))
}

// withoutAddresses returns the text of a network error, less the addresses that package net adds to it.
func withoutAddresses(err error) string {
	switch err := err.(type) { //nolint:errorlint // an error that was wrapped on purpose keeps its words
	case *net.DNSError:
		if err.IsNotFound {
			return "no such host"
		}
		return "its name could not be looked up"
	case *net.OpError:
		return withoutAddresses(err.Err)
	case *os.SyscallError:
		return withoutAddresses(err.Err)
	}
	return err.Error()
}

// resolve looks a target up and returns those of its addresses that the policy allows. The caller dials these addresses
// and not the name, so a second DNS answer cannot swap in one that was never checked (DNS rebinding).
func (s *Server) resolve(ctx context.Context, p policy, t target) (permitted []netip.Addr, err error) {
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
		if err := p.decide(attempt{target: t, resolved: addr}).err(); err != nil {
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

// dialFirst returns the first connection that opens. It tries the next address when one fails or is slow, as in RFC
// 8305 (Happy Eyeballs).
func (s *Server) dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	const attemptDelay = 250 * time.Millisecond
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
		case <-time.After(attemptDelay):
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
