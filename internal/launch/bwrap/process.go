package bwrap

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"paddock/internal/launch/pid1"
)

// Process is a running bwrap. It gets neither the user's environment nor the command's files, which pid 1 receives
// over its connection.
type Process struct {
	Pid1 *pid1.Conn

	pid     int    // 0 once the process has been reaped
	release func() // frees the thread that started the process
	errors  *os.File
}

// Start starts bwrap. If terminal is not nil, it becomes /dev/console in the sandbox.
func Start(command Command, terminal *os.File) (*Process, error) {
	var process *Process
	started, reaped := make(chan error), make(chan struct{})
	// --die-with-parent kills bwrap when the thread that started it exits, so a goroutine holds that thread until the end.
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		process, err = startFromThisThread(command, terminal)
		if started <- err; err == nil {
			<-reaped
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	process.release = func() { close(reaped) }
	return process, nil
}

func startFromThisThread(command Command, terminal *os.File) (*Process, error) {
	var opened []int
	defer func() {
		for _, fd := range opened {
			syscall.Close(fd)
		}
	}()
	null, err := syscall.Open(os.DevNull, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	opened = append(opened, null)
	files := []uintptr{uintptr(null), uintptr(null), 0, 0}
	for _, input := range command.inputs {
		fd, err := input.open()
		if err != nil {
			return nil, err
		}
		opened, files = append(opened, fd), append(files, uintptr(fd))
	}
	if err := raiseFileLimit(len(files)); err != nil {
		return nil, err
	}
	// bwrap gives the terminal on its stdout a name inside, which tty(1) and ttyname(3) need.
	if terminal != nil {
		files[syscall.Stdout] = terminal.Fd()
	}
	fd, err := pid1.MemoryFile(nil)
	if err != nil {
		return nil, err
	}
	p := &Process{errors: os.NewFile(uintptr(fd), "bwrap's errors"), release: func() {}}
	files[syscall.Stderr] = uintptr(fd)
	if p.Pid1, fd, err = pid1.NewConn(); err != nil {
		p.errors.Close()
		return nil, err
	}
	opened, files[pid1.ConnFD] = append(opened, fd), uintptr(fd)
	p.pid, err = syscall.ForkExec(command.Argv[0], command.Argv, &syscall.ProcAttr{Files: files, Env: pid1.Environ(), Sys: &command.Attributes})
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("cannot start %s: %w", command.Argv[0], err)
	}
	return p, nil
}

// raiseFileLimit lets bwrap inherit that many files. The Go runtime has raised its own limit, but gives a child
// the original one, usually 1,024, unless the limit is set again.
func raiseFileLimit(descriptors int) error {
	const plenty = 900
	if descriptors < plenty {
		return nil
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)
}

// Kill ends the sandbox, and returns when no process of the command is left. If the command left none behind, the caller
// can go on while the kernel takes the sandbox down.
func (p *Process) Kill() {
	if p.Pid1.HangUp(); !p.Pid1.Alone() {
		p.reap()
	}
}

// reap waits for bwrap, which exits when every process of the sandbox has.
func (p *Process) reap() {
	if p.pid == 0 {
		return
	}
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(p.pid, nil, 0, nil)
	}
	p.pid = 0
	p.release()
}

// Close ends the sandbox, waits until it is gone, and frees the process.
func (p *Process) Close() {
	p.Pid1.HangUp()
	p.reap()
	p.Pid1.Close()
	p.errors.Close()
}

// Errors is Kill, and then returns what bwrap wrote to its stderr.
func (p *Process) Errors() string {
	p.Kill()
	const enough = 4096
	text, _ := io.ReadAll(io.NewSectionReader(p.errors, 0, enough))
	return string(text)
}
