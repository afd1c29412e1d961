package stage

import (
	"errors"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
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
	c.path, c.pathErr = lookPath(command.Args[0], command.Env)
	c.tty, _ = unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	return c
}

// lookPath searches like a shell: a file that is there but not executable gives EACCES, not ENOENT.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	var failure error = unix.ENOENT
	for _, dir := range filepath.SplitList(search) {
		path := filepath.Join(dir, name)
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			continue
		}
		if failure = unix.Access(path, unix.X_OK); failure == nil {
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
	for _, fd := range files {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	c.pid, err = syscall.ForkExec(c.path, c.Args, attributes)
	if errors.Is(err, unix.ENOEXEC) {
		// A script with no #! line, which a shell would run.
		c.pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", c.path}, c.Args[1:]...), attributes)
	}
	return err
}

// wait reaps every process, as pid 1 must, and returns how the command ended.
func (c *child) wait() (result unix.WaitStatus) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return result
		case err != nil || pid != c.pid || c.ended.Load():
		case status.Stopped():
			_ = send(LineFD, message{kind: tellStopped, a: int32(status.StopSignal())})
		case c.WaitForAll:
			result = status
			c.ended.Store(true)
			_ = send(LineFD, message{kind: tellDetached})
		default:
			return status
		}
	}
}

func (c *child) signal(signal syscall.Signal, target Target) {
	pid := c.pid
	switch {
	case target == Everyone || c.ended.Load():
		pid = -1
	case target == Group:
		pid = -c.pid
	}
	_ = unix.Kill(pid, signal)
}

func (c *child) foreground() {
	_ = SetForeground(c.tty, c.pid)
}
