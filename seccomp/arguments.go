package seccomp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Thread is a sandboxed thread that is blocked in a system call. Its value is the thread's id outside the sandbox.
type Thread int

// ReadMemory fills buffer from the thread's memory, as far as that is mapped, and returns the filled part.
func (p Thread) ReadMemory(address uint64, buffer []byte) []byte {
	// process_vm_readv may drop a whole range that runs into unmapped memory, so the first range ends at a page
	// boundary.
	const smallestPage = 4096
	first := min(len(buffer), smallestPage-int(address%smallestPage))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	n, _ := unix.ProcessVMReadv(int(p), local, remote, 0)
	return buffer[:max(n, 0)]
}

// ReadString reads a NUL-terminated path, or returns "" if it cannot.
func (p Thread) ReadString(address uint64) string {
	const usual = 256 // most paths are shorter
	for _, size := range []int{usual, unix.PathMax} {
		if text, _, ended := bytes.Cut(p.ReadMemory(address, make([]byte, size)), []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}

// ReadUint64 reads a number, or returns 0 if it cannot.
func (p Thread) ReadUint64(address uint64) uint64 {
	buffer := make([]byte, 8)
	p.ReadMemory(address, buffer)
	return binary.NativeEndian.Uint64(buffer)
}

// Absolute returns a path as the sandbox sees it, or "" if the call names only a file descriptor.
func (p Thread) Absolute(path string, dir int32) string {
	if path == "" || path[0] == '/' {
		return path
	}
	link := fmt.Sprintf("/proc/%d/cwd", p)
	if dir != unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/fd/%d", p, dir)
	}
	if base, _ := os.Readlink(link); filepath.IsAbs(base) {
		return base + "/" + path
	}
	return ""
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
