// Package watch keeps a sandbox's guards in place while its command runs.
package watch

import (
	"fmt"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// Leases notices when the command opens one of some files.
type Leases struct {
	Broken chan os.Signal
	files  map[string]int
}

// Lease takes a write lease on each path in the sandbox whose pid 1 is pid.
func Lease(pid int, paths []string) (*Leases, error) {
	l := &Leases{Broken: make(chan os.Signal, 1), files: map[string]int{}}
	if len(paths) > 0 {
		signal.Notify(l.Broken, unix.SIGIO)
	}
	for _, path := range paths {
		fd, err := unix.Open(fmt.Sprintf("/proc/%d/root%s", pid, path), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err == nil {
			l.files[path] = fd
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_WRLCK)
		}
		if err != nil {
			return l, fmt.Errorf("cannot watch %s: %w", path, err)
		}
	}
	return l, nil
}

// Opened returns the files that have been opened. Each open blocks until Release.
func (l *Leases) Opened() (paths []string) {
	for path, fd := range l.files {
		if kind, _ := unix.FcntlInt(uintptr(fd), unix.F_GETLEASE, 0); kind != unix.F_WRLCK {
			paths = append(paths, path)
		}
	}
	return paths
}

// Release lets the command open a file.
func (l *Leases) Release(path string) {
	unix.Close(l.files[path])
	delete(l.files, path)
}

// Close releases every file.
func (l *Leases) Close() {
	signal.Stop(l.Broken)
	for path := range l.files {
		l.Release(path)
	}
}
