package tools

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// userShell is a real interactive shell on a pty.
type userShell struct {
	*testbed.Terminal
	lines int
}

type shellKind struct{ name, startup, hook, activate string }

var shellKinds = []shellKind{
	{"bash", "~/.bashrc", `eval "$(paddock activate bash)"`, "source .venv/bin/activate"},
	{"zsh", "~/.zshrc", `eval "$(paddock activate zsh)"`, "source .venv/bin/activate"},
	{"fish", "~/.config/fish/config.fish", "paddock activate fish | source", "source .venv/bin/activate.fish"},
}

func eachShell(t *testing.T, test func(t *testing.T, bed *testbed.Bed, kind shellKind)) {
	t.Parallel()
	for _, kind := range shellKinds {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			testbed.Need(t, kind.name)
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				bed.Setenv("SHELL", "/bin/"+kind.name)
				bed.Setenv("XDG_DATA_HOME", bed.Path("~/my [data]'s $x"))
				// Without this directory, fish starts a job that reads every manual page.
				bed.Mkdir("~/my [data]'s $x/fish/generated_completions")
				test(t, bed, kind)
			})
		})
	}
}

func openShell(bed *testbed.Bed, name string) *userShell {
	shell := &userShell{Terminal: bed.Terminal(bed.Command(name, "-i"))}
	shell.Resize(24, 500)
	shell.enter("true")
	return shell
}

// enter types a line, waits until it has run, and returns what the terminal showed meanwhile.
func (s *userShell) enter(line string) string {
	s.lines++
	before := len(s.Output())
	s.Type(fmt.Sprintf("%s; printf 'end-%%s\\n' %d\n", line, s.lines))
	s.Expect(fmt.Sprintf("end-%d\r", s.lines))
	return s.Output()[before:]
}

func (s *userShell) shows(t *testing.T, line, want string) {
	t.Helper()
	if got := s.enter(line); !strings.Contains(got, want) {
		t.Fatalf("%s: want %q, got %q", line, want, got)
	}
}

func TestHookKeepsAVirtualenvBehindTheShims(t *testing.T) {
	eachShell(t, func(t *testing.T, bed *testbed.Bed, kind shellKind) {
		needs(bed, "python3 -m venv --without-pip .venv", "python3-venv")
		bed.Write("where.py", "import os, sys\nprint('sandbox=%s venv=%s' % (os.getenv('PADDOCK_SANDBOX'), sys.prefix != sys.base_prefix))\n")
		bed.Write(".venv/bin/pytest", "#!"+bed.Path(".venv/bin/python")+"\n"+bed.Read("where.py"))
		bed.Paddock("wrap", "python3", "pytest").OK()

		bed.Write(kind.startup, kind.hook+"\n"+kind.hook+"\n")
		shell := openShell(bed, kind.name)
		shell.shows(t, "python3 where.py", "sandbox=1 venv=False")
		shell.shows(t, kind.activate+" && python3 where.py", "sandbox=1 venv=True")
		shell.shows(t, "pytest", "sandbox=1 venv=True")
		shell.shows(t, "sh -c pytest", "sandbox=1 venv=True")
		shell.shows(t, "deactivate && python3 where.py", "sandbox=1 venv=False")
		shell.shows(t, "printenv PATH | tr : '\\n' | grep -c paddock/shims | sed s/^/shims=/", "shims=1\r")

		// The control: with the shims on PATH and no hook, the virtualenv comes first.
		bed.Write(kind.startup, "\n")
		prependPath(bed, bed.Path("~/my [data]'s $x/paddock/shims"))
		shell = openShell(bed, kind.name)
		shell.shows(t, "python3 where.py", "sandbox=1 venv=False")
		shell.shows(t, kind.activate+" && python3 where.py", "sandbox=None venv=True")
	})
}

