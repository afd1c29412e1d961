package network

import (
	"errors"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func startRedis(t *testing.T) {
	server := exec.Command("redis-server", "--bind", "127.0.0.1", "--port", "6379", "--save", "", "--dir", t.TempDir())
	check(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	testbed.Eventually(t, "Redis", func() bool { return exec.Command("redis-cli", "ping").Run() == nil })
}

// pasteFix runs the `paddock allow` command that ends a line of what paddock said.
func pasteFix(bed *testbed.Bed, said string) {
	bed.T.Helper()
	_, fix, _ := strings.Cut(said, "paddock allow ")
	fix, _, _ = strings.Cut(fix, "\n")
	bed.Sh(testbed.Binary + " allow " + fix).OK()
}

func TestARefusedConnectionToLocalhostNamesItsPort(t *testing.T) {
	testbed.Need(t, "redis-server", "redis-cli", "node")
	if !netlab.Enter(t) {
		return
	}
	startRedis(t)
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("redis-cli -p 6380 ping").Fails().Says("localhost:6380", "nothing listens there")
		bed.Sandboxed("redis-cli -p 6380 ping 2>&1; true").OK().Silent()
		bed.Sandboxed("redis-cli -h ::1 ping; true").OK().Says("blocked localhost:6379")
		bed.Sandboxed("bash -c 'echo >/dev/tcp/localhost/6379'", "--domain", allowed).Fails().Says("blocked localhost:6379")

		// A test that waits for a server of its own has no use for the one outside.
		bed.Write("own.js", `const net = require("net");
			net.connect(6379, "127.0.0.1").on("error", () =>
				net.createServer(() => process.exit(1)).listen(6379, () => net.connect(6379, "127.0.0.1")))`)
		bed.Sandboxed("node own.js").Exits(1).Lacks("6379")

		refused := bed.Paddock("run", "--", "redis-cli", "ping").Fails().Says("blocked localhost:6379", "paddock allow --forward 6379 -- redis-cli")
		pasteFix(bed, refused.Stderr)
		bed.Paddock("run", "--", "redis-cli", "ping").OK().Prints("PONG\n").Silent()
	})
}

func TestAPortThatIsNotPublishedIsNamedDuringTheRun(t *testing.T) {
	testbed.Need(t, "node")
	if !netlab.Enter(t) {
		return
	}
	bed := testbed.New(t)
	stop := devServer(t, bed, "0.0.0.0")
	testbed.Eventually(t, "a notice", func() bool { return strings.Contains(bed.Read(bed.Root+"/stderr"), "port 3000 is not published") })
	pasteFix(bed, stop())
	stop = devServer(t, bed, "0.0.0.0")
	if got, said := page("127.0.0.1"), stop(); got != "inside" || said != "" {
		t.Errorf("the page is %q, and paddock said %q", got, said)
	}
}

// fillBuffers sends to port 2003 until every buffer on the way is full, prints how much that was, and exits.
const fillBuffers = `
import socket
s, sent = socket.create_connection(("127.0.0.1", 2003)), 0
s.settimeout(0.3)
while True:
    try:
        sent += s.send(bytes(1 << 20))
    except TimeoutError:
        if sent > 4 << 20:
            break
print(sent, end="")`

func TestASlowReaderGetsEverythingOrTheRunFails(t *testing.T) {
	testbed.Need(t, "python3")
	if !netlab.Enter(t) {
		return
	}
	listener := netlab.Listen(t, "127.0.0.1:2003")
	bed := testbed.New(t)
	// Each run returns once the command has ended and paddock waits for the reader.
	start := func() (*testbed.Terminal, net.Conn) {
		terminal := bed.Terminal(bed.Command("paddock", "run", "--forward", "2003", "--", "sh", "-c", `/usr/bin/python3 -c "$0" >sent`, fillBuffers))
		conn, err := listener.Accept()
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		terminal.Expect("still delivering")
		return terminal, conn
	}
	terminal, conn := start()
	got, err := io.Copy(io.Discard, conn)
	if code := terminal.Wait(); err != nil || code != 0 || strconv.FormatInt(got, 10) != bed.Read("sent") {
		t.Errorf("got %d of %s bytes (%v), and exit code %d", got, bed.Read("sent"), err, code)
	}

	terminal, conn = start()
	terminal.Type("\x03")
	terminal.Expect("127.0.0.1:2003 did not get all")
	code := terminal.Wait()
	if _, err := io.Copy(io.Discard, conn); !errors.Is(err, syscall.ECONNRESET) || code != 125 {
		t.Errorf("the stream ended with %v, and the run with %d", err, code)
	}
}
