package tools

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// placeTool installs `tool`, which says where it runs and prints its arguments.
func placeTool(bed *testbed.Bed) {
	bed.Write(bed.Root+"/real/bin/tool", "#!/bin/sh\nprintf '%s|' \"sandbox=$PADDOCK_SANDBOX\" \"$@\"\n"+
		"case $1 in again) tool done;; env) printf %s \"$A,$B\";; exit) exit $2;; cat) cat;; esac\n")
	prependPath(bed, bed.Root+"/real/bin")
}

func TestShimPassesArgumentsExactly(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		placeTool(bed)
		wrap(bed, "tool")
		for _, args := range [][]string{
			{}, {"--help"}, {"-h"}, {"help"}, {"--version"}, {"--", "--"}, {"--net=full", "x", "--rw", "/"},
			{"", "a b", "$HOME", "*", "'\"\\", "line\nbreak", "\xff", "a,b"},
		} {
			want := strings.Join(append(append([]string{""}, args...), ""), "|")
			bed.Run(bed.Command("tool", args...)).OK().Prints("sandbox=1" + want).Silent()
			bed.Run(bed.Command("env", append([]string{"PADDOCK_BYPASS=1", "tool"}, args...)...)).OK().Prints("sandbox=" + want).Says("no sandbox")
		}
		bed.Sh("tool exit 7").Exits(7)
		bed.Sh("PADDOCK_BYPASS=1 tool exit 7").Exits(7)
		bed.Sh("echo in | PADDOCK_BYPASS=0 tool cat").Prints("sandbox=1|cat|in\n")
	})
}

func TestShimFlags(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		placeTool(bed)
		wrap(bed, "tool", "--", "--env", "A=it's\n$(id)", "--env=B=wrapped")
		bed.Sh("tool env").Prints("sandbox=1|env|it's\n$(id),wrapped")
		bed.Sh(`PADDOCK_FLAGS="--env 'B=two words'" tool env`).Shows(",two words")
		for flags, cause := range map[string]string{
			"sh": `"sh" is not a flag`, "--rw": "needs a value", "--env 'A": "quote", "--quiet -- id": "not a flag", "--nope": "not a flag",
		} {
			bed.Run(bed.Command("env", "PADDOCK_FLAGS="+flags, "tool")).Exits(125).Prints("").Says("PADDOCK_FLAGS", cause)
		}
	})
}

func TestShimNeverFindsItself(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]func(bed *testbed.Bed, shims string){
		"twice on PATH": func(bed *testbed.Bed, shims string) { bed.Link(shims, bed.Root+"/other/bin") },
		"a link to it":  func(bed *testbed.Bed, shims string) { bed.Link(shims+"/tool", bed.Root+"/other/bin/tool") },
		"a launcher that takes the next on PATH": func(bed *testbed.Bed, _ string) {
			bed.Write(bed.Root+"/other/bin/tool", "#!/bin/sh\nPATH=$(echo \"$PATH\" | sed \"s|${0%/*}:||\") exec tool \"$@\"\n")
		},
		"a launcher that restores PATH": func(bed *testbed.Bed, shims string) {
			bed.Write(bed.Root+"/other/bin/tool", "#!/bin/sh\nPATH="+shims+":"+bed.Root+"/real/bin:$PATH exec tool \"$@\"\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
				placeTool(bed)
				prependPath(bed, bed.Root+"/other/bin")
				wrap(bed, "tool")
				other(bed, bed.Path("~/.local/share/paddock/shims"))
				bed.Sh("tool again").OK().Prints("sandbox=1|again|sandbox=1|done|").Silent()
				bed.Sh("PADDOCK_BYPASS=1 tool again").OK().Prints("sandbox=|again|sandbox=|done|")
			})
		})
	}
}

func TestLauncherThatOnlyLeadsBackEnds(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		// paddock asks npm for its registry, outside any sandbox.
		bed.Write(bed.Root+"/other/bin/npm", "#!/bin/sh\nPATH="+bed.Root+"/other/bin exec ~/.local/share/paddock/shims/npm \"$@\"\n")
		prependPath(bed, bed.Root+"/other/bin")
		wrap(bed, "npm")
		bed.Sh("npm --version").Exits(125).Says("cannot learn npm's settings")
		bed.Sh("PADDOCK_BYPASS=1 npm --version").Exits(125).Says("keeps leading back")
	})
}

func TestShimOfAPaddockWithSpacesInItsPath(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		placeTool(bed)
		prependPath(bed, bed.Path("~/.local/share/paddock/shims"))
		bed.Sh(`mkdir ~/"it's mine" && cp "$(command -v paddock)" ~/it* && ~/it*/paddock wrap tool`).OK()
		bed.Sh("tool 'a b'").OK().Prints("sandbox=1|a b|")
		bed.Sh("rm -r ~/it*; tool").Exits(127).Prints("")
		bed.Paddock("wrap", "--list").Shows("paddock has moved")
	})
}

func TestPathLineWorksInItsShell(t *testing.T) {
	t.Parallel()
	for _, shell := range []string{"sh", "bash", "zsh", "fish"} {
		t.Run(shell, func(t *testing.T) {
			testbed.Need(t, shell)
			bed := testbed.New(t)
			placeTool(bed)
			bed.Setenv("SHELL", "/bin/"+shell)
			bed.Setenv("XDG_DATA_HOME", bed.Path("~/my data's $x"))
			lines := strings.Split(strings.TrimSpace(bed.Paddock("wrap", "tool").OK().Stdout), "\n")
			bed.Run(bed.Command(shell, "-c", lines[len(lines)-1]+"; tool")).OK().Prints("sandbox=1|")
		})
	}
}

func TestWrappedNpmOutsideAProject(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm")
		version := bed.Sh("npm --version").OK().Stdout
		bed.Write("~/.npmrc", "prefix="+bed.Path("~/global")+"\n")
		bed.Write("package.json", `{"name": "app", "version": "1.0.0"}`)
		wrap(bed, "npm")
		bed.Sh("cd && npm --version").OK().Prints(version)
		bed.Sh("npm config set fund false").Exits(125).Says("your settings", "no sandbox: PADDOCK_BYPASS=1 npm config set")
		bed.Sh("mkdir ~/shared && paddock add ~/shared --mode rw && npm i --global . && ! test -e ~/global").OK().Says("private place")

		// A place of the user's own is used, however it is given.
		const arrived = " && test -e ~/global/lib/node_modules/app && rm -r ~/global/lib"
		bed.Sh("PADDOCK_BYPASS=1 npm i --global ." + arrived).OK()
		bed.Sh("PADDOCK_FLAGS='--rw ~/global' npm i --global ." + arrived).OK().Lacks("paddock:")
		bed.Sh("npm i --global --prefix here . && test -e here/lib/node_modules/app").OK().Lacks("paddock:")
		bed.Sh("export PADDOCK_FLAGS='--home own'; npm i --global . && npm ls --global").OK().Shows("app@1.0.0").Lacks("paddock:")
		bed.Sh("paddock add ~/global --mode rw && npm i --global ." + arrived).OK()
	})
}
