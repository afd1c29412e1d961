// Package install tests what is shipped: install.sh, the completions, the manual page and the packages.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const repository = "../../../.."

var installed = []string{
	"bin/paddock", "share/bash-completion/completions/paddock", "share/zsh/site-functions/_paddock",
	"share/fish/vendor_completions.d/paddock.fish", "share/man/man1/paddock.1",
}

// machine is a bed with the files that install.sh reads in "~/my checkout". Its PATH has only ~/tools: plain utilities,
// bwrap, and a go whose build is a copy of the binary under test. So no real package manager can be reached.
type machine struct {
	*testbed.Bed
	script string
}

func newMachine(t *testing.T, bed *testbed.Bed) machine {
	for _, name := range []string{
		"install.sh", "scripts/build", "go.mod", "man/paddock.1", "completions/paddock.bash", "completions/_paddock", "completions/paddock.fish",
	} {
		content, err := os.ReadFile(filepath.Join(repository, name))
		check(t, err)
		bed.Write("~/my checkout/"+name, string(content))
	}
	for _, name := range strings.Fields("sh bwrap cat chmod cp dirname grep id install mkdir mv realpath rm sed uname") {
		path, err := exec.LookPath(name)
		check(t, err)
		bed.Link(path, "~/tools/"+name)
	}
	bed.Write("~/tools/go", "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift; done\ncp '"+testbed.Binary+"' \"$2\"\n")
	bed.Setenv("PATH", bed.Path("~/tools"))
	return machine{bed, bed.Path("~/my checkout/install.sh")}
}

func (m machine) install(args ...string) testbed.Result { return m.Run(m.Command(m.script, args...)) }

func (m machine) lack(tool string) { check(m.T, os.Remove(m.Path("~/tools/"+tool))) }

// mock adds a program that logs its command line to ~/calls, and then does what script says.
func (m machine) mock(name, script string) {
	m.Write("~/tools/"+name, "#!/bin/sh\necho "+name+` "$@" >>~/calls`+"\n"+script+"\n")
}

func (m machine) has(prefix string, want bool) {
	m.T.Helper()
	for _, name := range installed {
		if m.Exists(prefix+"/"+name) != want {
			m.T.Errorf("%s/%s: want exists = %v", prefix, name, want)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestInstallThenUninstall(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		m := newMachine(t, bed)
		m.Setenv("SHELL", "/bin/zsh")
		m.install().OK().Prints("").Says("installed "+m.Path("~/.local/bin/paddock"), "not on your PATH", "fpath+=")
		m.has("~/.local", true)

		m.Setenv("PATH", m.Path("~/.local/bin")+":"+m.Path("~/tools"))
		m.install().OK().Lacks("not on your PATH")
		m.Sh("paddock run -- /bin/echo inside && paddock profile create mine --net off && paddock wrap sed").OK().Shows("inside\n")

		m.install("--uninstall").Exits(1).Says("paddock unwrap")
		m.has("~/.local", true)
		m.Sh("paddock unwrap sed").OK()
		m.install("--uninstall").OK()
		m.has("~/.local", false)
		if !m.Exists("~/.config/paddock/profiles.toml") {
			t.Error("the user's settings were removed")
		}
		m.install("--uninstall").Exits(1).Says("there is no", "--prefix")
	})
}

func TestPrefixAsPeopleTypeIt(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		m := newMachine(t, bed)
		for prefix, args := range map[string][]string{
			m.Root + "/my opt": {"--prefix", m.Root + "/my opt/"},
			"~/tilde":          {"--prefix=~/tilde"},
			"~/relative":       {"--prefix", "../relative"},
		} {
			m.install(args...).OK().Says("installed " + m.Path(prefix) + "/bin/paddock")
			m.has(prefix, true)
			m.install(append(args, "--uninstall")...).OK()
			m.has(prefix, false)
		}
		m.has("~/.local", false)
	})
}

func TestBadInputInstallsNothing(t *testing.T) {
	m := newMachine(t, testbed.New(t))
	m.install("--prefix").Exits(1).Says("--prefix needs a directory")
	m.install("--prefix=").Exits(1).Says("--prefix needs a directory")
	m.install("--prefx", "x").Exits(1).Says("unknown argument: --prefx", "usage:")
	check(t, os.Chmod(m.Mkdir("~/closed/bin"), 0o555))
	m.install("--prefix", "~/closed").Exits(1).Says("cannot write to", "--prefix")
	m.lack("go")
	m.install().Exits(1).Says("needs Go 1.")
	m.has("~/.local", false)
	m.has("~/closed", false)
}

func TestFailedBuildKeepsTheOldBinary(t *testing.T) {
	m := newMachine(t, testbed.New(t))
	m.install().OK()
	m.mock("go", `[ "$1" != version ] || exit 0; while [ "$1" != -o ]; do shift; done; echo half >"$2"; exit 1`)
	m.install().Exits(1).Says("the build failed")
	m.Sh("~/.local/bin/paddock version && echo ~/.local/bin/.p*").OK().Shows("paddock version", "/.p*\n")
}

