package sandbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/safefile"
)

// A private home persists, and so do the mount points in it. A later run without the grant would take one for the
// user's own directory, find it empty, and write into it. So a mount point has mode 0, which makes every use of it
// fail, and it is removed by the first run that does not need it and has the home to itself.

// PrivateHome returns the mount of the run's persistent home, if it has one.
func (p *Plan) PrivateHome() (home Mount, found bool) {
	at := slices.IndexFunc(p.Mounts, p.isPrivateHome)
	if at < 0 {
		return Mount{}, false
	}
	return p.Mounts[at], true
}

func (p *Plan) isPrivateHome(m Mount) bool {
	return p.Policy.Home.Value != "" && m.private && m.Kind == Writable && m.Source == PrivateHomeDir(p.Policy.Dirs.Data, p.Policy.Home.Value)
}

// claimPrivateHome removes the mount points that earlier runs left in the private home. It holds a shared lock until
// release is called, because removing a mount point also detaches its mount in each sandbox that is still running.
func (p *Plan) claimPrivateHome() (release func(), err error) {
	home, found := p.PrivateHome()
	if !found {
		return func() {}, nil
	}
	var needed []string
	for _, m := range p.Mounts {
		if p.mounts.above(m.Path).Path == home.Path && m.Path != home.Path {
			needed = append(needed, strings.TrimPrefix(m.Path, home.Path+"/"))
		}
	}
	// The lock file names the last set of mount points, so that a run with the same ones need not search the home.
	record, err := openRecord(filepath.Join(p.Policy.Dirs.Data, "mount-points", p.Policy.Home.Value))
	if err != nil {
		return nil, explainUnwritable(home, err)
	}
	current := fmt.Sprintf("v1 %x\n", sha256.Sum256([]byte(strings.Join(needed, "\x00"))))
	alone := safefile.TryLock(record) == nil
	if err := p.preparePrivateFiles(alone); err != nil {
		record.Close()
		return nil, err
	}
	if alone && !holds(record, current) {
		if root, err := os.OpenRoot(home.Source); err == nil {
			removeMountPoints(root, ".", home.Path, needed)
			root.Close()
		}
		_, err = record.WriteAt([]byte(current), 0)
	}
	if err = cmp.Or(err, safefile.LockShared(record)); err == nil && !holds(record, current) {
		err = record.Truncate(0)
	}
	if err != nil {
		record.Close()
		return nil, explainUnwritable(home, err)
	}
	return func() { record.Close() }, nil
}

func openRecord(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

func holds(file *os.File, text string) bool {
	content, _ := io.ReadAll(io.NewSectionReader(file, 0, int64(len(text))))
	return string(content) == text
}

// removeMountPoints searches dir in a private home. paddock 0.1.0 did not mark its mount points, so an empty directory
// of mode 0700 and an empty read-only file count too, if the real home has something of that name.
func removeMountPoints(root *os.Root, dir, realHome string, needed []string) {
	entries, _ := fs.ReadDir(root.FS(), dir)
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if err != nil || slices.Contains(needed, name) {
			continue
		}
		mode, standsIn := info.Mode(), exists(filepath.Join(realHome, name))
		if mode == fs.ModeDir|0o700 || mode.IsDir() && standsIn {
			removeMountPoints(root, name, realHome, needed)
		}
		emptyFile := mode.IsRegular() && info.Size() == 0
		if mode == fs.ModeDir || mode == 0 && emptyFile || standsIn && (mode == fs.ModeDir|0o700 || mode == 0o444 && emptyFile) {
			_ = root.Remove(name) // this fails for a directory that has something in it
		}
	}
}
