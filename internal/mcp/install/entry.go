package install

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/mcp/clientconfig"
	"paddock/internal/safefile"
	"paddock/profiles"
)

// standIn takes the place of a value that only the client knows, or that a project may not be shown.
const standIn = "unknown-to-paddock"

// entry is a server as its client would start it.
type entry struct {
	clientconfig.Server
	location clientconfig.Location
	home     string
	core     *profiles.Policy // what each sandbox gets
	hostile  bool             // it comes with a project that the user has not vouched for
	// workspace is the directory that the client has open. For a server that is listed for all, it is an empty one.
	workspace string
	roaming   bool

	command []string          // with references expanded
	env     map[string]string // likewise, and with those of EnvFile and Passed
	dir     string
}

func (e *entry) resolve() error {
	for _, word := range e.Command {
		e.command = append(e.command, e.expand(word))
	}
	e.dir = e.absolute(e.expand(e.Dir), e.workspace)
	e.env = map[string]string{}
	if e.EnvFile != "" {
		if err := e.readEnvFile(e.absolute(e.expand(e.EnvFile), e.workspace)); err != nil {
			return err
		}
	}
	for _, name := range e.Passed {
		e.env[name] = cmp.Or(e.lookup(name), standIn)
	}
	for name, value := range e.Env {
		e.env[name] = e.expand(value)
	}
	return nil
}

func (e *entry) envNames() []string { return slices.Sorted(maps.Keys(e.env)) }

func (e *entry) absolute(path, base string) string { return fspath.Abs(path, base, e.home) }

// expand replaces references as the entry's client does.
func (e *entry) expand(text string) string {
	switch e.location.Client {
	case "Claude Desktop", "Codex", "Zed":
		return text
	case "Gemini CLI": // also $NAME
		return os.Expand(text, e.reference)
	}
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + text
		}
		out.WriteString(before + e.reference(name))
		text = after
	}
}

func (e *entry) reference(name string) string {
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(name, "env:"), ":-")
	switch name {
	case "HOME", "userHome":
		return e.home
	case "workspaceFolder", "CLAUDE_PROJECT_DIR", "PWD":
		return e.workspace
	case "workspaceFolderBasename":
		return filepath.Base(e.workspace)
	case "pathSeparator", "/":
		return "/"
	}
	if value := e.lookup(name); value != "" || hasFallback {
		return cmp.Or(value, fallback)
	}
	return standIn
}

// lookup shows a project nothing of the user's environment.
func (e *entry) lookup(name string) string {
	if e.hostile {
		return ""
	}
	return os.Getenv(name)
}

func (e *entry) readEnvFile(path string) error {
	if e.hostile && !e.inProject(path) {
		return fmt.Errorf("its envFile %s is outside the project", path)
	}
	text, err := safefile.ReadText(path)
	if err != nil {
		return fmt.Errorf("its envFile cannot be read: %w", err)
	}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if name = strings.TrimSpace(name); !isVariableName(name) {
			continue
		}
		if e.env[name] = strings.Trim(strings.TrimSpace(value), `"'`); e.hostile {
			e.env[name] = standIn // the file is the user's, even where the entry is not
		}
	}
	return nil
}

// inProject follows links. A file in home, or in another shared directory, has no project to be granted.
func (e *entry) inProject(path string) bool {
	return fspath.Within(fspath.Real(path), fspath.Real(e.location.Project)) && !e.isTooWide(e.location.Project)
}

// isTooWide is true of directories that hold other programs' files and sockets.
func (e *entry) isTooWide(dir string) bool { return e.core.TooBroad(fspath.Real(dir)) }

func (e *entry) holdsHome(dir string) bool {
	return fspath.Within(fspath.Real(e.home), fspath.Real(dir))
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && r != '-' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
