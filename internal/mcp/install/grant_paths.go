package install

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// grants is what a server's entry shows it to need.
type grants struct {
	*entry
	writable map[string]bool // by path; false is read-only
	network  []string        // flags
	data     []string        // values of --data
	project  bool
	extra    []string // other flags
	notes    []string

	usersPaths []string        // what the flags of `mcp install` grant
	namesData  bool            // the entry says where the server keeps its data
	dataDirs   map[string]bool // the writable directories that hold that data
	codeDir    string          // writable, because the server keeps its data there, beside its code

	namesHost bool // the entry itself names a host
}

func (g *grants) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(g.notes, text) {
		g.notes = append(g.notes, text)
	}
}

// draftGrants reads the command line and the environment for paths and hosts.
func draftGrants(e *entry, usersFlags []string) (*grants, error) {
	g := &grants{entry: e, writable: map[string]bool{}, dataDirs: map[string]bool{}}
	for _, flag := range usersFlags {
		if name, path, _ := strings.Cut(flag, "="); name == "--ro" || name == "--rw" {
			g.usersPaths = append(g.usersPaths, path)
		}
	}
	g.addProgram()
	if e.Dir != "" && !e.isTooBroad(e.dir) {
		if err := g.addPath(e.dir, false); err != nil {
			return nil, err
		}
	}
	for _, setting := range e.settings() {
		// The memory server reads a relative path as one beside its code.
		if g.addURL(setting.value) || setting.name == "MEMORY_FILE_PATH" && !strings.ContainsAny(setting.value[:min(1, len(setting.value))], "/~") {
			continue
		}
		for _, path := range g.pathsIn(setting.value) {
			isData, err := g.addNamedData(setting.name, path)
			if !isData {
				err = g.addNamedPath(path)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	g.addServices()
	return g, nil
}

// setting is a value in an entry, with the name of its flag or variable, if it has one.
type setting struct{ name, value string }

func (e *entry) settings() (all []setting) {
	for i, arg := range e.command[1:] {
		if name, value, assigned := strings.Cut(arg, "="); assigned && isVariableName(name) {
			all = append(all, setting{name, value})
		} else if flag := e.command[i]; strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") && !strings.HasPrefix(arg, "-") {
			all = append(all, setting{flag, arg})
		} else {
			all = append(all, setting{"", arg})
		}
	}
	for _, name := range e.envNames() {
		if name != "PATH" {
			all = append(all, setting{name, e.env[name]})
		}
	}
	return all
}

// pathsIn understands one path, a file or SQLite URL, and absolute paths joined by colons or commas.
func (g *grants) pathsIn(value string) []string {
	value = strings.TrimPrefix(strings.TrimPrefix(value, "file://"), "sqlite:///")
	if !strings.ContainsAny(value, "/.~") {
		return nil
	}
	path := g.absolute(value, g.dir)
	if _, err := os.Lstat(path); err != nil && filepath.IsAbs(value) {
		parts := strings.FieldsFunc(value, func(r rune) bool { return r == ':' || r == ',' })
		return slices.DeleteFunc(parts, func(part string) bool { return !filepath.IsAbs(part) })
	}
	return []string{path}
}

// addProgram covers a program in a project or its virtualenv. The sandbox finds installed tools by itself.
func (g *grants) addProgram() {
	path := g.absolute(g.command[0], g.dir)
	if strings.Contains(g.command[0], "/") && !strings.HasPrefix(path, g.home+"/.") && (!g.untrusted || g.inProject(path)) {
		if root := g.packageRoot(path); root != "" {
			_ = g.addPath(root, false) // with no grant, the trial tells whether one is needed
		}
	}
}

// addNamedPath grants what the server needs for a path in its entry, by the kind of file that is there.
func (g *grants) addNamedPath(path string) error {
	info, err := os.Stat(path)
	dir, isLog := filepath.Dir(path), strings.EqualFold(filepath.Ext(path), ".log")
	switch {
	case isLog && isDir(dir) && !g.isTooBroad(dir):
		g.dataDirs[dir] = true
		return g.addPath(dir, true)
	case err != nil && isLog && g.holdsHome(dir):
		return g.addData(path, false)
	case err != nil:
	case info.IsDir():
		return g.addPath(path, true)
	case !info.Mode().IsRegular() && !isSystem(path):
		return fmt.Errorf("it is given %s, which is not a plain file and would lead out of the sandbox", path)
	case isScript(path):
		if root := g.packageRoot(path); root != "" {
			return g.addPath(root, false)
		}
		if !g.isTooBroad(dir) {
			return g.addPath(dir, false)
		}
		return g.addPath(path, false)
	default:
		return g.addPath(path, isLog)
	}
	return nil
}

// packageRoot returns the directory that holds a script together with what it imports, or "".
func (g *grants) packageRoot(script string) string {
	if outer, _, found := strings.Cut(script, "/node_modules/"); found {
		return outer + "/node_modules"
	}
	for dir := filepath.Dir(script); !g.isTooBroad(dir) && (!g.untrusted || g.inProject(dir)); dir = filepath.Dir(dir) {
		for _, marker := range []string{"package.json", "pyproject.toml", "requirements.txt", "deno.json", "Gemfile", "composer.json"} {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				return dir
			}
		}
	}
	return ""
}

func (g *grants) addPath(path string, writable bool) error {
	switch {
	case g.holdsHome(path):
		return fmt.Errorf("it is given %s, and no sandbox can share all of your home; name the directories that it needs", path)
	case isSystem(path):
	case g.untrusted && !g.inProject(path):
		return fmt.Errorf("it asks for %s, which is outside its project; --trust allows that", path)
	case path == "/tmp" || path == "/var/tmp":
		g.note("it gets an empty %s of its own", path)
	case g.isTooBroad(path):
		return fmt.Errorf("it is given %s, which other programs share; name the directories that it needs", path)
	case strings.Contains(path, "$"):
		return fmt.Errorf("its client could read the $ in %s as the start of a variable", path)
	default:
		g.writable[path] = g.writable[path] || writable
		if g.anyWorkspace && path == g.workspace {
			g.note("it can reach all of whichever directory the client has open")
		}
	}
	return nil
}

// isSystem reports whether path needs no grant, because each sandbox already has that directory or its own version of
// it.
func isSystem(path string) bool {
	top, _, _ := strings.Cut(path[1:], "/")
	return slices.Contains([]string{"usr", "bin", "sbin", "lib", "lib64", "nix", "dev", "proc", "sys"}, top)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
