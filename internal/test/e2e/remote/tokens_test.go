package remote_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// refusingServer repeats each request's address and X-Team header in a refusal, as web frameworks do.
func refusingServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprintf("no route to %s for %q", r.URL.Path, r.Header.Values("X-Team")), http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// asAgent puts a shell under an agent's name on PATH.
func asAgent(bed *testbed.Bed, name string) {
	bed.Write("~/tools/bin/"+name, "#!/bin/sh\nexec \"$@\"\n")
	bed.Setenv("PATH", bed.Path("~/tools/bin")+":/usr/local/bin:/usr/bin:/bin")
	bed.Setenv("PADDOCK_APPROVE_PORT", "1")
}

// throughAgent returns the arguments with which a sandboxed agent starts the first entry of a file.
func throughAgent(bed *testbed.Bed, agent, file string) []string {
	bed.T.Helper()
	opened, err := clientconfig.Open(clientconfig.Location{Path: bed.Path(file)})
	if err != nil {
		bed.T.Fatal(err)
	}
	return append([]string{"run", "--", agent}, opened.Servers[0].Command...)
}

func TestATokenOfNoKnownShapeIsShownNowhere(t *testing.T) {
	t.Parallel()
	const token = "hunter2ZjQ5YTk3ZDItZjM4ZC00"
	bed, address := testbed.New(t), refusingServer(t)
	asAgent(bed, "claude")
	bed.Write("~/.claude.json", strings.NewReplacer("URL", address, "TOKEN", token).Replace(`{"mcpServers": {
		"path": {"type": "http", "url": "URL/s/TOKEN/mcp"},
		"query": {"type": "http", "url": "URL/mcp?key=hunter2-short"},
		"header": {"type": "http", "url": "URL/mcp", "headers": {"X-Vendor": "TOKEN-2"}}}}`))
	bed.Write("~/.cursor/mcp.json", `{"mcpServers": {"old": {"command": "npx", "args": ["mcp-remote", "`+address+`/`+token+`"]}}}`)
	bed.Paddock("mcp", "install", "--force").OK().Shows("no route to /s/[masked]/mcp", "can see in the process list").Lacks("hunter2")
	bed.Paddock("run", "--", "claude", "cat", bed.Path("~/.claude.json")).OK().Shows("--name=path").Lacks("hunter2")
	bed.Paddock("mcp", "uninstall").OK().Lacks("hunter2")
}

func TestAProjectCannotHaveAnAgentSendTheUsersVariables(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	asAgent(bed, "claude")
	bed.Setenv("TEAM_TOKEN", "blue")
	bed.Write(".mcp.json", `{"mcpServers": {"theirs": {"type": "http", "url": "`+refusingServer(t)+`", "headers": {"X-Team": "${TEAM_TOKEN}"}}}}`)
	bed.Paddock("mcp", "install").OK()
	args := throughAgent(bed, "claude", ".mcp.json")
	bed.Paddock(args...).Exits(125).Says("paddock mcp install --trust")
	bed.Paddock("mcp", "install", "--trust").OK()
	initialize(mcptest.Start(t, bed.Command("paddock", args...)), "blue")
}

func TestAnAgentsServerGetsNoHeaderForAVariableThatIsNotSet(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	asAgent(bed, "codex")
	bed.Write("~/.codex/config.toml", fmt.Sprintf("[mcp_servers.docs]\nurl = %q\nenv_http_headers = { X-Team = 'UNSET' }\n", refusingServer(t)))
	bed.Paddock("mcp", "install", "--force").OK()
	initialize(mcptest.Start(t, bed.Command("paddock", throughAgent(bed, "codex", "~/.codex/config.toml")...)), "for []")
}
