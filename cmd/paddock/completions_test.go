package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"paddock/cmd/paddock/internal/docgen"
	"paddock/internal/test/testbed"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	bed := testbed.New(t)
	for file, command := range map[string]string{
		"completions/paddock.bash": "completions bash",
		"completions/_paddock":     "completions zsh",
		"completions/paddock.fish": "completions fish",
		"man/paddock.1":            "man",
	} {
		if kept, _ := os.ReadFile("../../" + file); string(kept) != bed.Paddock(strings.Fields(command)...).OK().Stdout {
			t.Errorf("%s is out of date: run `go generate ./...`", file)
		}
	}
	if kept, _ := os.ReadFile("../../docs/reference.md"); !strings.Contains(string(kept), "-->\n"+bed.Paddock("reference").OK().Stdout+"<!--") {
		t.Error("docs/reference.md is out of date: run `go generate ./...`")
	}
}

func TestEachHelpHasAnExampleOfItsCommand(t *testing.T) {
	bed := testbed.New(t)
	var visit func(path []string, commands []*cli.Command)
	visit = func(path []string, commands []*cli.Command) {
		_, example, _ := strings.Cut(bed.Paddock(append(path, "--help")...).OK().Silent().Stdout, "Example:\n")
		example, _, _ = strings.Cut(example, "\n\n")
		if name := strings.TrimSpace("paddock " + strings.Join(path, " ")); !strings.Contains(example, name) {
			t.Errorf("`%s --help` has no example of it", name)
		}
		for _, command := range commands {
			visit(append(slices.Clip(path), command.Name), command.VisibleCommands())
		}
	}
	visit(nil, newApp().VisibleCommands())
}

func TestEachCompletedValueIsAccepted(t *testing.T) {
	bed := testbed.New(t)
	takenBy := map[string]string{"--preset": "syscalls", "--mode": "add /usr", "--decision": "mcp report"}
	for flag, values := range completionValues() {
		if values == docgen.Profiles {
			continue
		}
		for i, value := range strings.Fields(string(values)) {
			command := cmp.Or(takenBy[flag], fmt.Sprint("profile create ", flag[2:], i))
			bed.Paddock(append(strings.Fields(command), flag, value)...).OK()
		}
	}
}
