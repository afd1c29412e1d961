package netproxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

type recorder struct {
	readOnlyConn
	written bytes.Buffer
}

func (r *recorder) Write(p []byte) (int, error) { return r.written.Write(p) }

func clientHello(name string) string {
	conn := &recorder{readOnlyConn: readOnlyConn{reader: strings.NewReader("")}}
	_ = tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	return conn.written.String()
}

// inRecordsOf frames a ClientHello again, in records of at most size bytes.
func inRecordsOf(size int, hello string) (split string) {
	for rest := hello[5:]; rest != ""; {
		n := min(size, len(rest))
		split, rest = split+hello[:3]+string([]byte{byte(n >> 8), byte(n)})+rest[:n], rest[n:]
	}
	return split
}

func TestTLSNames(t *testing.T) {
	const warningAlert = "\x15\x03\x01\x00\x02\x01\x5a"
	good, other := clientHello("A.example"), clientHello("other.example")
	eachConnector(t, func(t *testing.T, connect connector) {
		for _, port := range []string{":443", ":8443"} {
			r := newRig(t, allowing(t, "a.example"+port, "b.example"+port))
			r.server(port, echo)
			for _, hello := range []string{good, inRecordsOf(7, good), clientHello("")} {
				connect(r, "a.example"+port).say(hello[:1]).say(hello[1:]).hears(hello)
			}
			for _, hello := range []string{
				other, inRecordsOf(7, other), warningAlert + other, clientHello("b.example"),
				clientHello("a.example\x00.other.example"), "\x16\x03\x01\x00\x04\x01\x00\x00\x00",
			} {
				if got := connect(r, "a.example"+port).say(hello[:1]).say(hello[1:]).rest(); got != accessDeniedAlert {
					t.Errorf("%.20q on %s got %.20q", hello, port, got)
				}
			}
			r.reports("a.example"+port, "TLS name other.example")
		}
	})
}

func TestAnAllowedAddressServesOnlyAllowedNames(t *testing.T) {
	r := newRig(t, allowing(t, publicAddress, "a.example"))
	r.server(":443", echo)
	hello := clientHello("a.example")
	r.viaProxy(publicAddress + ":443").say(hello).hears(hello)
	r.viaProxy(publicAddress + ":443").say(clientHello("other.example")).hears(accessDeniedAlert)
	r.reports("--domain other.example")
}

func FuzzHello(f *testing.F) {
	f.Add([]byte(inRecordsOf(100, clientHello("a.example"))))
	f.Add([]byte("GET / HTTP/1.1\r\n"))
	f.Fuzz(func(t *testing.T, first []byte) {
		// Whatever a TLS server would find a name in must be taken for TLS.
		if name, _ := serverName(bytes.NewReader(first)); name != "" && recognise(first, httpsPort) != speaksTLS {
			t.Fatalf("%q names %q and is not checked", first, name)
		} else if len(first) > 0 && recognise(first, httpPort) != speaksHTTP {
			t.Fatalf("%q is not checked on port 80", first)
		}
	})
}

func TestOtherProtocolsPassUntouched(t *testing.T) {
	eachConnector(t, func(t *testing.T, connect connector) {
		r := newRig(t, allowing(t, "a.example:6379"))
		r.server(":6379", func(conn *net.TCPConn) {
			fmt.Fprint(conn, "HI")
			echo(conn)
		})
		for _, first := range []string{"SSH-2.0-x\r\n", "GET key\r\n", "PING", "x", "\x16\x00\x00\x00", "\x00\x00\x00\x08", "PRI * HTTP/2.0\r\n\r\n"} {
			connect(r, "a.example:6379").hears("HI").say(first).hears(first)
		}
	})
}

func TestBytesSentWithTheConnectAreKept(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.server(":443", echo)
	p := r.proxy().say("CONNECT a.example:443 HTTP/1.0\r\n\r\nearly")
	p.answer(http.MethodConnect).is(http.StatusOK)
	p.hears("early")
}

func TestHalfCloseAndReset(t *testing.T) {
	eachConnector(t, func(t *testing.T, connect connector) {
		r := newRig(t, allowing(t, "a.example:1", "a.example:2", "a.example:3"))
		r.server(":1", func(conn *net.TCPConn) {
			all, _ := io.ReadAll(conn)
			fmt.Fprintf(conn, "got %s", all)
		})
		p := connect(r, "a.example:1").say("question")
		check(t, p.CloseWrite())
		same(t, "answer", []string{p.rest()}, "got question")

		heard := make(chan string)
		r.server(":2", func(conn *net.TCPConn) {
			_ = conn.CloseWrite()
			all, _ := io.ReadAll(conn)
			heard <- string(all)
		})
		p = connect(r, "a.example:2")
		p.rest()
		check(t, p.say("afterwards").CloseWrite())
		same(t, "heard", []string{<-heard}, "afterwards")

		r.server(":3", func(conn *net.TCPConn) {
			_, _ = conn.Read(make([]byte, 1))
			reset(conn)
		})
		isReset(t, connect(r, "a.example:3").say("x").TCPConn, nil)
	})
}

