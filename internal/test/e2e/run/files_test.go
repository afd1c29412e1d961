package run_test

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// refused checks that each script fails in the sandbox, and then that it succeeds without one.
func refused(bed *testbed.Bed, flags []string, scripts ...string) {
	bed.T.Helper()
	for _, script := range scripts {
		bed.Sandboxed(script, flags...).Fails()
		bed.Sh(script).OK()
	}
}

func TestHomeIsEmptyAndGoneAfterwards(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/notes", "private")
		bed.Sandboxed(`ls -A ~; echo "$HOME" "$PWD"; touch ~/.made /tmp/made made`).OK().Silent().
			Prints("project\n" + bed.Home + " " + bed.Project + "\n")
		if bed.Exists("~/.made") || !bed.Exists("made") {
			t.Error("only the write to the project should last")
		}
		bed.Sandboxed("test -e /tmp/made").Fails()
		bed.Sandboxed("touch /etc/made || touch /usr/made || mkdir /made").Fails()
	})
}

func TestProjectDefaults(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		for _, name := range []string{
			"src/a", ".git/config", ".envrc", ".husky/pre-commit", ".vscode/tasks.json", ".github/workflows/ci.yml", ".mcp.json",
			".claude/settings.json", "paddock.lock", ".env", ".env.local", ".env.example",
		} {
			bed.Write(name, "text")
		}
		bed.Sandboxed("cat .env .env.local .env.example; touch .github/other; ln .github/other linked").OK().Prints("text")
		bed.Sandboxed("false").Says("paddock run --trace -- sh -c false").Lacks(".env", ".git")
		bed.Sandboxed("cat .env && echo x > src/a", "--ro", ".env", "--rw", "src").OK().Prints("text")
		refused(bed, nil,
			"grep -q text .env", "grep -q text .env.local", "echo x > src/a", "echo x > .git/config", "echo x > .envrc",
			"echo x > .husky/pre-commit", "echo x > .vscode/tasks.json", "echo x > .github/workflows/ci.yml",
			"echo x > .mcp.json", "echo x > .claude/settings.json", "echo x > paddock.lock",
			"ln .env copy", "mv .env moved", "mv src moved-src", "mv .github moved-github")
	})
}

func TestDefaultsReachWorkspacesAndRepositoriesBelow(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
		bed.Write("pnpm-workspace.yaml", "packages:\n  - 'apps/**'\n")
		for _, name := range []string{"packages/a/.env", "packages/a/src/x", "apps/web/ui/package.json", "apps/web/ui/.env", "repo/.git/config", "repo/.env"} {
			bed.Write(name, "text")
		}
		refused(bed, nil, "grep -q text packages/a/.env", "grep -q text apps/web/ui/.env", "grep -q text repo/.env",
			"echo x > repo/.git/config", "echo x > packages/a/src/x", "mv packages/a packages/b", "mv packages moved", "mv repo moved-repo")
	})
}

func TestProjectRoot(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".git/config", "")
		bed.Write("top", "seen")
		bed.Write("deep/er/.env", "text")
		bed.Dir = bed.Path("deep/er")
		bed.Sandboxed("cat ../../top .env").OK().Prints("seen")

		// A repository of dotfiles must not make all of home the project.
		bed.Write("~/.git/config", "")
		bed.Write("~/notes", "private")
		bed.Dir = bed.Mkdir("~/plain")
		refused(bed, nil, "cat ~/notes")
		for _, dir := range []string{bed.Home, bed.Root, "/", "/tmp", bed.Mkdir("~/.ssh")} {
			bed.Dir = dir
			bed.Sandboxed("ls -A").OK().Prints("").Says("is not a project", "empty directory")
		}
	})
}

func TestGrantsAndHides(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/data, raw/a", "data")
		bed.Write("~/data, raw/inner/b", "inner")
		bed.Write("~/.ssh/id_rsa", "key")
		data := "~/data, raw"
		bed.Sandboxed(`cat ~/data*/a`, "--ro", data).OK().Prints("data")
		refused(bed, []string{"--ro", data}, `touch ~/data*/a`)
		refused(bed, []string{"--ro", data, "--rw", data}, `touch ~/data*/a`)
		bed.Sandboxed(`cd ~/data* && echo new > a`, "--rw", "../data, raw").OK()
		if got := bed.Read(data + "/a"); got != "new\n" {
			t.Errorf("a holds %q", got)
		}
		for _, flags := range [][]string{
			{"--hide", data + "/inner", "--rw", data},
			{"--rw", data, "--hide", data + "/inner"},
			{"--hide", data, "--ro", data + "/inner"},
			{"--hide", data + "/inner", "--ro", data + "/inner"},
		} {
			refused(bed, flags, "cat ~/data*/inner/b")
		}
		refused(bed, []string{"--ro", "~"}, "cat ~/.ssh/id_rsa")
		bed.Sandboxed("cat ~/.ssh/id_rsa", "--ro", "~", "--ro", "~/.ssh").OK().Prints("key")
	})
}

func TestPaddocksOwnFilesAreNeverWritable(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		refused(bed, []string{"--rw", "~"},
			"mkdir -p ~/.local/share/paddock/shims && touch ~/.local/share/paddock/shims/npm",
			"touch ~/.config/paddock/planted", "mv ~/.config ~/moved && mv ~/moved ~/.config")
		bed.Sandboxed("true", "--rw", "~/.config/paddock").Exits(125).Says("paddock's own")
		bed.Sandboxed("touch /run/paddock/paddock || chmod 0 /proc/1/exe").Fails()
	})
}

