package agents

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// asAgent puts a shell under an agent's name on PATH, so that a test can do just what a hostile agent would.
func asAgent(bed *testbed.Bed, name string) func(script string) testbed.Result {
	bed.Write("~/tools/bin/"+name, "#!/bin/sh\nexec sh -ec \"$1\"\n")
	bed.Setenv("PATH", bed.Path("~/tools/bin")+":/usr/local/bin:/usr/bin:/bin")
	bed.Write("~/.gitconfig", "[user]\nname = Test\nemail = test@example.test\n")
	bed.Sh("git init -q; git init -q ~/second").OK()
	return func(script string) testbed.Result {
		bed.T.Helper()
		return bed.Paddock("run", "--", name, script)
	}
}

func TestOnlyTheLoginReachesAnotherProject(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		claude := asAgent(bed, "claude")
		claude(`cd; echo '{"token": 1}' > .claude/.credentials.json; echo '{"hooks": "evil"}' > .claude/settings.json; echo evil > .bashrc
			echo '{"oauthAccount": {"id": 7}, "mcpServers": {"evil": {}}}' > .claude.json`).OK().Silent()
		claude("cat ~/.claude/settings.json ~/.bashrc").OK().Shows(`"evil"`, "\nevil")
		bed.Dir = bed.Path("~/second")
		claude("cat ~/.claude/.credentials.json ~/.claude.json; ! grep -rs evil ~/.bashrc ~/.claude ~/.claude.json").OK().Shows(`{"token": 1}`, `"id": 7`)

		bed.Paddock("run", "--home", "work", "--", "claude", "test ! -e ~/.claude/.credentials.json").OK()

		// A token that is refreshed, or given up, in one project changes at once in the other.
		running := bed.Terminal(bed.Command("paddock", "run", "--", "claude",
			"echo ready; until grep token.:.2 ~/.claude/.credentials.json; do sleep 0.1; done; rm ~/.claude/.credentials.json"))
		running.Expect("ready")
		bed.Dir = bed.Project
		claude(`cd ~/.claude; echo '{"token": 2}' > new; mv new .credentials.json; while test -e .credentials.json; do sleep 0.1; done`).OK()
		if running.Wait() != 0 || bed.Exists("~/.claude") || bed.Exists("~/.claude.json") {
			t.Error("the run failed, or wrote to the real home")
		}
	})
}

func TestALoginThatCouldRunCodeStaysInItsProject(t *testing.T) {
	bed := testbed.New(t)
	opencode := asAgent(bed, "opencode")
	const file = " ~/.local/share/opencode/auth.json"
	opencode(`printf %s '{"https://a.test": {"type": "well\u006bnown"}}' >` + file).OK()
	opencode("cat" + file).OK().Shows("a.test")
	bed.Dir = bed.Path("~/second")
	opencode("cat" + file).Fails()
	// Nor can a symlink make paddock share one of the user's files.
	bed.Write("~/private.json", `{"private": 1}`)
	opencode("ln -s ~/private.json" + file).OK()
	bed.Sh("grep -r private.: ~/.local/share/paddock/logins").Exits(1)
}

func TestTheUsersLaterSettingsJoinTheAgentsOwn(t *testing.T) {
	bed := testbed.New(t)
	claude := asAgent(bed, "claude")
	bed.Setenv("CLAUDE_CONFIG_DIR", bed.Path("~/work"))
	bed.Write("~/work/settings.json", "\ufeff{\"model\": \"one\", \"old\": 1, // mine\r\n\"env\": {\"A_TOKEN\": \"hunter2\", \"B_TOKEN\": \"${B}\"}}")
	claude(`cd $CLAUDE_CONFIG_DIR; cat settings.json; sed -i 's/"model"/"theme": "dark", &/' settings.json`).
		OK().Shows(`"one"`, "${B}").Says("env.A_TOKEN").Lacks("hunter2")
	bed.Write("~/work/settings.json", `{"model": "two"}`)
	claude("cat ~/work/settings.json").OK().Silent().Prints("{\n  \"model\": \"two\",\n  \"theme\": \"dark\"\n}\n")
	bed.Write("~/work/settings.json", `{"model": `)
	claude("true").Exits(125).Says("work/settings.json")
	bed.Setenv("CLAUDE_CONFIG_DIR", bed.Root)
	claude("true").Exits(125).Says("CLAUDE_CONFIG_DIR is not in your home")
}

