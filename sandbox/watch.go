package sandbox

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Watcher notices when a guard has dropped off, as it does when an editor outside saves a protected file by rename.
//
// It polls the sandbox's mount table, which wakes it at once when a mount goes. A mount that moves along with a
// renamed file wakes nobody, so it also looks a few times a second. inotify would see both, but closing it takes
// some 10 ms, and a user has only 128.
type Watcher struct {
	Replaced chan string
	Stop     func()
}

// WatchGuards starts watching the sandbox's guards.
func (s *Sandbox) WatchGuards() (*Watcher, error) {
	p, pid := s.plan, s.Pid1().PID()
	var guarded []string
	for _, m := range p.Mounts {
		above := p.mounts.above(m.Path)
		if above.ShowsRealFiles() && (m.guard || m.Kind == ReadOnly && above.Kind == Writable) {
			guarded = append(guarded, m.Path)
		}
	}
	w := &Watcher{Replaced: make(chan string, 1), Stop: func() {}}
	if len(guarded) == 0 {
		return w, nil
	}
	// Opened plainly: the runtime's poller would consume the wake-ups.
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mountinfo", pid), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot watch the sandbox's mounts: %w", err)
	}
	table := os.NewFile(uintptr(fd), "mountinfo")
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		table.Close()
		return nil, err
	}
	w.Stop = func() { unix.Close(ends[1]) }
	go func() {
		defer table.Close()
		defer unix.Close(ends[0])
		w.watch(table, ends[0], guarded)
	}()
	return w, nil
}

func (w *Watcher) watch(table *os.File, stopped int, guarded []string) {
	const idle, alert = 200, 5 // milliseconds
	for wait := idle; ; {
		events := []unix.PollFd{{Fd: int32(table.Fd()), Events: unix.POLLPRI}, {Fd: int32(stopped), Events: unix.POLLIN}}
		if _, _ = unix.Poll(events, wait); events[1].Revents != 0 {
			return
		}
		mounted := mountPoints(table)
		wait = idle
		for _, path := range guarded {
			if len(mounted) == 0 || mounted[path] {
				continue
			}
			if _, err := os.Lstat(path); err == nil {
				w.Replaced <- path
				return
			}
			wait = alert // gone for now, which exposes nothing
		}
	}
}

func mountPoints(table *os.File) map[string]bool {
	const mountPointField = 4
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	text, _ := io.ReadAll(io.NewSectionReader(table, 0, math.MaxInt32))
	points := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, " "); len(fields) > mountPointField {
			points[unescape.Replace(fields[mountPointField])] = true
		}
	}
	return points
}
