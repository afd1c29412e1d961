package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"paddock/internal/gitfile"
)

// gitChores is what a run does to its repositories from outside, for the sake of its stand-ins.
type gitChores struct {
	mountPoints []string // files in .git/info that do not exist yet; to git, an empty one means the same
	refreshes   []indexRefresh
	writable    []*workTree
	readOnly    []*workTree // those that get a copy of their index
}

// indexRefresh records the stand-ins' inodes and times in the index, as `git status` inside would. Commands that go
// by those alone, such as `git reset --hard` and `git checkout .`, would otherwise try to replace the stand-ins, and
// fail halfway. No blob changes, so git outside still sees the truth if paddock is killed.
type indexRefresh struct {
	tree   *workTree
	copies []Mount
	files  map[string]trackedFile // as they were when the run was planned
}

func (c gitChores) createMountPoints() error {
	for _, path := range c.mountPoints {
		root, err := os.OpenRoot(filepath.Dir(filepath.Dir(path)))
		if err != nil {
			return err
		}
		_ = root.Mkdir("info", 0o755)
		file, err := root.OpenFile("info/"+filepath.Base(path), os.O_CREATE|os.O_EXCL, 0o644)
		if root.Close(); err == nil {
			file.Close()
		} else if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot keep git from staging hidden files: %w", err)
		}
	}
	return nil
}

// enter makes each index describe the stand-ins of the sandbox whose pid 1 is pid.
func (c gitChores) enter(pid int) {
	for _, r := range c.refreshes {
		r.apply(func(entry gitfile.Entry) {
			info, err := os.Lstat(fmt.Sprintf("/proc/%d/root%s/%s", pid, r.tree.top, entry.Name))
			if copied := r.files[entry.Name]; err == nil && copied.stored && entry.Holds(copied.content) {
				entry.SetStat(entry.StatOf(info))
			}
		})
	}
}

// leave makes each index describe the real files again. It reads them anew: git compares times in whole seconds, so
// what was true at the start could hide an edit that the user made in that same second.
func (c gitChores) leave() {
	for _, r := range c.refreshes {
		root, err := os.OpenRoot(r.tree.top)
		if err != nil {
			continue
		}
		r.apply(func(entry gitfile.Entry) {
			if file := inspect(root, entry); file.stored {
				entry.SetStat(file.stat)
			} else {
				entry.ForgetStat()
			}
		})
		root.Close()
	}
}

// apply changes the index under git's own lock. Like `git status`, it gives up if another git holds that.
func (r indexRefresh) apply(change func(gitfile.Entry)) {
	lock := r.tree.index + ".lock"
	file, err := os.OpenFile(lock, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return
	}
	before, statErr := os.Lstat(r.tree.index)
	index, err := r.tree.readIndex(r.copies)
	if err = errors.Join(err, statErr); err == nil && before.Mode().IsRegular() {
		for _, entry := range index.Entries {
			change(entry)
		}
		_, err = file.Write(index.Bytes())
		// git rereads each file that is as new as the index. A newer index would let it miss an edit.
		err = errors.Join(err, file.Chmod(before.Mode()), os.Chtimes(lock, before.ModTime(), before.ModTime()))
	} else if err == nil {
		err = fs.ErrInvalid
	}
	if errors.Join(err, file.Close()) != nil || os.Rename(lock, r.tree.index) != nil {
		os.Remove(lock)
	}
}
