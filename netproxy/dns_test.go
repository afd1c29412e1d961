package netproxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

func (r *rig) hasNoSuchHost(name string) {
	r.Helper()
	addrs, err := r.query(name)
	if failure, ok := errors.AsType[*net.DNSError](err); !ok || !failure.IsNotFound {
		r.Fatalf("%s gave %v, %v", name, addrs, err)
	}
}

func TestTheStubAnswersFromTheRulesAlone(t *testing.T) {
	config := allowing(t, "*.example.com")
	config.Deny = rules(t, User, "telemetry.example.com")
	r := newRig(t, config)
	a, _ := r.query("a.example.com")
	again, _ := r.query("A.Example.com")
	b, _ := r.query("b.example.com")
	if len(a) != 1 || len(b) != 1 || !a[0].IsLoopback() || a[0] == b[0] {
		t.Fatalf("a has %v and b has %v", a, b)
	}
	same(t, "a again", again, a...)
	local, _ := r.query("app.localhost")
	same(t, "app.localhost", local, loopback4())
	for _, name := range []string{"secret.other.example", "telemetry.example.com", "1.0.128.127.in-addr.arpa"} {
		r.hasNoSuchHost(name)
	}
	same(t, "lookups", snapshot(r, &r.lookups))
	same(t, "refusals", snapshot(r, &r.refusals),
		Refusal{"secret.other.example", 0, "not an allowed host", "--domain secret.other.example", "--domain secret.other.example"},
		Refusal{"telemetry.example.com", 0, "network.deny has telemetry.example.com", "", ""})
}

func TestWithTheNetworkOffANameIsStillReported(t *testing.T) {
	config := Config{Allow: rules(t, User, "a.example")}
	r := newRig(t, config)
	r.hasNoSuchHost("a.example")
	r.reports("a.example", "the network is off", "--domain a.example")
	same(t, "variables", config.Env())
	if _, err := r.sandbox.dial(t.Context(), netip.AddrPortFrom(loopback4(), proxyPort)); !errors.Is(err, unix.ECONNREFUSED) {
		t.Errorf("the proxy's port gave %v", err)
	}
}

func TestOtherRecordsAreLookedUpOnlyForAllowedHosts(t *testing.T) {
	config := allowing(t, "a.example:27017", "*.b.example")
	config.Deny = rules(t, User, "denied.b.example")
	r := newRig(t, config)
	for _, c := range []struct {
		name    string
		kind    dnsmessage.Type
		answers int
	}{
		{"_mongodb._tcp.A.example.", dnsmessage.TypeSRV, 1},
		{"a.example.", dnsmessage.TypeTXT, 1},
		{"c.b.example.", dnsmessage.TypeMX, 1},
		{"a.example.", dnsmessage.TypeAAAA, 0},
		{"_secret._tcp.a.example.", dnsmessage.TypeSRV, 0},
		{"secret.a.example.", dnsmessage.TypeTXT, 0},
		{"_mongodb._tcp.other.example.", dnsmessage.TypeSRV, 0},
		{"_mongodb._tcp.denied.b.example.", dnsmessage.TypeSRV, 0},
	} {
		query := dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(c.name), Type: c.kind, Class: dnsmessage.ClassINET}}}
		packed, err := query.Pack()
		check(t, err)
		packed, _ = r.answer(packed)
		var reply dnsmessage.Message
		if check(t, reply.Unpack(packed)); len(reply.Answers) != c.answers {
			t.Errorf("%s %s got %v", c.kind, c.name, reply.Answers)
		}
	}
	same(t, "lookups", snapshot(r, &r.lookups), "_mongodb._tcp.a.example.", "a.example.", "c.b.example.")
	r.reports("other.example", "not an allowed host", "--domain other.example")
}

func TestAnAddressWithNoRuleIsReported(t *testing.T) {
	quiet, r := newRig(t, Config{}), newRig(t, Config{})
	if _, err := r.sandbox.dial(t.Context(), netip.MustParseAddrPort("192.0.2.9:5432")); !errors.Is(err, unix.ENETUNREACH) {
		t.Fatalf("got %v", err)
	}
	r.Close()
	r.reports("--domain ADDRESS:PORT", "--trace")
	quiet.Close()
	same(t, "notices", snapshot(quiet, &quiet.notices))
}

func TestSSHToAWebHostNamesThePort(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.server(":22", echo)
	r.turnsAway("a.example:22")
	r.reports("--domain a.example:22")
	same(t, "dials", snapshot(r, &r.dials))
}

