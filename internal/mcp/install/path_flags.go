package install

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
)

// flags returns the flags of `mcp run` that grant files. With readOnly it grants no writing.
func (g *grants) flags(readOnly bool) []string {
	flags := g.pathFlags(readOnly)
	if readOnly {
		return flags
	}
	for _, path := range g.data {
		flags = append(flags, "--data="+path)
	}
	if g.project {
		flags = append(flags, "--project")
	}
	return append(flags, g.extra...)
}

// pathFlags turns the granted paths into flags of `mcp run`. With readOnly it grants no writing.
//
// The sandbox protects the .env files and the run-later files of a granted directory by itself, at each start. So the
// flags name single files only where this server needs something other than that default.
func (g *grants) pathFlags(readOnly bool) []string {
	var flags []string
	add := func(flag string, paths ...string) {
		for _, path := range paths {
			if !slices.Contains(flags, flag+path) {
				flags = append(flags, flag+path)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(g.writable)) {
		switch {
		case g.isCovered(path):
			// A wider grant hides a .env file, unless the file is named too.
			if !g.untrusted && g.base.Defaults.Hides(path) && g.hidesEnvFilesIn(path, readOnly) {
				add("--ro=", path)
			}
		case g.writable[path] && !readOnly:
			add("--rw=", g.pathArgument(path))
			add("--ro=", g.unprotectedClientFile(path)...)
		default:
			add("--ro=", g.pathArgument(path))
		}
		switch hidden := g.hidesEnvFilesIn(path, readOnly); {
		case g.untrusted && !hidden:
			// The user's secrets are not for a server that a project chose, even in a directory that is no repository.
			add("--hide=", g.envFilesIn(path)...)
		case !g.untrusted && hidden && g.isOwnDirectory(path):
			add("--ro=", g.envFilesIn(path)...)
		}
	}
	return flags
}

// isCovered reports whether the grant of a directory above path already allows all that the grant of path would.
func (g *grants) isCovered(path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if writable, granted := g.writable[dir]; granted && (writable || !g.writable[path]) {
			return true
		}
	}
	return false
}

// hidesEnvFilesIn reports whether the sandbox may hide the .env files at path. It looks for them in a grant that is
// writable, or that is or directly holds a repository.
func (g *grants) hidesEnvFilesIn(path string, readOnly bool) bool {
	for dir, writable := range g.writable {
		if fspath.Within(path, dir) && !g.isCovered(dir) && (writable && !readOnly || project.HoldsRepository(dir)) {
			return true
		}
	}
	return false
}

// isOwnDirectory reports whether dir holds the server's code, beside which it may keep its settings in a .env file.
// Such a directory is granted read-only, except for one that also holds its data, and the one that uv is given,
// where uv makes its virtualenv.
func (g *grants) isOwnDirectory(dir string) bool {
	uv := slices.Index(g.command, "--directory")
	return !g.writable[dir] || dir == g.codeDir || uv >= 0 && uv+1 < len(g.command) && g.absolute(g.command[uv+1], g.dir) == dir
}

// envFilesIn lists the .env files at the top of dir. It skips symlinks, which could lead to any file, and names with
// a $, which a client would read as a reference.
func (g *grants) envFilesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && g.base.Defaults.Hides(entry.Name()) && !strings.Contains(entry.Name(), "$") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// unprotectedClientFile returns the client's file if it lies in dir under a name that the sandbox does not protect.
// A server that could write to that file could take paddock out of its own entry.
func (g *grants) unprotectedClientFile(dir string) []string {
	file := fspath.Real(g.location.Path)
	relative, inside := strings.CutPrefix(file, fspath.Real(dir)+"/")
	top, _, _ := strings.Cut(relative, "/")
	if !inside || strings.Contains(file, "$") || top != ".git" && slices.Contains(g.base.Defaults.RunLater, top) {
		return nil
	}
	return []string{file}
}

// pathArgument returns a path as the rewritten entry names it. The temporary workspace becomes a reference, which the
// client expands to whichever directory it has open. It ends in a dot, so that `mcp run` refuses it if that is home.
func (g *grants) pathArgument(path string) string {
	if !g.anyWorkspace || path != g.workspace {
		return path
	}
	if strings.Contains(strings.Join(g.Command, " "), "${workspaceFolder}") {
		return "${workspaceFolder}/."
	}
	return "."
}
