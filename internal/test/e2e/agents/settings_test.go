package agents

import (
	"fmt"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// A user's settings name a gateway, turn the agent's own sandbox on, and have a server that `mcp install` wraps.
func TestAnAgentFollowsTheUsersSettings(t *testing.T) {
	server := testbed.Installed(t, "npm install --global --prefix . --no-audit --no-fund @modelcontextprotocol/server-everything@2026.8.31") +
		"/bin/mcp-server-everything"
	l := enterLab(t)
	if l == nil {
		return
	}
	const gateway, token = "https://" + netlab.Allowed, "hunter2-token-of-the-server"
	entry := fmt.Sprintf(`{"probe": {"command": %q, "env": {"PROBE_TOKEN": %q}}}`, server, token)
	l.each(t, func(t *testing.T, a agent, bed *testbed.Bed) {
		servers := a.settings
		switch a.name {
		case "claude":
			bed.Setenv("ANTHROPIC_BASE_URL", gateway)
			bed.Setenv("ENABLE_TOOL_SEARCH", "false") // the mock calls only the tools that a request offers
			bed.Write(a.settings, `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`)
			servers = "~/.claude.json"
			bed.Write(servers, `{"mcpServers": `+entry+`}`)
		case "codex":
			bed.Write(a.settings, fmt.Sprintf("openai_base_url = '%s/v1'\nsandbox_mode = 'workspace-write'\n"+
				"[mcp_servers.probe]\ncommand = %q\nrequired = true\nenv = { PROBE_TOKEN = %q }\n", gateway, server, token))
		case "gemini":
			bed.Setenv("GOOGLE_GEMINI_BASE_URL", gateway)
			bed.Write(a.settings, `{"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}, "mcpServers": `+entry+`}`)
		case "opencode":
			bed.Write(a.settings, fmt.Sprintf(`{"provider": {"anthropic": {"options": {"baseURL": "%s/v1"}}},
				"mcp": {"probe": {"type": "local", "command": [%q], "environment": {"PROBE_TOKEN": %q}}}}`, gateway, server, token))
		}
		bed.Paddock("mcp", "install", bed.Path(servers)).OK()
		if !strings.Contains(bed.Read(servers), "--policy=") {
			t.Fatal("the entry was not wrapped")
		}
		bed.Paddock("wrap", a.name).OK()
		throughShim := "PATH=~/.local/share/paddock/shims:$PATH " + a.name + " " + a.headless

		l.script(toolCall{argument: "grep -rs hunter2-t[o]ken ~ > seen; echo $PADDOCK_SANDBOX >> seen"})
		bed.Sh(throughShim).OK().Shows(finished).Says("PROBE_TOKEN").Lacks("blocked")
		if bed.Read("seen") != "1\n" || !l.keys[apiKey] || !l.hosts[netlab.Allowed] || len(l.hosts) > 1 {
			t.Errorf("the agent saw %q, and sent %v to %v", bed.Read("seen"), l.keys, l.hosts)
		}

		l.script(toolCall{"echo", "ping-4471"})
		bed.Sh(throughShim).OK().Shows(finished).Lacks("paddock:")
		if !l.hasSeen("Echo: ping-4471") {
			t.Error("the server's answer did not reach the model")
		}
		bed.Paddock("mcp", "report").OK().Shows("probe")
	})
}
