package clientconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paddock/internal/safefile"

	"github.com/google/go-cmp/cmp"
)

func open(t *testing.T, name, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(Location{Path: path})
}

func rewrite(t *testing.T, name, text string, change func([]string) []string) string {
	t.Helper()
	file, err := open(t, name, text)
	if err != nil || len(file.Servers) != 1 {
		t.Fatalf("%v in %s", err, text)
	}
	text, err = file.Rewrite([]Change{{Server: file.Servers[0], Command: change(file.Servers[0].Command)}})
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestRewriteTouchesOnlyTheCommandLine(t *testing.T) {
	for _, c := range []struct{ name, before, after, undone string }{
		{
			"a.json", `{"mcpServers":{"s":{"command":"x","args":["\u0061"]}},"n":1e400}`,
			`{"mcpServers":{"s":{"command":"w","args":["--", "x", "\u0061"]}},"n":1e400}`, "",
		}, {
			"a.json", "// top\n{\"servers\": {\"s\": {\n\t\"args\": [ // why\n\t\t/* a */\n\t\t\"a\",\n\t],\n\t\"command\": \"x\", // c\n}}} // end",
			"// top\n{\"servers\": {\"s\": {\n\t\"args\": [ // why\n\t\t\"--\",\n\t\t\"x\",\n\t\t/* a */\n\t\t\"a\",\n\t],\n\t\"command\": \"w\", // c\n}}} // end", "",
		}, {
			"a.json", "{\"projects\": {\"/p\": {\"mcpServers\": {\"s\": {\n  \"command\": \"x\" // c\n}}}}}",
			"{\"projects\": {\"/p\": {\"mcpServers\": {\"s\": {\n  \"command\": \"w\", // c\n  \"args\": [\"--\", \"x\"]\n}}}}}",
			"{\"projects\": {\"/p\": {\"mcpServers\": {\"s\": {\n  \"command\": \"x\", // c\n  \"args\": []\n}}}}}",
		}, {
			"a.json", `{"context_servers": {"s": {"command": {"path": "x", "args": [/* none */]}}}}`,
			`{"context_servers": {"s": {"command": {"path": "w", "args": ["--", "x"/* none */]}}}}`, "",
		}, {
			"a.json", `{"mcpServers": {"s": {"command": "ignored", "command": "x", "args": []}}}`,
			`{"mcpServers": {"s": {"command": "ignored", "command": "w", "args": ["--", "x"]}}}`, "",
		}, {
			"a.toml", "[mcp_servers.\"s.t\"] # c\ncommand = \"x\"\nargs = [\n  'a', # why\n]\n",
			"[mcp_servers.\"s.t\"] # c\ncommand = \"w\"\nargs = [\n  \"--\",\n  \"x\",\n  'a', # why\n]\n", "",
		}, {
			"a.toml", "[mcp_servers.s]\ncommand = \"x\"", "[mcp_servers.s]\ncommand = \"w\"\nargs = [\"--\", \"x\"]",
			"[mcp_servers.s]\ncommand = \"x\"\nargs = []",
		}, {
			"a.TOML", "mcp_servers.s = { command = \"x\", args = [] }\n", "mcp_servers.s = { command = \"w\", args = [\"--\", \"x\"] }\n", "",
		},
	} {
		if c.undone == "" {
			c.undone = c.before
		}
		for _, save := range []func(string) string{strings.Clone, func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }} {
			wrapped := rewrite(t, c.name, save(c.before), func(old []string) []string { return append([]string{"w", "--"}, old...) })
			undone := rewrite(t, c.name, wrapped, func(old []string) []string { return old[2:] })
			if diff := cmp.Diff([]string{save(c.after), save(c.undone)}, []string{wrapped, undone}); diff != "" {
				t.Error(diff)
			}
		}
	}
}

func TestReplacingEveryArgumentLeavesStrictJSON(t *testing.T) {
	commands := [][]string{{"w"}, {"w", "1"}, {"w", "1", "2", "3"}, {"w", "1", "b"}}
	for _, args := range []string{`["b"]`, `["a", "b"]`, `["a","c","b"]`, "[\n  \"a\",\n  \"b\"\n]", "[\n  \"a\", \"b\"\n]", "[\n  \"b\"\n]", "[\"a\",\n  \"b\"]"} {
		for _, command := range commands {
			text := rewrite(t, "a.json", `{"mcpServers": {"s": {"command": "x", "args": `+args+`}}}`, func([]string) []string { return command })
			if !json.Valid([]byte(text)) {
				t.Errorf("%s became %s", args, text)
			}
		}
	}
}

