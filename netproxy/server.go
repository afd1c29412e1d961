package netproxy

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Server serves one sandbox.
type Server struct {
	config Config
	policy policy
	report *reporter
	inside *inside
	names  nameTable
	pipes  pipePool
	snmp   snmpCounters

	// Tests replace these.
	lookup           func(ctx context.Context, network, name string) ([]netip.Addr, error)
	dial             func(ctx context.Context, network, address string) (net.Conn, error)
	trustedCAs       func() *x509.CertPool
	handshakeTimeout time.Duration
	flushTimeout     time.Duration

	ctx         context.Context
	stop        context.CancelFunc
	tasks       sync.WaitGroup
	closing     context.Context // is cancelled when Close begins
	beginClose  context.CancelFunc
	accepting   sync.RWMutex // read-held for each listener that may have connections waiting
	connections atomic.Int32
	unflushed   atomic.Int32 // connections that may still hold bytes which the command believes it has sent
}

// Serve opens the proxy, the DNS stub and the ports that config names, and serves them until Close. The command may
// start as soon as Serve returns.
func Serve(config Config, namespace Namespace) (*Server, error) {
	s := newServer(config, namespace)
	if err := s.open(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newServer(config Config, namespace Namespace) *Server {
	s := &Server{
		config: config, policy: newPolicy(config), report: newReporter(config), inside: &inside{namespace: namespace},
		lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext, trustedCAs: sync.OnceValue(config.trustedCAs),
		handshakeTimeout: handshakeTimeout, flushTimeout: flushTimeout,
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.closing, s.beginClose = context.WithCancel(s.ctx)
	return s
}

func (s *Server) open() error {
	if err := s.checkPorts(); err != nil {
		return err
	}
	s.watchForUnknownAddress()
	if s.config.Filtered {
		listener, err := s.inside.listen(netip.AddrPortFrom(loopback4(), proxyPort))
		if err != nil {
			return fmt.Errorf("open the proxy in the sandbox: %w", err)
		}
		s.accept(s.ctx, listener, s.serveProxy)
	}
	s.openDNS()
	if err := s.openAddresses(); err != nil {
		return err
	}
	return s.openPublished()
}

// Close ends every connection and frees every port. It first waits, for at most half a second, to deliver what the
// command sent just before it exited, as the kernel would if there were no sandbox.
func (s *Server) Close() error {
	start := time.Now()
	s.beginClose()
	s.accepting.Lock()
	s.accepting.Unlock() //nolint:staticcheck // the lock only waits for the accept loops to end
	for s.unflushed.Load() > 0 && time.Since(start) < s.flushTimeout {
		time.Sleep(100 * time.Microsecond)
	}
	s.stop()
	s.tasks.Wait()
	s.pipes.close()
	s.snmp.Close()
	return nil
}

// closeWith closes c when ctx ends, or earlier if the returned function is called. That function returns only once c is
// closed.
func closeWith(ctx context.Context, c io.Closer) func() {
	closeOnce := sync.OnceFunc(func() { c.Close() })
	forget := context.AfterFunc(ctx, closeOnce)
	return func() {
		forget()
		closeOnce()
	}
}