func TestAnyOtherPortIsReportedToo(t *testing.T) {
	r := newRig(t, allowing(t, "*.example.com"))
	r.server(":443", echo)
	r.viaDNS("web.example.com:443").say("ping").hears("ping").Close()
	addrs, err := r.query("db.example.com")
	check(t, err)
	if _, err := r.sandbox.dial(t.Context(), netip.AddrPortFrom(addrs[0], 5432)); !errors.Is(err, unix.ECONNREFUSED) {
		t.Fatalf("got %v", err)
	}
	_, err = r.query("unused.example.com")
	check(t, err)
	r.Close()
	r.reports("--domain db.example.com:5432")
	same(t, "refusals", []int{len(snapshot(r, &r.refusals))}, 1)
}

func TestTheProxyMapsAStubAddressBackToItsName(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"))
	r.server(":443", echo)
	addrs, err := r.query("a.example")
	check(t, err)
	hello := clientHello("a.example")
	r.viaProxy(addrs[0].String() + ":443").say(hello).hears(hello)
}

func TestAServerInsideKeepsItsPort(t *testing.T) {
	r := newRig(t, allowing(t, "a.example:3000", "a.example:4000"))
	r.server(":4000", echo)
	r.listenInside("0.0.0.0:3000", "inside")
	r.viaDNS("a.example:4000").say("ping").hears("ping")
	r.reports("a.example:3000 is reachable only by the proxy")
	r.listenInside("127.0.0.1:4000", "inside")
	r.dialInside("127.0.0.1:4000").hears("inside")
}

func TestNamesAreLimitedAndOldOnesMakeRoom(t *testing.T) {
	r := newRig(t, allowing(t, "*"))
	start, given := time.Now(), map[netip.Addr]bool{}
	ask := func(i int, when time.Time) error {
		addr, err := r.addressFor(host{name: fmt.Sprintf("n%d.example", i)}, nil, when)
		given[addr] = true
		return err
	}
	for i := range maxNames {
		check(t, ask(i, start.Add(time.Duration(i))))
	}
	if ask(maxNames, start) == nil {
		t.Fatal("a name past the limit got an address")
	}
	check(t, ask(maxNames, start.Add(nameLifetime)))
	if _, kept := r.names.byHost[host{name: "n0.example"}]; kept || len(given) != maxNames+2 {
		t.Errorf("oldest kept: %v; %d addresses", kept, len(given))
	}
	eventually(t, "the oldest name's listener to close", func() bool {
		conn, err := r.sandbox.dial(t.Context(), netip.MustParseAddrPort("127.128.0.1:443"))
		if err == nil {
			conn.Close()
		}
		return errors.Is(err, unix.ECONNREFUSED)
	})
}

func TestRefusalsAreLimited(t *testing.T) {
	r := newRig(t, allowing(t))
	for i := range maxReports + 50 {
		r.hasNoSuchHost(fmt.Sprintf("n%d.example", i))
	}
	same(t, "reports", []int{len(snapshot(r, &r.refusals)), len(snapshot(r, &r.notices))}, maxReports, 1)
}

// unprivileged is a namespace whose DNS port may not be bound, as under a setuid bwrap.
type unprivileged struct{ Namespace }

func (u unprivileged) Socket(domain, kind int) (int, error) {
	if kind == unix.SOCK_DGRAM {
		return -1, unix.EACCES
	}
	return u.Namespace.Socket(domain, kind)
}

func TestTheProxyWorksWithoutLowPorts(t *testing.T) {
	r := newRig(t, allowing(t, "a.example"), func(s *Server) { s.inside.namespace = unprivileged{s.inside.namespace} })
	r.server(":443", echo)
	r.viaProxy("a.example:443").say("ping").hears("ping")
	r.reports("only programs that honour HTTPS_PROXY", "setuid")
}

func FuzzQuery(f *testing.F) {
	seed := dnsmessage.Message{Questions: []dnsmessage.Question{{
		Name: dnsmessage.MustNewName("a.example."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET,
	}}}
	packed, err := seed.Pack()
	check(f, err)
	f.Add(packed)
	server := newServer(Config{}, nil)
	f.Fuzz(func(t *testing.T, query []byte) {
		packed, ok := server.answer(query)
		if !ok {
			return
		}
		var reply dnsmessage.Message
		check(t, reply.Unpack(packed))
		for _, record := range reply.Answers {
			if record.Body.(*dnsmessage.AResource).A != loopback4().As4() {
				t.Fatalf("with no rules, %q got %v", query, record)
			}
		}
	})
}