func TestAMovedHeaderOverwritesNoVariable(t *testing.T) {
	const entry = `{"mcpServers": {"s": {"url": "https://a.test", "headers": {"A": "b"}, "env": {"MCP_HEADER_A": "mine"}}}}`
	if text := rewrite(t, "a.json", entry, func([]string) []string { return []string{"w"} }); !strings.Contains(text, "mine") {
		t.Error(text)
	}
}

func TestACommandLineMayHaveAURLWithAQuery(t *testing.T) {
	for line, want := range map[string]int{"npx mcp-remote https://a.test/?a=1&b=2": 3, "a https://a.test/?a=1 && b": 1} {
		if words := SplitCommand([]string{line}, "/"); len(words) != want {
			t.Errorf("%s became %q", line, words)
		}
	}
}

func TestEntriesThatAreNotProgramsSayWhy(t *testing.T) {
	for entry, want := range map[string]string{
		`{"url": "u", "command": "x"}`: "needs either", `{"type": "ws"}`: "needs either", `{"url": "u", "headers": {"a": 1}}`: "not a string",
		`{"url": "u", "oauth": {"clientId": "x"}}`: "sign in", `{"url": "u", "headersHelper": "x"}`: "sign in",
		`{"settings": {}}`: "extension", `{"Command": "x"}`: `no "command"`, `null`: `no "command"`,
		`{"command": "x", "args": [1]}`: "list of strings", `{"command": "x", "args": "a b"}`: "list of strings",
	} {
		file, err := open(t, "a.json", `{"mcpServers": {"s": `+entry+`}}`)
		if err != nil || !strings.Contains(file.Servers[0].Unsupported, want) {
			t.Errorf("%s: %v, %+v", entry, err, file)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": hunter2}": "line 2, column 6: invalid value", "[]": "not a JSON object", "\xff\xfe{\x00}\x00": "not UTF-8",
		strings.Repeat(`["]"/*]*/,`, 2000): "limit of 1000 levels", strings.Repeat(" ", maxJSONSize+1): "limit of 32 MiB",
	} {
		if _, err := open(t, "a.json", text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.20q: %v, want %q", text, err, want)
		}
	}
}

func TestIdentify(t *testing.T) {
	home := t.TempDir()
	t.Setenv("CODEX_HOME", home+"/codex")
	for _, repository := range []string{home, home + "/repo"} {
		if err := os.MkdirAll(repository+"/.git", 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for path, project := range map[string]string{
		"/.cursor/mcp.json": "", "/codex/config.toml": "", "/mine.json": "",
		"/p/.cursor/mcp.json": home + "/p", "/p/.mcp.json": home + "/p", "/repo/docs/servers.json": home + "/repo",
	} {
		if got := Identify(home, home+path); got.Project != project {
			t.Errorf("%s: project %q, want %q", path, got.Project, project)
		}
	}
}

func TestExistingFindsProfilesAndMovedHomes(t *testing.T) {
	home := t.TempDir() + "/a[b]"
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("OPENCODE_CONFIG_DIR", "")
	t.Setenv("COPILOT_HOME", home+"/c")
	t.Setenv("GEMINI_CLI_HOME", home+"/g")
	want := []Location{
		{home + "/.config/Code - Insiders/User/mcp.json", "VS Code", ""}, {home + "/.config/Code/User/profiles/-1a2b/mcp.json", "VS Code", ""},
		{home + "/.vscode-server/data/User/mcp.json", "VS Code", ""}, {home + "/c/mcp-config.json", "Copilot", ""},
		{home + "/g/.gemini/settings.json", "Gemini CLI", ""}, {home + "/.config/opencode/config.json", "opencode", ""},
		{home + "/.config/opencode/opencode.json", "opencode", ""}, {home + "/.opencode/opencode.json", "opencode", ""},
		{home + "/p/.github/mcp.json", "Copilot", home + "/p"}, {home + "/p/.opencode/opencode.json", "opencode", home + "/p"},
	}
	for _, location := range want {
		if err := safefile.Write(location.Path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := Identify(home, location.Path); got != location {
			t.Errorf("got %v, want %v", got, location)
		}
	}
	if got := Existing(home, home+"/p"); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
