package watch

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
)

const (
	arrivals   = unix.IN_CREATE | unix.IN_MOVED_TO
	departures = unix.IN_DELETE | unix.IN_MOVED_FROM
	reads      = unix.IN_OPEN | unix.IN_CLOSE_NOWRITE
)

// events is an inotify instance.
type events struct {
	fd   int // -1 if the user has no instance left
	dirs map[int32]string
	// incomplete says that inotify has refused a watch, so that the Watcher has to look for changes by itself.
	incomplete bool
	lastRead   time.Time // each unread event is newer than this
	buffer     [4096]byte
}

type event struct {
	watch        int32
	mask, cookie uint32
	path         string // "" unless the event is about an entry of a watched directory
}

func newEvents() *events {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	return &events{fd: fd, dirs: map[int32]string{}, incomplete: err != nil, lastRead: time.Now()}
}

// watchDir adds to the events that a directory reports.
func (e *events) watchDir(dir string, mask uint32) {
	const flags = unix.IN_MASK_ADD | unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	watch, err := unix.InotifyAddWatch(e.fd, dir, arrivals|departures|mask|flags)
	if err == nil {
		e.dirs[int32(watch)] = dir
	} else if !isAbsent(err) && !errors.Is(err, unix.EACCES) {
		e.incomplete = true
	}
}

// read returns the events that are waiting, and a time before which none of them happened.
func (e *events) read() (found []event, since time.Time) {
	const mostAtOnce = 1 << 14 // a command can cause events without end
	since = e.lastRead
	for len(found) < mostAtOnce {
		now := time.Now()
		n, err := unix.Read(e.fd, e.buffer[:])
		if err != nil {
			e.lastRead = now
			break
		}
		for data := e.buffer[:n]; len(data) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
			next, end := event{watch: int32(field(0)), mask: field(1), cookie: field(2)}, unix.SizeofInotifyEvent+field(3)
			if name := unix.ByteSliceToString(data[unix.SizeofInotifyEvent:end]); name != "" {
				next.path = filepath.Join(e.dirs[next.watch], name)
			}
			found, data = append(found, next), data[end:]
		}
	}
	return found, since
}

// close does not wait for the kernel to free the watches, which takes about 10 ms and would delay paddock's exit.
// It leaves the instance in the queue of a socket that only its own queue refers to. The kernel collects that later.
func (e *events) close() {
	if ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		_ = unix.Sendmsg(ends[0], nil, unix.UnixRights(e.fd, ends[1]), nil, 0)
		defer unix.Close(ends[1])
		defer unix.Close(ends[0])
	}
	unix.Close(e.fd)
}

func isAbsent(err error) bool { return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) }

// readEvents notes what each waiting event means for the guards.
func (w *Watcher) readEvents() error {
	found, since := w.events.read()
	for _, e := range found {
		switch g := w.guards[e.path]; {
		case e.mask&unix.IN_Q_OVERFLOW != 0:
			w.lookAtEverything(since)
		case e.mask&unix.IN_IGNORED != 0:
			delete(w.events.dirs, e.watch)
		case e.path == "":
			if path, isSecret := w.secrets.watches[e.watch]; isSecret && e.mask&unix.IN_OPEN != 0 {
				if err := w.opened(path); err != nil {
					return err
				}
			}
		case g != nil:
			if g.gap.record(e.mask, since); e.mask&arrivals != 0 {
				w.dirty[g.Path], g.arrived = true, true
			}
		}
		if g := w.guards[filepath.Dir(e.path)]; g != nil && g.Replaced && e.mask&(arrivals|departures) != 0 {
			w.showRealDirectory(g)
		}
		if e.mask&arrivals != 0 && w.above[e.path] {
			w.directoryArrived(e.path, since)
		}
		if e.path != "" && e.mask&reads == 0 {
			w.noteNewFile(e)
			w.noteRunLater(e)
		}
	}
	return nil
}

// directoryArrived deals with a new directory in the place of one that led to guards.
func (w *Watcher) directoryArrived(dir string, since time.Time) {
	for path, g := range w.guards {
		if path != dir && fspath.Within(path, dir) {
			w.listenFor(g)
			w.dirty[path] = true
			if !g.gap.isOpen() {
				// git may be writing the file just now, so that the new watch hears only of its close. Any open still counts.
				g.gap = gap{since: since, vacated: true, creatorCloses: g.Access == Hidden}
			}
		}
	}
}

// pollInstead stands in for the watches that inotify has refused.
func (w *Watcher) pollInstead() {
	if w.events.incomplete {
		w.lookAtEverything(time.Now().Add(-2 * shortestPause))
	}
}

// lookAtEverything makes up for events that were lost.
func (w *Watcher) lookAtEverything(since time.Time) {
	for path, g := range w.guards {
		if w.listenFor(g); !w.inPlace(g) && exists(path) {
			w.dirty[path], g.gap = true, gap{since: since, vacated: true, suspect: true}
		}
	}
	for dir := range w.newFiles.searched {
		if fspath.ChangedSince(dir, since) {
			w.newFiles.queue = append(w.newFiles.queue, dir)
		}
	}
}

// markChangedSince finds the guards whose files may have been replaced before their directories were watched.
func (w *Watcher) markChangedSince(planned time.Time) {
	changed := map[string]bool{}
	for dir := range w.above {
		changed[dir] = fspath.ChangedSince(dir, planned)
	}
	for path, g := range w.guards {
		for dir := path; len(dir) > len(g.Top); {
			if dir = filepath.Dir(dir); changed[dir] {
				w.dirty[path] = true
			}
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !isAbsent(err)
}