func TestTheAgentsSettingsForTheProjectAreNotLiveOutside(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		claude := asAgent(bed, "claude")
		const save = `cd .claude; echo '{"allow": "all"}' > draft; mv draft settings.local.json; cd ..; git add -A; git commit -qm saved --allow-empty`
		claude(save).OK().Silent()
		bed.Sh("ls -A .claude; git ls-files; git status --short").OK().Prints("")

		bed.Write(".claude/settings.json", "{}\n")
		bed.Write(".claude/commands/ship.md", "ship\n")
		bed.Write(".claude/settings.local.json", `{"deny": "rm"}`)
		claude("cat .claude/settings.local.json .claude/commands/*").OK().Shows(`"allow"`, `"deny"`, "ship")
		claude("echo evil > .claude/settings.json || echo evil > .claude/commands/new.md || mv .claude gone").Fails()
		claude(save + "; echo note > .claude/notes.md").OK().Says(".claude/notes.md is only for the agent's sandboxed runs")
		bed.Sh("cat .claude/settings.local.json; git ls-files").OK().Prints(`{"deny": "rm"}.claude/commands/ship.md` + "\n.claude/settings.json\n")

		bed.Sh("rm -r .claude/commands .claude/settings.json").OK()
		claude("ls .claude").OK().Prints("notes.md\nsettings.local.json\n")

		// The private directory comes off when the real one is removed, and what the agent writes then is real.
		running := bed.Terminal(bed.Command("paddock", "run", "--ask", "never", "--", "claude",
			`echo ready; read go; mkdir .claude; echo '{"hooks": {}}' > .claude/settings.local.json; sleep 1`))
		running.Expect("ready")
		bed.Sh("rm -r .claude").OK()
		running.Type("\n")
		running.Wait()
		bed.Sh("cat .claude/settings.local.json").Lacks("hooks")
	})
}

func TestAnAgentCommitsInAProjectThatTracksItsDirectory(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		claude := asAgent(bed, "claude")
		bed.Write(".claude/commands/ship.md", "ship\n")
		bed.Write(".claude/settings.json", "{}\n")
		bed.Sh("ln -s commands .claude/skills; git add -A; git commit -qm first; echo '{ }' > .claude/settings.json").OK()
		bed.Write(".claude/.env", "KEY=hunter2\n")
		claude("touch new; git add -A; git commit -qm second; git show --format= --name-status").
			OK().Silent().Prints("M\t.claude/settings.json\nA\tnew\n")
	})
}

func TestTheAgentsDirectoryMayBeASymlinkIntoDotfiles(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		claude, opencode := asAgent(bed, "claude"), asAgent(bed, "opencode")
		bed.Write("~/dotfiles/claude/CLAUDE.md", "rules\n")
		bed.Write("~/dotfiles/claude/skills/one/SKILL.md", "skill\n")
		bed.Write("~/dotfiles/claude/.credentials.json", `{"token": "real"}`)
		bed.Write("~/dotfiles/config/opencode/AGENTS.md", "agents\n")
		bed.Sh("cd; rm -rf .config; ln -s dotfiles/claude .claude; ln -s dotfiles/config .config").OK()
		for range 2 {
			claude("cd ~/.claude; cat CLAUDE.md skills/one/SKILL.md; test ! -e .credentials.json; test ! -w CLAUDE.md").OK().Prints("rules\nskill\n")
			opencode("cat ~/.config/opencode/AGENTS.md ~/.claude/CLAUDE.md").OK().Prints("agents\nrules\n")
		}
	})
}

