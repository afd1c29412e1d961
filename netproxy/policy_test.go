package netproxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestRulesDecide(t *testing.T) {
	for _, test := range []struct{ allow, deny, allowed, refused string }{
		{"", "", "", "example.com:443 localhost:80 93.184.216.34:443"},
		{"example.com", "", "example.com:80 EXAMPLE.com.:443", "example.com:22 www.example.com:443 badexample.com:443 example.com.evil.test:443 93.184.216.34:443"},
		{"example.com:22", "", "example.com:22", "example.com:443"},
		{"*.example.com", "", "a.example.com:443 a.b.example.com:80", "example.com:443 badexample.com:443 a.example.com:22"},
		{"*", "", "example.com:443 93.184.216.34:80", "example.com:22 10.0.0.5:80 127.0.0.1:80 [::ffff:127.0.0.1]:80 0.0.0.0:80"},
		{"*:22 *", "*.example.com bad.test:80", "example.com:22 bad.test:443", "a.example.com:22 A.example.com.:443 bad.test:80"},
		{"example.com", "example.com", "", "example.com:443"},
		{"10.0.0.5:5432", "", "10.0.0.5:5432 [::ffff:10.0.0.5]:5432", "10.0.0.5:80 10.0.0.6:5432"},
		{"localhost:4873", "", "localhost:4873 127.0.0.1:4873 [::1]:4873", "localhost:4874 127.0.0.2:4873"},
		{"*", "93.184.216.34", "93.184.216.35:443", "93.184.216.34:443 [64:ff9b::93.184.216.34]:443"},
	} {
		config := allowing(t, strings.Fields(test.allow)...)
		config.Deny = rules(t, User, strings.Fields(test.deny)...)
		for want, targets := range map[bool]string{true: test.allowed, false: test.refused} {
			for text := range strings.FieldsSeq(targets) {
				parsed, err := parseTarget(text, 0)
				check(t, err)
				if err := newPolicy(config).decide(attempt{target: parsed}).err(); (err == nil) != want {
					t.Errorf("allow %q, deny %q: %s gave %v", test.allow, test.deny, text, err)
				}
			}
		}
	}
}

func TestAddressClasses(t *testing.T) {
	for want, texts := range map[addressClass]string{
		public: "93.184.216.34 172.32.0.1 100.128.0.1 2606:2800:220:1::1 ::ffff:93.184.216.34 64:ff9b::93.184.216.34",
		private: `10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 100.127.255.255 198.18.0.1 192.0.2.1 240.0.0.1
			fd00::1 fec0::1 2001:db8::1 2001::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::93.184.216.34 2002:a00:1:: 2002:5db8:d822:: ::10.0.0.1`,
		local: `127.0.0.1 127.200.0.1 0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 168.63.129.16 224.0.0.1 255.255.255.255
			:: ::1 fe80::1 fe80::1%eth0 ff02::1 fd00:ec2::254 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::169.254.169.254 2002:7f00:1:: 2002:a9fe:a9fe::`,
	} {
		for text := range strings.FieldsSeq(texts) {
			if got := classify(netip.MustParseAddr(text)); got != want {
				t.Errorf("%s is of class %d, want %d", text, got, want)
			}
		}
	}
}

func TestWhatANameMayResolveTo(t *testing.T) {
	for _, test := range []struct {
		source            Source
		rules, addr, flag string // no flag: allowed
	}{
		{Builtin, "a.example.com", publicAddress, ""},
		{Builtin, "a.example.com", "10.0.0.5", "--domain a.example.com"},
		{User, "*.example.com", "10.0.0.5", "--domain a.example.com"},
		{User, "*", "::ffff:192.168.0.1", "--domain a.example.com"},
		{User, "* a.example.com", "10.0.0.5", ""},
		{User, "* 10.0.0.5", "10.0.0.5", ""},
		{Tool, "a.example.com", "10.0.0.5", ""},
		{Tool, "a.example.com", "127.0.0.1", "--forward 443"},
		{User, "a.example.com", "fe80::1", "--domain '[fe80::1]:443'"},
		{User, "a.example.com 127.0.0.1:443", "127.0.0.1", ""},
	} {
		t.Run(test.rules+" to "+test.addr, func(t *testing.T) {
			r := newRig(t, Config{Filtered: true, Allow: rules(t, test.source, strings.Fields(test.rules)...)})
			r.resolves("a.example.com", test.addr)
			r.server(":443", echo)
			if test.flag == "" {
				r.viaProxy("a.example.com:443").say("ping").hears("ping")
				r.viaDNS("a.example.com:443").say("ping").hears("ping")
				return
			}
			_, got := r.askToConnect("a.example.com:443")
			got.is(http.StatusForbidden, test.flag)
			r.turnsAway("a.example.com:443")
			same(t, "dials", snapshot(r, &r.dials))
		})
	}
}

