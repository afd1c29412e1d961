package netproxy

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The parts of a TCP header that tell how a connection attempt was answered.
const (
	sequenceOffset, flagsOffset = 4, 13
	flagSYN, flagRST, flagACK   = 0x02, 0x04, 0x10

	headerBytes = 128 // enough for an IP header and those parts
)

// handshake is the kernel's answer to one attempt to connect inside the sandbox.
type handshake struct {
	server   netip.AddrPort
	accepted bool
}

// handshakeTap sees those answers on raw sockets, whose filter has the kernel drop every other packet. It only
// watches: the command gets the same answers, and can bind the same ports, as it would without the tap.
type handshakeTap struct {
	sockets []*os.File
	readers sync.WaitGroup
}

// openHandshakeTap calls observe for each handshake in the network namespace of a process, until close.
func openHandshakeTap(pid int, observe func(handshake)) (*handshakeTap, error) {
	fds, err := openRawSockets(pid)
	tap := &handshakeTap{}
	for i, fd := range fds {
		err = errors.Join(err, attachFilter(fd, handshakeFilter(i == 0)))
		tap.sockets = append(tap.sockets, os.NewFile(uintptr(fd), "raw socket"))
	}
	if err != nil {
		tap.close()
		return nil, err
	}
	for _, socket := range tap.sockets {
		tap.readers.Go(func() { readHandshakes(socket, observe) })
	}
	return tap, nil
}

// handshakeFilter passes a SYN-ACK, and the reset that refuses a SYN. That reset differs from one that aborts a
// connection by its sequence number of 0. An IPv4 socket delivers the IP header, and an IPv6 socket does not.
func handshakeFilter(hasIPHeader bool) []bpf.Instruction {
	var findTCPHeader bpf.Instruction = bpf.LoadConstant{Dst: bpf.RegX}
	if hasIPHeader {
		findTCPHeader = bpf.LoadMemShift{}
	}
	return []bpf.Instruction{
		findTCPHeader,
		bpf.LoadIndirect{Off: flagsOffset, Size: 1},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: flagSYN | flagRST | flagACK},
		bpf.JumpIf{Val: flagSYN | flagACK, SkipTrue: 3},
		bpf.JumpIf{Val: flagRST | flagACK, SkipFalse: 3},
		bpf.LoadIndirect{Off: sequenceOffset, Size: 4},
		bpf.JumpIf{Val: 0, SkipFalse: 1},
		bpf.RetConstant{Val: headerBytes},
		bpf.RetConstant{Val: 0},
	}
}

func attachFilter(fd int, program []bpf.Instruction) error {
	assembled, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(assembled))
	for i, raw := range assembled {
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
}

// readHandshakes passes on each handshake until the socket's deadline, and then those that are still queued.
func readHandshakes(socket *os.File, observe func(handshake)) {
	conn, err := socket.SyscallConn()
	if err != nil {
		return
	}
	packet := make([]byte, headerBytes)
	drain := func(fd uintptr) {
		for {
			n, from, err := unix.Recvfrom(int(fd), packet, 0)
			if err != nil {
				return
			}
			if h, ok := parseHandshake(packet[:n], from); ok {
				observe(h)
			}
		}
	}
	_ = conn.Read(func(fd uintptr) bool { drain(fd); return false })
	_ = conn.Control(drain)
}

func parseHandshake(packet []byte, from unix.Sockaddr) (h handshake, ok bool) {
	var addr netip.Addr
	switch from := from.(type) {
	case *unix.SockaddrInet4:
		if addr = netip.AddrFrom4(from.Addr); len(packet) > 0 {
			packet = packet[min(len(packet), int(packet[0]&0x0f)*4):]
		}
	case *unix.SockaddrInet6:
		addr = netip.AddrFrom16(from.Addr)
	}
	if len(packet) <= flagsOffset {
		return h, false
	}
	return handshake{netip.AddrPortFrom(addr, binary.BigEndian.Uint16(packet)), packet[flagsOffset]&flagSYN != 0}, true
}

// close returns when every handshake so far has been observed.
func (t *handshakeTap) close() {
	for _, socket := range t.sockets {
		_ = socket.SetReadDeadline(time.Now())
	}
	t.readers.Wait()
	for _, socket := range t.sockets {
		socket.Close()
	}
}
