package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
)

// addCaches gives each cache path a directory that belongs to this project alone.
func (p *planner) addCaches() error {
	defer p.addScratchCaches()
	if p.Policy.Project == "" {
		return nil
	}
	base := fspath.Real(p.Policy.CacheDir())
	for _, cache := range p.Policy.Caches {
		path := p.cachePath(cache.Value)
		if _, taken := p.mounts[path]; !taken && p.canMountAt(path, fs.ModeDir) {
			if !canWrite(base) {
				p.notice("%s cannot be written, so this run keeps no cache; set XDG_CACHE_HOME", p.Policy.Dirs.Cache)
				return nil
			}
			source := filepath.Join(base, filepath.Base(p.Policy.CacheSource(cache.Value)))
			p.add(Mount{Kind: Writable, Path: path, Source: source, Origin: cache.Origin, dir: true, private: true})
		}
	}
	return nil
}

// cachePath returns where a cache is mounted: at its own path, with a symlink to home resolved.
func (p *planner) cachePath(cache string) string {
	if rest, inHome := strings.CutPrefix(cache, p.Policy.Dirs.Home+"/"); inHome {
		return filepath.Join(p.home, rest)
	}
	return cache
}

// addScratchCaches serves a run that keeps no caches. One that the user's settings put outside home's dot-files would
// otherwise be read-only, or pass for work.
func (p *planner) addScratchCaches() {
	for _, cache := range p.Policy.Caches {
		path := p.cachePath(cache.Value)
		if kind := p.At(path).Kind; cache.Origin.Kind == profiles.SystemLayer && !p.isDotFile(path) && (kind == "" || kind == Scratch) {
			p.add(Mount{Kind: Scratch, Path: path, Origin: cache.Origin, dir: true})
		}
	}
}

// canWrite reports whether a directory can be written in, or made.
func canWrite(dir string) bool {
	err := unix.Access(dir, unix.W_OK)
	return err == nil || errors.Is(err, unix.ENOENT) && canWrite(filepath.Dir(dir))
}

// createPrivateDirs creates what the plan needs outside the sandbox, all of it in paddock's own directories.
func (p *Plan) createPrivateDirs() error {
	for _, dir := range p.missing {
		if err := createAsParentsOwner(dir, 0o700); err != nil {
			return err
		}
	}
	for _, m := range p.Mounts {
		if m.private && m.Kind == Writable {
			if err := os.MkdirAll(m.Source, 0o700); err != nil {
				return explainUnwritable(m, err)
			}
		}
		if above := p.mounts.above(m.Path); above.private && above.Kind == Writable {
			mode := fs.FileMode(0o700)
			if p.isPrivateHome(above) || above.replacesProjectDir() {
				mode = 0 // mount_points.go says why
			}
			if err := makeMountPoint(above.Source, strings.TrimPrefix(m.Path, above.Path+"/"), m, mode); err != nil {
				return ui.Hint(fmt.Errorf("cannot mount %s: %w", m.Path, err), "remove what is in its way under %s", above.Source)
			}
		}
	}
	return nil
}

func explainUnwritable(m Mount, err error) error {
	return ui.Hint(fmt.Errorf("cannot keep %s: %w", m.Path, err), "point XDG_CACHE_HOME and XDG_DATA_HOME at a place that you can write")
}

// PrivateHomeDir returns where the private home of that name is kept.
func PrivateHomeDir(dataDir, name string) string {
	return fspath.Real(filepath.Join(dataDir, "homes", name))
}

// createAsParentsOwner is os.MkdirAll, but each new directory belongs to its parent's owner. Under `sudo -E`, root
// would otherwise leave a directory in the user's home that the user cannot write.
func createAsParentsOwner(dir string, mode fs.FileMode) error {
	if exists(dir) {
		return nil
	}
	if err := createAsParentsOwner(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	if err := os.Mkdir(dir, mode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	var parent unix.Stat_t
	if err := unix.Stat(filepath.Dir(dir), &parent); err != nil || os.Getuid() != 0 {
		return err
	}
	return os.Lchown(dir, int(parent.Uid), int(parent.Gid))
}

// makeMountPoint readies a path in a private home or cache. An earlier run can have left symlinks there, and bwrap
// before 0.12 would follow them out of the sandbox.
func makeMountPoint(dir, name string, m Mount, mode fs.FileMode) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	path := ""
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		last := path == name
		if target, err := root.Readlink(path); err == nil && (!last || m.Kind != Symlink || target != m.Source) {
			if err := root.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		switch {
		case !last:
			if info, err := root.Lstat(path); err == nil && info.Mode() == fs.ModeDir {
				_ = root.Chmod(path, 0o700) // it is the mount point of a run that has not ended
			}
			err = root.Mkdir(path, 0o700)
		case m.Kind == Symlink:
			err = root.Symlink(m.Source, path)
		case m.dir:
			err = root.Mkdir(path, mode)
		default:
			var file *os.File
			if file, err = root.OpenFile(path, os.O_CREATE|os.O_EXCL, mode&0o600); err == nil {
				file.Close()
			}
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
