package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/scanner/secrets"
)

// process is a sandboxed thread that is blocked in a system call. Its value is the thread's id outside the sandbox.
type process int

// readMemory fills buffer from the process's memory, as far as that is mapped, and returns the filled part.
func (p process) readMemory(address uint64, buffer []byte) []byte {
	// process_vm_readv may drop a whole range that runs into unmapped memory, so the first range ends at a page
	// boundary.
	const smallestPage = 4096
	first := min(len(buffer), smallestPage-int(address%smallestPage))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	n, _ := unix.ProcessVMReadv(int(p), local, remote, 0)
	return buffer[:max(n, 0)]
}

// readString reads a NUL-terminated path, or returns "" if it cannot.
func (p process) readString(address uint64) string {
	const usual = 256 // most paths are shorter
	for _, size := range []int{usual, unix.PathMax} {
		if text, _, ended := bytes.Cut(p.readMemory(address, make([]byte, size)), []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}

func (p process) readUint64(address uint64) uint64 {
	buffer := make([]byte, 8)
	p.readMemory(address, buffer)
	return binary.NativeEndian.Uint64(buffer)
}

// absolute returns a path as the sandbox sees it, or "" if the call names only a file descriptor.
func (p process) absolute(path string, dir int32) string {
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

// name is the program, and the script if it is running one: "node install.js".
func (p process) name() string {
	const longest = 80
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p))
	words := strings.Split(string(line[:min(len(line), unix.PathMax)]), "\x00")
	name := filepath.Base(words[0])
	if strings.Contains(words[0], " ") { // a title that the program gave itself
		name = words[0]
	}
	switch strings.TrimRight(name, "0123456789.") {
	case "node", "python", "sh", "bash", "dash", "perl", "ruby", "bun", "deno":
		if len(words) > 1 && words[1] != "" && words[1][0] != '-' {
			name += " " + filepath.Base(words[1])
		}
	}
	name = secrets.Mask(name)
	return name[:min(len(name), longest)]
}
