package install

import (
	"errors"
	"os"
	"strings"
	"testing"

	"paddock/internal/mcp/clientconfig"
)

func TestWhatAClientSavesDuringATrialIsKept(t *testing.T) {
	path := newHome(t) + "/.claude.json"
	installer, err := New(Options{})
	must(t, err)
	const before = `{"startups": 1, "mcpServers": {"s": {"command": "x", "args": []}}}`
	saveMeanwhile := func(saved string) (after string, err error) {
		write(t, path, before)
		result := installer.process(t.Context(), clientconfig.Location{Path: path}, true, func(clientconfig.Server) (serverResult, clientconfig.Change) {
			write(t, path, saved)
			return serverResult{}, clientconfig.Change{Command: []string{"wrapper", "x"}}
		})
		text, err := os.ReadFile(path)
		must(t, err)
		return string(text), result.Err
	}
	const want = `{"startups": 22, "mcpServers": {"s": {"command": "wrapper", "args": ["x"]}}}`
	if after, err := saveMeanwhile(strings.Replace(before, "1", "22", 1)); err != nil || after != want {
		t.Errorf("another key changed: %s, %v", after, err)
	}
	edited := strings.Replace(before, `"x"`, `"y"`, 1)
	if after, err := saveMeanwhile(edited); !errors.Is(err, errChanged) || after != edited {
		t.Errorf("the entry changed: %s, %v", after, err)
	}
}

func TestAnEntryThatNamesAnotherPaddockIsPointedAtThisOne(t *testing.T) {
	home := newHome(t)
	path := home + "/p/.mcp.json"
	write(t, path, `{"mcpServers": {"s": {"command": "./paddock", "args": ["mcp", "run", "--rw=~", "--", "x"]}}}`)
	installer, err := New(Options{})
	must(t, err)
	result := installer.Install(t.Context(), clientconfig.Identify(home, path))
	must(t, result.Err)
	if !strings.Contains(result.Diff, `+{"mcpServers": {"s": {"command": "`+installer.self) || !strings.Contains(result.Servers[0].Notes[0], "--rw=~") {
		t.Errorf("%+v", result)
	}
}
