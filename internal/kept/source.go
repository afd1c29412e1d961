package kept

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
)

// Places says where in a sandbox the user's work can appear. Its paths have no symlink in them.
type Places struct {
	Mounts     []string // the sandbox's own file systems that hold the paths in Work
	Work       []string // whatever appears at or under one of these is work,
	NoDotFiles []string // but for the dot-files directly in one of these,
	Skip       []string // and for these, which are other mounts and caches
}

// Source is the file systems of one sandbox in which work can appear. They last until Close, even if the sandbox ends.
type Source struct {
	places   Places
	mounts   []*os.File // one for each of places.Mounts
	skipped  map[string]bool
	leadsOn  map[string]bool // the directories above a path of places, which are no work by themselves
	rescuing rescuer
}

// Open opens the places of the sandbox whose pid 1 is given. The command must not have started.
func Open(pid int, places Places) (*Source, error) {
	s := newSource(places)
	for _, path := range places.Mounts {
		mount, err := os.OpenFile(fmt.Sprintf("/proc/%d/root%s", pid, path), unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot keep what the command writes in %s: %w", path, err)
		}
		s.mounts = append(s.mounts, mount)
	}
	return s, nil
}

func newSource(places Places) *Source {
	s := &Source{places: places, skipped: map[string]bool{}, leadsOn: map[string]bool{}}
	for _, path := range places.Skip {
		s.skipped[path] = true
	}
	for _, path := range slices.Concat(places.Work, places.Skip) {
		for dir := filepath.Dir(path); !s.leadsOn[dir]; dir = filepath.Dir(dir) {
			s.leadsOn[dir] = true
		}
	}
	return s
}

// Close frees the file systems, with all that was not saved.
func (s *Source) Close() {
	s.rescuing.stop()
	for _, mount := range s.mounts {
		mount.Close()
	}
}

// find calls found with each topmost file or directory that is work.
func (s *Source) find(found func(path string, file entry)) (err error) {
	for i, path := range s.places.Mounts {
		top := entry{fd: int(s.mounts[i].Fd())}
		searchErr := unix.Fstat(top.fd, &top.stat)
		if searchErr == nil {
			searchErr = s.search(path, top, slices.Contains(s.places.Work, path), found)
		}
		if searchErr != nil {
			err = fmt.Errorf("%s: %w", path, searchErr)
		}
	}
	return err
}

func (s *Source) search(dir string, handle entry, dirIsWork bool, found func(string, entry)) error {
	isWork := func(name string) bool {
		isScratch := strings.HasPrefix(name, ".") && slices.Contains(s.places.NoDotFiles, dir)
		return dirIsWork && !isScratch || slices.Contains(s.places.Work, filepath.Join(dir, name))
	}
	mayHoldWork := func(name string) bool {
		path := filepath.Join(dir, name)
		return !s.skipped[path] && (isWork(name) || slices.ContainsFunc(s.places.Work, func(work string) bool { return fspath.Within(work, path) }))
	}
	return handle.eachChild(mayHoldWork, func(name string, child entry) error {
		path := filepath.Join(dir, name)
		if child.isDir() && s.leadsOn[path] {
			return s.search(path, child, isWork(name), found)
		}
		if isWork(name) && child.canBeKept() {
			found(path, child)
		}
		return nil
	})
}

// ChangedSince returns the paths of the work that was written at or after a time, in nanoseconds.
func (s *Source) ChangedSince(since int64) (paths []string) {
	_ = s.find(func(path string, file entry) { // what cannot be listed is only left unmentioned
		if file.stat.Ctim.Nano() >= since {
			paths = append(paths, path)
		}
	})
	return paths
}
