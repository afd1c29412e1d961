package run_test

import (
	"os"
	"testing"

	"paddock/internal/test/testbed"
)

func TestGrantedRepositoryIsGuardedInARunWithNoProject(t *testing.T) {
	for _, grant := range []string{"~/code/site", "~/code"} {
		t.Run(grant[2:], func(t *testing.T) {
			eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
				for _, name := range []string{".env", "api/.env", ".git/hooks/pre-push", "src/a"} {
					bed.Write("~/code/site/"+name, "text")
				}
				bed.Dir = bed.Home
				flags := []string{"--rw", grant}
				bed.Sandboxed("cd ~/code/site && echo x > src/a && echo {} > api/.mcp.json", flags...).OK().Says("api/.mcp.json.quarantined")
				refused(bed, flags, "grep -q text ~/code/site/.env", "grep -q text ~/code/site/api/.env", "echo x > ~/code/site/.git/hooks/pre-commit")
				refused(bed, []string{"--ro", grant}, "grep -q text ~/code/site/api/.env")
				bed.Sandboxed("cat ~/code/site/.env", "--rw", grant, "--ro", "~/code/site/.env").OK().Prints("text")
			})
		})
	}
}

func TestGrantedGitDirectoryKeepsItsHEAD(t *testing.T) {
	testbed.Need(t, "git")
	bed := testbed.New(t)
	bed.Sh("git init -q --bare ~/bare.git").OK()
	bed.Sandboxed("git -C ~/bare.git symbolic-ref HEAD refs/heads/other", "--rw", "~/bare.git").OK().Silent()
	bed.Sh("git -C ~/bare.git symbolic-ref HEAD").OK().Prints("refs/heads/other\n")
}

func TestDefaultsApplyAtAnyDepthButNotInDependencies(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		for _, name := range []string{
			"config/.env", "a/b/c/d/.env.local", "backend/go.mod", "backend/src/x", "a/b/repo/.git/config",
			"node_modules/x/.env", "dist/package.json", "dist/src/x", "dist/.npmrc",
		} {
			bed.Write(name, "text")
		}
		bed.Sandboxed("cat node_modules/x/.env; rm -r dist; mkdir a/b/.vscode; echo {} > a/b/.vscode/tasks.json").
			OK().Prints("text").Says("a/b/.vscode/tasks.json.quarantined")
		refused(bed, nil, "grep -q text config/.env", "grep -q text a/b/c/d/.env.local", "echo x > backend/src/x",
			"echo x > a/b/repo/.git/config", "mv config node_modules/config")
	})
}

func TestDirectoryThatCannotBeListedHidesNothingFromTheSearch(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("closed/.env", "text")
	bed.Sandboxed("mkdir -p new/deep && echo {} > new/deep/.mcp.json && chmod 0 new/deep new").OK().Says("new/deep/.mcp.json.quarantined")
	bed.Sh("chmod 100 closed").OK()
	bed.Sandboxed("cat closed/.env").Exits(125).Says("cannot list", "chmod u+r")
	bed.Sh("chmod 0 closed").OK()
	refused(bed, nil, "chmod 700 closed && grep -q text closed/.env")
}

func TestDependenciesKeyNeedsTrustAndEndsTheSearch(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("data/set/.env", "text")
	bed.Write("paddock.toml", `filesystem.dependencies = ["data"]`)
	bed.Sandboxed("cat data/set/.env").Exits(125).Says("is not trusted")
	bed.Sandboxed("cat data/set/.env", "--trust").OK().Prints("text")
}

func TestAbsentPathsThatOnlyHideOrLiftADefault(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("echo ran", "--hide", "gone").OK().Prints("ran\n").Says("gone does not exist, so there is nothing to hide")
		bed.Sandboxed("echo ran", "--ro", ".env", "--rw", "src").OK().Prints("ran\n").Silent()
		bed.Sandboxed("echo ran", "--ro", "~/elsewhere/.env").Exits(125).Says("does not exist")
	})
}

func TestSweepThatAKilledPaddockMissedHappensAtTheNextRun(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("mine/.mcp.json", "{}")
		cmd := bed.Command("paddock", "run", "--", "sh", "-c", "echo {} > .mcp.json; echo ready; exec sleep 600")
		output := startUntilReady(t, cmd)
		bed.Dir = bed.Mkdir("~/other")
		bed.Sandboxed("true").OK().Silent() // the first run is alive, and will sweep for itself
		_ = cmd.Process.Kill()
		finish(t, cmd, output, -1, "")
		if !bed.Exists(".mcp.json") {
			t.Fatal("the file was not planted")
		}
		bed.Sandboxed("true", "--quiet").OK().Says("an earlier paddock was killed", bed.Path(".mcp.json.quarantined"))
		if bed.Exists(".mcp.json") || !bed.Exists("mine/.mcp.json") {
			t.Error("only the planted file should have been renamed")
		}
		bed.Sandboxed("true").OK().Silent()
	})
}

func TestDataDirectoryThatIsCreatedDuringARunStaysHidden(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		const read = "cat ~/.local/share/paddock/shims/npm"
		cmd := bed.Command("paddock", "run", "--ro", "~", "--", "sh", "-c", "echo ready; until test -e done; do sleep 0.05; done; "+read)
		output := startUntilReady(t, cmd)
		bed.Sh("paddock wrap npm && touch done && " + read).OK()
		finish(t, cmd, output, 1, "No such file")
	})
}

func TestRootLeavesAUsersHomeToThatUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("needs root")
	}
	bed := testbed.New(t)
	bed.Sh("chmod 755 .. ../..").OK()
	asRoot := *bed
	asRoot.UID = 0
	asRoot.Sandboxed("true", "--ro", "~").OK()
	bed.Paddock("wrap", "npm").OK()
}
