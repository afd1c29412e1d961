package trace

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/profiles"
	"paddock/sandbox"
)

// attempt is one use of one absolute path, as the program spelled it.
type attempt struct {
	path     string
	use      use
	noFollow bool
	caller   process
}

func (a attempt) want() Want {
	switch a.use {
	case looks:
		return wantLook
	case reads:
		return wantRead
	}
	return wantWrite
}

// pathRecorder records the paths that a command tried to use and could have used outside the sandbox, but not inside.
type pathRecorder struct {
	plan       *sandbox.Plan
	secrets    secretPaths
	root       int      // a file descriptor for the sandbox's root
	searchDirs []string // the directories of PATH

	secret, other map[string]*Path
	searched      map[string]bool   // findings that may be only one miss in a search of PATH or for a library
	found         map[string]bool   // names that a search found in the end
	missed        map[string]string // libraries that a search did not find at first, and the program that searched
	truncated     bool
}

func newPathRecorder(plan *sandbox.Plan) *pathRecorder {
	return &pathRecorder{
		plan: plan, secrets: newSecretPaths(plan.Policy), searchDirs: filepath.SplitList(plan.Env["PATH"].Value),
		secret: map[string]*Path{}, other: map[string]*Path{}, searched: map[string]bool{}, found: map[string]bool{},
		missed: map[string]string{},
	}
}

// statInside returns nil if path exists in the sandbox. resolve has further RESOLVE_ flags for openat2(2).
func (r *pathRecorder) statInside(path string, resolve uint64) error {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | resolve}
	fd, err := unix.Openat2(r.root, path, &how)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

// observe records an attempt, if the sandbox refuses it and it is not noise.
func (r *pathRecorder) observe(a attempt) {
	spelled := filepath.Clean(a.path)
	if isSandboxOwn(spelled) {
		return
	}
	// Nearly every call is for a granted path with no symlink in it, and needs no comparison.
	at := r.plan.At(spelled)
	granted := at.ShowsRealFiles() && (at.Kind != sandbox.ReadOnly || a.want() != wantWrite)
	if err := r.statInside(a.path, unix.RESOLVE_NO_SYMLINKS); granted && err != unix.ELOOP { //nolint:errorlint // a bare errno
		if err == nil {
			r.noteFound(spelled)
		} else if isLibrary(spelled) && len(r.missed) < maxFindings && r.missed[filepath.Base(spelled)] == "" {
			r.missed[filepath.Base(spelled)] = a.caller.name()
		}
		return
	}
	finding, refused := r.compare(a)
	if !refused {
		if r.statInside(a.path, 0) == nil {
			r.noteFound(spelled)
		}
		return
	}
	list := r.other
	if !finding.ReadOnly && (r.secrets.isSecret(finding.Path) || r.secrets.isSecret(spelled)) {
		list = r.secret
	} else if r.isNoise(spelled, finding) {
		return
	}
	known := list[finding.Path]
	if known == nil && len(list) == maxFindings {
		r.truncated = true
		return
	}
	if known == nil {
		known = &finding
		list[finding.Path], r.searched[finding.Path] = known, r.isSearch(spelled)
	}
	if finding.Want.exceeds(known.Want) {
		known.Want = finding.Want
	}
	known.Unlinks = known.Unlinks || finding.Unlinks
	addProgram(&known.Programs, a.caller.name)
}

// compare reports whether the attempt has a different result inside than it would have outside, and returns the path
// that would have to be granted.
func (r *pathRecorder) compare(a attempt) (finding Path, refused bool) {
	target, exists := resolve(a)
	finding = Path{Path: target.Path, Want: a.want(), Unlinks: exists && a.noFollow && (a.use == changes || a.use == writes)}
	if spelled := filepath.Clean(a.path); exists && spelled != target.Path {
		finding.As = spelled
	}
	at, existsInside := r.plan.At(target.Path), r.statInside(a.path, 0) == nil
	switch {
	case exists && a.use == creates && existsInside, !exists && a.use != creates && a.use != writes:
		return finding, false // it fails outside too
	case at.ShowsRealFiles() && finding.Want == wantWrite && at.Kind == sandbox.ReadOnly:
		finding.ReadOnly = true
	case at.ShowsRealFiles():
		// The target is visible inside, but a symlink that leads to it may not be.
		if !exists || existsInside {
			return finding, false
		}
	case at.Kind == sandbox.Hidden:
		// A hidden path exists inside, but is empty. Any directory listing calls stat on it, so that is no finding.
		if existsInside && finding.Want == wantLook {
			return finding, false
		}
	case at.Kind == sandbox.Generated && exists && finding.Want == wantRead && r.secrets.isSecret(target.Path):
		// The sandbox has a copy of this settings file without its credentials. A package manager needs no more.
		return finding, !isPackageManager(a.caller.name()) && holdsCredential(target.Path)
	case at.Kind == sandbox.Generated, at.Kind == sandbox.Writable && !exists, existsInside && finding.Want != wantWrite:
		return finding, false
	}
	for !exists { // to create a file, the command needs the nearest directory that exists
		finding.Path = filepath.Dir(finding.Path)
		info, err := os.Stat(finding.Path)
		target.Info, exists = info, err == nil
	}
	finding.Dir = target.Info.IsDir()
	if target.Info.Mode().Type() == fs.ModeSocket {
		finding.Want = wantConnect
	}
	return finding, !r.isOwnPlace(at, finding)
}

