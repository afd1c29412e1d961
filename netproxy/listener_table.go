package netproxy

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/internal/system/hostinfo"
)

// listenerTable asks the kernel which ports listen in the sandbox, as sock_diag(7) describes. To produce /proc/net/tcp,
// the kernel would walk a hash table of all the machine's connections, which can take 10 ms.
type listenerTable struct {
	fd     int
	buffer [32 << 10]byte
}

func openListenerTable(pid int) (*listenerTable, error) {
	sockets, err := openInside(pid, socketKind{unix.AF_NETLINK, unix.SOCK_DGRAM, unix.NETLINK_SOCK_DIAG})
	if err != nil {
		return nil, err
	}
	return &listenerTable{fd: sockets[0]}, nil
}

func (t *listenerTable) close() { unix.Close(t.fd) }

// ports is hostinfo.ListeningPorts. It fails on a kernel without the module tcp_diag.
func (t *listenerTable) ports() (ports []uint16, err error) {
	// The request is a struct nlmsghdr and a struct inet_diag_req. That older form covers IPv4 and IPv6 at once.
	const getTCPSockets, statesOffset, listenState = 18, unix.SizeofNlMsghdr + 52, 10
	var request [unix.SizeofNlMsghdr + 60]byte
	binary.NativeEndian.PutUint32(request[:], uint32(len(request)))
	binary.NativeEndian.PutUint16(request[4:], getTCPSockets)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	binary.NativeEndian.PutUint32(request[statesOffset:], 1<<listenState)
	if _, err := unix.Write(t.fd, request[:]); err != nil {
		return nil, err
	}
	for {
		n, err := unix.Read(t.fd, t.buffer[:])
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(t.buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			// Each is a struct inet_diag_msg, which has the family, then at 4 the port, and at 8 the address.
			switch data := message.Data; {
			case message.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(data) == 0:
				return ports, nil
			case message.Header.Type != getTCPSockets:
				return nil, errors.ErrUnsupported
			case data[0] == unix.AF_INET && hostinfo.AcceptsLocalhost(netip.AddrFrom4([4]byte(data[8:]))),
				data[0] == unix.AF_INET6 && hostinfo.AcceptsLocalhost(netip.AddrFrom16([16]byte(data[8:]))):
				ports = append(ports, binary.BigEndian.Uint16(data[4:]))
			}
		}
	}
}
