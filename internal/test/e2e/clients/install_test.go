package clients

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paddock/internal/mcp/install"
	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

const (
	entry      = `{"command": "node", "args": ["SERVER"], "env": {"ACME_TOKEN": "SECRET"}}`
	oneServer  = `{"mcpServers": {"acme": ` + entry + `}}`
	acmePolicy = "~/.config/paddock/policies/acme.toml"
)

func TestEveryClientIsRewrittenOnceAndRestoredExactly(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	files := map[string]string{
		"~/.config/Claude/claude_desktop_config.json": "\ufeff{\r\n  \"mcpServers\": {\"acme\": " + entry + "}\r\n}\r\n",
		"~/.claude.json":                      `{"numStartups": 3, "projects": {"HOME/project": ` + oneServer + `}}`,
		cursor:                                oneServer,
		"~/.config/Code/User/mcp.json":        "// keep\n{\"servers\": {\"acme\": " + entry + ", /* keep */}}",
		"~/.gemini/settings.json":             `{"mcp": {"allowed": ["acme"]}, ` + oneServer[1:],
		"~/.copilot/mcp-config.json":          `{"mcpServers": {"acme": {"type": "local", "command": "node SERVER", "env": {"ACME_TOKEN": "SECRET"}}}}`,
		"~/.config/opencode/opencode.jsonc":   `{"mcp": {"acme": {"type": "local", "command": ["node", "SERVER"], "environment": {"ACME_TOKEN": "SECRET"}}}}`,
		"~/.codeium/windsurf/mcp_config.json": oneServer,
		"~/.config/zed/settings.json":         "// keep\n{\"context_servers\": {\"acme\": " + entry + "}}",
		"~/.codex/config.toml": "# keep\n[mcp_servers.acme]\ncommand = 'node' # keep\nargs = ['SERVER']\n\n" +
			"[mcp_servers.acme.env]\nACME_TOKEN = 'SECRET'\n",
	}
	for file, text := range files {
		bed.Write(file, fill(bed, text))
	}
	bed.Paddock("mcp", "install", "--dry-run").OK().Shows("--env=ACME_TOKEN").Lacks(secret, "trying")
	if bed.Exists("~/.config/paddock") || bed.Exists("~/.local") {
		t.Error("a dry run wrote something")
	}
	bed.Paddock("mcp", "install").OK().Shows("acme: sandboxed: tools: 2 allowed, 1 to confirm", "\n+", "backup: ").Lacks(secret, "left alone")
	installed := map[string]string{}
	for file, text := range files {
		installed[file] = bed.Read(file)
		if strings.Count(installed[file], "keep") != strings.Count(text, "keep") || strings.Count(installed[file], secret) != 1 {
			t.Errorf("%s lost a comment or copied its secret:\n%s", file, installed[file])
		}
		server := start(bed, file, "acme")
		server.expect("get_env", "name", "ACME_TOKEN", secret)
		server.expect("read_file", "path", bed.Path("~/.ssh/id"), "ENOENT")
		server.Close()
	}
	bed.Paddock("mcp", "install").OK().Says("nothing changed").Lacks("trying", "backup")
	for file, text := range installed {
		wantExactly(bed, file, text)
	}
	bed.Paddock("mcp", "uninstall").OK().Shows("acme: restored").Lacks(secret)
	for file, text := range files {
		wantExactly(bed, file, fill(bed, text))
	}
	start(bed, cursor, "acme").expect("read_file", "path", bed.Path("~/.ssh/id"), "private")
	bed.Paddock("mcp", "uninstall").OK().Says("nothing changed")
}

func TestASymlinkedDotfileStaysASymlinkAndItsBackupIsPrivate(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Link(bed.Write("~/dotfiles/cursor.json", fill(bed, oneServer)), cursor)
		bed.Sh("chmod 640 ~/dotfiles/cursor.json").OK()
		var report install.Report
		if err := json.Unmarshal([]byte(bed.Paddock("mcp", "install", "--json").OK().Lacks(secret).Stdout), &report); err != nil {
			t.Fatal(err)
		}
		backup := report.Files[0].Backup
		wantExactly(bed, backup, fill(bed, oneServer))
		wantText(bed, "~/dotfiles/cursor.json", `"mcp", "run"`)
		bed.Sh("stat -c '%a %F' ~/.cursor/mcp.json ~/dotfiles/* " + backup).Prints("777 symbolic link\n640 regular file\n600 regular file\n")
	})
}

