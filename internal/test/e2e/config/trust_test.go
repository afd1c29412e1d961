package config_test

import (
	"net"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestClonedFileCannotOpenHome(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/notes", "private")
		bed.Write("paddock.toml", `filesystem.ro = ["~"]`)
		stopsUntrusted(bed, "your whole home directory")
		bed.Sandboxed("cat ~/notes", "--trust").OK().Prints("private")
		stopsUntrusted(bed)
	})
}

func TestTrustSaysWhatAPathGives(t *testing.T) {
	bed := testbed.New(t)
	t.Chdir(bed.Mkdir("~/run")) // a socket's whole path may be too long to bind
	server, err := net.Listen("unix", "daemon.sock")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	bed.Write("paddock.toml", `filesystem = { ro = ["~/run/daemon.sock", "~/.fonts"], rw = [".git/hooks", "~/.bashrc", "~/tools", "out"] }`)
	const obeyed = ", which programs outside the sandbox may run or obey\n"
	bed.Sh("PATH=$PATH:$HOME/tools/bin paddock trust").Exits(1).
		Shows("daemon.sock, a socket", ".git/hooks"+obeyed, ".bashrc"+obeyed, "tools"+obeyed, "/.fonts\n", "/out\n")
}

func TestSandboxCannotTrustWhatItWrote(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed(`echo 'filesystem.rw = ["~"]' > paddock.toml; /run/paddock/paddock trust --yes`, "--rw", "~").Says("paddock.toml is new")
		stopsUntrusted(bed)
	})
}

func TestRunAsksOnATerminal(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("paddock.toml", `env.set.WORD = "granted"`)
		answer := func(keys string) *testbed.Terminal {
			terminal := bed.Terminal(bed.Command("paddock", "run", "--", "sh", "-c", "echo was-$WORD"))
			terminal.Expect("run with the variable WORD=granted")
			terminal.Expect("[y/N]")
			terminal.Type(keys)
			return terminal
		}
		if code := answer("\n").Wait(); code != refused {
			t.Fatalf("exit code %d after no", code)
		}
		stopsUntrusted(bed)
		answer("y\n").Expect("was-granted")
		bed.Sandboxed("true").OK().Silent()
	})
}

func TestAnswerCoversOnlyWhatWasShown(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("paddock.toml", `env.set.A = "1"`)
	terminal := bed.Terminal(bed.Command("paddock", "trust"))
	terminal.Expect("[y/N]")
	bed.Write("paddock.toml", "env.set.A = \"1\"\nfilesystem.rw = [\"~\"]")
	terminal.Type("y\n")
	terminal.Expect("trusted")
	stopsUntrusted(bed, "home directory")
}

func TestLinkAimedElsewhereAfterTrust(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/data/file", "data")
	bed.Write("~/mail/file", "mail")
	bed.Link("data", "~/door")
	trust(bed, `filesystem.ro = ["../door"]`)
	bed.Sandboxed("cat ~/door/file").OK().Prints("data")
	bed.Sh("ln -sfn mail ~/door").OK()
	stopsUntrusted(bed, bed.Path("~/mail"))
}

func TestReadOnlyNeverUncoversASecret(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("config/dev", "hush")
	bed.Link("config/dev", ".env")
	bed.Write("paddock.toml", `filesystem.ro = ["config/dev"]`)
	bed.Sandboxed("cat config/dev; echo ran").Shows("ran").Lacks("hush")
	bed.Sandboxed("cat config/dev", "--ro", "config/dev").OK().Prints("hush")
}

func TestRestrictionLeavesATrustedFile(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/data/keys/a", "hush")
	trust(bed, `filesystem = { ro = ["~/data"], hide = ["~/data/keys", "notes"] }`)
	bed.Sandboxed("cat ~/data/keys/a").Fails()

	// Back to the defaults is told; past what was agreed is asked.
	bed.Write("paddock.toml", `filesystem = { ro = ["~/data"], hide = ["~/data/keys"] }`)
	bed.Sandboxed("true").OK().Says("no longer has", "notes")
	bed.Write("paddock.toml", `filesystem = { ro = ["~/data"] }`)
	stopsUntrusted(bed, "data/keys", "ruled out")
	bed.Paddock("trust", "--yes").OK()
	bed.Sandboxed("cat ~/data/keys/a").OK().Prints("hush").Silent()
}

