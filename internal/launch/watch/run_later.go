package watch

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/mount"
)

// runLater is the state with which the Watcher serves a sweep during the run.
type runLater struct {
	unswept   bool // the sandbox has written since a sweep was last asked for
	lastAsked time.Time

	mu        sync.Mutex
	toProtect []string
}

// sweepInterval covers the directories that have no watch.
const sweepInterval = 30 * time.Second

func (w *Watcher) wantSweep() {
	w.runLater.unswept, w.runLater.lastAsked = false, time.Now()
	select {
	case w.SweepWanted <- struct{}{}:
	default:
	}
}

// noteRunLater asks for a sweep if an event may have brought a run-later file. A directory may arrive with its content.
func (w *Watcher) noteRunLater(e event) {
	if e.mask&(arrivals|unix.IN_CLOSE_WRITE) != 0 && w.guards[e.path] == nil && (w.config.RunsLater(e.path) || e.mask&unix.IN_ISDIR != 0 && e.mask&unix.IN_MOVED_TO != 0) {
		w.wantSweep()
	}
}

func (w *Watcher) sweepIfDue(stored bool) {
	w.runLater.unswept = w.runLater.unswept || stored
	if w.runLater.unswept && time.Since(w.runLater.lastAsked) > sweepInterval {
		w.wantSweep()
	}
}

// Freeze makes a file read-only in the sandbox, where it then cannot be renamed either. It returns the file, or nil if it
// is not certain that the mount is on it. Any goroutine may call it.
func (w *Watcher) Freeze(path string) os.FileInfo {
	before, err := os.Lstat(path)
	if err != nil || !before.Mode().IsRegular() || (mount.Attachment{Path: path, Source: path}).Attach(w.pid) != nil {
		return nil
	}
	after, _ := os.Lstat(path)
	if !os.SameFile(before, after) || isHardLink(path) || !w.inPlace(&guard{Guard: Guard{Path: path, Access: ReadOnly}}) {
		return nil
	}
	return before
}

// Protect keeps a run-later file read-only from now on. Any goroutine may call it.
func (w *Watcher) Protect(path string) {
	w.runLater.mu.Lock()
	defer w.runLater.mu.Unlock()
	w.runLater.toProtect = append(w.runLater.toProtect, path)
	w.wakeUp()
}

func (w *Watcher) addProtected() {
	w.runLater.mu.Lock()
	defer w.runLater.mu.Unlock()
	for _, path := range w.runLater.toProtect {
		// The directory is guarded as well, or the command could move it away and make another.
		for _, guarded := range []string{filepath.Dir(path), path} {
			if w.config.RunsLater(guarded) {
				w.add(Guard{Path: guarded, Access: ReadOnly, Beneath: Writable, Top: filepath.Dir(guarded), Swept: true, Unmounted: true})
			}
		}
	}
	w.runLater.toProtect = nil
}
