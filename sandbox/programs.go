package sandbox

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
)

// addPrograms shows the install directories of the command and of the tools that its profiles name.
func (p *planner) addPrograms() error {
	if len(p.Policy.Command) > 0 {
		p.addCommand(p.Policy.Command[0])
		p.addScript()
	}
	for _, tool := range p.Policy.Tools {
		p.addTool(tool.Value, tool.Origin)
	}
	err := p.addVersionManagers()
	p.hideInstallSecrets()
	return err
}

// linkOpener asks the supervisor to open a link.
const linkOpener = "/run/paddock/bin/xdg-open"

// addAgentPrograms shows the programs through which an agent reaches its supervisor. The entries that `paddock mcp
// install` writes name paddock by its path outside.
func (p *planner) addAgentPrograms() error {
	if p.Policy.Agent.Name == "" {
		return nil
	}
	p.add(Mount{Kind: Generated, Path: linkOpener, Origin: profiles.Core, program: true, content: "#!/bin/sh\nexec " + SelfPath + " open-link \"$@\"\n"})
	onPath, _ := p.onPath("paddock", p.hostile)
	for _, path := range []string{p.mounts[SelfPath].Source, onPath} {
		if self, err := p.resolver.Resolve(path); err == nil && self.Path == p.mounts[SelfPath].Source && !self.Touches(p.hostile) {
			p.show(ReadOnly, self, profiles.Core)
		}
	}
	return nil
}

// mostInterpreters bounds a chain of #! lines.
const mostInterpreters = 2

// addCommand also shows the next program of that name on PATH, if the first is a script that may only launch it.
func (p *planner) addCommand(name string) {
	origin := profiles.Origin{Kind: profiles.CommandLayer}
	p.addProgram(name, origin, mostInterpreters)
	if first, found := p.locate(name); found && !strings.Contains(name, "/") && interpreterOf(first) != "" {
		if next, found := p.onPath(name, append([]string{fspath.Real(first)}, p.hostile...)); found {
			p.addProgram(next, origin, mostInterpreters)
		}
	}
}

// addTool looks past the project's own programs: a virtual environment's python needs the one that it was made from.
func (p *planner) addTool(name string, origin profiles.Origin) {
	if path, found := p.onPath(name, p.hostile); found {
		p.addProgram(path, origin, mostInterpreters)
	}
}

func (p *planner) addProgram(name string, origin profiles.Origin, interpreters int) {
	path, found := p.locate(name)
	if !found {
		return
	}
	program, err := p.resolver.Resolve(path)
	// A global npm package may be granted its own directory. It still needs its dependencies and node.
	if outer, _, found := strings.Cut(program.Path, "/node_modules/"); found && err == nil && fspath.WithinAny(program.Path, p.hostile) {
		modules, err := p.resolver.Resolve(outer + "/node_modules")
		modules.Symlinks = program.Symlinks
		if err == nil && !modules.Touches(p.hostile) && !p.isPrivate(modules.Path) && interpreters > 0 {
			p.show(ReadOnly, modules, origin)
			if node, found := p.onPath("node", p.hostile); found {
				p.addProgram(node, origin, interpreters-1)
			}
		}
		return
	}
	// Neither a symlink nor a #! line in the project may pick what is mounted.
	if err != nil || program.Touches(p.hostile) || p.isPrivate(program.Path) {
		return
	}
	p.addSymlinks(program.Symlinks, origin)
	dirs := p.installDirs(program.Path)
	for _, link := range program.Symlinks {
		// A virtual environment's python is a symlink to the one that it was made from.
		if prefix := filepath.Dir(filepath.Dir(link.Path)); isFile(filepath.Join(prefix, "pyvenv.cfg")) {
			dirs = append(dirs, p.installDirs(link.Path)...)
		}
	}
	for _, dir := range dirs {
		target, err := p.resolver.Resolve(dir)
		if err != nil || target.Touches(p.hostile) || p.At(target.Path).ShowsRealFiles() {
			continue
		}
		if target.Info.IsDir() && p.Policy.TooBroad(target.Path) {
			continue
		}
		p.show(ReadOnly, target, origin)
		if tree, err := project.Open(target.Path); err == nil { // it may be another project
			p.hideEnvFiles(tree, target.Path, ".", p.Policy.Defaults)
			tree.Close()
		}
	}
	if !p.At(program.Path).ShowsRealFiles() {
		p.show(ReadOnly, program, origin)
	}
	// The script is not trusted either, so its #! line counts only if it names a real program.
	if interpreter, found := p.locate(interpreterOf(program.Path)); found && interpreters > 0 && fspath.Executable(interpreter) {
		if filepath.Base(filepath.Dir(interpreter)) == "bin" {
			p.addProgram(interpreter, origin, interpreters-1)
		}
	}
}

