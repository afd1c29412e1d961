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

	"paddock/internal/progress"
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
	local  localPorts
	asking asking
	held   heldPorts

	inspector *inspector

	// Tests replace these.
	lookup           func(ctx context.Context, network, name string) ([]netip.Addr, error)
	resolver         recordResolver
	dial             func(ctx context.Context, network, address string) (net.Conn, error)
	trustedCAs       func() *x509.CertPool
	handshakeTimeout time.Duration
	flushTimeout     time.Duration
	stallTimeout     time.Duration

	ctx         context.Context
	stop        context.CancelFunc
	tasks       sync.WaitGroup
	closing     context.Context // is cancelled when Close begins
	beginClose  context.CancelFunc
	accepting   sync.RWMutex // read-held for each listener that may have connections waiting
	connections atomic.Int32
	outflows    outflows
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
		resolver: net.DefaultResolver, handshakeTimeout: handshakeTimeout, flushTimeout: flushTimeout, stallTimeout: progress.StallLimit,
		local: localPorts{served: map[uint16]bool{}, refused: map[uint16]bool{}},
	}
	s.inspector = newInspector(s)
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.closing, s.beginClose = context.WithCancel(s.ctx)
	if config.Asker != nil {
		s.asking.ctx, s.asking.stop = context.WithCancel(s.closing)
		s.asking.open, s.asking.declined, s.held.isOpen = map[target]*openQuestion{}, map[target]bool{}, map[target]bool{}
	}
	return s
}

func (s *Server) open() error {
	if err := s.checkPorts(); err != nil {
		return err
	}
	s.watchForUnknownAddress()
	s.watchRefusedPorts()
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

// Close is Shutdown with no way to cut it short.
func (s *Server) Close() error { return s.Shutdown(context.Background()) }

// Shutdown ends every connection and frees every port. It first delivers what the command sent before it exited, as the
// kernel would if there were no sandbox. If a peer stops reading, or ctx ends, it resets the connection and returns an
// error.
func (s *Server) Shutdown(ctx context.Context) error {
	s.beginClose()
	s.accepting.Lock()
	s.accepting.Unlock() //nolint:staticcheck // the lock only waits for the accept loops to end
	err := s.flush(ctx)
	s.stop()
	s.inspector.close()
	s.tasks.Wait()
	s.pipes.close()
	s.snmp.Close()
	return err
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