func TestOnlyTheAddressesThatWereCheckedAreDialled(t *testing.T) {
	config := allowing(t, "*")
	config.Deny = rules(t, User, "93.184.216.1")
	r := newRig(t, config)
	r.resolves("mixed.example", "10.0.0.5", "93.184.216.1", "93.184.216.2", "93.184.216.3", "93.184.216.4", "127.0.0.1")
	r.at("93.184.216.3:443", "silence")
	r.server("93.184.216.4:443", echo)
	r.viaProxy("mixed.example:443").say("ping").hears("ping")
	same(t, "lookups", snapshot(r, &r.lookups), "mixed.example")
	same(t, "dials", slices.Sorted(slices.Values(snapshot(r, &r.dials))), "93.184.216.2:443", "93.184.216.3:443", "93.184.216.4:443")
}

func TestEachFixAllowsWhatWasRefused(t *testing.T) {
	for _, text := range []string{"example.com:443", "example.com:22", "10.0.0.5:80", "[2001:db8::1]:8443", "127.0.0.2:80", "localhost:5432", "[::1]:80"} {
		wanted, err := parseTarget(text, 0)
		check(t, err)
		config := Config{Filtered: true}
		if flag, value, _ := strings.Cut(flagFor(wanted), " "); flag == "--domain" {
			config.Allow = rules(t, User, strings.Trim(value, "'"))
		} else if value == strconv.Itoa(int(wanted.port)) {
			config.Forward = []uint16{wanted.port}
		}
		if err := newPolicy(config).decide(attempt{target: wanted}).err(); err != nil {
			t.Errorf("with %s: %v", flagFor(wanted), err)
		}
	}
}

func TestWildcardsDoNotReachLocalhost(t *testing.T) {
	r := newRig(t, allowing(t, "*"))
	r.server(":80", echo)
	for _, name := range []string{"localhost", "app.localhost", "127.0.0.1"} {
		r.proxy().get("http://"+name+"/", name).is(http.StatusForbidden, "--forward 80")
	}
	same(t, "dials", snapshot(r, &r.dials))
}

func TestWildcardsDoNotReachThisMachinesPublicAddresses(t *testing.T) {
	wanted := target{host{name: "a.example"}, httpsPort}
	machine := newNamespace(t)
	decide := func(rule string, addr netip.Addr) (err error) {
		p := newPolicy(allowing(t, rule))
		machine.do(func() { err = p.decide(attempt{target: wanted, resolved: addr}).err() })
		return err
	}
	for _, text := range []string{publicAddress, "2606:2800:220:1::1"} {
		addr := netip.MustParseAddr(text)
		check(t, decide("*", addr))
		check(t, (&inside{namespace: machine}).addAddress(addr))
		if err := decide("*", addr); err == nil || !containsAll(err.Error(), []string{"machine's own", "--domain a.example"}) {
			t.Errorf("%s gave %v", addr, err)
		}
		check(t, decide("a.example", addr))
	}
}

func TestADecisionCarriesItsReason(t *testing.T) {
	config := allowing(t, "*.example.com", "a.example.com:22", "10.0.0.5:443")
	config.Deny = rules(t, User, "bad.example.com", "a.example.com:80")
	at := func(text string) target {
		parsed, err := parseTarget(text, 0)
		check(t, err)
		return parsed
	}
	for _, test := range []struct {
		attempt     attempt
		reason, fix string // no reason: allowed
		ports       []uint16
	}{
		{attempt: attempt{target: at("a.example.com"), lookup: true}, ports: []uint16{443, 22}},
		{attempt{target: at("other.test"), lookup: true}, "not an allowed host", "--domain other.test", nil},
		{attempt{target: at("bad.example.com"), lookup: true}, "network.deny has bad.example.com", "", nil},
		{attempt{target: at("b.example.com:22")}, "not this port", "--domain b.example.com:22", nil},
		{attempt: attempt{target: at("b.example.com:443"), resolved: at(publicAddress).host.addr}},
		{attempt{target: at("b.example.com:443"), resolved: at("10.0.0.6").host.addr}, "is private", "--domain b.example.com", nil},
		{attempt{target: at("other.test:443"), resolved: at("10.0.0.5").host.addr}, "not an allowed host", "--domain other.test", nil},
		{attempt: attempt{target: at("10.0.0.5:443"), site: at("b.example.com").host, siteField: "TLS name"}},
		{attempt{target: at("10.0.0.5:443"), site: at("other.test").host, siteField: "TLS name"}, "the TLS name other.test", "--domain other.test", nil},
		{attempt{target: at("a.example.com:443"), site: at("b.example.com").host, siteField: "Host header"}, "the Host header b.", "", nil},
	} {
		got := newPolicy(config).decide(test.attempt)
		if got.allowed != (test.reason == "") || !strings.Contains(got.reason, test.reason) || got.fix != test.fix || !slices.Equal(got.ports, test.ports) {
			t.Errorf("%+v gave %+v", test.attempt, got)
		}
	}
}
