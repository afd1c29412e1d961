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
		return Look
	case reads:
		return Read
	}
	return Write
}

// pathJudge compares what the sandbox shows with what the host has.
type pathJudge struct {
	plan       *sandbox.Plan
	secrets    secretPlaces
	root       int // the sandbox's root
	searchDirs []string

	secret, other map[string]*Path
	searched      map[string]bool   // findings that may be one miss of a search
	found         map[string]bool   // names that a search found in the end
	missed        map[string]string // libraries that a search did not find at first, and for whom
	truncated     bool
}

func newPathJudge(plan *sandbox.Plan) *pathJudge {
	return &pathJudge{
		plan: plan, secrets: newSecretPlaces(plan.Policy), searchDirs: filepath.SplitList(plan.Env["PATH"].Value),
		secret: map[string]*Path{}, other: map[string]*Path{}, searched: map[string]bool{}, found: map[string]bool{},
		missed: map[string]string{},
	}
}

// inside reports whether the sandbox has something at path. With plain, no link may be on the way.
func (j *pathJudge) inside(path string, plain bool) error {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	if plain {
		how.Resolve |= unix.RESOLVE_NO_SYMLINKS
	}
	fd, err := unix.Openat2(j.root, path, &how)
	if err == nil {
		unix.Close(fd)
	}
	return err
}

func (j *pathJudge) judge(a attempt) {
	spelled := filepath.Clean(a.path)
	if isPlumbing(spelled) {
		return
	}
	// Nearly every call is for a place that the run has, by a way with no link.
	at := j.plan.At(spelled)
	granted := at.ShowsRealFiles() && (at.Kind != sandbox.ReadOnly || a.want() != Write)
	if err := j.inside(a.path, true); granted && err != unix.ELOOP { //nolint:errorlint // a bare errno
		if err == nil {
			j.noteFound(spelled)
		} else if isLibrary(spelled) && len(j.missed) < mostFindings && j.missed[filepath.Base(spelled)] == "" {
			j.missed[filepath.Base(spelled)] = a.caller.name()
		}
		return
	}
	finding, refused := j.compare(a)
	if !refused {
		if j.inside(a.path, false) == nil {
			j.noteFound(spelled)
		}
		return
	}
	list := j.other
	if !finding.ReadOnly && (j.secrets.hold(finding.Path) || j.secrets.hold(spelled)) {
		list = j.secret
	} else if j.isNoise(spelled, finding) {
		return
	}
	known := list[finding.Path]
	if known == nil && len(list) == mostFindings {
		j.truncated = true
		return
	}
	if known == nil {
		known = &finding
		list[finding.Path], j.searched[finding.Path] = known, j.isSearch(spelled)
	}
	if finding.Want.exceeds(known.Want) {
		known.Want = finding.Want
	}
	known.Unlinks = known.Unlinks || finding.Unlinks
	addProgram(&known.Programs, a.caller.name)
}

// compare says whether the attempt meets something else inside than it would outside, and names the place.
func (j *pathJudge) compare(a attempt) (finding Path, refused bool) {
	target, exists := resolve(a)
	finding = Path{Path: target.Path, Want: a.want(), Unlinks: exists && a.noFollow && (a.use == changes || a.use == writes)}
	if spelled := filepath.Clean(a.path); exists && spelled != target.Path {
		finding.As = spelled
	}
	at, existsInside := j.plan.At(target.Path), j.inside(a.path, false) == nil
	switch {
	case exists && a.use == creates && existsInside, !exists && a.use != creates && a.use != writes:
		return finding, false // it fails outside too
	case at.ShowsRealFiles() && finding.Want == Write && at.Kind == sandbox.ReadOnly:
		finding.ReadOnly = true
	case at.ShowsRealFiles():
		// The place is there, but a link on the way to it may not be.
		if !exists || existsInside {
			return finding, false
		}
	case at.Kind == sandbox.Hidden:
		// It is there, and empty. A look at it is what any listing does.
		if existsInside && finding.Want == Look {
			return finding, false
		}
	case at.Kind == sandbox.Generated && exists && finding.Want == Read && j.secrets.hold(target.Path):
		// It has the settings less their credentials, which is all that their own tool came for.
		return finding, !isPackageManager(a.caller.name()) && holdsCredential(target.Path)
	case at.Kind == sandbox.Generated, at.Kind == sandbox.Writable && !exists, existsInside && finding.Want != Write:
		return finding, false
	}
	for !exists { // a new file needs the nearest directory that there is
		finding.Path = filepath.Dir(finding.Path)
		info, err := os.Stat(finding.Path)
		target.Info, exists = info, err == nil
	}
	finding.Dir = target.Info.IsDir()
	if target.Info.Mode().Type() == fs.ModeSocket {
		finding.Want = Connect
	}
	// A run has places of its own to write in, such as /tmp, its home and its caches.
	ownPlace := at.Kind == sandbox.Scratch && (j.plan.Policy.TooBroad(finding.Path) || finding.Want == Write && at.Path == "/tmp") ||
		at.Kind == sandbox.Writable && !at.ShowsRealFiles() && (finding.Want == Write || !j.secrets.hold(finding.Path))
	return finding, !ownPlace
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
func (j *pathJudge) isSearch(path string) bool {
	return isLibrary(path) || slices.Contains(j.searchDirs, filepath.Dir(path))
}

func isLibrary(path string) bool {
	return strings.HasSuffix(path, ".so") || strings.Contains(path, ".so.")
}

// noteLoaderCache reports the loader's cache, which is otherwise noise, if it lists a library that was never found.
func (j *pathJudge) noteLoaderCache() {
	const path = "/etc/ld.so.cache"
	cache, _ := os.ReadFile(path)
	for name, program := range j.missed {
		if !j.found[name] && j.plan.At(path).Kind == "" && bytes.Contains(cache, []byte("/"+name+"\x00")) {
			j.other[path] = &Path{Path: path, Want: Read, Programs: []string{program}}
		}
	}
}

func (j *pathJudge) noteFound(path string) {
	if j.isSearch(path) && len(j.found) < mostFindings {
		j.found[filepath.Base(path)] = true
	}
}

func (j *pathJudge) findings() (secret, other []Path) {
	sorted := func(list map[string]*Path) []Path {
		paths := []Path{}
		for _, path := range slices.Sorted(maps.Keys(list)) {
			paths = append(paths, *list[path])
		}
		return paths
	}
	// A directory that a program only looked at, on its way to a file in it, says nothing more.
	for _, list := range []map[string]*Path{j.secret, j.other} {
		for path := range list {
			for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
				for _, list := range []map[string]*Path{j.secret, j.other} {
					if above := list[dir]; above != nil && above.Want == Look {
						delete(list, dir)
					}
				}
			}
		}
	}
	maps.DeleteFunc(j.other, func(path string, finding *Path) bool {
		name := path
		if finding.As != "" {
			name = finding.As
		}
		return j.searched[path] && j.found[filepath.Base(name)]
	})
	j.noteLoaderCache()
	return sorted(j.secret), sorted(j.other)
}