func TestHookFollowsOtherHooksAndNewShims(t *testing.T) {
	eachShell(t, func(t *testing.T, bed *testbed.Bed, kind shellKind) {
		placeTool(bed)
		// mise and direnv change PATH at each prompt.
		manager := map[string]string{
			"bash": `PROMPT_COMMAND+=$'\n''PATH=DIR:$PATH'`,
			"zsh":  `manager() { PATH=DIR:$PATH }; precmd_functions+=(manager)`,
			"fish": `function manager --on-event fish_prompt; set -gx PATH DIR $PATH; end`,
		}[kind.name]
		bed.Write(kind.startup, kind.hook+"\n")
		shell := openShell(bed, kind.name)
		shell.shows(t, "tool", "sandbox=|")
		shell.enter("paddock wrap tool")
		shell.shows(t, "tool", "sandbox=1|")
		shell.enter("paddock unwrap tool")
		shell.shows(t, "tool", "sandbox=|")

		shell.enter("paddock wrap tool")
		shell.enter(strings.ReplaceAll(manager, "DIR", bed.Root+"/real/bin"))
		shell.shows(t, "tool", "sandbox=1|")
	})
}

func TestHookStartsNoProcess(t *testing.T) {
	eachShell(t, func(t *testing.T, bed *testbed.Bed, kind shellKind) {
		startup := kind.hook + "\n"
		change, pid := "PATH=/opt:$PATH", "$$"
		if kind.name == "fish" {
			startup += "function fish_prompt; end; function fish_title; end\n"
			change, pid = "set PATH /opt $PATH", "$fish_pid"
		}
		bed.Write(kind.startup, startup)
		shell := openShell(bed, kind.name)
		shell.enter("echo " + pid + " > pid")
		// The kernel adds the page faults of each child that has ended to this field of its parent.
		childFaults := func() string {
			return strings.Fields(bed.Read("/proc/" + strings.TrimSpace(bed.Read("pid")) + "/stat"))[10]
		}
		shell.enter(change)
		before := childFaults()
		shell.enter(change)
		shell.enter("true")
		if after := childFaults(); after != before {
			t.Errorf("a prompt started a process: the children's page faults went from %s to %s", before, after)
		}
		if shell.enter("/bin/true"); childFaults() == before {
			t.Error("a process went unnoticed")
		}
	})
}

func TestHookLeavesTheShellAsItWas(t *testing.T) {
	eachShell(t, func(t *testing.T, bed *testbed.Bed, kind shellKind) {
		if kind.name == "fish" {
			bed.Write(kind.startup, kind.hook+"\n")
			shell := openShell(bed, kind.name)
			shell.shows(t, "PATH=/only/once true; string match -q /only/once $PATH; echo found=$status", "found=1")
			return
		}
		for _, earlier := range []string{"", `trap 'seen=$((seen + 1))' DEBUG`} {
			bed.Write(kind.startup, "set -u; seen=0\n"+earlier+"\n"+kind.hook+"\n")
			shell := openShell(bed, kind.name)
			shell.shows(t, "false; echo status=$?", "status=1")
			if earlier == "" {
				shell.shows(t, "true word; echo last=$_", "last=word")
			} else {
				shell.shows(t, "seen=0; true; echo trapped=$((seen > 0))", "trapped=1")
			}
		}
	})
}

func TestWrapOffersToAddTheHook(t *testing.T) {
	eachShell(t, func(t *testing.T, bed *testbed.Bed, kind shellKind) {
		placeTool(bed)
		const mine = "# my settings, with no newline at the end"
		bed.Link(bed.Write("~/dotfiles/rc", mine), kind.startup)
		answer := func(keys string) {
			term := bed.Terminal(bed.Command("paddock", "wrap", "tool"))
			term.Expect("[y/N]")
			term.Type(keys)
			term.Expect("activate " + kind.name)
			term.Wait()
		}
		bed.Paddock("wrap", "tool").OK().Shows("add it at the end of " + kind.startup)
		if answer("\n"); bed.Read(kind.startup) != mine {
			t.Fatal("the file changed without a yes")
		}
		answer("y\n")
		again := bed.Terminal(bed.Command("paddock", "wrap", "tool"))
		again.Expect("sets up new shells")
		again.Wait()

		text := bed.Read("~/dotfiles/rc")
		if _, err := os.Readlink(bed.Path(kind.startup)); err != nil || !strings.HasPrefix(text, mine+"\n") || strings.Count(text, " activate ") != 1 {
			t.Fatalf("want the symlink kept and one line added, got %v and %q", err, text)
		}
		openShell(bed, kind.name).shows(t, "tool", "sandbox=1|")
	})
}