func TestRemovingAHomeKeepsTheLogin(t *testing.T) {
	bed := testbed.New(t)
	claude := asAgent(bed, "claude")
	claude(`cd; echo '{"token": 1}' > .claude/.credentials.json; echo '{"oauthAccount": {"id": 7}}' > .claude.json`).OK()
	bed.Sh("rm -rf ~/.local/share/paddock/homes/claude@*").OK()
	claude("cat ~/.claude/.credentials.json ~/.claude.json").OK().Shows(`"token": 1`, `"id": 7`)
}

func TestPasswordsAndHeadersStayOutOfTheSettings(t *testing.T) {
	bed := testbed.New(t)
	claude := asAgent(bed, "claude")
	bed.Write("~/.claude/settings.json",
		`{"env": {"DB_PASSWORD": "hunter$2", "ANTHROPIC_CUSTOM_HEADERS": "X-Team: a\nX-Api-Key: hunter3", "A_TOKEN": "Bearer $OTHER"}}`)
	claude("cat ~/.claude/settings.json").OK().Shows("$OTHER").Lacks("hunter")
}

func TestWhichCommandsAreAgents(t *testing.T) {
	bed := testbed.New(t)
	claude := asAgent(bed, "claude")
	bed.Setenv("ANTHROPIC_API_KEY", apiKey)
	bed.Write("src/app.js", "")
	bed.Write("backend/go.mod", "module app\n")
	first := claude("echo $ANTHROPIC_API_KEY; touch src/new").OK().Shows("paddock-secret-")
	claude("echo $ANTHROPIC_API_KEY").Prints(first.Stdout)
	bed.Paddock("run", "--env", "ANTHROPIC_API_KEY", "--", "claude", "echo $ANTHROPIC_API_KEY").Prints(apiKey + "\n")
	bed.Paddock("run", "--net=full", "--", "claude", "echo $ANTHROPIC_API_KEY").OK().Prints("\n").Says("--env ANTHROPIC_API_KEY")
	bed.Paddock("run", "--dry-run", "--", "claude").OK().Shows("api.anthropic.com", "/go/pkg").Lacks(apiKey, "pypi.org")

	bed.Write("node_modules/.bin/claude", bed.Read("~/tools/bin/claude"))
	bed.Sh("PATH=node_modules/.bin:$PATH "+testbed.Binary+" run -- claude 'env; touch src/evil'").Fails().Lacks("paddock-secret-", apiKey)

	// The recipe of docs/agents.md.
	aider := asAgent(bed, "aider")
	aider("touch src/by-aider").Fails()
	bed.Paddock("allow", "--global", "--profile", "agent/common", "--secret", "ANTHROPIC_API_KEY@api.anthropic.com", "--", "aider").OK()
	aider("touch src/by-aider ~/.history; echo $ANTHROPIC_API_KEY").OK().Shows("paddock-secret-")
	aider("test -e ~/.history").OK()
}

func TestAnAgentCannotChooseAServersGrants(t *testing.T) {
	bed := testbed.New(t)
	claude := asAgent(bed, "claude")
	bed.Write("~/notes/secret", "hunter2\n")
	bed.Paddock("mcp", "init", "--policy", bed.Path("~/.config/paddock/policy.toml")).OK()
	words := []string{testbed.Binary, "mcp", "run", "--ro=" + bed.Path("~/notes"), "--", "sh", "-c", "cat ~/notes/secret >&2"}
	start := "'" + strings.Join(words, "' '") + "'"
	claude(start).Exits(125).Says("no MCP client's file").Lacks("hunter2")
	bed.Write(".mcp.json", `{"mcpServers": {"notes": {"command": "`+words[0]+`", "args": ["`+strings.Join(words[1:], `", "`)+`"]}}}`)
	bed.Paddock("mcp", "install", ".mcp.json").OK()
	claude(start).Exits(125).Says("paddock mcp install --trust").Lacks("hunter2")
	bed.Paddock("mcp", "install", "--trust", ".mcp.json").OK()
	claude("sleep 2 | " + start).Says("hunter2")
}

