package seccomp

import (
	"encoding/binary"
	"net/netip"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// WatchConnect returns instructions that pass each connect call to the listener, and the program to follow them: filter,
// or one that allows all if filter is empty. Every preset allows connect, so the listener may let the call continue.
func WatchConnect(filter []unix.SockFilter) (prefix, rest []unix.SockFilter, err error) {
	machine, err := findMachine(runtime.GOARCH, None)
	if err != nil {
		return nil, nil, err
	}
	if len(filter) == 0 {
		filter = []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	}
	prefix, err = encode([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(machine.native.ID), SkipFalse: 3},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: unix.SYS_CONNECT, SkipFalse: 1},
		bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF},
	})
	return prefix, filter, err
}

// InternetAddress returns the destination of a connect call, unless that is of another family or cannot be read. Another
// thread can change it before the kernel reads it, so no protection may depend on the result.
func (c Call) InternetAddress() (to netip.AddrPort, ok bool) {
	var raw [unix.SizeofSockaddrInet6]byte
	size := int(min(uint32(c.Args[2]), unix.SizeofSockaddrInet6))
	local := []unix.Iovec{{Base: &raw[0], Len: uint64(size)}}
	if n, _ := unix.ProcessVMReadv(c.PID, local, []unix.RemoteIovec{{Base: uintptr(c.Args[1]), Len: size}}, 0); n < unix.SizeofSockaddrInet4 {
		return to, false
	}
	switch port := binary.BigEndian.Uint16(raw[2:]); binary.NativeEndian.Uint16(raw[:]) {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), true
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port), true
	}
	return to, false
}