func TestLinksInTheProjectPickNothing(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/private/key", "key")
		bed.Write("~/private/tool", "#!/bin/sh\ncat ~/private/key")
		for _, name := range []string{"src", ".vscode", ".github", "data"} {
			bed.Link("../private", name)
		}
		bed.Link("../private/tool", "tool")
		bed.Write("script", "#!"+bed.Path("~/private/tool"))
		bed.Write(".git", "gitdir: ../private\n")
		bed.Write("config/real.env", "text")
		bed.Link("config/real.env", ".env")
		refused(bed, nil, "cat src/key || cat .vscode/key || cat ~/private/key", "grep -q text .env || grep -q text config/real.env")
		bed.Paddock("run", "--", "./tool").Exits(127)
		bed.Paddock("run", "--", "./script").Exits(127)
		bed.Sandboxed("true", "--ro", "data").Exits(125).Says("is a symlink in a place", bed.Path("~/private"))
	})
}

func TestHomeAndProjectMayBeLinks(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Link("home", bed.Root+"/linked")
		bed.Write(bed.Root+"/disk/data/a", "data")
		bed.Link(bed.Root+"/disk/data", "~/data")
		bed.Setenv("HOME", bed.Root+"/linked")
		bed.Sandboxed("cat ~/data/a; touch ~/project/made", "--ro", "~/data").OK().Prints("data")
		if !bed.Exists("made") {
			t.Error("the project was not reached through the link")
		}
	})
}

func TestWorktreeSeesItsRepositoryReadOnly(t *testing.T) {
	testbed.Need(t, "git")
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("git init -q && git commit -qm first --allow-empty && git worktree add -q ../tree").OK()
		bed.Dir = bed.Path("~/tree")
		bed.Sandboxed("git log --format=%s").OK().Prints("first\n")
		refused(bed, nil, "touch ../project/.git/hooks/pre-commit")

		bed.Write("~/forged/.git", bed.Read("~/tree/.git"))
		bed.Dir = bed.Path("~/forged")
		refused(bed, nil, "git log")
	})
}

func TestCommandsOwnInstallDirectory(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/.tool/bin/tool", "#!/bin/sh\ncat ~/.tool/lib/data \"$@\"")
		bed.Write("~/.tool/lib/data", "data")
		bed.Write("~/.tool/credentials", "token")
		bed.Link("../../.tool/bin/tool", "~/.local/bin/tool")
		bed.Write("~/script", "#!/bin/sh\nls ~")
		bed.Setenv("PATH", bed.Home+"/.local/bin:"+os.Getenv("PATH"))
		bed.Paddock("run", "--", "tool").OK().Prints("data")
		bed.Paddock("run", "--", "tool", bed.Path("~/.tool/credentials")).Fails().Lacks("token")
		bed.Paddock("run", "--", "../script").OK().Prints("project\nscript\n")
	})
}

func TestRootGetsNoPowers(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("grep -E '^Cap(Prm|Eff|Bnd)' /proc/self/status | grep -cv 0000000000000000").Prints("0\n")
		if bed.UID == 0 {
			refused(bed, nil, "test -r /etc/shadow", "test -w /proc/sys/kernel/core_pattern")
			refused(bed, []string{"--ro", "/etc"}, "test -s /etc/shadow")
		}
	})
}

func TestEnvironment(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Setenv("DEPLOY_KEY", "fake-secret")
		bed.Setenv("LC_TIME", "C")
		bed.Sandboxed("env; cat /proc/1/environ /proc/1/cmdline; true").OK().Shows("LC_TIME=C").Lacks("fake-secret")
		bed.Sandboxed(`echo "$DEPLOY_KEY/$PAIR"`, "--env", "DEPLOY_KEY", "--env", "PAIR=a=b, c ").Prints("fake-secret/a=b, c \n")
		bed.Sandboxed("true", "--dry-run", "--env", "DEPLOY_KEY", "--env", "API_TOKEN=fake-secret").OK().Shows("DEPLOY_KEY").Lacks("fake-secret")

		cmd := bed.Command("paddock", "run", "--env", "DEPLOY_KEY", "--", "sh", "-c", "echo ready; exec sleep 600")
		output := startUntilReady(t, cmd)
		if shown := testbed.ProcessesNaming("fake-secret"); len(shown) > 0 {
			t.Errorf("the secret is in the command line of %v", shown)
		}
		_ = cmd.Process.Signal(os.Interrupt)
		finish(t, cmd, output, 130, "")
	})
}

func TestDryRunPrintsACommandThatWorks(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".env", "text")
		bed.Write("it's \x1b[2J/.git/config", "")
		printed := bed.Sandboxed("cat .env; touch made", "--dry-run").OK().Silent().Lacks("\x1b").Stdout
		if bed.Exists("made") || bed.Exists("~/.config") || !strings.Contains(printed, "--unshare-all") {
			t.Fatalf("--dry-run changed something, or printed:\n%s", printed)
		}
		bed.Run(bed.Command("bash", "-c", printed)).OK().Prints("")
		if !bed.Exists("made") {
			t.Error("the printed command did not run")
		}
		bed.Sandboxed("cat .env").OK().Prints("")
	})
}

func TestPrivateHomePersistsAndItsLinksLeadNowhere(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		outside := bed.Mkdir(bed.Root + "/outside")
		bed.Write("~/data/deep/a", "data")
		bed.Sandboxed("echo kept > ~/note; ln -s /oldroot"+outside+" ~/data", "--home", "work").OK()
		bed.Sandboxed("cat ~/note ~/data/deep/a", "--home", "work", "--ro", "~/data/deep").OK().Prints("kept\ndata")
		bed.Sandboxed("cat ~/note", "--home", "other").Fails()
		if bed.Exists(outside+"/deep") || bed.Exists("~/note") {
			t.Error("the run wrote outside its private home")
		}
	})
}
