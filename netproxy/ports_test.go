package netproxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"paddock/internal/test/netlab"
	"paddock/internal/ui"
)

func greet(greeting string) func(*net.TCPConn) {
	return func(conn *net.TCPConn) { fmt.Fprint(conn, greeting) }
}

func (r *rig) listenInside(address, greeting string) net.Listener {
	r.Helper()
	listener, err := r.sandbox.listen(netip.MustParseAddrPort(address))
	check(r, err)
	serveOn(r, listener, greet(greeting))
	return listener
}

func dialHost(t *testing.T, address string) *peer {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	return newPeer(t, conn, err)
}

func closedOnHost(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, unix.ECONNREFUSED)
}

func TestPublishIsOnThisMachinesLoopbackOnly(t *testing.T) {
	r := newRig(t, Config{Publish: []uint16{3000, 3001, 3002, 3000}})
	r.listenInside("127.0.0.1:3000", "four")
	r.listenInside("[::1]:3001", "six")
	dialHost(t, "127.0.0.1:3000").hears("four")
	dialHost(t, "127.0.0.1:3001").hears("six")
	conn, err := net.Dial("tcp", "127.0.0.1:3002")
	isReset(t, conn, err)
	if !closedOnHost("127.0.0.2:3000") {
		t.Error("the port is open on another address")
	}
	if r.Close(); !closedOnHost("127.0.0.1:3000") {
		t.Error("the port outlived Close")
	}
}

func TestPortsThatCannotBeServedAreErrors(t *testing.T) {
	netlab.Listen(t, "127.0.0.1:3011")
	for cause, config := range map[string]Config{
		"3011: it is already in use": {Publish: []uint16{3010, 3011}},
		"both published":             {Publish: []uint16{3010}, Forward: []uint16{3010}},
		"own proxy":                  {Filtered: true, Forward: []uint16{proxyPort}},
	} {
		if _, err := Serve(config, newNamespace(t)); err == nil || !strings.Contains(err.Error(), cause) || ui.Hints(err) == nil {
			t.Errorf("got %v, want a hint and %q", err, cause)
		}
	}
	if !closedOnHost("127.0.0.1:3010") {
		t.Error("a failed Serve left a port open")
	}
}

func TestPublishAutoFollowsListeners(t *testing.T) {
	netlab.Listen(t, "127.0.0.1:3022")
	r := newRig(t, Config{Filtered: true, PublishAuto: true, Forward: []uint16{3025},
		Environ: []string{"PADDOCK_APPROVE_PORT=3023", "HTTPS_PROXY=me:secret@localhost:3026"}})
	for _, address := range []string{"0.0.0.0:3022", "0.0.0.0:3023", "0.0.0.0:8787", "127.0.0.9:3024", "0.0.0.0:3026"} {
		r.listenInside(address, "unpublished")
	}
	four, _ := r.listenInside("0.0.0.0:3020", "four"), r.listenInside("[::1]:3021", "six")
	eventually(t, "both ports", func() bool { return !closedOnHost("127.0.0.1:3020") && !closedOnHost("127.0.0.1:3021") })
	dialHost(t, "127.0.0.1:3020").hears("four")
	dialHost(t, "127.0.0.1:3021").hears("six")
	r.reports("port 3022", "already in use")
	r.reports("port 3023", "approval")
	r.reports("port 3026", "upstream")
	r.reports("port 8787", "approval")
	for _, port := range []int{3023, 3024, 3025, 3026, 8787, proxyPort} {
		if !closedOnHost(fmt.Sprintf("127.0.0.1:%d", port)) {
			t.Errorf("port %d was published", port)
		}
	}
	four.Close()
	eventually(t, "the port to be withdrawn", func() bool { return closedOnHost("127.0.0.1:3020") })
}

func TestPublishAutoIsLimited(t *testing.T) {
	r := newRig(t, Config{PublishAuto: true})
	for i := range maxAutoPorts + 1 {
		r.listenInside(fmt.Sprintf("127.0.0.1:%d", 4000+i), "")
	}
	r.reports("limit of --publish auto")
}

func TestForwardWithTheNetworkOff(t *testing.T) {
	r := newRig(t, Config{Forward: []uint16{5432, 5433}})
	r.server("127.0.0.1:5432", greet("four"))
	r.server("[::1]:5433", greet("six"))
	r.dialInside("[::1]:5432").hears("four")
	r.dialInside("127.0.0.1:5433").hears("six")
}

func TestAddressRulesNeedNoProxy(t *testing.T) {
	addresses := []string{"127.0.0.1:8080", "127.0.0.5:8081", "[::1]:8082", "10.0.0.5:5432", "[2001:db8::5]:5432"}
	r := newRig(t, Config{Filtered: true, Allow: slices.Concat(
		rules(t, User, addresses...), rules(t, Tool, "http://localhost:4873/", "http://127.0.0.1:4873/"))})
	for _, address := range append(addresses, "127.0.0.1:4873") {
		r.server(address, greet(address))
		r.dialInside(address).hears(address)
		r.viaProxy(address).hears(address)
	}
	if _, err := r.sandbox.dial(t.Context(), netip.MustParseAddrPort("10.0.0.6:5432")); !errors.Is(err, unix.ENETUNREACH) {
		t.Errorf("the next address gave %v", err)
	}
	same(t, "notices", snapshot(r, &r.notices))
}
