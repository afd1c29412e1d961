package netproxy

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Namespace is a sandbox's network namespace, seen from outside.
type Namespace interface {
	// Socket returns a new, unbound socket that was made inside, and that the caller then owns.
	// It is never called twice at once.
	Socket(domain, kind int) (fd int, err error)
	// PID returns the id of a process in the sandbox, as it is numbered outside the sandbox.
	PID() int
}

// inside binds and connects sockets in the sandbox's network namespace. A socket stays in the namespace where it was
// created, whoever uses it. Binding a low port or adding an address needs capabilities over that namespace, and paddock
// has them because it owns the sandbox's user namespace.
type inside struct {
	mu        sync.Mutex
	namespace Namespace
}

// socket makes a socket inside, and returns it once prepare has succeeded on it.
func (in *inside) socket(domain, kind int, prepare func(fd int) error) (*os.File, error) {
	in.mu.Lock()
	fd, err := in.namespace.Socket(domain, kind)
	in.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if err := prepare(fd); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "sandbox socket"), nil
}

func sockaddr(at netip.AddrPort) (domain int, address unix.Sockaddr) {
	if at.Addr().Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: at.Addr().As4(), Port: int(at.Port())}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: at.Addr().As16(), Port: int(at.Port())}
}

func (in *inside) listen(at netip.AddrPort) (*net.TCPListener, error) {
	domain, address := sockaddr(at)
	file, err := in.socket(domain, unix.SOCK_STREAM, func(fd int) error {
		if domain == unix.AF_INET6 {
			// The kernel finishes adding an IPv6 address only after it has acknowledged it.
			if err := unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_FREEBIND, 1); err != nil {
				return err
			}
		}
		// Nothing is lost or delayed on the sandbox's loopback, so the pacing of BBR, if that is the machine's default,
		// only costs time (BenchmarkDownload). Every user may choose Reno.
		_ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		if err := unix.Bind(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, maxConnections)
	})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

func (in *inside) listenUDP(at netip.AddrPort) (net.PacketConn, error) {
	domain, address := sockaddr(at)
	file, err := in.socket(domain, unix.SOCK_DGRAM, func(fd int) error { return unix.Bind(fd, address) })
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return net.FilePacketConn(file)
}

func (in *inside) dial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	domain, address := sockaddr(to)
	file, err := in.socket(domain, unix.SOCK_STREAM, func(fd int) error { return unix.SetNonblock(fd, true) })
	if err != nil {
		return nil, err
	}
	defer closeWith(ctx, file)()
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var outcome error
	err = raw.Write(func(fd uintptr) bool {
		outcome = unix.Connect(int(fd), address)
		return !errors.Is(outcome, unix.EINPROGRESS) && !errors.Is(outcome, unix.EALREADY)
	})
	if err := errors.Join(err, outcome); err != nil {
		return nil, err
	}
	return net.FileConn(file)
}

// addAddress adds an address to the sandbox's loopback interface. paddock can then listen there, and so receive the
// connections that the command makes to that address.
func (in *inside) addAddress(addr netip.Addr) error {
	const loopbackIndex = 1
	family, _ := sockaddr(netip.AddrPortFrom(addr, 0))
	bytes := addr.AsSlice()
	request := struct {
		unix.NlMsghdr
		unix.IfAddrmsg
		unix.RtAttr
	}{
		unix.NlMsghdr{Type: unix.RTM_NEWADDR, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_REPLACE},
		unix.IfAddrmsg{Family: uint8(family), Prefixlen: uint8(addr.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex},
		unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(bytes)), Type: unix.IFA_LOCAL},
	}
	request.NlMsghdr.Len = uint32(binary.Size(request) + len(bytes))
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return err
	}
	file, err := in.socket(unix.AF_NETLINK, unix.SOCK_RAW, func(fd int) error { return netlinkRequest(fd, append(message, bytes...)) })
	if err != nil {
		return err
	}
	return file.Close()
}

func netlinkRequest(fd int, message []byte) error {
	// With an explicit destination, the kernel checks the capabilities of the sender (paddock), and not those of the
	// process that created the socket.
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	var answer [unix.SizeofNlMsghdr + unix.SizeofNlMsgerr]byte
	if _, err := unix.Read(fd, answer[:]); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}