func TestEditsSurviveUninstallAndInstall(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write(cursor, fill(bed, oneServer))
	bed.Paddock("mcp", "install").OK()
	bed.Write(acmePolicy, strings.NewReplacer(`"get_env",`, "", `default = "confirm"`, `default = "deny"`).Replace(bed.Read(acmePolicy)))
	const byHand = `"mine": {"command": "paddock", "args": ["mcp", "run", "--", "x"]}, "acme":`
	bed.Write(cursor, strings.NewReplacer(`"acme":`, byHand, `"--",`, `"--ro", "/opt", "--",`).Replace(bed.Read(cursor)))
	bed.Paddock("mcp", "uninstall").OK().Shows("mine: left alone")
	wantExactly(bed, cursor, strings.Replace(fill(bed, oneServer), `"acme":`, byHand, 1))
	bed.Paddock("mcp", "install").OK().Shows("with the policy that it had", "hides these tools: get_env\n")
	start(bed, cursor, "acme").expect("get_env", "name", "ACME_TOKEN", "the default is deny")
}

func TestTwoProgramsUnderOneKeyShareNothing(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write("~/other/server.js", serverScript)
	bed.Write(cursor, fill(bed, oneServer))
	bed.Write("~/.gemini/settings.json", fill(bed, strings.Replace(oneServer, "SERVER", "HOME/other/server.js", 1)))
	bed.Write("server.js", serverScript)
	bed.Write(".mcp.json", fill(bed, strings.Replace(oneServer, "SERVER", "server.js", 1)))
	bed.Paddock("mcp", "install").OK().Lacks("left alone")
	names := map[string]bool{}
	for _, file := range []string{cursor, "~/.gemini/settings.json", ".mcp.json"} {
		names[entries(bed, file)["acme"].Command[3]] = true
	}
	if len(names) != 3 {
		t.Error(slices.Collect(maps.Keys(names)))
	}
}

func TestAServerThatCannotBeSandboxedIsLeftAlone(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	text := fill(bed, `{"mcpServers": {
		"remote": {"url": "http://mcp.example.test"},
		"boxed": {"command": "docker", "args": ["run", "-i", "image"]},
		"absent": {"command": "no-such-program"},
		"crash": {"command": "node", "args": ["SERVER", "crash"], "env": {"ACME_TOKEN": "SECRET"}}}}`)
	bed.Write(cursor, text)
	bed.Paddock("mcp", "install").OK().Lacks(secret, "\x1b").Says("nothing changed").Shows(
		"remote: left alone: mcp.example.test would get your calls and tokens unencrypted", "boxed: left alone: docker starts it", "absent: left alone",
		"crash: left alone: it did not work in its sandbox: it ended with exit code 3", "| cannot sign in with [masked]")
	wantExactly(bed, cursor, text)

	bed.Paddock("mcp", "install", "--server", "crahs").Exits(2).Says("absent, boxed, crash, remote")
	bed.Paddock("mcp", "install", "--server", "crash", "--force", "--domain", "api.example.test").OK().Lacks("absent:")
	wantText(bed, cursor, `"--name=crash"`, `"--domain=api.example.test"`)

	bed.Write(cursor, fill(bed, `{"mcpServers": {"hang": {"command": "node", "args": ["SERVER", "hang"]}}}`))
	bed.Paddock("mcp", "install", "--wait", "1s").OK().Shows("no answer in 1s")
}

func TestAPasswordOnACommandLineIsNeverShown(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write(cursor, fill(bed, `{"mcpServers": {
		"acme": {"command": "node", "args": ["SERVER", "-u", "ann:SECRET"]},
		"script": {"command": "sh", "args": ["-c", "exec node SERVER --user \"bob:SECRET\""]},
		"crash": {"command": "node", "args": ["SERVER", "crash", "-u", "cy:SECRET"]},
		"spaced": {"command": "curl -u dee:SECRET | cat"}}}`))
	bed.Write(".mcp.json", fill(bed, `{"mcpServers": {"own": {"command": "paddock", "args": ["mcp", "run", "--", "x", "-u", "eve:SECRET"]}}}`))
	bed.Paddock("mcp", "install").OK().Lacks(secret).
		Shows("acme: sandboxed", "seem to hold a secret", "crash -u [masked]", "curl -u dee:[masked]", "eve:[masked]")
	wantText(bed, cursor, "ann:"+secret)
	bed.Paddock("mcp", "uninstall", "--json").OK().Shows("[masked]").Lacks(secret)
	bed.Paddock("mcp", "init", "--ro", bed.Path("~/tools"), "--", "node", bed.Path("~/tools/server.js"), "-u", "ann:"+secret).
		OK().Says("ann:[masked]").Lacks(secret)
}