func TestCloseDeliversTheLastWordsOfACommand(t *testing.T) {
	eachConnector(t, func(t *testing.T, connect connector) {
		r := newRig(t, allowing(t, "a.example:9"), func(s *Server) { s.flushTimeout = hang })
		heard := make(chan int64, 1)
		r.server(":9", func(conn *net.TCPConn) {
			n, _ := io.Copy(io.Discard, conn)
			heard <- n
		})
		connect(r, "a.example:9").say(strings.Repeat("x", 32<<20)).Close()
		r.Close()
		same(t, "bytes", []int64{<-heard}, 32<<20)
	})
}

func TestCloseDeliversWhatWasNotYetAccepted(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the listener's goroutine cannot run before Close
	r := newRig(t, Config{Forward: []uint16{9}}, func(s *Server) { s.flushTimeout = hang })
	r.resolves("localhost", "127.0.0.1")
	heard := make(chan string, 1)
	r.server(":9", func(conn *net.TCPConn) {
		all, _ := io.ReadAll(conn)
		heard <- string(all)
	})
	fd, err := r.sandbox.namespace.Socket(unix.AF_INET, unix.SOCK_STREAM)
	check(t, err)
	check(t, unix.Connect(fd, &unix.SockaddrInet4{Addr: loopback4().As4(), Port: 9}))
	_, err = unix.Write(fd, []byte("last words"))
	check(t, errors.Join(err, unix.Close(fd), r.Close()))
	eventually(t, "the connection", func() bool { return len(heard) > 0 })
	same(t, "heard", []string{<-heard}, "last words")
}

func openFiles(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	return len(entries)
}

func TestAThousandTunnelsLoseAndLeaveNothing(t *testing.T) {
	const tunnels, size = 1000, 64 << 10
	files, goroutines := openFiles(t), runtime.NumGoroutine()
	t.Run("tunnels", func(t *testing.T) {
		r := newRig(t, allowing(t, "a.example:7"))
		r.server(":7", echo)
		var peers []*peer
		for range tunnels / 2 {
			peers = append(peers, r.viaProxy("a.example:7"), r.viaDNS("a.example:7"))
		}
		var all sync.WaitGroup
		for i, p := range peers {
			sent := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8)}).Read(sent[1:])
			all.Go(func() {
				_, _ = p.Write(sent)
				_ = p.CloseWrite()
			})
			all.Go(func() {
				if got, err := io.ReadAll(p.reader); !bytes.Equal(got, sent) {
					t.Errorf("tunnel %d: %d bytes came back (%v), and not those sent", i, len(got), err)
				}
			})
		}
		all.Wait()
		eventually(t, "the tunnels to end by themselves", func() bool { return r.connections.Load() == 0 })
	})
	eventually(t, "descriptors and goroutines to go", func() bool { return openFiles(t) <= files && runtime.NumGoroutine() <= goroutines })
}

func TestTunnelsWorkWithEveryPipeInUse(t *testing.T) {
	r := newRig(t, allowing(t, "a.example:7"), func(s *Server) { s.pipes.open = maxPipes })
	r.server(":7", echo)
	p, text := r.viaDNS("a.example:7"), strings.Repeat("0123456789", 1<<20)
	go func() { _, _ = p.Write([]byte(text)) }()
	p.hears(text)
}

func TestCloseEndsWhateverIsOpen(t *testing.T) {
	files := openFiles(t)
	t.Run("open", func(t *testing.T) {
		r := newRig(t, allowing(t, "a.example", "a.example:7"), func(s *Server) { s.flushTimeout, s.stallTimeout = 0, 0 })
		r.at(":443", "silence")
		r.server(":7", echo)
		stalled := r.viaDNS("a.example:7")
		check(t, stalled.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
		_, _ = stalled.Write(make([]byte, 64<<20))
		peers := []*peer{stalled, r.proxy(), r.viaProxy("a.example:7"), r.viaDNS("a.example:443"), r.proxy().say("GET ")}
		r.Close()
		for _, p := range peers {
			p.rest()
		}
	})
	eventually(t, "descriptors to go", func() bool { return openFiles(t) <= files })
}

func TestConnectionsAreLimited(t *testing.T) {
	r := newRig(t, allowing(t, "a.example:7"))
	r.server(":7", echo)
	r.connections.Store(maxConnections - 1)
	last := r.viaProxy("a.example:7")
	conn, err := r.sandbox.dial(t.Context(), netip.AddrPortFrom(loopback4(), proxyPort))
	isReset(t, conn, err)
	r.reports("2048 open at once")
	last.Close()
	eventually(t, "room", func() bool { return r.connections.Load() < maxConnections })
	r.viaProxy("a.example:7").say("ping").hears("ping")
}

func BenchmarkServeAndClose(b *testing.B) {
	namespace, config := newNamespace(b), allowing(b, "a.example")
	for b.Loop() {
		server, err := Serve(config, namespace)
		check(b, err)
		server.Close()
	}
}

func TestAnEmptyFirstLinePassesAndWhatFollowsIsStillChecked(t *testing.T) {
	eachConnector(t, func(t *testing.T, connect connector) {
		r := newRig(t, allowing(t, "a.example:7"))
		r.server(":7", echo)
		connect(r, "a.example:7").say("\n").hears("\n").say("ping").hears("ping")
		connect(r, "a.example:7").say("\r\n").hears("\r\n").get("/", "other.example").is(http.StatusForbidden, "Host header")
	})
}
