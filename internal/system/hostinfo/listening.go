package hostinfo

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// ListeningPorts returns the ports of a process's network namespace at which a connection to localhost would be accepted.
func ListeningPorts(pid int) (ports []uint16) {
	for _, name := range []string{"tcp", "tcp6"} {
		// A table is missing when the sandbox has ended, or the kernel has no IPv6.
		if table, err := os.Open(fmt.Sprintf("/proc/%d/net/%s", pid, name)); err == nil {
			ports = append(ports, parseListeners(table)...)
			table.Close()
		}
	}
	return ports
}

// parseListeners reads a table in the format of /proc/net/tcp. The kernel prints each address in hex, as 32-bit words
// in the byte order of the CPU.
func parseListeners(table io.Reader) (ports []uint16) {
	const listenState = "0A"
	lines := bufio.NewScanner(table)
	lines.Scan() // the heading
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 || fields[3] != listenState {
			break // the kernel lists all listeners first
		}
		addrHex, portHex, _ := strings.Cut(fields[1], ":")
		bytes, _ := hex.DecodeString(addrHex)
		for word := range slices.Chunk(bytes[:len(bytes)&^3], 4) {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(bytes)
		port, err := strconv.ParseUint(portHex, 16, 16)
		if err == nil && AcceptsLocalhost(addr) {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}

// AcceptsLocalhost reports whether a server that listens on addr gets the connections to localhost.
func AcceptsLocalhost(addr netip.Addr) bool {
	addr = addr.Unmap()
	return addr.IsUnspecified() || addr == netip.AddrFrom4([4]byte{127, 0, 0, 1}) || addr == netip.IPv6Loopback()
}
