package config_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestEditsAtOnceLoseNothing(t *testing.T) {
	bed := testbed.New(t)
	const count = 8
	var script strings.Builder
	for i := range count {
		fmt.Fprintf(&script, "paddock set --domain host%d.example.com & paddock profile create p%[1]d &\n", i)
	}
	bed.Sh(script.String() + "wait").OK()
	list, profiles := bed.Paddock("list").OK().Silent(), bed.Paddock("profile", "list").OK()
	for i := range count {
		list.Shows(fmt.Sprintf("host%d.example.com", i))
		profiles.Shows(fmt.Sprintf("p%d ", i))
	}
}

func TestEditOffersARetry(t *testing.T) {
	bed := testbed.New(t)
	bed.Setenv("EDITOR", bed.Write("~/editor", "#!/bin/sh\nif grep -q oops \"$1\"; then echo 'gui = false'; else echo oops; fi > ~/next; cat ~/next > \"$1\"\n"))
	terminal := bed.Terminal(bed.Command("paddock", "edit"))
	terminal.Expect("paddock.toml:1:")
	terminal.Expect("again?")
	terminal.Type("y\n")
	if code := terminal.Wait(); code != 0 || bed.Read("paddock.toml") != "gui = false\n" {
		t.Fatalf("exit code %d, file %q", code, bed.Read("paddock.toml"))
	}
}

func TestImportAsksTwice(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("paddock.toml", "# ours\n")
	bed.Write("in.json", `{"version": 1, "settings": [{"key": "env.set", "value": "A=imported"}]}`)
	terminal := bed.Terminal(bed.Command("paddock", "import", "in.json"))
	for _, question := range []string{"paddock.toml? [y/N]", "trust this? [y/N]"} {
		terminal.Expect(question)
		terminal.Type("y\n")
	}
	terminal.Expect("wrote")
	bed.Sandboxed("printf $A").OK().Prints("imported")
}

func TestOnlyTheUsersOwnSymlinksAreFollowed(t *testing.T) {
	bed := testbed.New(t)
	bed.Link(bed.Write("~/dotfiles/profiles.toml", ""), profilesFile)
	bed.Paddock("profile", "create", "linked").OK()
	if !strings.Contains(bed.Read("~/dotfiles/profiles.toml"), "[linked]") {
		t.Error("the dotfile manager's symlink was replaced")
	}
	victim := bed.Write("~/victim", "# untouched\n")
	bed.Link(victim, "paddock.lock")
	bed.Paddock("lock", "verify").Exits(2).Says("is a symlink, which paddock does not follow")
	bed.Paddock("lock", "update").OK()
	bed.Link(victim, "paddock.toml")
	bed.Paddock("set", "--gui").Exits(2).Says("is a symlink, which paddock does not follow")
	bed.Sandboxed("true").Exits(refused).Says("is a symlink, which paddock does not follow")
	if bed.Read(victim) != "# untouched\n" {
		t.Error("a symlink in the project was written through")
	}
	if err := os.Remove(bed.Path("paddock.toml")); err != nil {
		t.Fatal(err)
	}
	bed.Sh("mkfifo paddock.toml").OK()
	bed.Sandboxed("true").Exits(refused).Says("not a regular file")
}

func TestNamedHomePersists(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Paddock("set", "--home", "work").OK()
		bed.Sandboxed("printf kept > ~/note").OK()
		bed.Sandboxed("cat ~/note").OK().Prints("kept")
		bed.Sandboxed("cat ~/note", "--home", "other").Fails()
		if bed.Exists("~/note") {
			t.Error("it wrote to the real home")
		}
	})
}
