package project

import (
	"encoding/json"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// workspaceDepth is how far down a "**" in a workspace pattern is followed.
const workspaceDepth = 3

// workspaces returns the directories that the root's manifests declare. A manifest that does not parse declares none.
func (t *Tree) workspaces() []string {
	var patterns []string
	for name, declared := range map[string]func(string) []string{
		"package.json":        npmWorkspaces,
		"pnpm-workspace.yaml": pnpmWorkspaces,
		"Cargo.toml":          tomlWorkspaces,
		"pyproject.toml":      tomlWorkspaces,
		"go.work":             goWorkspaces,
	} {
		if t.has(".", name) {
			text, _ := t.read(name)
			patterns = append(patterns, declared(strings.TrimPrefix(text, "\ufeff"))...)
		}
	}
	var dirs []string
	for _, pattern := range patterns {
		if pattern = path.Clean(pattern); pattern != "." && filepath.IsLocal(pattern) {
			dirs = append(dirs, t.directories(".", pattern, workspaceDepth)...)
		}
	}
	return dirs
}

func (t *Tree) directories(dir, pattern string, depth int) []string {
	if pattern == "" {
		return []string{dir}
	}
	first, rest, _ := strings.Cut(pattern, "/")
	var found []string
	if first == "**" {
		// Every directory matches, so only those with a manifest count; the others are the packages' own.
		if rest != "" || t.has(dir, "package.json") || t.has(dir, "Cargo.toml") || t.has(dir, "pyproject.toml") {
			found = t.directories(dir, rest, depth)
		}
		if depth == 0 {
			return found
		}
		first, rest, depth = "*", pattern, depth-1
	}
	for _, entry := range t.list(dir) {
		if matched, _ := path.Match(first, entry.Name()); matched && mayBeWorkspace(entry) {
			found = append(found, t.directories(path.Join(dir, entry.Name()), rest, depth)...)
		}
	}
	return found
}

func mayBeWorkspace(entry fs.DirEntry) bool {
	return entry.IsDir() && entry.Name() != "node_modules" && entry.Name() != ".git"
}

func npmWorkspaces(text string) []string {
	if !strings.Contains(text, `"workspaces"`) {
		return nil
	}
	var list struct{ Workspaces []string }
	if json.Unmarshal([]byte(text), &list) == nil {
		return list.Workspaces
	}
	var yarn struct{ Workspaces struct{ Packages []string } }
	_ = json.Unmarshal([]byte(text), &yarn)
	return yarn.Workspaces.Packages
}

func pnpmWorkspaces(text string) []string {
	var manifest struct{ Packages []string }
	_ = yaml.Unmarshal([]byte(text), &manifest)
	return manifest.Packages
}

func tomlWorkspaces(text string) []string {
	if !strings.Contains(text, "members") {
		return nil
	}
	type workspace struct{ Members []string }
	var manifest struct {
		Workspace workspace
		Tool      struct{ UV struct{ Workspace workspace } }
	}
	_, _ = toml.Decode(text, &manifest)
	return append(manifest.Workspace.Members, manifest.Tool.UV.Workspace.Members...)
}

// GoModules returns the directories that the root's go.work uses, as it spells them.
func (t *Tree) GoModules() []string {
	text, _ := t.read("go.work")
	return goWorkspaces(text)
}

func goWorkspaces(text string) []string {
	var dirs []string
	inBlock := false
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "//")
		dir, isUse := strings.CutPrefix(strings.TrimSpace(line), "use")
		if inBlock {
			dir = line
		}
		switch dir = strings.Trim(dir, " \t\r\n\""); {
		case isUse && dir == "(":
			inBlock = true
		case dir == ")":
			inBlock = false
		case dir != "" && (isUse || inBlock):
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
