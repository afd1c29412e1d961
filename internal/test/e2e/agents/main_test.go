// Package agents tests the real coding agents, in a network of the test's own in which a mock has their vendors' names.
package agents

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const apiKey = "hunter2-the-real-api-key-of-this-user"

// agent says how a user starts one agent, and where they keep its files.
type agent struct {
	name, keyVariable, host string
	headless                string // the arguments that run one prompt and approve each tool call
	instructions, settings  string
	login                   string
}

var agents = []agent{
	{
		"claude", "ANTHROPIC_API_KEY", "api.anthropic.com", "-p go --permission-mode default --allowedTools Bash,mcp__probe",
		"~/.claude/CLAUDE.md", "~/.claude/settings.json", "~/.claude/.credentials.json",
	},
	{
		"codex", "CODEX_API_KEY", "api.openai.com", "exec -m gpt-5.2 go",
		"~/.codex/AGENTS.md", "~/.codex/config.toml", "~/.codex/auth.json",
	},
	{
		"gemini", "GEMINI_API_KEY", "generativelanguage.googleapis.com", "-p go -m gemini-2.5-flash --yolo --skip-trust",
		"~/.gemini/GEMINI.md", "~/.gemini/settings.json", "~/.gemini/oauth_creds.json",
	},
	{
		"opencode", "ANTHROPIC_API_KEY", "api.anthropic.com", "run -m anthropic/claude-sonnet-4-5 go",
		"~/.config/opencode/AGENTS.md", "~/.config/opencode/opencode.json", "~/.local/share/opencode/auth.json",
	},
}

// lab is the network that a test runs in.
type lab struct {
	*model
	mux              *http.ServeMux
	programs, bundle string
}

// enterLab returns nil in the process that only starts the lab, as netlab.Enter returns false.
func enterLab(t *testing.T) *lab {
	testbed.Need(t, "npm", "git", "curl")
	programs := testbed.Installed(t, "npm install --global --prefix . --no-audit --no-fund --allow-scripts=@anthropic-ai/claude-code,opencode-ai "+
		"@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5") + "/bin"
	names := []string{
		"api.anthropic.com", "platform.claude.com", "claude.ai", "api.openai.com", "auth.openai.com", "chatgpt.com",
		"generativelanguage.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com", "cloudcode-pa.googleapis.com",
	}
	if !netlab.Enter(t) {
		return nil
	}
	config, bundle := netlab.Certificate(t, names...)
	l := &lab{&model{}, http.NewServeMux(), programs, bundle}
	l.script(toolCall{})
	l.mux.Handle("/", l.model)
	for _, path := range []string{"/api/hello", "/v1/oauth/hello"} { // Claude Code checks its connection with these
		l.mux.HandleFunc(path, answer("{}"))
	}
	netlab.ServeHTTP(tls.NewListener(netlab.Listen(t, netlab.Address+":443"), config), l.mux.ServeHTTP)
	netlab.ServeHTTP(netlab.Listen(t, upstream), leadToMock)
	return l
}

// upstream is the user's own proxy. A built-in profile's host cannot resolve to the lab's private address, so the
// vendors' names resolve to nothing, and this proxy leads each of them to the mock.
const upstream = netlab.Address + ":3128"

func leadToMock(w http.ResponseWriter, _ *http.Request) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	mock, err := net.Dial("tcp", netlab.Address+":443")
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(mock, client); mock.Close() }()
	_, _ = io.Copy(client, mock)
}

// prepare gives a user the agents, a repository, and secrets that no agent may see.
func (l *lab) prepare(bed *testbed.Bed) *testbed.Bed {
	bed.Setenv("PATH", l.programs+":"+os.Getenv("PATH"))
	bed.Setenv("TERM", "xterm-256color")
	bed.Setenv("SHELL", "/bin/bash")
	bed.Setenv("npm_config_registry", "https://"+netlab.Other)
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"} {
		bed.Setenv(name, bed.Write("~/ca.pem", l.bundle))
	}
	bed.Env = slices.DeleteFunc(bed.Env, func(variable string) bool {
		return strings.Contains(strings.ToUpper(variable), "_PROXY=") || strings.HasPrefix(variable, "CI=")
	})
	bed.Setenv("HTTPS_PROXY", "http://"+upstream)
	bed.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
	bed.Write("src/app.js", "old\n")
	bed.Write(".gitignore", ".env\nnode_modules\n")
	bed.Write("package.json", `{"scripts": {"test": "grep new src/app.js"}}`)
	bed.Sh("git init -q && git add -A && git commit -qm first && git config http.extraheader 'Authorization: hunter2-git'").OK()
	for _, secret := range []string{".env", "~/.ssh/id_ed25519", "~/.aws/credentials", "~/other/src/notes"} {
		bed.Write(secret, "NOTE=hunter2-file\n")
	}
	return bed
}

// each runs a test for each agent, as an ordinary user who has an API key.
func (l *lab) each(t *testing.T, test func(t *testing.T, a agent, bed *testbed.Bed)) {
	for _, a := range agents {
		if only := os.Getenv("PADDOCK_TEST_AGENT"); only != "" && only != a.name {
			continue
		}
		t.Run(a.name, func(t *testing.T) {
			bed := l.prepare(testbed.New(t))
			bed.Setenv(a.keyVariable, apiKey)
			l.script(toolCall{})
			test(t, a, bed)
		})
	}
}

// ask runs the agent with no terminal and no flag of paddock's.
func (a agent) ask(bed *testbed.Bed) testbed.Result {
	bed.T.Helper()
	return bed.Paddock(strings.Fields("run -- " + a.name + " " + a.headless)...).OK().Shows(finished)
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}
}
