package run_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"paddock/internal/testbed"
)

const recipes = "~/.local/share/paddock/starts"

func TestRepeatedRunTakesTheSandboxThatWasStartedAhead(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".env", "text")
		bed.Write("src/a", "")
		bed.Paddock("wrap", "touch").OK()
		wantStarts := bed.WatchBwrap()
		for name, run := range map[string]func(file string) testbed.Result{
			"run": func(file string) testbed.Result { return bed.Paddock("run", "--", "touch", file) },
			"shim": func(file string) testbed.Result {
				return bed.Run(bed.Command(bed.Path("~/.local/share/paddock/shims/touch"), file))
			},
		} {
			run("first").OK()
			run("src/a").Fails()
			wantStarts("bb")

			// Only a head start comes before the policy is refused.
			file := bed.Write("paddock.toml", `network.mode = "full"`)
			run("refused").Exits(125)
			wantStarts("b")
			run("refused").Exits(125)
			wantStarts("")
			if left := testbed.ProcessesNaming(bed.Project); bed.Exists("refused") || len(left) > 0 {
				t.Fatalf("%s: a refused command ran, or left %v", name, left)
			}
			if err := os.Remove(file); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestHeadStartNeverOutlastsAChange(t *testing.T) {
	const look = "ls -A . ~/data; cat .env .env.local ~/data/a src/a; touch src/a; true"
	for name, change := range map[string]string{
		"a new secret":           "echo fake-secret > .env.local",
		"a secret is deleted":    "rm .env",
		"a secret is a dir now":  "rm .env && mkdir .env && echo fake-secret > .env/x",
		"a guard is deleted":     "rm -r src .github",
		"a guard is a link now":  "rm -r src && ln -s ../private src",
		"a parent is a link now": "rm -r .github && ln -s ../private .github",
		"a grant is withdrawn":   "rm ~/.config/paddock/profiles.toml",
		"the caches are removed": "paddock clean",
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				for _, name := range []string{".env", "~/private/a"} {
					bed.Write(name, "fake-secret")
				}
				for _, name := range []string{"src/a", ".github/workflows/ci.yml", "~/data/a"} {
					bed.Write(name, "text")
				}
				bed.Write("~/.config/paddock/profiles.toml", `default.filesystem.ro = ["~/data"]`)
				bed.Sandboxed(look, "--profile=node").OK()
				if !bed.Exists(recipes) {
					t.Fatal("no recipe was kept")
				}
				const list = "find . ~/private | sort"
				before := bed.Sh(change + " >/dev/null && " + list).OK().Stdout
				ahead := bed.Sandboxed(look, "--profile=node").OK().Lacks("fake-secret")
				bed.Sh(list).Prints(before)
				bed.Sh("rm -r " + recipes).OK()
				bed.Sandboxed(look, "--profile=node").OK().Prints(ahead.Stdout).Says(ahead.Stderr)
			})
		})
	}
}

func TestWhatIsReplacedWhilePaddockAsksIsMountedAnew(t *testing.T) {
	for _, change := range []struct{ outside, inside string }{
		{"echo fake-secret > saved && mv saved .env", "test ! -s .env"},
		{"rm .env && echo fake-secret > .env", "test ! -s .env"},
		{"mv apps/web apps/old && mkdir apps/web && mv apps/old/ui apps/web", "! mv apps/web apps/freed"},
		{"mv ~/certs ~/private && mkdir ~/certs", "test ! -e ~/certs/a"},
	} {
		testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
			for _, name := range []string{".env", "paddock.toml", "apps/web/ui/src/a", "~/certs/a"} {
				bed.Write(name, "")
			}
			bed.Write("package.json", `{"workspaces": ["apps/web/ui"]}`)
			bed.Setenv("SSL_CERT_DIR", bed.Path("~/certs"))
			bed.Sandboxed("true").OK()
			bed.Write("paddock.toml", `env.pass = ["ANY"]`)
			term := bed.Terminal(bed.Command("paddock", "run", "--", "sh", "-c", change.inside))
			term.Expect("trust this?")
			testbed.Eventually(t, "the sandbox to wait", func() bool {
				return strings.Contains(bed.Sh("cat /proc/[0-9]*/mountinfo; true").Stdout, " "+bed.Path("apps/web/ui/src")+" ro")
			})
			bed.Sh(change.outside).OK()
			term.Type("y\n")
			if code := term.Wait(); code != 0 {
				t.Errorf("after %q, %q gave exit code %d", change.outside, change.inside, code)
			}
		})
	}
}

