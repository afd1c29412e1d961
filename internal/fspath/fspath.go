// Package fspath compares and resolves paths, and finds programs on PATH safely. Resolving reports each symlink on
// the way, so that a caller can refuse one that a sandbox may have planted, or recreate it inside a sandbox.
package fspath

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Within reports whether path is dir or lies under it. Both are clean and absolute; nothing is within "".
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// Abs makes path absolute: "~" is home, and a relative path is under base.
func Abs(path, base, home string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Symlink is a symbolic link. No component of Path but the last is a symlink.
type Symlink struct{ Path, Target string }

// Resolved is a path with no symlink in it, and the symlinks that led there.
type Resolved struct {
	Path     string
	Symlinks []Symlink
	Info     fs.FileInfo
}

// Touches reports whether the path, or a symlink on the way to it, is within one of dirs.
func (r Resolved) Touches(dirs []string) bool {
	return WithinAny(r.Path, dirs) || slices.ContainsFunc(r.Symlinks, func(l Symlink) bool { return WithinAny(l.Path, dirs) })
}

// Resolver caches each lstat, so it does not notice later changes: use a new one for each task. The zero value is
// ready to use. The cache halves the planning of a run with 900 mounts, the largest case of BenchmarkStartWithMany.
type Resolver struct{ seen map[string]lookup }

type lookup struct {
	info fs.FileInfo
	err  error
}

func (r *Resolver) lstat(path string) (fs.FileInfo, error) {
	found, ok := r.seen[path]
	if !ok {
		found.info, found.err = os.Lstat(path)
		if r.seen == nil {
			r.seen = map[string]lookup{}
		}
		r.seen[path] = found
	}
	return found.info, found.err
}

// Resolve follows every symlink in an absolute path. On an error, Path is where the path would be if it existed.
func (r *Resolver) Resolve(path string) (Resolved, error) {
	const maxSymlinks = 40 // the kernel's own limit
	result := Resolved{Path: "/"}
	rest := path
	// Only paths whose parents are real are looked up, so a directory that was seen needs no second walk.
	if last := strings.LastIndexByte(path, '/'); last > 0 {
		if parent := r.seen[path[:last]]; parent.info != nil && parent.info.IsDir() {
			result.Path, rest = path[:last], path[last:]
		}
	}
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" {
			continue
		}
		next := filepath.Join(result.Path, name)
		info, err := r.lstat(next)
		if err == nil && info.Mode()&fs.ModeSymlink == 0 {
			result.Path = next
			continue
		}
		var target string
		if err == nil {
			target, err = os.Readlink(next)
		}
		if len(result.Symlinks) == maxSymlinks {
			err = &fs.PathError{Op: "resolve", Path: path, Err: unix.ELOOP}
		}
		if err != nil {
			result.Path = filepath.Join(next, rest)
			return result, err
		}
		result.Symlinks = append(result.Symlinks, Symlink{next, target})
		if filepath.IsAbs(target) {
			result.Path = "/"
		}
		rest = target + "/" + rest
	}
	var err error
	result.Info, err = r.lstat(result.Path)
	return result, err
}

// Real returns where path leads, or would lead if it existed.
func Real(path string) string {
	resolved, _ := new(Resolver).Resolve(path)
	return resolved.Path
}

// Executable reports whether path is a program that this user may run.
func Executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && unix.Access(path, unix.X_OK) == nil
}

// Search finds the programs that paddock runs outside the sandbox, such as bwrap and npm. It skips every directory that
// a sandbox can write, since a program planted there would run with no sandbox.
type Search struct {
	PATH  string
	Avoid []string // real paths of the project, whatever else is writable inside, and the shims
}

// Dirs returns the directories of PATH that are safe to search.
func (s Search) Dirs() []string {
	var resolver Resolver
	return slices.DeleteFunc(filepath.SplitList(s.PATH), func(dir string) bool {
		resolved, _ := resolver.Resolve(dir)
		return !safeDir(dir) || resolved.Touches(s.Avoid)
	})
}

// Find returns the first safe program of that name.
func (s Search) Find(name string) (path string, found bool) {
	for _, dir := range filepath.SplitList(s.PATH) {
		path := filepath.Join(dir, name)
		if !safeDir(dir) || !Executable(path) {
			continue
		}
		if resolved, err := new(Resolver).Resolve(path); err == nil && !resolved.Touches(s.Avoid) {
			return path, true
		}
	}
	return "", false
}

// safeDir rules out a relative directory, which may lead into the project, and any node_modules/.bin, which untrusted
// packages fill.
func safeDir(dir string) bool {
	return filepath.IsAbs(dir) && !strings.Contains(dir, "/node_modules/.bin")
}
