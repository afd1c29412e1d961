package watch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/launch/mount"
	"paddock/internal/ui"
)

// Access is what the command may do with a path.
type Access int

// The kinds of access.
const (
	Hidden Access = iota
	ReadOnly
	Writable
)

// Guard is a mount that must stay at its path, whichever file is there.
type Guard struct {
	Path    string
	Access  Access
	Content string // what a hidden file shows
	// Renew, if set, returns the Content that goes with the file that is now at Path. Such a stand-in also gets
	// that file's modification time.
	Renew func() (string, error)
	// Replaced says that the plan shows another directory at Path, or above it. That serves as well as the guard, until
	// the real directory gains or loses an entry.
	Replaced bool
	// Unmounted leaves the first mount to the Watcher too.
	Unmounted bool
	// Top is the highest directory above Path in which a change can lift the guard.
	Top string
	// Beneath is the access that the command has to the real file without the mount. If that is less than Access, the
	// mount is a grant, which would otherwise go on showing the old file.
	Beneath Access
	Secret  bool // a hidden .env file, whose opening is noticed
	Swept   bool // the sweep after the run can tell whether the path was changed
}

type guard struct {
	Guard
	gap     gap
	standIn string    // the file in the sandbox that the Watcher has mounted in the place of a hidden one
	recheck time.Time // until when to ask git for the file's content, or zero
	// arrived says that a new file is at the path. If it came by rename, it can have brought another path's stand-in.
	arrived bool
}

func (w *Watcher) add(config Guard) *guard {
	g := &guard{Guard: config}
	w.guards[g.Path] = g
	if w.listenFor(g); g.Unmounted {
		w.dirty[g.Path] = true
	}
	return g
}

func (w *Watcher) listenFor(g *guard) {
	if g.Replaced {
		w.events.watchDir(g.Path, 0)
	}
	var mask uint32 = unix.IN_CLOSE_WRITE
	if g.Access == Hidden && g.Beneath != Hidden {
		mask |= reads
	}
	for dir := g.Path; len(dir) > len(g.Top); mask = 0 {
		dir = filepath.Dir(dir)
		w.above[dir] = true
		w.events.watchDir(dir, mask)
	}
}

// inPlace reports whether the sandbox finds at the guard's path what it should.
func (w *Watcher) inPlace(g *guard) bool {
	var inside unix.Statfs_t
	if unix.Statfs(w.root+g.Path, &inside) != nil {
		return false
	}
	readOnly := inside.Flags&unix.ST_RDONLY != 0
	if g.Access == Hidden {
		return (g.Replaced || readOnly && inside.Type == unix.TMPFS_MAGIC) && !w.showsRealFile(g.Path)
	}
	if !w.showsRealFile(g.Path) {
		return g.Replaced
	}
	return readOnly == (g.Access == ReadOnly)
}

func (w *Watcher) showsRealFile(path string) bool {
	inside, _ := os.Lstat(w.root + path)
	outside, _ := os.Lstat(path)
	return os.SameFile(inside, outside)
}

// restoreGuards mounts the dirty guards again, outer ones first, and then judges their gaps.
func (w *Watcher) restoreGuards() error {
	if len(w.dirty) == 0 {
		return nil
	}
	paths := slices.Sorted(maps.Keys(w.dirty))
	clear(w.dirty)
	var restored []*guard
	for _, path := range paths {
		g := w.guards[path]
		err := w.restore(g)
		g.arrived = false
		switch {
		case g.Access >= g.Beneath: // a grant that cannot be renewed exposes nothing
			g.gap = gap{}
		case err != nil && !w.ended():
			return ui.Hint(fmt.Errorf("ended the run: %s was replaced from outside, and cannot be protected again: %w", path, err),
				"start the command again")
		default:
			restored = append(restored, g)
		}
	}
	if err := w.readEvents(); err != nil {
		return err
	}
	return w.judgeGaps(restored)
}

var errSymlink = errors.New("it is now behind a symlink")

