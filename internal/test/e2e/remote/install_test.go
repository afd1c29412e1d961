package remote_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"paddock/internal/document"
	"paddock/internal/mcp/clientconfig"
	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// startEntry does what a client does with the entry "docs" of its file, for a client that has KEY in its environment.
func startEntry(bed *testbed.Bed, file string) *mcptest.Process {
	bed.T.Helper()
	opened, err := clientconfig.Open(clientconfig.Location{Path: bed.Path(file)})
	if err != nil {
		bed.T.Fatal(err)
	}
	entry := opened.Servers[0]
	if len(entry.Command) == 0 || strings.Contains(strings.Join(entry.Command, " "), "sesame") {
		bed.T.Fatalf("the entry has no command, or has its token in it:\n%s", opened.Text)
	}
	cmd := bed.Command(entry.Command[0], entry.Command[1:]...)
	expand := strings.NewReplacer("${input:key}", "open-sesame", "{env:KEY}", "open-sesame", "$KEY", "open-sesame", "${env:KEY}", "open-sesame")
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Environ(), name+"="+expand.Replace(value))
	}
	client := mcptest.Start(bed.T, cmd)
	client.Initialize()
	return client
}

func TestRegistryInstallWrapsRemoteEntriesAndUninstallRestoresThem(t *testing.T) {
	t.Parallel()
	server := mcptest.StartRemote(t)
	for file, text := range map[string]string{
		"~/.claude.json":     `{"n": 1, "mcpServers": {"docs": {"type": "http", "url": "URL", "headers": {"Authorization": "Bearer ${KEY}"}}}}`,
		"~/.cursor/mcp.json": "{\"n\": 1,\r\n  \"mcpServers\": {\r\n    \"docs\": {\r\n      \"url\": \"URL?a=b&c=d\",\r\n      \"headers\": {\"Authorization\": \"Bearer open-sesame\"}\r\n    }\r\n  }\r\n}\r\n",
		"~/.config/Code/User/mcp.json": `{"n": 1, "servers": {"docs": { // kept
			"type": "http", "url": "URL", "headers": {"Authorization": "Bearer ${input:key}"},}}}`,
		"~/.codex/config.toml":                "\"n\"= 1\n[mcp_servers.docs] # kept\nurl = \"URL\"\nbearer_token_env_var = \"KEY\"\nenv_http_headers = { X-Unset = \"UNSET\" }\n\n[mcp_servers.docs.http_headers]\nX-Team = \"blue\"\n",
		"~/.gemini/settings.json":             `{"n": 1, "mcpServers": {"docs": {"httpUrl": "URL", "timeout": 5000, "headers": {"Authorization": "Bearer $KEY"}}}}`,
		"~/.codeium/windsurf/mcp_config.json": `{"n": 1, "mcpServers": {"docs": {"serverUrl": "URL", "env": {"A": "b"}, "headers": {"Authorization": "Bearer ${env:KEY}"}}}}`,
		"~/.config/zed/settings.json":         `{"n": 1, "context_servers": {"docs": {"url": "URL", "headers": {"Authorization": "Bearer open-sesame"}}}}`,
		"~/.copilot/mcp-config.json":          `{"n": 1, "mcpServers": {"docs": {"type": "sse", "url": "URL", "tools": ["*"], "headers": {"Authorization": "Bearer open-sesame"}}}}`,
		"~/.config/opencode/opencode.json":    `{"n": 1, "mcp": {"docs": {"type": "remote", "url": "URL", "oauth": false, "headers": {"Authorization": "Bearer {env:KEY}"}}}}`,
		"~/.config/Claude/claude_desktop_config.json": `{"n": 1, "mcpServers": {"docs": {"command": "npx",
			"args": ["-y", "mcp-remote@latest", "URL", "--header", "Authorization:${AUTH}", "--transport", "http-only"], "env": {"AUTH": "Bearer open-sesame"}}}}`,
	} {
		t.Run(file, func(t *testing.T) {
			bed := testbed.New(t)
			bed.Setenv("KEY", "open-sesame")
			bed.Setenv("PADDOCK_APPROVE_PORT", "1")
			text = strings.ReplaceAll(text, "URL", server.URL+"/keyed")
			bed.Write(file, text)
			installed := bed.Paddock("mcp", "install").OK().Shows("docs: sandboxed", "it is remote, at "+server.URL).Lacks("sesame")
			client := startEntry(bed, file)
			client.Request("tools/list", "{}")
			if client.Expect("get_headers"); strings.Contains(text, "${input:") {
				installed.Shows("not tried")
			} else {
				installed.Shows("tools: 1 allowed, 4 to confirm")
				call(client, "get_headers", "Bearer ***")
			}
			bed.Paddock("mcp", "install").OK().Shows("unchanged")
			wrapped := bed.Read(file)
			bed.Paddock("mcp", "uninstall").OK().Shows("docs: restored").Lacks("sesame")
			if got := bed.Read(file); got != text {
				t.Errorf("uninstall left\n%s", got)
			}

			// The client has saved the file since, so that the backup is of no use.
			bed.Write(file, strings.Replace(wrapped, " 1", " 2", 1))
			bed.Paddock("mcp", "uninstall").OK()
			want, _ := document.Parse(file, []byte(strings.Replace(text, " 1", " 2", 1)))
			got, err := document.Read(bed.Path(file))
			if diff := cmp.Diff(want, got); diff != "" || err != nil || strings.Contains(text, "kept") != strings.Contains(bed.Read(file), "kept") {
				t.Errorf("%v %s\n%s", err, diff, bed.Read(file))
			}
		})
	}
}

func TestRegistryInstallOfAServerThatNeedsALogin(t *testing.T) {
	t.Parallel()
	server, bed := mcptest.StartRemote(t), testbed.New(t)
	bed.Setenv("PADDOCK_APPROVE_PORT", "1")
	bed.Write("~/.cursor/mcp.json", strings.ReplaceAll(`{"mcpServers": {"docs": {"url": "URL/oauth"}, "typo": {"url": "URL/nothing"},
		"own": {"url": "URL/oauth", "auth": {"CLIENT_ID": "x"}}, "odd": {"command": "npx", "args": ["mcp-remote", "URL/oauth", "--ignore-tool", "x"]}}}`, "URL", server.URL))
	bed.Write(".mcp.json", `{"mcpServers": {"theirs": {"type": "http", "url": "`+server.URL+`/stream"}}}`)
	bed.Paddock("mcp", "install").OK().Shows("docs: sandboxed: it needs a login: run paddock mcp login docs",
		"typo: left alone: the remote server typo failed: it answered HTTP 404", "own: left alone", "odd: left alone", "theirs: sandboxed: not tried")
	await(t, server, "session", 0)
	if said := login(bed, "docs"); !strings.Contains(said, "tools: 1 allowed, 4 to confirm") {
		t.Error(said)
	}
	call(startEntry(bed, "~/.cursor/mcp.json"), "get_headers", "Bearer ***")
}

func TestRegistryInitDraftsARemoteServersPolicy(t *testing.T) {
	t.Parallel()
	server, bed := mcptest.StartRemote(t), testbed.New(t)
	args := []string{"mcp", "init", "--name", "docs", "--url", server.URL + "/keyed"}
	bed.Paddock(args...).Fails().Says("paddock mcp login docs")
	bed.Paddock(append(args, "--header", "Authorization: Bearer open-sesame")...).OK().Says("1 allowed, 4 to confirm", "--url="+server.URL).Lacks("sesame")
	bed.Sh("grep docs.get_headers ~/.config/paddock/policy.toml").OK()
}
