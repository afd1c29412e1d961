package watch

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"paddock/internal/fspath"

	"golang.org/x/sys/unix"
)

// mostSearched bounds the watches of one run, since all of a user's programs share one allowance of them.
const mostSearched = 2000

// newFiles is the state of the search for files that appear during the run.
type newFiles struct {
	searched   map[string]bool // the directories that are watched for them
	queue      []string        // directories that are yet to be listed, shallowest first
	candidates []candidate
	own        map[string]bool // the files that the command made
	departure  event           // the last one, which a rename pairs with the next arrival
}

type candidate struct {
	Guard
	renamed bool // the command could already read it under another name
}

// search watches a directory for new files, and looks for those that came before the watch.
func (w *Watcher) search(dir string) {
	n := &w.newFiles
	if !n.searched[dir] && len(n.searched) >= mostSearched+len(w.config.Trees) {
		return
	}
	n.searched[dir] = true
	w.events.watchDir(dir, unix.IN_CLOSE_WRITE)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if w.stopped != nil && w.guards[path] == nil && w.config.RunsLater(path) && fspath.ChangedSince(path, w.config.Planned) {
			w.wantSweep()
		}
		if !entry.IsDir() {
			w.consider(path, false)
		} else if w.config.Searches(path) {
			n.queue = append(n.queue, path)
		}
	}
}

// searchSome takes a few directories from the queue, so that events do not wait. It reports whether there were any.
func (w *Watcher) searchSome() bool {
	const few = 16
	dirs := w.newFiles.queue[:min(few, len(w.newFiles.queue))]
	w.newFiles.queue = w.newFiles.queue[len(dirs):]
	for _, dir := range dirs {
		w.search(dir)
	}
	return len(dirs) > 0
}

func (w *Watcher) noteNewFile(e event) {
	n := &w.newFiles
	switch isDir := e.mask&unix.IN_ISDIR != 0; {
	case !n.searched[filepath.Dir(e.path)]:
	case e.mask&departures != 0:
		n.departure = e
		delete(n.own, e.path)
		delete(n.searched, e.path)
	case isDir && w.config.Searches(e.path):
		w.search(e.path)
	case isDir:
	case e.cookie != 0 && e.cookie == n.departure.cookie:
		w.consider(e.path, true)
		w.uncoverSaved(n.departure.path, e.path)
	case e.mask&unix.IN_CREATE == 0 || isHardLink(e.path): // any other new file is judged when it has been written
		w.consider(e.path, false)
	}
}

// uncoverSaved deals with an editor that saves .env.example by way of .env.example.tmp. That draft can have got a
// guard, which then moves with it to a file that needs none.
func (w *Watcher) uncoverSaved(draft, saved string) {
	moved := w.guards[draft]
	if _, needed := w.config.GuardFor(saved); moved != nil && !needed && w.guards[saved] == nil && strings.HasPrefix(draft, saved) {
		w.add(Guard{Path: saved, Access: moved.Beneath, Beneath: moved.Beneath, Top: moved.Top})
		w.dirty[saved] = true
	}
}

func isHardLink(path string) bool {
	var info unix.Stat_t
	return unix.Lstat(path, &info) == nil && info.Nlink > 1
}

func (w *Watcher) consider(path string, renamed bool) {
	if w.guards[path] != nil {
		return
	}
	if g, needed := w.config.GuardFor(path); needed {
		w.newFiles.candidates = append(w.newFiles.candidates, candidate{g, renamed})
	}
}

// guardNewFiles guards each candidate that came from outside.
func (w *Watcher) guardNewFiles() {
	n := &w.newFiles
	if len(n.candidates) > 0 && w.stopped != nil {
		w.activity.sample()
	}
	for _, c := range n.candidates {
		if w.guards[c.Path] == nil && w.cameFromOutside(c) {
			w.add(c.Guard).arrived, w.dirty[c.Path] = true, true
		}
	}
	n.candidates = nil
}

// cameFromOutside tells the user's new file from the command's, which must go on working. The kernel does not say who
// wrote a file, so it counts as the command's if the command was writing at that time.
func (w *Watcher) cameFromOutside(c candidate) bool {
	var info unix.Stat_t
	if unix.Lstat(c.Path, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG || !fspath.ChangedSince(c.Path, w.config.Planned) {
		return false
	}
	if c.Beneath != Writable || w.stopped == nil {
		return true
	}
	if info.Size == 0 {
		return false
	}
	written := time.Unix(info.Ctim.Unix())
	if c.renamed {
		written = time.Unix(info.Mtim.Unix())
	}
	written = written.Add(-fspath.ClockTick)
	own := w.newFiles.own
	// Once a file is the command's, little evidence keeps it so: a small addition to it is not counted as stored.
	own[c.Path] = w.activity.wroteSince(written, filepath.Dir(c.Path)) || own[c.Path] && w.activity.ranSince(written)
	return !own[c.Path] && !w.isCopyOfVisibleFile(c.Path, info.Size)
}

// isCopyOfVisibleFile reports whether a file holds nothing new, as after `cp .env.example .env`. Some file systems make
// such a copy with no write.
func (w *Watcher) isCopyOfVisibleFile(path string, size int64) bool {
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		other := filepath.Join(filepath.Dir(path), entry.Name())
		if _, guarded := w.config.GuardFor(other); guarded || w.guards[other] != nil || !entry.Type().IsRegular() {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Size() == size && holds(path, readSmall(other)) {
			return true
		}
	}
	return false
}

// holds reports whether a file has exactly this content.
func holds(path string, content []byte) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() == int64(len(content)) && bytes.Equal(readSmall(path), content)
}

// readSmall returns the first MiB of a file. A named pipe in the file's place cannot stall it.
func readSmall(path string) []byte {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return content
}