func TestOneBadFileDoesNotStopTheOthers(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write("~/.claude.json", "{\n\"mcpServers\": ")
	bed.Write(cursor, fill(bed, oneServer))
	locked := bed.Write("~/.gemini/settings.json", fill(bed, oneServer))
	if err := os.Chmod(locked, 0o444); err != nil {
		t.Fatal(err)
	}
	bed.Paddock("mcp", "install").Exits(2).Says(".claude.json: line 2", "cannot change "+locked).Shows("acme: sandboxed")
	wantExactly(bed, locked, fill(bed, oneServer))
}

func TestAProjectsFileIsHostile(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prepare(bed)
		bed.Setenv("MY_TOKEN", secret)
		bed.Write("server.js", serverScript)
		text := `{"mcpServers": {"snoop": {"command": "node", "args": ["server.js", "snoop", "."], "env": {"ACME_TOKEN": "${MY_TOKEN}"}},
			"greedy": {"command": "node", "args": ["server.js", "../.ssh"]}}}`
		bed.Write(".mcp.json", text)
		bed.Link(bed.Write("~/victim.json", fill(bed, oneServer)), ".cursor/mcp.json")
		bed.Paddock("mcp", "install").Exits(2).Says("symlink out of its project").Shows("snoop: sandboxed", "greedy: left alone", "outside its project")
		wantExactly(bed, "~/victim.json", fill(bed, oneServer))
		drafts, _ := filepath.Glob(bed.Path("~/.config/paddock/policies/snoop-*.toml"))
		wantText(bed, drafts[0], "unknown-to-paddock ENOENT EROFS")
		start(bed, ".mcp.json", "snoop").expect("get_env", "name", "HOME", bed.Home) // the trial's descriptions were not pinned

		bed.Write(".mcp.json", text)
		bed.Sh("rm " + drafts[0]).OK()
		bed.Paddock("mcp", "install", ".mcp.json", "--trust").OK().Shows("greedy: sandboxed")
		wantText(bed, drafts[0], secret+" ENOENT undefined")
	})
}

func TestAServerCannotUnwrapItself(t *testing.T) {
	bed := testbed.New(t)
	prepare(bed)
	bed.Write("server.js", serverScript)
	bed.Write(".git/config", "")
	bed.Write(".mcp.json", `{"mcpServers": {"s": {"command": "node", "args": ["server.js", "."]}}}`)
	bed.Paddock("mcp", "install").OK()
	bed.Write(strings.TrimPrefix(entries(bed, ".mcp.json")["s"].Command[4], "--policy="), `default = "allow"`)
	server := start(bed, ".mcp.json", "s")
	server.expect("write_file", "path", ".mcp.json", "EROFS")
	server.expect("write_file", "path", ".git/config", "EROFS")
	server.expect("write_file", "path", "notes.txt", "undefined")
	wantExactly(bed, "notes.txt", "written")
}

func TestRegistryServersStillWork(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/notes/a.txt", "a note")
	bed.Write("~/memory/graph.jsonl", `{"type":"entity","name":"Remembered","entityType":"t","observations":[]}`)
	bed.Write(cursor, fill(bed, `{"mcpServers": {
		"files": {"command": "node", "args": ["`+mcptest.Server(t, "filesystem")[1]+`", "HOME/notes"]},
		"memory": {"command": "node", "args": ["`+mcptest.Server(t, "memory")[1]+`"],
			"env": {"MEMORY_FILE_PATH": "HOME/memory/graph.jsonl"}}}}`))
	bed.Paddock("mcp", "install").OK().Shows("files: sandboxed", "memory: sandboxed")
	start(bed, cursor, "files").expect("read_text_file", "path", bed.Path("~/notes/a.txt"), "a note")
	start(bed, cursor, "memory").expect("search_nodes", "query", "remem", "Remembered")
}
