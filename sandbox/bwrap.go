package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"paddock/internal/mounttree"
	"paddock/internal/stage"
)

// process is a running bwrap. It has no environment, none of the user's files, and a process group of its own,
// since it would die of the terminal's signals.
type process struct {
	gone   chan struct{} // closed when bwrap has been reaped
	line   *stage.Line
	errors *os.File // bwrap's stderr
}

// fewTableReads is where building the tree beforehand, which takes one more start of this binary, begins to pay.
const fewTableReads = 32

func (p *Plan) startBwrap(options Options) (*process, error) {
	steps := p.steps()
	if tree, rest := mounttree.Split(steps); mounttree.TableReads(tree) > fewTableReads {
		if started, err := p.spawn(tree, rest, options); err == nil {
			if started.line.Ready() {
				return started, nil
			}
			started.wait()
		}
		// Linux before 5.12 lacks the calls, and Ubuntu lets only bwrap make a namespace. It builds the same, slowly.
	}
	return p.spawn(nil, steps, options)
}

// spawn starts bwrap with steps, after those of the tree if there are any.
func (p *Plan) spawn(tree, steps []mounttree.Step, options Options) (*process, error) {
	var opened []int
	defer func() {
		for _, fd := range opened {
			unix.Close(fd)
		}
	}()
	keep := func(fd int, err error) (uintptr, error) {
		if err == nil {
			opened = append(opened, fd)
		}
		return uintptr(fd), err
	}
	null, err := keep(unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0))
	if err != nil {
		return nil, err
	}
	files := []uintptr{null, null, null, null}
	argv := []string{p.bwrap.Path, "--as-pid-1"}
	for _, o := range p.operations(steps, p.bwrap.BindFD) {
		argv = append(argv, o.option)
		if o.input != nil {
			fd, err := keep(o.input.open())
			if err != nil {
				return nil, fmt.Errorf("cannot mount %s: %w", o.args[0], err)
			}
			argv, files = append(argv, strconv.Itoa(len(files))), append(files, fd)
		}
		argv = append(argv, o.args...)
	}
	if err := makeRoomFor(len(files)); err != nil {
		return nil, err
	}
	argv = append(argv, "--", SelfPath, stage.Argument)
	attributes := &syscall.SysProcAttr{Setpgid: !options.Background, Setsid: options.Background}
	if len(tree) > 0 {
		fd, err := keep(mounttree.Encode(tree))
		if err != nil {
			return nil, err
		}
		argv, files = mounttree.Before(argv, len(files), attributes), append(files, fd)
	}

	// bwrap gives the terminal on its stdout a name inside, which tty(1) and ttyname(3) need.
	if tty := options.terminal(); tty != nil {
		files[1] = tty.Fd()
	}
	fd, err := stage.MemoryFile(nil)
	if err != nil {
		return nil, err
	}
	started := &process{errors: os.NewFile(uintptr(fd), "bwrap's errors")}
	files[2] = uintptr(fd)
	if started.line, fd, err = stage.NewLine(); err != nil {
		started.errors.Close()
		return nil, err
	}
	files[stage.LineFD], _ = keep(fd, nil)
	started.gone, err = launch(argv, &syscall.ProcAttr{Files: files, Env: stage.Environ(), Sys: attributes})
	if err != nil {
		started.line.Close()
		started.errors.Close()
		return nil, fmt.Errorf("cannot start %s: %w", p.bwrap.Path, err)
	}
	return started, nil
}

// launch starts bwrap from a thread that lasts as long as bwrap does: --die-with-parent follows the thread.
func launch(argv []string, attributes *syscall.ProcAttr) (gone chan struct{}, err error) {
	started, gone := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(gone)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		pid, err := syscall.ForkExec(argv[0], argv, attributes)
		started <- err
		for waiting := err == nil; waiting; waiting = errors.Is(err, unix.EINTR) {
			_, err = unix.Wait4(pid, nil, 0, nil)
		}
	}()
	return gone, <-started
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

func (in input) open() (int, error) {
	if in.path == "" {
		return stage.MemoryFile([]byte(in.content))
	}
	if in.copied {
		return unix.Open(in.path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	fd, err := unix.Open(in.path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fd, err
	}
	// The plan resolved every link. One that is there now was put there since, by another run.
	if actual, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); actual != in.path {
		unix.Close(fd)
		return -1, errors.New("it was replaced while the sandbox was being built")
	}
	return fd, nil
}

// wait returns what bwrap wrote, once no process of the run is left.
func (b *process) wait() string {
	<-b.gone
	b.line.Close()
	defer b.errors.Close()
	const enough = 4096
	text, _ := io.ReadAll(io.NewSectionReader(b.errors, 0, enough))
	return strings.TrimSpace(string(text))
}

// terminal returns one of the command's files that is a terminal, or nil.
func (o Options) terminal() *os.File {
	for _, file := range o.files() {
		if term.IsTerminal(int(file.Fd())) {
			return file
		}
	}
	return nil
}
