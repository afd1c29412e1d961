package kept

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// Item is a file, or a new directory with all that is in it.
type Item struct {
	Path   string // as the command knew it
	Kept   string // where it is now
	Target string // where it would go: Path with its symlinks resolved, or a free name beside that
	Taken  bool   // something else is at Path, so Target has another name
}

// Items compares the batch with the machine as it is now. A directory that exists already is no item, but what the
// command wrote in it is.
func (b Batch) Items() []Item { return itemsIn(filepath.Join(string(b), filesDir), "/") }

func itemsIn(keptDir, dir string) (items []Item) {
	entries, _ := os.ReadDir(keptDir)
	for _, entry := range entries {
		item := Item{Path: filepath.Join(dir, entry.Name()), Kept: filepath.Join(keptDir, entry.Name())}
		if there, err := os.Stat(item.Path); err == nil && there.IsDir() && entry.IsDir() {
			items = append(items, itemsIn(item.Kept, item.Path)...)
			continue
		}
		wanted := filepath.Join(fspath.Real(dir), entry.Name())
		item.Target, item.Taken = wanted, exists(wanted)
		for n := 1; item.Taken && (exists(item.Target) || exists(filepath.Join(keptDir, filepath.Base(item.Target)))); n++ {
			item.Target = wanted + ".new" + strconv.Itoa(n)
		}
		items = append(items, item)
	}
	return items
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Holds reports whether the item has something that would be at path, which is within its target.
func (i Item) Holds(path string) bool { return exists(i.Kept + path[len(i.Target):]) }

// Command returns the shell command that moves the item to its target, and never replaces a file.
func (i Item) Command() string { return ui.Quote("mv", "-nT", i.Kept, i.Target) }

// Move moves the item to its target, and fails if something is there.
func (i Item) Move() error {
	err := unix.Renameat2(unix.AT_FDCWD, i.Kept, unix.AT_FDCWD, i.Target, unix.RENAME_NOREPLACE)
	// The target may be on another file system, or on one such as NFS that cannot rename without replacing.
	if errors.Is(err, unix.EXDEV) || errors.Is(err, unix.EINVAL) {
		if err = Copy(i.Kept, i.Target); err == nil {
			err = os.RemoveAll(i.Kept)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot move %s into place: %w", i.Path, err)
	}
	return nil
}

// Symlinks returns where each symlink in the item would lead, once the item is at its target.
func (i Item) Symlinks() (targets []string) {
	_ = filepath.WalkDir(i.Kept, func(path string, entry fs.DirEntry, err error) error { // the copy is readable throughout
		if err != nil || entry.Type() != fs.ModeSymlink {
			return nil
		}
		text, _ := os.Readlink(path)
		if !filepath.IsAbs(text) {
			text = filepath.Dir(i.Target+path[len(i.Kept):]) + "/" + text
		}
		targets = append(targets, fspath.Real(text))
		return nil
	})
	return targets
}

// WriteScript stores the items' commands in the batch, for when they are too many to print, and returns the file's path.
func (b Batch) WriteScript(items []Item) (string, error) {
	var script []byte
	for _, item := range items {
		script = append(script, item.Command()+"\n"...)
	}
	path := filepath.Join(string(b), "fetch.bash")
	return path, safefile.Write(path, script, 0o600)
}
