package watch

import (
	"os"
	"os/signal"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// secrets notices when the command opens the stand-in of a hidden .env file.
//
// Where that ends the run, the Watcher holds a write lease on the stand-in (see fcntl(2)). The kernel then keeps the
// open waiting, so the command never acts on the empty file. Otherwise, and where leases are off, inotify tells of it.
type secrets struct {
	leases  map[int]string   // the guard's path, by the file descriptor that has the lease
	watches map[int32]string // the same, by inotify watch
	broken  chan os.Signal   // nil before the first lease
}

// noticeOpening starts watching a guard's stand-in.
func (w *Watcher) noticeOpening(g *guard, standIn string) error {
	stop := w.config.StopAt(g.Path)
	if stop != nil && w.lease(g.Path, standIn) {
		return nil
	}
	watch, err := unix.InotifyAddWatch(w.events.fd, standIn, unix.IN_OPEN|unix.IN_ONESHOT|unix.IN_DONT_FOLLOW)
	if err == nil {
		w.secrets.watches[int32(watch)] = g.Path
	} else if stop != nil && w.withholds(g) {
		return ui.Hint(cannotWatch(err), "or decide whether tasks may read %s: --dev or --dev=false", g.Path)
	}
	return nil
}

func (w *Watcher) lease(path, standIn string) (taken bool) {
	s := &w.secrets
	if s.broken == nil {
		s.broken = make(chan os.Signal, 1)
		signal.Notify(s.broken, unix.SIGIO)
		go func() {
			for range s.broken {
				w.wakeUp()
			}
		}()
	}
	fd, err := unix.Open(standIn, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK); err != nil {
		unix.Close(fd)
		return false
	}
	s.leases[fd] = path
	return true
}

// checkLeases lets each waiting open go on, unless it ends the run.
func (w *Watcher) checkLeases() error {
	for fd, path := range w.secrets.leases {
		if kind, _ := unix.FcntlInt(uintptr(fd), unix.F_GETLEASE, 0); kind == unix.F_WRLCK {
			continue
		}
		if err := w.opened(path); err != nil {
			return err
		}
		unix.Close(fd)
		delete(w.secrets.leases, fd)
	}
	return nil
}

// opened records that the command has opened a hidden file, and fails if that ends the run.
func (w *Watcher) opened(path string) error {
	g := w.guards[path]
	if !w.withholds(g) || slices.Contains(w.report.Opened, path) {
		return nil
	}
	if err := w.config.StopAt(path); err != nil {
		return err
	}
	w.report.Opened = append(w.report.Opened, path)
	return nil
}

// withholds reports whether the command would read something else with no sandbox.
func (w *Watcher) withholds(g *guard) bool {
	info, err := os.Lstat(g.Path)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	if sameSize := info.Size() == int64(len(g.Content)); !sameSize || g.Content == "" {
		return !sameSize
	}
	// inotify would report paddock's own read of a file that has lost its guard, and that would end the run. So this reads
	// only through a handle that was taken while the guard was in place, or when the sandbox is gone.
	handle, err := unix.Open(g.Path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(handle)
	if !w.inPlace(g) && !w.ended() {
		return true
	}
	content, _ := safefile.Read("/proc/self/fd/"+strconv.Itoa(handle), info.Size())
	return string(content) != g.Content
}

func (s *secrets) close() {
	for fd := range s.leases {
		unix.Close(fd)
	}
	if s.broken != nil {
		signal.Stop(s.broken)
		close(s.broken)
	}
}