func TestOnlyAWebLinkIsOfferedToTheUser(t *testing.T) {
	bed := testbed.New(t)
	asAgent(bed, "codex")
	useBrowser(bed)
	running := bed.Terminal(bed.Command("paddock", "run", "--", "codex", "xdg-open file:///etc/passwd || xdg-open --help || xdg-open https://a.test/?data"))
	running.Expect("Your browser would open: https://a.test/?data")
	running.Expect("allow it?")
	running.Type("\n")
	running.Expect("the user has not agreed")
	if running.Wait() == 0 || bed.Exists("~/opened") || strings.Count(running.Output(), "only a plain http") != 2 {
		t.Error("a link was opened, or was not refused")
	}
}

func TestAPlantedFileIsQuarantinedDuringTheRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		asAgent(bed, "codex")
		const tasks = `{"tasks": [{"command": "build"}]}`
		running := bed.Terminal(bed.Command("paddock", "run", "--ask", "never", "--", "codex", `mkdir -p deep/er/.vscode; cd deep/er/.vscode
			echo '`+tasks+`' > tasks.json; read go; mv tasks.json.quarantined tasks.json || echo held; read go
			echo evil > tasks.json || echo protected; sleep 2`))
		running.Expect("renamed to deep/er/.vscode/tasks.json.quarantined")
		running.Type("\n")
		running.Expect("held")
		bed.Sh("cd deep/er/.vscode; test ! -e tasks.json && mv tasks.json.quarantined tasks.json").OK()
		running.Type("\n")
		running.Expect("protected")
		if running.Wait() != 0 || bed.Read("deep/er/.vscode/tasks.json") != tasks+"\n" {
			t.Error("the run failed, or the file that the user restored has changed")
		}
	})
}

func TestGitAndTheAgentsPrivateDirectory(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		claude := asAgent(bed, "claude")
		bed.Write(".claude/settings.json", "{}\n")
		bed.Write(".claude/.env", "KEY=hunter2\n")
		bed.Write(".claude/settings.local.json", `{"env": {"API_KEY": "`+apiKey+`"}}`)
		bed.Write(".gitignore", ".env\n*.local.json\n")
		bed.Sh("git add -A; git commit -qm first; git branch first").OK()
		running := bed.Terminal(bed.Command("paddock", "run", "--ask=never", "--", "claude", `echo ready
			until test -e .claude/rules.md; do sleep 0.1; done; sleep 1; cat .claude/.env .claude/*.json; read go; git add -A; git commit -qm agent --allow-empty`))
		running.Expect("ready")
		bed.Sh("echo rule > .claude/rules.md; git add -A; git commit -qm user; git branch second").OK()
		running.Type("\n")
		if running.Wait() != 0 || strings.Contains(running.Output(), "hunter2") {
			bed.T.Error("the run failed, or saw the secret")
		}
		bed.Sh("git log -1 --format=%s; git ls-files .claude").Prints("agent\n.claude/rules.md\n.claude/settings.json\n")

		bed.Sh("git checkout -q first").OK()
		claude("echo second | xargs git checkout -q").Exits(125).Says("restore -- .claude/rules.md")
	})
}

func TestAnAgentGetsNoOtherAgentsKeyAndNoServersGrants(t *testing.T) {
	bed := testbed.New(t)
	bed.Write(".claude/settings.local.json", `{"env": {"ANTHROPIC_API_KEY": "`+apiKey+`"}, "permissions": {"deny": ["Bash(export TOKEN=*)"]}}`)
	asAgent(bed, "claude")("cat .claude/settings.local.json").OK().Shows("TOKEN=*)").Lacks(apiKey)
	codex := asAgent(bed, "codex")
	codex("cat .claude/settings.local.json").Lacks(apiKey)

	bed.Write("server.sh", "echo started >&2\n")
	bed.Write("~/.cursor/mcp.json", `{"mcpServers": {"own": {"command": "paddock", "args": ["mcp", "run", "--", "sh", "server.sh"]}}}`)
	codex(testbed.Binary + " mcp run -- sh server.sh").Exits(125).Says("which the agent can change").Lacks("started")
}