func TestNoRecipeIsKeptWhereItWouldDoHarm(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("true", "--ro", "~").OK()
		bed.Sh("PADDOCK_DATA_DIR=../data paddock run -- true").OK()
		if bed.Exists("~/.local/share") || bed.Exists("~/data") {
			t.Error("a recipe was kept where a run could see it")
		}
		// Its mount points have to be cleared of links first.
		bed.Sandboxed("true", "--home", "work", "--ro", bed.Mkdir("~/deep/down")).OK()
		if bed.Exists(recipes) {
			t.Error("a recipe was kept for mounts in a private home")
		}
		if bed.UID == 0 {
			other := testbed.New(t)
			bed.Sh("HOME=" + other.Home + " XDG_STATE_HOME=" + bed.Home + " paddock run -- true").OK()
			if other.Exists("~/.local") {
				t.Error("root made a directory for its recipe in another user's home")
			}
		}
	})
}

func TestOnlyTheUsersOwnRecipeOfThisBootIsStarted(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		run := func() { bed.Sandboxed("echo ran", "--env=API_TOKEN=fake-secret").OK().Silent().Prints("ran\n") }
		run()
		files, _ := filepath.Glob(bed.Path(recipes + "/*"))
		if len(files) != 1 || strings.Contains(bed.Read(files[0]), "fake-secret") {
			t.Fatalf("want one recipe with no secret: %v", files)
		}
		file := files[0]
		// The header, and bwrap's stamp and path.
		start := strings.Join(strings.SplitAfter(bed.Read(file), "\n")[:3], "")
		forged := start + "a\"" + strings.Join([]string{"--bind", "/", "/", "/usr/bin/touch", "obeyed"}, "\"\na\"") + "\"\n."
		spoilers := map[string]func(){
			"another boot":    func() { bed.Write(file, regexp.MustCompile(`-\w{4}-`).ReplaceAllString(forged, "-0000-")) },
			"a newer format":  func() { bed.Write(file, strings.Replace(forged, "start 1", "start 2", 1)) },
			"another bwrap":   func() { bed.Write(file, strings.Replace(forged, `p"`, `p"1`, 1)) },
			"cut short":       func() { bed.Write(file, strings.TrimSuffix(forged, ".")) },
			"open to others":  func() { bed.Sh("chmod 666 " + file).OK() },
			"behind a link":   func() { bed.Sh("mv " + file + " ~/moved && ln -s ~/moved " + file).OK() },
			"a pipe in place": func() { bed.Sh("rm " + file + " && mkfifo " + file).OK() },
		}
		if bed.UID == 0 {
			spoilers["another user's"] = func() { bed.Sh("chown 4242 " + file).OK() }
		}
		for name, spoil := range spoilers {
			bed.Write(file, forged)
			spoil()
			if run(); bed.Exists("obeyed") {
				t.Fatalf("%s: the recipe was started", name)
			}
		}
		refused(bed, []string{"--rw", "~"}, "echo >> "+file)
		bed.Write(file, forged)
		if run(); !bed.Exists("obeyed") {
			t.Error("the unspoiled recipe was not started, so the spoilers proved nothing")
		}
	})
}

func TestHeadStartComesBeforeTheLibrariesAreInitialised(t *testing.T) {
	trace := testbed.New(t).Sh("GODEBUG=inittrace=1 paddock version").OK().Stderr
	before, _, found := strings.Cut(trace, "init paddock/internal/headstart/begin ")
	if !found || strings.Contains(before, "init unicode ") {
		t.Errorf("an import of headstart or launch makes it wait for unicode, and so for nearly every library:\n%s", trace)
	}
}
