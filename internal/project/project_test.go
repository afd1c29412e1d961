package project

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func treeOf(t *testing.T, files map[string]string) *Tree {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	tree, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tree.Close)
	return tree
}

func TestEachManifestDeclaresWorkspaces(t *testing.T) {
	for _, manifest := range [][2]string{
		{"package.json", "\ufeff{\"workspaces\": [\"./libs/*/\", \"../outside\", \"/etc\"]}\r\n"},
		{"package.json", `{"workspaces": {"packages": ["libs/a", "libs/b"]}}`},
		{"pnpm-workspace.yaml", "packages:\r\n  - 'libs/**'\r\n  - '!**/test/**'\r\n"},
		{"Cargo.toml", "[workspace]\nmembers = [\"libs/*\"]"},
		{"pyproject.toml", "[tool.uv.workspace]\nmembers = [\"libs/*\"]"},
		{"go.work", "go 1.26\nuse ./libs/a\nuse (\n\t./libs/b // tools\n)\nreplace x => ./other\n"},
	} {
		tree := treeOf(t, map[string]string{
			manifest[0]: manifest[1], "libs/a/package.json": "", "libs/b/package.json": "", "libs/b/node_modules/c/package.json": "", "other/x": "",
		})
		if diff := cmp.Diff([]string{".", "libs/a", "libs/b"}, tree.Declared()); diff != "" {
			t.Errorf("%s:\n%s", manifest, diff)
		}
	}
}

func TestOnlyWhatGitCloneWritesIsInert(t *testing.T) {
	for config, want := range map[string]bool{
		"[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://example.test/a\n": true,

		"[core]\n\tfsmonitor = x\n":               false,
		"[core] fsmonitor = x\n":                  false,
		"[user] name = a\n":                       false,
		"[CORE]\nHooksPath = x\n":                 false,
		"[include]\npath = x\n":                   false,
		"[core]\rfsmonitor = x\r":                 false,
		"[remote \"a\"]\nurl = ext::sh -c x\n":    false,
		"[alias]\nst = \\\n[user]\nname = !x\n":   false,
		"[core]\nbare = false\n[core]pager = x\n": false,
	} {
		if got := treeOf(t, map[string]string{".git/config": config}).inert(".git/config"); got != want {
			t.Errorf("%q: inert is %v", config, got)
		}
	}
}

func TestHooksPathStaysInTheProject(t *testing.T) {
	for value, want := range map[string]string{"tools/hooks": "tools/hooks", `"a b"`: "a b", "../outside": "", "/etc": "", ".": ""} {
		if got := treeOf(t, map[string]string{".git/config": "[core]\n\thooksPath = " + value}).GitReferences("."); strings.Join(got, "") != want {
			t.Errorf("%s: got %q, want %q", value, got, want)
		}
	}
}
