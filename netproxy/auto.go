package netproxy

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const defaultApprovalPort = 8787

// followListeners publishes each port for as long as something inside listens on it.
func (s *Server) followListeners() {
	const interval, ticksToRescan = 100 * time.Millisecond, 20
	dir := fmt.Sprintf("/proc/%d/net/", s.inside.namespace.PID())
	published := map[uint16]context.CancelFunc{}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var counted string
	for tick := 0; ; tick++ {
		select {
		case <-s.ctx.Done():
			return
		case <-ticker.C:
		}
		// Reading the tables makes the kernel walk every socket of the machine, while the counts cost nothing.
		if counts := socketCounts(dir); counts != counted || tick%ticksToRescan == 0 {
			counted = counts
			s.republish(published, listeningPorts(dir))
		}
	}
}

func (s *Server) republish(published map[uint16]context.CancelFunc, listening []uint16) {
	for port, withdraw := range published {
		if !slices.Contains(listening, port) {
			withdraw()
			delete(published, port)
		}
	}
	for _, port := range listening {
		ours := port == proxyPort && s.config.Filtered || s.standsInOnLoopback(port) || slices.Contains(s.config.Publish, port)
		switch {
		case ours || published[port] != nil:
		case s.config.isApprovalPort(port):
			s.report.notice("port %d is not published: it is kept for paddock's approval page, unless --publish %[1]d asks for it", port)
		case s.config.isUpstreamPort(port):
			s.report.notice("port %d is not published: it is the port of your upstream proxy", port)
		case len(published) == maxAutoPorts:
			s.report.notice("some ports are not published: the limit of --publish auto is %d", maxAutoPorts)
		default:
			ctx, withdraw := context.WithCancel(s.ctx)
			published[port] = withdraw
			if err := s.publish(ctx, port); err != nil {
				withdraw()
				delete(published, port)
				if errors.Is(err, unix.EADDRINUSE) {
					err = errors.New("it is already in use on this machine")
				}
				s.report.notice("port %d is not published: %v", port, err)
			}
		}
	}
}

// isApprovalPort guards the page on which the user approves MCP calls: a copy of it would be given their token.
func (c Config) isApprovalPort(port uint16) bool {
	_, text := c.getenv("PADDOCK_APPROVE_PORT")
	chosen, _ := strconv.Atoi(text)
	return port == defaultApprovalPort || int(port) == chosen
}

func socketCounts(dir string) (counts string) {
	for _, name := range []string{"sockstat", "sockstat6"} {
		content, _ := os.ReadFile(dir + name)
		for line := range strings.Lines(string(content)) {
			// "TCP: inuse 3 orphan 0 ...", where only the first number is the namespace's own.
			if fields := strings.Fields(line); len(fields) > 2 && strings.HasPrefix(line, "TCP") {
				counts += fields[2] + " "
			}
		}
	}
	return counts
}

func listeningPorts(dir string) (ports []uint16) {
	for _, name := range []string{"tcp", "tcp6"} {
		// A table is missing when the sandbox has ended, or the kernel has no IPv6.
		if table, err := os.Open(dir + name); err == nil {
			ports = append(ports, parseListeners(table)...)
			table.Close()
		}
	}
	return ports
}

// parseListeners returns the ports of a /proc/net/tcp table at which a connection to localhost would be accepted.
func parseListeners(table io.Reader) (ports []uint16) {
	const listenState = "0A"
	lines := bufio.NewScanner(table)
	lines.Scan() // the heading
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 4 || fields[3] != listenState {
			break // listeners come first
		}
		addrHex, portHex, _ := strings.Cut(fields[1], ":")
		bytes, _ := hex.DecodeString(addrHex)
		for word := range slices.Chunk(bytes[:len(bytes)&^3], 4) {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		addr, _ := netip.AddrFromSlice(bytes)
		port, err := strconv.ParseUint(portHex, 16, 16)
		if addr = addr.Unmap(); err == nil && (addr.IsUnspecified() || addr == loopback4() || addr == netip.IPv6Loopback()) {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}