// isOwnPlace reports whether a finding is only the run's use of a place of its own, such as /tmp, its home or a cache.
func (r *pathRecorder) isOwnPlace(at sandbox.Mount, finding Path) bool {
	policy := r.plan.Policy
	if at.Kind == sandbox.Scratch {
		return policy.TooBroad(finding.Path) || finding.Want == wantWrite && at.Path == "/tmp"
	}
	if at.Kind != sandbox.Writable || at.ShowsRealFiles() {
		return false
	}
	// A private home, which every MCP server has, hides the user's files as the throw-away one does. It is also where
	// the run keeps its caches and its state.
	if home, _ := r.plan.PrivateHome(); at.Path == home.Path && !policy.TooBroad(finding.Path) {
		isCache := slices.ContainsFunc(policy.Caches, func(cache profiles.Entry[string]) bool {
			return fspath.Within(finding.Path, fspath.Real(cache.Value))
		})
		if !isCache && !fspath.WithinAny(finding.Path, []string{filepath.Join(at.Path, ".cache"), filepath.Join(at.Path, ".local")}) {
			return false
		}
	}
	return finding.Want == wantWrite || !r.secrets.isSecret(finding.Path)
}

func resolve(a attempt) (target fspath.Resolved, exists bool) {
	path := strings.TrimRight(a.path, "/")
	if !a.noFollow {
		target, err := new(fspath.Resolver).Resolve(path)
		return target, err == nil
	}
	dir, name := filepath.Split(path)
	target.Path = filepath.Join(fspath.Real(dir), name)
	info, err := os.Lstat(target.Path)
	target.Info = info
	return target, err == nil
}

// isSearch reports whether a path is one of several that a loader or a shell tries for the same name.
func (r *pathRecorder) isSearch(path string) bool {
	return isLibrary(path) || slices.Contains(r.searchDirs, filepath.Dir(path))
}

func isLibrary(path string) bool {
	return strings.HasSuffix(path, ".so") || strings.Contains(path, ".so.")
}

// noteLoaderCache reports the loader's cache, which is otherwise noise, if it lists a library that was never found.
func (r *pathRecorder) noteLoaderCache() {
	const path = "/etc/ld.so.cache"
	cache, _ := os.ReadFile(path)
	for name, program := range r.missed {
		if !r.found[name] && r.plan.At(path).Kind == "" && bytes.Contains(cache, []byte("/"+name+"\x00")) {
			r.other[path] = &Path{Path: path, Want: wantRead, Programs: []string{program}}
		}
	}
}

func (r *pathRecorder) noteFound(path string) {
	if r.isSearch(path) && len(r.found) < maxFindings {
		r.found[filepath.Base(path)] = true
	}
}

func (r *pathRecorder) findings() (secret, other []Path) {
	sorted := func(list map[string]*Path) []Path {
		paths := []Path{}
		for _, path := range slices.Sorted(maps.Keys(list)) {
			paths = append(paths, *list[path])
		}
		return paths
	}
	// A directory that a program only looked at, on its way to a file in it, says nothing more.
	for _, list := range []map[string]*Path{r.secret, r.other} {
		for path := range list {
			for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
				for _, list := range []map[string]*Path{r.secret, r.other} {
					if above := list[dir]; above != nil && above.Want == wantLook {
						delete(list, dir)
					}
				}
			}
		}
	}
	maps.DeleteFunc(r.other, func(path string, finding *Path) bool {
		name := path
		if finding.As != "" {
			name = finding.As
		}
		return r.searched[path] && r.found[filepath.Base(name)]
	})
	r.noteLoaderCache()
	return sorted(r.secret), sorted(r.other)
}
