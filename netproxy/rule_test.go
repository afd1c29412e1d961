package netproxy

import (
	"net/netip"
	"strings"
	"testing"

	"paddock/internal/ui"
)

var spellings = map[string]string{
	"example.com":                            "example.com",
	"  Example.COM.\r\n":                     "example.com",
	"example.com:08443":                      "example.com:8443",
	"_service.my_host":                       "_service.my_host",
	"*":                                      "*",
	"*:22":                                   "*:22",
	"*.CDN.example.com:8443":                 "*.cdn.example.com:8443",
	"*.example.co.uk":                        "*.example.co.uk",
	"Bücher.example":                         "xn--bcher-kva.example",
	"ｅxample。com":                            "example.com",
	"１２７.０.０.１":                              "127.0.0.1",
	"HTTPS://API.example.com/v1?q=a@b#c":     "api.example.com",
	"https://example.com:8443/@scope/name":   "example.com:8443",
	"https://user:secret@example.com/":       "example.com",
	"https://allowed.example@other.example/": "other.example",
	"https://*.example.com/":                 "*.example.com",
	"example.com/path":                       "example.com",
	"http://localhost:4873/":                 "localhost:4873",
	"git+ssh://git@example.com/a/b.git":      "example.com:22",
	"git@example.com:a/b.git":                "example.com:22",
	"postgres://me:secret@db.example.com/db": "db.example.com:5432",
	"amqp://queue.example.com:5672":          "queue.example.com:5672",
	"10.0.0.5:5432":                          "10.0.0.5:5432",
	"2001:DB8:0::1":                          "[2001:db8::1]",
	"http://[::1]:8080/":                     "[::1]:8080",
	"[::ffff:10.0.0.5]":                      "10.0.0.5",
}

var malformed = map[string]string{
	"":                                 "empty",
	".":                                "empty",
	"https://":                         "empty",
	"a..example":                       "dot",
	".example.com":                     "dot",
	"a.example,b.example":              "','",
	"a.example b.example":              "' '",
	"good.example\x00.bad.example":     `'\x00'`,
	"a%2eexample":                      "'%'",
	"\xff.example":                     "international",
	"--net":                            "'-'",
	"example.com:":                     "port",
	"example.com:0":                    "port",
	"example.com:65536":                "port",
	"example.com:+80":                  "port",
	"*example.com":                     "first label",
	"api.*.example.com":                "first label",
	"*.10.0.0.5":                       "wildcard",
	"*.com":                            "public suffix",
	"*.CO.uk.:443":                     "public suffix",
	"*.github.io":                      "public suffix",
	"127.1":                            "four decimal",
	"2130706433":                       "four decimal",
	"0x7f000001":                       "four decimal",
	"0177.0.0.1":                       "four decimal",
	"[10.0.0.5]":                       "IPv6",
	"[fe80::1%eth0]":                   "zone",
	"10.0.0.0/8":                       "range",
	"0.0.0.0:8080":                     "can connect to",
	"amqp://queue.example.com":         "must give it",
	"https://me:secret@bad host/":      "' '",
	"https://me:secret/x@example.com/": "password",
	strings.Repeat("a", 64) + ".com":   "63",
	strings.Repeat("a.", 127) + "a":    "253",
	strings.Repeat("é", 1<<20):         "253",
}

func TestRulesHaveOneSpelling(t *testing.T) {
	for text, want := range spellings {
		if rule, err := ParseRule(text, User); err != nil || rule.String() != want {
			t.Errorf("%q is %q (%v), want %q", text, rule, err, want)
		}
	}
}

func TestMalformedRulesNameTheCauseAndNoPassword(t *testing.T) {
	for text, cause := range malformed {
		_, err := ParseRule(text, User)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") || len(ui.Hints(err)) == 0 {
			t.Errorf("%.50q: got %v, want a hint and %q", text, err, cause)
		}
	}
}

func TestADenyMayCoverAPublicSuffix(t *testing.T) {
	rule, err := ParseDeny("*.github.io")
	if err != nil || !rule.matches(host{name: "anyone.github.io"}) {
		t.Errorf("got %v, %v", rule, err)
	}
}

func FuzzRule(f *testing.F) {
	for _, table := range []map[string]string{spellings, malformed} {
		for text := range table {
			f.Add(text[:min(len(text), 300)])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := ParseRule(text, User)
		if err != nil {
			return
		}
		if again, err := ParseRule(rule.String(), User); err != nil || again != rule {
			t.Fatalf("%q is %q, which is %q (%v)", text, rule, again, err)
		}
	})
}

func FuzzHost(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTarget(text, httpsPort)
		if err != nil {
			return
		}
		if again, err := parseTarget(parsed.String(), 0); err != nil || again != parsed {
			t.Fatalf("%q is %q, which is %q (%v)", text, parsed, again, err)
		}
		if _, err := netip.ParseAddr(parsed.host.name); err == nil {
			t.Fatalf("the address %q passed for a name", text)
		}
		if strings.Trim(parsed.String(), "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]") != "" {
			t.Fatalf("%q is not safe in a header", parsed)
		}
	})
}

func BenchmarkParseRule(b *testing.B) {
	for b.Loop() {
		_, err := ParseRule("api.example.com", User)
		check(b, err)
	}
}