// locate finds a program as the sandbox will, which has no shims.
func (p *planner) locate(name string) (path string, found bool) {
	if strings.Contains(name, "/") {
		path = fspath.Abs(name, p.Policy.Workdir, p.home)
		return path, isFile(path) && name != SelfPath
	}
	return p.onPath(name, nil)
}

func (p *planner) onPath(name string, avoid []string) (path string, found bool) {
	shims, _ := p.resolver.Resolve(p.Policy.Dirs.Shims())
	avoid = append([]string{shims.Path}, avoid...)
	for _, dir := range filepath.SplitList(p.Env["PATH"].Value) {
		path = fspath.Abs(filepath.Join(dir, name), p.Policy.Workdir, p.home)
		if program, err := p.resolver.Resolve(path); err == nil && !program.Touches(avoid) && fspath.Executable(path) {
			return path, true
		}
	}
	return "", false
}

func (p *planner) isPrivate(path string) bool {
	return fspath.WithinAny(path, p.Policy.Secrets) && !fspath.Executable(path) || fspath.WithinAny(path, p.Policy.Dirs.Own())
}

// installDirs guesses what belongs to a program, from the usual layouts. The caller drops what is too broad.
func (p *planner) installDirs(program string) []string {
	dir := filepath.Dir(program)
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		return []string{before + "/node_modules"}
	}
	if rest, found := strings.CutPrefix(dir, "/opt/"); found {
		name, _, _ := strings.Cut(rest, "/")
		return []string{"/opt/" + name}
	}
	prefix := filepath.Dir(dir)
	switch name := filepath.Base(dir); {
	case name != "bin" && name != "sbin" && prefix == p.home && p.isPersonal(name):
		return nil
	case name != "bin" && name != "sbin" && holdsProjects(dir):
		return nil
	case name != "bin" && name != "sbin":
		return []string{dir}
	case prefix == filepath.Join(p.home, ".local"):
		return []string{prefix + "/lib"}
	case p.Policy.TooBroad(prefix):
		return nil
	case isFile(filepath.Join(prefix, "go.env")): // a Go toolchain compiles from its src
		return []string{prefix}
	}
	// Not the prefix itself, where tools such as cargo keep their credentials.
	dirs := []string{dir}
	for _, name := range []string{"lib", "lib64", "libexec", "include", "share", "conf", "boot", "release", "pyvenv.cfg"} {
		dirs = append(dirs, filepath.Join(prefix, name))
	}
	return dirs
}

// isPersonal reports whether a directory of home is a place for the user's own things, and not a program's.
func (p *planner) isPersonal(name string) bool {
	switch strings.ToLower(name) {
	case "downloads", "documents", "desktop", "applications", "scripts", "tmp":
		return true
	}
	return fspath.WithinAny(filepath.Join(p.Policy.Dirs.Home, name), p.Policy.Secrets)
}

// holdsProjects reports whether a script's directory is where the user keeps other work, as in ~/code/build.sh.
func holdsProjects(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !entry.IsDir() {
			return false
		}
		_, err := os.Lstat(filepath.Join(dir, entry.Name(), ".git"))
		return err == nil || isFile(filepath.Join(dir, entry.Name(), ".env"))
	})
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// interpreterOf returns the program that a script's #! line names, or "".
func interpreterOf(script string) string {
	file, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256) // as much as the kernel reads
	n, _ := file.Read(head)
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	rest, isScript := strings.CutPrefix(string(line), "#!")
	for i, word := range strings.Fields(rest) {
		isEnv := i == 0 && filepath.Base(word) == "env"
		if isScript && !isEnv && word[0] != '-' && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}
