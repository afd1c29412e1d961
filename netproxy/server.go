// Package netproxy is a sandbox's only way to the network. It serves sockets that were made in the sandbox's
// network namespace: an HTTP proxy, a DNS stub with a listener for each allowed name, and forwarded ports.
package netproxy

import (
	"context"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// ResolvConf is the sandbox's /etc/resolv.conf.
const ResolvConf = "nameserver 127.0.0.1\n"

// proxyPort is above the kernel's range for ephemeral ports, and no development server's default.
const proxyPort = 61080

// Config says what a sandbox may reach, and what may reach it.
type Config struct {
	Filtered         bool // false: the network is off, Allow is ignored, and only Publish and Forward work
	Allow, Deny      []Rule
	Publish, Forward []uint16
	PublishAuto      bool
	Environ          []string // the host's, for its upstream proxy

	// The callbacks are called one at a time, once for each distinct value, and never after Close has returned.
	OnRefusal func(Refusal)
	OnNotice  func(string)
}

// Env returns the variables that announce the proxy inside the sandbox.
func (c Config) Env() []string {
	if !c.Filtered {
		return nil
	}
	proxy := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	own := "localhost,127.0.0.1,::1,0.0.0.0"
	// The sandbox's /etc/hosts gives this name to its own loopback.
	if name, _ := os.Hostname(); name != "" {
		own += "," + name
	}
	return []string{
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=" + own,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=" + own,
	}
}

// getenv returns the first of the named variables that is not empty.
func (c Config) getenv(names ...string) (name, value string) {
	for _, name := range names {
		for _, entry := range c.Environ {
			if rest, ok := strings.CutPrefix(entry, name+"="); ok {
				value = strings.TrimSpace(rest)
			}
		}
		if value != "" {
			return name, value
		}
	}
	return "", ""
}

// Server serves one sandbox.
type Server struct {
	config Config
	policy policy
	report *reporter
	inside *inside
	names  nameTable
	pipes  pipePool
	snmp   counters

	lookup           func(ctx context.Context, network, name string) ([]netip.Addr, error)
	dial             func(ctx context.Context, network, address string) (net.Conn, error)
	trustedCAs      func() *x509.CertPool
	handshakeTimeout time.Duration
	flushTimeout     time.Duration

	ctx         context.Context
	stop        context.CancelFunc
	tasks       sync.WaitGroup
	closing     context.Context // ends as Close begins
	beginClose  context.CancelFunc
	accepting   sync.RWMutex // read-held for each listener that may have connections waiting
	connections atomic.Int32
	unflushed   atomic.Int32 // connections that may still hold bytes which the command believes it has sent
}

// Serve opens the doors and returns. The command may start at once.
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

// Close ends every connection and frees every port. It waits only for bytes that the command sent just before its
// end, as a kernel would still deliver those, and for at most half a second.
func (s *Server) Close() error {
	start := time.Now()
	s.beginClose()
	s.accepting.Lock()
	s.accepting.Unlock() //nolint:staticcheck // taking it was the wait
	for s.unflushed.Load() > 0 && time.Since(start) < s.flushTimeout {
		time.Sleep(100 * time.Microsecond)
	}
	s.stop()
	s.tasks.Wait()
	s.pipes.close()
	s.snmp.Close()
	return nil
}

// closeWith closes c when ctx ends, or when the function that it returns is called, which also waits for that.
func closeWith(ctx context.Context, c io.Closer) func() {
	closeOnce := sync.OnceFunc(func() { c.Close() })
	forget := context.AfterFunc(ctx, closeOnce)
	return func() {
		forget()
		closeOnce()
	}
}
