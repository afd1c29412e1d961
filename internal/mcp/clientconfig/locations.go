// Package clientconfig knows where MCP clients keep their lists of servers, and reads and edits those files in place.
package clientconfig

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type client struct {
	name string
	// The user's files are under $variable, or else under dir in the home directory.
	variable, dir string
	files         string // globs, separated by spaces
	projectFiles  string // likewise, but no globs; of two that end alike, the longer comes last
}

func knownClients() []client {
	return []client{
		{"Claude Desktop", "XDG_CONFIG_HOME", ".config", "Claude/claude_desktop_config.json", ""},
		{"Claude Code", "CLAUDE_CONFIG_DIR", "", ".claude.json", ".mcp.json"},
		{"Cursor", "", "", ".cursor/mcp.json", ".cursor/mcp.json"},
		{"VS Code", "XDG_CONFIG_HOME", ".config", "Code*/User/mcp.json Code*/User/profiles/*/mcp.json", ".vscode/mcp.json"},
		{"VS Code", "", "", ".vscode-server*/data/User/mcp.json .vscode-server*/data/User/profiles/*/mcp.json", ""},
		{"Copilot", "COPILOT_HOME", ".copilot", "mcp-config.json", ".github/mcp.json"},
		{"Codex", "CODEX_HOME", ".codex", "config.toml", ".codex/config.toml"},
		{"Gemini CLI", "GEMINI_CLI_HOME", "", ".gemini/settings.json", ".gemini/settings.json"},
		{"opencode", "XDG_CONFIG_HOME", ".config", "opencode/config.json opencode/opencode.json opencode/opencode.jsonc",
			"opencode.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc"},
		{"opencode", "OPENCODE_CONFIG_DIR", ".opencode", "opencode.json opencode.jsonc", ""},
		{"Windsurf", "", "", ".codeium/windsurf/mcp_config.json", ""},
		{"Zed", "XDG_CONFIG_HOME", ".config", "zed/settings.json", ".zed/settings.json"},
	}
}

func (c client) userDir(home string) string { return c.userDirWith(home, os.Getenv(c.variable)) }

func (c client) userDirWith(home, moved string) string {
	if filepath.IsAbs(moved) {
		return filepath.Clean(moved)
	}
	return filepath.Join(home, c.dir)
}

// Patterns returns the globs of every client's files: the user's own in an environment, and those of a project.
func Patterns(home string, env map[string]string) (user, project []string) {
	for _, c := range knownClients() {
		for glob := range strings.FieldsSeq(c.files) {
			user = append(user, filepath.Join(c.userDirWith(home, env[c.variable]), glob))
		}
		project = append(project, strings.Fields(c.projectFiles)...)
	}
	return user, project
}

func (c client) isUserFile(home, path string) bool {
	relative, _ := filepath.Rel(c.userDir(home), path)
	return slices.ContainsFunc(strings.Fields(c.files), func(glob string) bool {
		matched, _ := filepath.Match(glob, relative)
		return matched
	})
}

// Location is where one client's file is.
type Location struct {
	Path    string // absolute
	Client  string // empty for a file that is in no client's usual place
	Project string // set if the file comes with a project, and so may be hostile
}

// Existing lists the files that are there: the user's own, then those of the project in dir.
func Existing(home, dir string) []Location {
	var own, project []Location
	for _, c := range knownClients() {
		for glob := range strings.FieldsSeq(c.files) {
			names, _ := fs.Glob(os.DirFS(c.userDir(home)), glob)
			for _, name := range names {
				if path := filepath.Join(c.userDir(home), name); exists(path) {
					own = append(own, Location{path, c.name, ""})
				}
			}
		}
		for name := range strings.FieldsSeq(c.projectFiles) {
			if path := filepath.Join(dir, name); exists(path) {
				if location := Identify(home, path); location.Project != "" {
					project = append(project, location)
				}
			}
		}
	}
	return append(own, project...)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Identify tells whose file the absolute path is. One with a project file's name, or in a repository, is a project's.
func Identify(home, path string) Location {
	location := Location{Path: path, Project: repositoryOf(home, path)}
	for _, c := range knownClients() {
		if c.isUserFile(home, path) {
			return Location{path, c.name, ""}
		}
		for name := range strings.FieldsSeq(c.projectFiles) {
			if project, found := strings.CutSuffix(path, "/"+name); found {
				location = Location{path, c.name, cmp.Or(project, "/")}
			}
		}
	}
	return location
}

func repositoryOf(home, path string) string {
	for dir := filepath.Dir(path); dir != home && dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}
