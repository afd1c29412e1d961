package agents

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// useBrowser gives the user a browser that notes each link. The returned function waits for one, and returns its query.
func useBrowser(bed *testbed.Bed) func() url.Values {
	bed.Setenv("BROWSER", bed.Write("~/browser", "#!/bin/sh\necho \"$1\" > ~/opening && mv ~/opening ~/opened\n"))
	return func() url.Values {
		testbed.Eventually(bed.T, "the browser", func() bool { return bed.Exists("~/opened") })
		link, err := url.Parse(strings.TrimSpace(bed.Read("~/opened")))
		if err != nil {
			bed.T.Fatal(err)
		}
		return link.Query()
	}
}

// callBack does what the vendor's page has the browser do once the user has signed in.
func callBack(bed *testbed.Bed, query url.Values) {
	callback := query.Get("redirect_uri") + "?code=the-code&state=" + url.QueryEscape(query.Get("state"))
	if address, _ := url.Parse(callback); address.Hostname() != "localhost" && address.Hostname() != "127.0.0.1" {
		bed.T.Fatalf("the callback %s is not on this machine", callback)
	}
	const cannotConnect = 7
	testbed.Eventually(bed.T, "the callback", func() bool {
		return bed.Sh("curl -sL --proto-redir =http --noproxy '*' '"+callback+"'").Code != cannotConnect
	})
}

func TestSigningInOnceServesEveryProject(t *testing.T) {
	testbed.Need(t, "xdg-open")
	l := enterLab(t)
	if l == nil {
		return
	}
	claims := `{"email": "me@example.test", "exp": 4102444800, "https://api.openai.com/auth": {"chatgpt_account_id": "a", "chatgpt_plan_type": "plus"}}`
	identity := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	tokens := answer(fmt.Sprintf(`{"access_token": %q, "id_token": %[1]q, "refresh_token": "refresh", "expires_in": 36000, "token_type": "Bearer",
		"scope": "user:inference user:profile", "account": {"uuid": "a", "email_address": "me@example.test"}, "organization": {"uuid": "o"}}`, identity))
	for _, path := range []string{"/oauth/token", "/v1/oauth/token", "/token"} {
		l.mux.HandleFunc(path, tokens)
	}
	l.mux.HandleFunc("/api/oauth/", answer(`{"account": {"uuid": "a", "email": "me@example.test"}, "organization": {"uuid": "o", "organization_type": "claude_pro"}}`))
	l.mux.HandleFunc("/oauth2/v2/userinfo", answer(`{"email": "me@example.test"}`))
	l.mux.HandleFunc("/tokeninfo", answer(`{"scope": "all", "expires_in": 36000}`))
	l.mux.HandleFunc("/v1internal:loadCodeAssist", answer(`{"currentTier": {"id": "free-tier"}, "cloudaicompanionProject": "p"}`))
	l.mux.HandleFunc("/api/accounts/deviceauth/usercode", answer(`{"device_auth_id": "d", "user_code": "ABCD-1234", "interval": "1"}`))
	l.mux.HandleFunc("/api/accounts/deviceauth/token", answer(`{"authorization_code": "c", "code_verifier": "v"}`))

	l.each(t, func(t *testing.T, a agent, bed *testbed.Bed) {
		bed.Setenv(a.keyVariable, "")
		opened := useBrowser(bed)
		start := func(words ...string) *screen {
			return &screen{Terminal: bed.Terminal(bed.Command("paddock", append([]string{"run", "--", a.name}, words...)...)), t: t}
		}
		var status, signedIn string
		switch a.name {
		case "claude", "codex":
			login := map[string][]string{"claude": {"auth", "login"}, "codex": {"login"}}[a.name]
			s := start(login...)
			if a.name == "claude" { // it reads single keys, so the question goes to the queue
				s.expect("paddock allow --waiting")
				approveWaiting(bed, "claude.")
			} else {
				s.expect("allow it?")
				s.press("y\r")
			}
			callBack(bed, opened())
			if code := s.Wait(); code != 0 {
				t.Fatalf("exit code %d", code)
			}
			status, signedIn = map[string]string{"claude": "auth status", "codex": "login status"}[a.name], "(?i)logged ?in(\": true| using)"
		case "gemini": // it shows the link, and wants the code that the page gives
			bed.Write(a.settings, `{"security": {"auth": {"selectedType": "oauth-personal"}}}`)
			s := start("--skip-trust")
			s.expect("authorization code")
			s.press("the-code\r")
			s.expect("Type your message")
			s.press("/quit")
			s.press("\r")
			s.Wait()
			status, signedIn = "--skip-trust --debug --list-sessions", "(?i)cached credentials"
		case "opencode":
			if code := start("auth", "login", "--provider", "openai", "--method", "ChatGPT Pro/Plus (headless)").Wait(); code != 0 {
				t.Fatalf("exit code %d", code)
			}
			status, signedIn = "auth list", "1 credential"
		}
		bed.Sh("git init -q ~/second").OK()
		bed.Dir = bed.Path("~/second")
		result := bed.Paddock(strings.Fields("run -- " + a.name + " " + status)...).OK().Lacks("blocked")
		if !regexp.MustCompile(signedIn).MatchString(result.Stdout+result.Stderr) || bed.Exists(a.login) {
			t.Errorf("the agent is not signed in in the second project, or is outside:\n%s%s", result.Stdout, result.Stderr)
		}
	})
}
