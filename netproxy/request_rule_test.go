package netproxy

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"
)

// judgeRequest applies a rule to a request. It returns the URL that the server would get, or the refusal.
func judgeRequest(rule RequestRule, method string, u *url.URL) (*url.URL, error) {
	t, canonical, err := canonicalURL(u)
	if err != nil {
		return nil, err
	}
	e := &Exchange{URL: canonical, request: &http.Request{Method: method}, target: t}
	return e.URL, LimitRequests(rule.Rule, []RequestRule{rule}).Hook(e)
}

func TestRequestRules(t *testing.T) {
	for pattern, paths := range map[string]struct{ allowed, refused string }{
		"/v1/**":       {"/v1 /v1/ /v1/a/b //v1//a /v%31/a /v1/a%2Fb /v1/a?x=../y", "/ /v1x /V1/a /v1%2Fa /v1/../a /v1/%2e%2E/a /v1/..%2Fa /v1/..;/a /v1/%252e /v1/a%5Cb /v1/a%00 /v1/a?_method=PUT"},
		"/*/files":     {"/a/files", "/files /a/b/files /a%2Fb/files /a/files/ /;/files"},
		"/**/*.png":    {"/a.png /a/b/c.png", "/a.pngx /a;.png /a.png/b"},
		"/g%2Fp/[a]/*": {"/g%2fp/[a]/x", "/g/p/[a]/x /g%2Fp/a/x /g%2Fp/[a]/"},
		"/%2A":         {"/*", "/a"},
	} {
		rule, err := ParseRequestRule("get,HEAD https://Example.com:443"+pattern, User)
		check(t, err)
		for want, list := range map[bool]string{true: paths.allowed, false: paths.refused} {
			for path := range strings.FieldsSeq(list) {
				for request, matches := range map[string]bool{
					"GET https://example.com": true, "PUT https://example.com": false, "get https://example.com": false, "GET http://example.com": false,
				} {
					method, origin, _ := strings.Cut(request, " ")
					u, err := url.Parse(origin + path)
					check(t, err)
					if _, err := judgeRequest(rule, method, u); (err == nil) != (want && matches) {
						t.Errorf("%s on %s%s: %v", rule, request, path, err)
					}
				}
			}
		}
	}
}

func TestMalformedRulesAndSecretsAreNotQuoted(t *testing.T) {
	for _, text := range []string{
		"", "https://a.test/**", "GTE https://a.test/**", "GET a.test/**", "GET https://a.test", "GET https://a.test/a**", "GET https://a.test/../a",
		"GET https://a.test/?key=hunter22", "GET https://me:hunter22@a.test/", "GET https://*.com/", ", https://a.test/",
	} {
		if _, err := ParseRequestRule(text, User); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"hunter22", "A@", "@a.test", "A=hunter22@a.test", "A@*", "A@http://a.test", "A@a.test/v1", "A@me:hunter22@a.test", "1-A@a.test"} {
		if _, err := ParseSecret(text, User); err == nil || strings.Contains(err.Error(), "hunter22") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

// FuzzRequestRule checks that no reading of an allowed path leaves the rule's directory, that a rule's spelling is
// stable, and that the rule which a refusal names allows the request.
func FuzzRequestRule(f *testing.F) {
	for _, seed := range []string{"/v1/a", "/v1/%2e%2e/a", "//v1/a%2Fb", "/v1/..;/x", "/v1/%255c..", "/*/**/a*b", "/a'b;c/[%2A"} {
		f.Add(seed)
	}
	v1, err := ParseRequestRule("GET https://example.com/v1/**", User)
	check(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := ParseRequestRule("GET https://example.com"+text, User); err == nil {
			if again, err := ParseRequestRule(rule.String(), User); err != nil || again.String() != rule.String() {
				t.Fatalf("%s became %s: %v", rule, again, err)
			}
		}
		u, err := url.ParseRequestURI(text)
		if err != nil || !strings.HasPrefix(u.Path, "/") {
			return
		}
		u.Scheme, u.Host = "https", "example.com"
		sent, err := judgeRequest(v1, "GET", u)
		if err != nil {
			if fix := err.(refusedError).Fix; fix != "" && strings.Count(fix, "'") == 2 { //nolint:errorlint // it is not wrapped
				named, err := ParseRequestRule(strings.Split(fix, "'")[1], User)
				check(t, err)
				_, err = judgeRequest(named, "GET", u)
				check(t, err)
			}
			return
		}
		for read, decodings := sent.EscapedPath(), 0; decodings <= 2; decodings++ {
			var parts []string
			for part := range strings.SplitSeq(strings.ReplaceAll(read, `\`, "/"), "/") {
				name, _, _ := strings.Cut(part, ";")
				parts = append(parts, name)
			}
			if clean := path.Clean(strings.Join(parts, "/")); decodings > 0 && !strings.HasPrefix(clean+"/", "/v1/") {
				t.Fatalf("%q was allowed, and a server could read it as %q", text, clean)
			}
			if read, err = url.PathUnescape(read); err != nil {
				return
			}
		}
	})
}