func TestBubblewrapIsInstalledByEachPackageManager(t *testing.T) {
	for manager, want := range map[string][]string{
		"apt-get": {"apt-get update", "apt-get install -y bubblewrap"},
		"dnf":     {"dnf install -y bubblewrap"},
		"pacman":  {"pacman -S --needed --noconfirm bubblewrap"},
	} {
		t.Run(manager, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				m := newMachine(t, bed)
				m.mock(manager, "")
				m.mock("sudo", `"$@"`)
				m.install("--yes", "--prefix", "~/first").OK()
				m.lack("bwrap")
				m.install().Exits(1).Says("needs bubblewrap", "--yes", want[len(want)-1])
				if m.Exists("~/calls") {
					t.Fatalf("with no need or no consent, it ran:\n%s", m.Read("~/calls"))
				}
				m.install("--yes").OK()
				m.has("~/.local", true)
				var calls strings.Builder
				for _, line := range want {
					if m.UID != 0 {
						calls.WriteString("sudo " + line + "\n")
					}
					calls.WriteString(line + "\n")
				}
				m.Sh("cat ~/calls").Prints(calls.String())
			})
		})
	}
}

func TestBubblewrapIsOfferedOnATerminal(t *testing.T) {
	for answer, agreed := range map[string]bool{"y\r": true, " Yes \r": true, "n\r": false, "\r": false, "\x04": false} {
		m := newMachine(t, testbed.New(t))
		m.lack("bwrap")
		m.mock("dnf", "")
		m.mock("sudo", `"$@"`)
		term := m.Terminal(m.Command(m.script))
		term.Expect(`Run "sudo dnf install -y bubblewrap"? [y/N]`)
		term.Type(answer)
		if code := term.Wait(); (code == 0) != agreed || m.Exists("~/calls") != agreed {
			t.Errorf("answer %q: exit code %d, dnf ran: %v", answer, code, m.Exists("~/calls"))
		}
		m.has("~/.local", agreed)
	}
}

func TestBubblewrapCannotBeInstalled(t *testing.T) {
	m := newMachine(t, testbed.New(t))
	m.lack("bwrap")
	m.install("--yes").Exits(1).Says("install it with your package manager")
	m.mock("dnf", "exit 1")
	m.mock("sudo", `"$@"`)
	m.install("--yes").Exits(1).Says("could not install bubblewrap", "sudo dnf install")
	m.has("~/.local", false)
}

// runsNpmInstall is the main job, by an installed paddock.
func runsNpmInstall(bed *testbed.Bed, paddock string) {
	bed.T.Helper()
	testbed.Need(bed.T, "npm")
	bed.Write("package.json", "{}")
	bed.Run(bed.Command(paddock, "run", "--", "npm", "install", "is-number")).OK().Lacks("paddock:")
	bed.Sh(`node -p 'require("is-number")(7)'`).OK().Prints("true\n")
}

// The build is real, and so runs as whoever owns this machine's Go caches.
func TestCloneInstallsAndReachesTheRegistry(t *testing.T) {
	testbed.Need(t, "git")
	bed := testbed.New(t)
	clone := exec.Command("sh", "-ec", `
		git init --quiet --bare "$1/origin.git"
		export GIT_DIR="$1/origin.git" GIT_WORK_TREE=.
		git add --all
		git -c user.name=test -c user.email=test@example.test -c commit.gpgsign=false commit --quiet --message snapshot
		unset GIT_DIR GIT_WORK_TREE
		eval "$(go env | grep -E '^GO(CACHE|MODCACHE|PATH|ENV)=' | sed 's/^/export /')"
		export HOME="$1/runner" RUNNER_TEMP="$1" GITHUB_PATH="$1/path" PADDOCK_REPOSITORY="file://$1/origin.git" PADDOCK_COMMIT=HEAD
		cd /
		sh -ec "$2"
		test "$(cat "$GITHUB_PATH")" = "$HOME/.local/bin"
		test -z "$(git -C "$1/paddock" status --porcelain --ignored)"
		chmod 755 "$1"
		rm -rf "$1/paddock"`, "sh", bed.Root, installStep(t))
	clone.Dir = repository
	if out, err := clone.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testbed.Each(t, func(_ *testing.T, user *testbed.Bed) { runsNpmInstall(user, bed.Root+"/runner/.local/bin/paddock") })
}

// installStep returns the script with which the manual's GitHub Actions job installs paddock from a git URL.
func installStep(t *testing.T) string {
	guide, err := os.ReadFile(repository + "/docs/ci.md")
	check(t, err)
	_, step, _ := strings.Cut(string(guide), "run: |\n")
	step, _, _ = strings.Cut(step, "      - ")
	return step
}
