package pid1

import (
	"errors"
	"slices"
	"sync/atomic"
	"syscall"
)

// child is the user's command. It leads a process group of its own, so kill(0, …) stays inside the sandbox.
type child struct {
	Command
	path    string
	pathErr error
	tty     int // the controlling terminal, or -1
	pid     int
	ended   atomic.Bool
}

func newChild(command Command) *child {
	c := &child{Command: command}
	c.path, c.pathErr = lookPath(command.Args[0], command.Search)
	c.tty, _ = syscall.Open("/dev/tty", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	return c
}

// lookPath searches like a shell: a file that is there but not executable gives EACCES, not ENOENT.
func lookPath(name string, search []string) (string, error) {
	if slices.Contains([]byte(name), '/') {
		return name, nil
	}
	var failure error = syscall.ENOENT
	for _, path := range search {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) != nil || stat.Mode&syscall.S_IFMT == syscall.S_IFDIR {
			continue
		}
		if failure = syscall.Access(path, mayExecute); failure == nil {
			return path, nil
		}
	}
	return "", failure
}

func (c *child) exec(files []int) (err error) {
	if c.pathErr != nil {
		return c.pathErr
	}
	attributes := &syscall.ProcAttr{Env: c.Env, Sys: &syscall.SysProcAttr{Setpgid: true}}
	if c.Foreground && c.tty >= 0 {
		attributes.Sys.Foreground, attributes.Sys.Ctty = true, c.tty
	}
	const closed = ^uintptr(0)
	for i, number := range c.numbers {
		for len(attributes.Files) <= int(number) {
			attributes.Files = append(attributes.Files, closed)
		}
		attributes.Files[number] = uintptr(files[i])
	}
	c.pid, err = syscall.ForkExec(c.path, c.Args, attributes)
	if errors.Is(err, syscall.ENOEXEC) {
		// A script with no #! line, which a shell would run.
		c.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", c.path}, c.Args[1:]...), attributes)
	}
	return err
}

// wait reaps every process, as pid 1 must, and returns how the command ended.
func (c *child) wait() (result syscall.WaitStatus) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED|syscall.WALL, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return result
		case err != nil || pid != c.pid || c.ended.Load():
		case status.Stopped():
			_ = send(ConnFD, message{kind: tellStopped, a: int32(status.StopSignal())})
		case c.WaitForAll:
			result = status
			c.ended.Store(true)
			_ = send(ConnFD, message{kind: tellDetached})
		default:
			return status
		}
	}
}

// isAlone reports whether pid 1 is the last process in the sandbox. Any other would be its child, or below one.
func isAlone() bool {
	_, err := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WALL, nil)
	return errors.Is(err, syscall.ECHILD)
}

func (c *child) signal(signal syscall.Signal, target Target) {
	pid := c.pid
	switch {
	case target == Everyone || c.ended.Load():
		pid = -1
	case target == Group:
		pid = -c.pid
	}
	_ = syscall.Kill(pid, signal)
}

func (c *child) foreground() {
	_ = SetForeground(c.tty, c.pid)
}
