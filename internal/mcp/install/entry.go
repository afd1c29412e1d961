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

// placeholder takes the place of a value that only the client knows, or that an untrusted entry may not see.
const placeholder = "unknown-to-paddock"

// entry is a server as its client would start it.
type entry struct {
	clientconfig.Server
	location  clientconfig.Location
	home      string
	base      *profiles.Policy // what a sandbox gets with no flags
	untrusted bool             // it is in a project's file, and the user did not give --trust
	// workspace is the directory that the client has open. If the entry applies in any workspace, paddock cannot know
	// that directory, and uses an empty temporary one.
	workspace    string
	anyWorkspace bool

	command []string          // with references expanded
	env     map[string]string // likewise, and with those of EnvFile and InheritedEnv
	dir     string
}

func (e *entry) resolve() error {
	for _, word := range e.Command {
		e.command = append(e.command, e.expand(word))
	}
	e.dir = e.absolute(e.expand(e.Dir), e.workspace)
	e.command = clientconfig.SplitCommand(e.command, e.dir)
	e.env = map[string]string{}
	if e.EnvFile != "" {
		if err := e.readEnvFile(e.absolute(e.expand(e.EnvFile), e.workspace)); err != nil {
			return err
		}
	}
	for _, name := range e.InheritedEnv {
		e.env[name] = cmp.Or(e.lookup(name), placeholder)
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
	case "Gemini CLI", "Copilot": // also $NAME
		return os.Expand(text, e.reference)
	case "opencode":
		text = strings.NewReplacer("{env:", "${", "{file:", "${file:").Replace(text)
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
	return placeholder
}

// lookup reads a variable of the user's, but not for an untrusted entry, which could use it to steal a token.
func (e *entry) lookup(name string) string {
	if e.untrusted {
		return ""
	}
	return os.Getenv(name)
}

func (e *entry) readEnvFile(path string) error {
	if e.untrusted && !e.inProject(path) {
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
		if e.env[name] = strings.Trim(strings.TrimSpace(value), `"'`); e.untrusted {
			e.env[name] = placeholder // the file is the user's, even where the entry is not
		}
	}
	return nil
}

// inProject reports whether path, with its symlinks resolved, is in the entry's project. Home and other shared
// directories never count as a project.
func (e *entry) inProject(path string) bool {
	return fspath.Within(fspath.Real(path), fspath.Real(e.location.Project)) && !e.isTooBroad(e.location.Project)
}

// isTooBroad reports whether dir holds other programs' files and sockets, as home and /tmp do.
func (e *entry) isTooBroad(dir string) bool { return e.base.TooBroad(fspath.Real(dir)) }

func (e *entry) holdsHome(dir string) bool {
	return fspath.Within(fspath.Real(e.home), fspath.Real(dir))
}

func isVariableName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && r != '-' && r != '.' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
}
