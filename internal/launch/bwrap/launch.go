// Package bwrap starts and reaps bwrap.
package bwrap

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"paddock/internal/launch/pid1"
)

// FirstInput is the descriptor of a Spec's first input.
const FirstInput = pid1.ConnFD + 1

// Spec is a bwrap command, and what it gets by descriptor.
type Spec struct {
	Argv   []string
	Inputs []Input
}

// Process is a running bwrap. It has no environment, none of the user's files, and a process group of its own,
// since it would die of the terminal's signals.
type Process struct {
	Pid1 *pid1.Conn

	pid     int    // 0 once it has been reaped
	release func() // lets the thread that started it go
	errors  *os.File
}

// Start starts bwrap for a command that will have those descriptors.
func Start(spec Spec, descriptors []int, attributes *syscall.SysProcAttr) (*Process, error) {
	var process *Process
	started, reaped := make(chan error), make(chan struct{})
	// --die-with-parent follows the thread, so this one has to last.
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		process, err = startFromThisThread(spec, descriptors, attributes)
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

func startFromThisThread(spec Spec, descriptors []int, attributes *syscall.SysProcAttr) (*Process, error) {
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
	for _, input := range spec.Inputs {
		fd, err := input.open()
		if err != nil {
			return nil, fmt.Errorf("cannot mount %s: %w", input.For, err)
		}
		opened, files = append(opened, fd), append(files, uintptr(fd))
	}
	if err := makeRoomFor(len(files)); err != nil {
		return nil, err
	}
	// bwrap gives the terminal on its stdout a name inside, which tty(1) and ttyname(3) need.
	if fd, found := Terminal(descriptors); found {
		files[syscall.Stdout] = uintptr(fd)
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
	p.pid, err = syscall.ForkExec(spec.Argv[0], spec.Argv, &syscall.ProcAttr{Files: files, Env: pid1.Environ(), Sys: attributes})
	if err != nil {
		p.Close()
		return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
	}
	return p, nil
}

// Terminal returns the first of descriptors that is a terminal.
func Terminal(descriptors []int) (fd int, found bool) {
	for _, fd := range descriptors {
		var settings syscall.Termios
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), syscall.TCGETS, uintptr(unsafe.Pointer(&settings))); errno == 0 {
			return fd, true
		}
	}
	return -1, false
}

// makeRoomFor lets bwrap have that many descriptors. The Go runtime has raised its own limit, but gives a child the
// one that it started with, usually 1,024, unless the limit is set again.
func makeRoomFor(descriptors int) error {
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

// End ends the sandbox, and returns when none of its processes is left.
func (p *Process) End() {
	if p.pid == 0 {
		return
	}
	p.Pid1.HangUp()
	for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
		_, err = syscall.Wait4(p.pid, nil, 0, nil)
	}
	p.pid = 0
	p.release()
}

// Close is End, and then frees the process.
func (p *Process) Close() {
	p.End()
	p.Pid1.Close()
	p.errors.Close()
}

// Errors is End, and then returns what bwrap wrote to its stderr.
func (p *Process) Errors() string {
	p.End()
	const enough = 4096
	text, _ := io.ReadAll(io.NewSectionReader(p.errors, 0, enough))
	return string(text)
}