func TestTrustCoversARunUnderATighterProfile(t *testing.T) {
	bed := testbed.New(t)
	bed.Write(profilesFile, "[brief]\nlimits.timeout = 100")
	bed.Write("paddock.toml", "limits.timeout = 200")
	bed.Sandboxed("true").OK()
	bed.Sandboxed("true", "--profile", "brief").Exits(refused).Says("timeout 200")
	bed.Paddock("trust", "--yes").OK().Shows("timeout 200")
	bed.Sandboxed("true", "--profile", "brief").OK()
}

func TestFileCannotDriveTheTerminal(t *testing.T) {
	bed := testbed.New(t)
	const escape = `\u001b[2J\r\u202e\u009b`
	for _, text := range []string{
		`env.set.A = "E"`, `filesystem.rw = ["E"]`, `"E" = 1`, `seccomp = "E"`, `network.domains = ["E"]`, `profiles = ["E"]`,
		`commands."xE".gui = true`, "a = \x1b[2J",
	} {
		bed.Write("paddock.toml", strings.ReplaceAll(text, "E", escape))
		for _, args := range [][]string{{"run", "--", "true"}, {"trust"}, {"list", "--trust"}} {
			if result := bed.Paddock(args...).Lacks("\x1b", "\r", "\u202e", "\u009b"); result.Stdout+result.Stderr == "" {
				t.Errorf("%q said nothing of %s", args, text)
			}
		}
	}
}

func TestServerReadsNoProjectFileAndRelayNoProfile(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("paddock.toml", "not toml")
	bed.Write("~/.config/paddock/policy.toml", `default = "allow"`)
	bed.Write(profilesFile, "[default]\nenv.set.FROM = \"default\"\n[mcp-relay]\nseccomp = \"none\"\nnetwork.mode = \"full\"")
	plans := bed.Paddock("mcp", "run", "--dry-run", "--", "cat").OK().Shows("# seccomp: strict").Lacks("# network: full", "# seccomp: none")
	if count := strings.Count(plans.Stdout, "FROM default"); count != 1 {
		t.Errorf("the default profile reached %d sandboxes, want the server's alone", count)
	}
}

func TestTrustBelongsToTheRepositoryAndNotToItsPath(t *testing.T) {
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const text = `filesystem.rw = ["src"]`
		for _, name := range []string{"mine", "other"} {
			bed.Write("~/"+name+"/paddock.toml", text)
			bed.Write("~/"+name+"/src/a", "")
			bed.Sh("cd ~/" + name + " && git init -q && git add . && git commit -qm first").OK()
		}
		clone := func(name string) { bed.Sh("cd ~ && rm -rf project && git clone -q " + name + " project").OK() }
		clone("mine")
		trust(bed, text)
		clone("mine")
		bed.Sandboxed("touch src/a").OK()

		bed.Sh("git worktree add -q ../tree").OK()
		bed.Dir = bed.Path("~/tree")
		bed.Sandboxed("touch src/a").OK()
		bed.Sandboxed("touch ../project/src/a").Fails()

		bed.Dir = bed.Project
		clone("other")
		stopsUntrusted(bed)
	})
}

func TestTrustSurvivesGitInit(t *testing.T) {
	testbed.Need(t, "git")
	bed := testbed.New(t)
	trust(bed, `env.set.WORD = "granted"`)
	bed.Sh("git init -q && git add . && git commit -qm first").OK()
	bed.Sandboxed("echo $WORD").OK().Prints("granted\n")
	bed.Sh("cp -r . ../other && rm -rf .git paddock.toml && git clone -q ../other .").OK()
	stopsUntrusted(bed)
}
