package install

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const (
	prompt      = "ready% "
	lineStart   = "\x01"
	discardLine = "\x05\x15"
)

// Each shell gives the program tripwire a completion that runs it, as npm's does.
const (
	bashrc = "PS1='ready% '\ncomplete -C tripwire tripwire\n"
	zshrc  = "PS1='ready%% '\nbindkey -e\nunsetopt auto_remove_slash\nfpath+=(~/.local/share/zsh/site-functions)\nautoload compinit\ncompinit -uD\ncompdef tripwire tripwire\n"
	fishrc = "function fish_prompt; printf 'ready%% '; end\nset fish_autosuggestion_enabled 0\ncomplete -c tripwire -a '(tripwire)'\n"
)

type shell struct{ name, rcFile, rc, scriptFile string }

// shells load the script from where install.sh puts it, or as `paddock completions --help` shows.
var shells = map[string]shell{
	"bash installed": {"bash", "~/.bashrc", ". /usr/share/bash-completion/bash_completion\n" + bashrc, "~/.local/share/bash-completion/completions/paddock"},
	"bash sourced":   {"bash", "~/.bashrc", bashrc + "source <(paddock completions bash)\n", ""},
	"zsh installed":  {"zsh", "~/.zshrc", zshrc, "~/.local/share/zsh/site-functions/_paddock"},
	"zsh sourced":    {"zsh", "~/.zshrc", zshrc + "source <(paddock completions zsh)\n", ""},
	"fish installed": {"fish", "~/.config/fish/config.fish", fishrc, "~/.local/share/fish/vendor_completions.d/paddock.fish"},
}

func (s shell) start(t *testing.T) (*testbed.Bed, *testbed.Terminal) {
	testbed.Need(t, s.name)
	if _, err := os.Stat("/usr/share/bash-completion/bash_completion"); err != nil && strings.Contains(s.rc, "bash_completion") {
		testbed.Missing(t, "bash-completion")
	}
	bed := testbed.New(t)
	bed.Write(s.rcFile, s.rc)
	if s.scriptFile != "" {
		bed.Write(s.scriptFile, bed.Paddock("completions", s.name).OK().Stdout)
	}
	// Without this directory, fish starts by reading every manual page.
	bed.Mkdir("~/.local/share/fish/generated_completions")
	bed.Write("~/bin/tripwire", "#!/bin/sh\n: >~/tripped\n")
	term := bed.Terminal(bed.Command("/bin/sh", "-c", "PATH=~/bin:$PATH skip_global_compinit=1 exec "+s.name+" -i"))
	term.Resize(24, 200)
	term.Expect(prompt)
	return bed, term
}

// completes types a line, and has the shell print the words that it became.
func completes(term *testbed.Terminal, typed, want string) {
	term.Type(typed + lineStart + "printf '[%s]' \r")
	term.Expect("[" + strings.Join(strings.Split(want, "|"), "][") + "]")
	term.Expect(prompt)
}

func TestCompletionsInEachShell(t *testing.T) {
	for name, shell := range shells {
		t.Run(name, func(t *testing.T) {
			bed, term := shell.start(t)
			bed.Paddock("profile", "create", "workshop", "--net", "off").OK()
			bed.Write("site-notes and more.txt", "")
			bed.Write("sitemap/index.html", "")
			for _, c := range [][2]string{
				{"paddock compl\tz\t", "paddock|completions|zsh"},
				{"paddock --vers\t", "paddock|--version"},
				{"paddock mcp ser\t--root si\t", "paddock|mcp|serve|--root|sitemap/"},
				{"paddock mcp serve --root sitemap --conf\t", "paddock|mcp|serve|--root|sitemap|--confirm-wait"},
				{"paddock mcp rel\tEND", "paddock|mcp|relEND"},
				{"paddock run --prof\two\t--profile pyt\t", "paddock|run|--profile|workshop|--profile|python"},
				{"paddock run --profile=wo\t", "paddock|run|--profile=workshop"},
				{"paddock profile sh\two\t", "paddock|profile|show|workshop"},
				{"paddock run --net a\t--seccomp=st\t", "paddock|run|--net|allow|--seccomp=strict"},
				{"paddock run --domain a.test:8443 --env A=b --net=off --gui --optional ssh\t", "paddock|run|--domain|a.test:8443|--env|A=b|--net=off|--gui|--optional|ssh_agent"},
				{"paddock run --ro site-\t", "paddock|run|--ro|site-notes and more.txt"},
				{"paddock run --ro=site-\t", "paddock|run|--ro=site-notes and more.txt"},
				{"paddock run --mem site-\tEND", "paddock|run|--mem|site-END"},
				{"paddock add sitemap/\t--mode rw\tEND", "paddock|add|sitemap/index.html|--mode|rw|END"},
				{"paddock wrap tripw\t-- --secc\tn\t", "paddock|wrap|tripwire|--|--seccomp|none"},
				{"paddock run -- tripw\tsite-\t", "paddock|run|--|tripwire|site-notes and more.txt"},
				{"paddock run -- tripwire --secc\tEND", "paddock|run|--|tripwire|--seccEND"},
				{"paddock run tripwire --secc\tEND", "paddock|run|tripwire|--seccEND"},
			} {
				completes(term, c[0], c[1])
			}
		})
	}
}

func TestCompletionRunsNothingThatIsTyped(t *testing.T) {
	for name, shell := range shells {
		t.Run(name, func(t *testing.T) {
			bed, term := shell.start(t)
			for _, typed := range []string{
				"run -- tripwire zz", "run -- tripwire --zz", "run tripwire zz", "mcp run -- tripwire zz", "list -- tripwire zz",
				"run -- $(tripwire) zz", "run --profile $(tripwire) --net zz", "run -- 'tripwire zz", "run -- '$(tripwire)zz'", "run --net '$(tripwire)zz'",
			} {
				completes(term, "paddock "+typed+"\t"+discardLine+"next", "next")
				if bed.Exists("~/tripped") {
					t.Fatalf("completing %q ran the program", typed)
				}
			}
			completes(term, "tripwire zz\t"+discardLine+"next", "next")
			if !bed.Exists("~/tripped") {
				t.Error("the program's own completion does not run it, so this test shows nothing")
			}
		})
	}
}

func TestCompletionsOfAnUnknownShell(t *testing.T) {
	bed := testbed.New(t)
	bed.Paddock("completions", "tcsh").Exits(2).Prints("").Says(`no completions for "tcsh"`, "bash, zsh or fish")
	bed.Paddock("completions").Exits(2).Prints("").Says("bash|zsh|fish")
	bed.Paddock("completions", "/bin/zsh").OK().Shows("#compdef paddock")
}

func TestManualPageRendersWithoutWarnings(t *testing.T) {
	testbed.Need(t, "man")
	testbed.New(t).Sh("paddock man | MANWIDTH=200 man --warnings -l -").OK().Silent().Shows(
		"paddock - run a command", "paddock run [POLICY FLAGS] -- COMMAND", "paddock mcp approve ID", "--net MODE",
		"--domain '*.corp.example.com'", "--ro ~/datasets", "(default: basic)", "EXIT STATUS",
	).Lacks("file-server", "@COMMANDS@")
}
