// Package clientconfig knows where MCP clients keep their lists of servers, and reads and edits those files in place.
package clientconfig

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

type client struct {
	name string
	// The user's file is under $variable, or else under dir in the home directory.
	variable, dir, file string
	project             string // a project's file
}

func knownClients() []client {
	return []client{
		{"Claude Desktop", "XDG_CONFIG_HOME", ".config", "Claude/claude_desktop_config.json", ""},
		{"Claude Code", "CLAUDE_CONFIG_DIR", "", ".claude.json", ".mcp.json"},
		{"Cursor", "", "", ".cursor/mcp.json", ".cursor/mcp.json"},
		{"VS Code", "XDG_CONFIG_HOME", ".config", "Code/User/mcp.json", ".vscode/mcp.json"},
		{"Codex", "CODEX_HOME", ".codex", "config.toml", ".codex/config.toml"},
		{"Gemini CLI", "", "", ".gemini/settings.json", ".gemini/settings.json"},
		{"Windsurf", "", "", ".codeium/windsurf/mcp_config.json", ""},
		{"Zed", "XDG_CONFIG_HOME", ".config", "zed/settings.json", ".zed/settings.json"},
	}
}

func (c client) userFile(home string) string {
	if base := os.Getenv(c.variable); filepath.IsAbs(base) {
		return filepath.Join(base, c.file)
	}
	return filepath.Join(home, c.dir, c.file)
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
		if _, err := os.Stat(c.userFile(home)); err == nil {
			own = append(own, Location{c.userFile(home), c.name, ""})
		}
		if c.project == "" {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, c.project)); err == nil {
			if location := Identify(home, filepath.Join(dir, c.project)); location.Project != "" {
				project = append(project, location)
			}
		}
	}
	return append(own, project...)
}

// Identify tells whose file the absolute path is. One with a project file's name, or in a repository, is a project's.
func Identify(home, path string) Location {
	location := Location{Path: path, Project: repositoryOf(home, path)}
	for _, c := range knownClients() {
		if path == c.userFile(home) {
			return Location{path, c.name, ""}
		}
		if project, found := strings.CutSuffix(path, "/"+c.project); found && c.project != "" {
			location = Location{path, c.name, cmp.Or(project, "/")}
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