// restore puts a guard in place if its path exists.
func (w *Watcher) restore(g *guard) (err error) {
	// A file can be replaced again at any moment.
	var tried time.Time
	for range 3 {
		tried = time.Now()
		real, _ := filepath.EvalSymlinks(g.Path)
		info, statErr := os.Lstat(g.Path)
		switch {
		case isAbsent(statErr), w.ended():
			return nil
		case statErr != nil:
			return statErr
		case real != g.Path && (real != "" || info.Mode().Type() == os.ModeSymlink):
			err = errSymlink
		case g.Renew != nil:
			err = w.renew(g)
		case w.inPlace(g):
			if g.arrived && g.Secret {
				_ = w.hide(g, info.IsDir()) // the file stays hidden either way
			}
			return nil
		case g.Access == Hidden && !exists(w.root+g.Path): // an overlay can keep a new file out of sight
			return nil
		case g.Access == Hidden:
			err = w.hide(g, info.IsDir())
		default:
			err = w.bind(g)
		}
		if err == nil {
			return nil
		}
	}
	if isAbsent(err) && fspath.ChangedSince(g.Path, tried) {
		w.dirty[g.Path] = true
		return nil
	}
	return err
}

// showRealDirectory covers a directory's replacement, which is out of date. git in the sandbox would take an entry that
// it lacks for a deletion, and commit that.
func (w *Watcher) showRealDirectory(g *guard) {
	g.Replaced = false
	for path, inner := range w.guards {
		if inner != g && fspath.Within(path, g.Path) {
			w.dirty[path], inner.Replaced, inner.gap = true, false, gap{since: time.Now(), vacated: true}
		}
	}
	if (mount.Attachment{Path: g.Path, Source: g.Path}).Attach(w.pid) != nil {
		w.dirty[g.Path] = true
	}
}

// bind shows the file that is now at the guard's path.
func (w *Watcher) bind(g *guard) error {
	stale := !w.showsRealFile(g.Path)
	if stale && g.Beneath == Hidden {
		w.replaceMountPoint(g.Path)
	}
	return mount.Attachment{Path: g.Path, Source: g.Path, Writable: g.Access == Writable, Replace: stale}.Attach(w.pid)
}

// replaceMountPoint drops the mount of a granted file, whose mount point is an empty file in one of the sandbox's own
// directories. Nothing can be mounted on a deleted file, and what the tree builder mounted cannot be unmounted.
func (w *Watcher) replaceMountPoint(path string) {
	root, err := os.OpenFile(w.root, unix.O_PATH, 0)
	if err != nil {
		return
	}
	defer root.Close()
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	dir, err := unix.Openat2(int(root.Fd()), filepath.Dir(path), &how)
	if err != nil {
		return
	}
	defer unix.Close(dir)
	if draft := ".paddock-" + rand.Text(); unix.Mknodat(dir, draft, unix.S_IFREG, 0) == nil {
		_ = unix.Renameat(dir, draft, dir, filepath.Base(path))
	}
}

// hide covers the guard's path with a new stand-in. That is kept in the sandbox's own /run, since only a file in the
// sandbox's mount namespace can be mounted there.
func (w *Watcher) hide(g *guard, isDir bool) (err error) {
	standIn := "/run/.paddock-" + rand.Text()
	if isDir {
		err = os.Mkdir(w.root+standIn, 0o755)
	} else if err = createFile(w.root+standIn, g.Content); err == nil && g.Secret {
		g.recheck = time.Now().Add(longestCheckout)
		err = w.noticeOpening(g, w.root+standIn)
	}
	if err != nil {
		return err
	}
	g.standIn = standIn
	return mount.Attachment{Path: g.Path, Source: standIn, Inside: true}.Attach(w.pid)
}

// renew covers the guard's path with a stand-in that is up to date, and frees the one before.
func (w *Watcher) renew(g *guard) error {
	info, err := os.Lstat(g.Path)
	if err != nil {
		return err
	}
	old := g.standIn
	if g.Content, err = g.Renew(); err == nil {
		err = w.hide(g, false)
	}
	if err == nil { // the command could have put a symlink there
		modified := unix.NsecToTimespec(info.ModTime().UnixNano())
		err = unix.UtimesNanoAt(unix.AT_FDCWD, w.root+g.standIn, []unix.Timespec{modified, modified}, unix.AT_SYMLINK_NOFOLLOW)
	}
	if old != "" && old != g.standIn {
		_ = os.Remove(w.root + old)
	}
	return err
}

func createFile(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}

const longestCheckout = 5 * time.Second

// showCommitted gives a hidden file that came with another branch the content that it has in that branch. git writes
// the files first and HEAD last, so this asks again for a while.
func (w *Watcher) showCommitted() {
	for _, g := range w.guards {
		if g.recheck.IsZero() {
			continue
		}
		if content := w.config.Committed(g.Path); content != g.Content && w.inPlace(g) {
			g.Content = content
			_ = w.hide(g, false) // the file stays hidden either way
		}
		if time.Now().After(g.recheck) || !w.withholds(g) {
			g.recheck = time.Time{}
		}
	}
}
