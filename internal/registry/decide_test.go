package registry

import (
	"strings"
	"testing"
)

func endpointAt(t *testing.T, protocol, address, scope, token string) Endpoint {
	e, ok := ParseEndpoint(address)
	if !ok {
		t.Fatal(address)
	}
	e.Protocol, e.Scope, e.Login = protocol, scope, Token("", token)
	return e
}

func TestOnlyDownloadsGetALogin(t *testing.T) {
	host := Host{Endpoints: []Endpoint{
		endpointAt(t, "npm", "https://a.test/api/npm/all", "", "npm"),
		endpointAt(t, "npm", "https://a.test/api/npm/all", "@other", "other"),
		endpointAt(t, "python", "https://a.test/pypi/simple", "", "python"),
		endpointAt(t, "go", "https://a.test/go", "", "go"),
		endpointAt(t, "cargo", "sparse+https://a.test/cargo/index/", "", "cargo"),
	}}
	check := func(cases map[string]string) {
		t.Helper()
		for request, want := range cases {
			method, path, _ := strings.Cut(strings.Replace(request, "NPM", "/api/npm/all", 1), " ")
			d := host.decide("https", method, path)
			got := d.login.header
			if d.refusal != "" {
				got += "refused"
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", request, got, want)
			}
			if host.decide("http", method, path).login.IsSet() {
				t.Errorf("%s gets a login without TLS", request)
			}
		}
	}
	check(map[string]string{
		"GET NPM/lib": "npm", "HEAD NPM/@acme/lib/1.0.0": "npm", "GET NPM/@other/lib": "other", "GET NPM/auth": "npm",
		"GET /api/v4/projects/1/packages/npm/@acme/lib/-/@acme/lib-1.0.0.tgz": "npm",
		"POST NPM/-/npm/v1/security/advisories/bulk":                          "npm",
		"GET /pypi/simple/lib/":                                               "python", "GET /files/ab/lib-1.0-py3-none-any.whl": "python",
		"GET /go/example.com/lib/@v/v1.0.0.zip": "go",
		"GET /cargo/index/gr/ee/greet":          "cargo", "GET /cargo/v1/crates/greet/1.0.0/download": "cargo",

		"GET /api/v4/projects/1/variables": "", "GET /api/npm/auth": "", "GET /api/npm/allx/lib": "", "GET /api/security/apiKey;-1.zip": "",

		"GET NPM/-/whoami": "refused", "GET NPM/-/npm/v1/tokens": "refused", "GET NPM/auth/1acme": "refused",
		"PUT NPM/lib": "refused", "DELETE NPM/lib/-rev/1": "refused", "POST NPM/-/npm/v1/tokens": "refused", "POST /pypi/": "refused",
		"PUT /cargo/api/v1/crates/new": "refused", "POST /upload;/-/npm/v1/security/audits": "refused", "PATCH NPM/lib": "refused",
	})
	host.Publishes, host.Identifies = []string{"@acme/lib"}, true
	check(map[string]string{
		"PUT NPM/@acme/lib": "npm", "GET NPM/-/whoami": "npm", "GET NPM/-/npm/v1/tokens": "refused",
		"PUT NPM/@acme/lib2": "refused", "PUT NPM/@acme/lib/-rev/1": "refused", "PUT /go/@acme/lib": "refused", "DELETE NPM/@acme/lib": "refused",
	})
}

func TestATokenInAPathIsToldFromAName(t *testing.T) {
	for name, want := range map[string]bool{
		"Zk3vQp9LxT2mWc7R": true, "4f9a1c0be27d83a65c1d9e0f7b3a2c48": true, "xKq-fTzRw_bNmYpLcVdH": true,
		"npm-virtual-release-2024": false, "MyCompanyPackages2024": false, "0b9f6c1e-52a4-4d3b-9c7e-1f2a3b4c5d6e": false, "v1": false,
	} {
		if looksRandom(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

// FuzzMatchParts compares the matcher with one that tries every split.
func FuzzMatchParts(f *testing.F) {
	f.Add("**/-/**/*.tgz", "/a/-/-/b/c.tgz")
	f.Add("a/**", "a")
	var slow func(pattern, names []string) bool
	slow = func(pattern, names []string) bool {
		switch {
		case len(pattern) == 0:
			return len(names) == 0
		case pattern[0] == "**":
			return slow(pattern[1:], names) || len(names) > 0 && slow(pattern, names[1:])
		}
		return len(names) > 0 && matchPart(pattern[0], names[0]) && slow(pattern[1:], names[1:])
	}
	f.Fuzz(func(t *testing.T, pattern, path string) {
		if p, n := parts(pattern), parts(path); len(p)+len(n) < 20 && matchParts(p, n) != slow(p, n) {
			t.Errorf("%q on %q", pattern, path)
		}
	})
}
