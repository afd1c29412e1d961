package mount

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// Watcher notices when a protected path has lost its mount. That happens when a program outside the sandbox replaces
// the file, as an editor does that saves by rename: the mount stays with the old file, and the sandbox sees the new one.
//
// The kernel wakes a poll of the sandbox's mount table when a mount disappears, but not when a mount moves along with a
// renamed file, so the Watcher also reads the table a few times a second. inotify would report both, but closing an
// inotify instance takes about 10 ms, and a user may have only 128.
type Watcher struct {
	// Failed delivers at most one error: a path is no longer protected, or the Watcher cannot tell.
	Failed chan error

	table    *os.File // the sandbox's mountinfo
	paths    []string
	stopPipe [2]int
}

const (
	tableInterval = 200 * time.Millisecond
	// A deleted path exposes nothing until it exists again. Looking for it this often, for each deleted path, keeps
	// the cost the same however many there are.
	deletedInterval = 5 * time.Millisecond
)

// Watch starts watching the mounts at paths, in the sandbox whose pid 1 is pid. Each path must be the same inside
// the sandbox and outside.
func Watch(pid int, paths []string) (*Watcher, error) {
	// os.Open would add the file to the Go runtime's poller, which would consume the wake-ups.
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mountinfo", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, cannotWatch(err)
	}
	return watchTable(os.NewFile(uintptr(fd), "mountinfo"), paths)
}

func watchTable(table *os.File, paths []string) (*Watcher, error) {
	w := &Watcher{Failed: make(chan error, 1), table: table, paths: paths}
	if err := unix.Pipe2(w.stopPipe[:], unix.O_CLOEXEC); err != nil {
		table.Close()
		return nil, cannotWatch(err)
	}
	go func() {
		defer table.Close()
		defer unix.Close(w.stopPipe[0])
		if err := w.watch(); err != nil {
			w.Failed <- err
		}
	}()
	return w, nil
}

// Stop ends the watching.
func (w *Watcher) Stop() { unix.Close(w.stopPipe[1]) }

func (w *Watcher) watch() error {
	events := []unix.PollFd{{Fd: int32(w.table.Fd()), Events: unix.POLLPRI}, {Fd: int32(w.stopPipe[0]), Events: unix.POLLIN}}
	var deleted []string
	for lastRead := time.Now(); len(w.paths) > 0; {
		wait := tableInterval
		if len(deleted) > 0 {
			wait = min(wait, deletedInterval*time.Duration(len(deleted)))
		}
		_, err := unix.Poll(events, int(wait.Milliseconds()))
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return cannotWatch(err)
		case events[1].Revents != 0:
			return nil
		case events[0].Revents != 0, time.Since(lastRead) >= tableInterval, slices.ContainsFunc(deleted, mayExist):
			if deleted, err = w.check(); err != nil {
				return err
			}
			lastRead = time.Now()
		}
	}
	return nil
}

// check reads the mount table. It fails if a path has lost its mount and exists, and returns those that do not exist.
func (w *Watcher) check() (deleted []string, err error) {
	mounted, err := mountPoints(w.table)
	if err != nil {
		return nil, cannotWatch(err)
	}
	for _, path := range w.paths {
		switch {
		case mounted[path]:
		case mayExist(path):
			return nil, ui.Hint(fmt.Errorf("ended the run: %s was replaced from outside, which lifts its protection", path),
				"start the command again; an editor that saves in place does not end a run")
		default:
			deleted = append(deleted, path)
		}
	}
	return deleted, nil
}

// mayExist is false only if path is known not to exist.
func mayExist(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR)
}

func cannotWatch(err error) error {
	return ui.Hint(fmt.Errorf("cannot tell whether the sandbox's files are still protected: %w", err),
		"start the command again; if this recurs, `paddock doctor` examines this machine")
}

// mountPoints parses a mountinfo file, which proc(5) describes.
func mountPoints(table *os.File) (map[string]bool, error) {
	const mountPointField = 4
	text, err := io.ReadAll(io.NewSectionReader(table, 0, math.MaxInt32))
	if err != nil {
		return nil, err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	points := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(line, " ", mountPointField+2); len(fields) > mountPointField {
			points[unescape.Replace(fields[mountPointField])] = true
		}
	}
	if len(points) == 0 {
		return nil, errors.New("its mount table is empty")
	}
	return points, nil
}
