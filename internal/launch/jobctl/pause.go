package jobctl

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/pid1"
)

// The errors of Pause and ReadLine.
var (
	ErrBackground  = errors.New("paddock is not in the foreground")
	ErrFullScreen  = errors.New("the command reads single keys from the terminal")
	ErrSuspended   = errors.New("the user suspended the command")
	ErrInterrupted = errors.New("the command was interrupted")
	ErrDisturbed   = errors.New("the command ran while the question was open, and may have changed what it said")
)

// Pause is a time in which the sandbox is stopped and paddock has the terminal. A command that ran on could draw over a
// question, or read its answer.
type Pause struct {
	job        *Job
	input      int       // the terminal, opened again so that it can be non-blocking
	wasStopped []process // these stay stopped
	group      int       // the process group that had the terminal
	modes      *unix.Termios
	activity   string
	caught     syscall.Signal // what the command is owed when it runs again
}

// Pause stops the sandbox, and takes the terminal with nothing typed on it. The caller must call Resume, and may not
// use the Job until then.
func (j *Job) Pause() (*Pause, error) {
	if !j.HasTerminal() || !j.commandHasTerminal && !j.inForeground() {
		return nil, ErrBackground
	}
	if modes, err := unix.IoctlGetTermios(j.tty, unix.TCGETS); err != nil {
		return nil, err
	} else if modes.Lflag&unix.ICANON == 0 {
		return nil, ErrFullScreen
	}
	input, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	p := &Pause{job: j, input: input}
	p.stopSandbox()
	p.group = j.foregroundGroup()
	if err = pid1.SetForeground(j.tty, unix.Getpgrp()); err == nil {
		p.modes, err = unix.IoctlGetTermios(j.tty, unix.TCGETS)
	}
	if err == nil {
		err = p.setModes(lineModes(*p.modes))
	}
	if err != nil {
		p.Resume()
		return nil, err
	}
	_ = unix.IoctlSetInt(j.tty, unix.TCXONC, unix.TCOON)
	// Keys that were meant for the command, and what it made the terminal send, have this long to arrive and be dropped.
	const settle = 200 * time.Millisecond
	time.Sleep(settle)
	p.activity = j.activity()
	_ = unix.IoctlSetInt(j.tty, unix.TCFLSH, unix.TCIFLUSH)
	return p, nil
}

// stopSandbox stops each parent before its children, or a shell inside would report its job as stopped.
func (p *Pause) stopSandbox() {
	const perProcess, inAll = 100 * time.Millisecond, 2 * time.Second
	p.job.ownStops++
	deadline := time.Now().Add(inAll)
	for _, process := range p.job.processes() {
		if process.isStopped() {
			p.wasStopped = append(p.wasStopped, process)
		} else if process.signal(unix.SIGSTOP) == nil && time.Now().Before(deadline) {
			process.awaitStop(time.Now().Add(perProcess))
		}
	}
	p.job.Pid1.Signal(unix.SIGSTOP, pid1.Everyone) // no fork escapes this one
	deadline = time.Now().Add(inAll)
	for _, process := range p.job.processes() {
		process.awaitStop(deadline)
	}
}

// lineModes returns modes in which only Enter ends a line and the user sees what they type, whatever the command set.
func lineModes(modes unix.Termios) *unix.Termios {
	modes.Iflag = modes.Iflag&^(unix.INLCR|unix.IGNCR|unix.ISTRIP) | unix.ICRNL
	modes.Oflag |= unix.OPOST | unix.ONLCR
	modes.Lflag = modes.Lflag&^(unix.EXTPROC|unix.FLUSHO) | unix.ICANON | unix.ECHO | unix.ISIG
	modes.Cc[unix.VEOL], modes.Cc[unix.VEOL2] = 0, 0
	// An editing key that is a printable character could cut a terminal's reply, or a typed word, down to a yes.
	for _, key := range []int{unix.VERASE, unix.VKILL, unix.VWERASE, unix.VEOF, unix.VLNEXT, unix.VREPRINT, unix.VSTART, unix.VSTOP} {
		if c := modes.Cc[key]; c == '\x1b' || c >= ' ' && c != '\x7f' {
			modes.Cc[key] = 0
		}
	}
	return &modes
}

func (p *Pause) setModes(modes *unix.Termios) error {
	if now, err := unix.IoctlGetTermios(p.job.tty, unix.TCGETS); err != nil || *now == *modes {
		return err
	}
	return unix.IoctlSetTermios(p.job.tty, unix.TCSETS, modes)
}

// ReadLine returns the next line that the user ends with Enter.
func (p *Pause) ReadLine(ctx context.Context) (string, error) {
	const pollMillis = 20
	buffer := make([]byte, 4096)
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case caught := <-p.job.Signals:
			if err := p.takeSignal(caught.(syscall.Signal)); err != nil {
				return "", err
			}
		default:
		}
		if !p.job.inForeground() {
			return "", ErrDisturbed
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(p.input), Events: unix.POLLIN}}, pollMillis); ready <= 0 {
			continue
		}
		n, err := unix.Read(p.input, buffer)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return "", err
		}
		line, complete := strings.CutSuffix(string(buffer[:n]), "\n")
		if !complete {
			return "", io.EOF
		}
		// A process can set a timer that sends it SIGCONT.
		if p.job.activity() != p.activity {
			return "", ErrDisturbed
		}
		return line, nil
	}
}

// takeSignal returns an error if the signal ends the question.
func (p *Pause) takeSignal(caught syscall.Signal) error {
	switch caught {
	case unix.SIGCONT, unix.SIGTTIN, unix.SIGTTOU:
		return nil
	case unix.SIGWINCH, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM:
		p.job.Forward(caught) // it stays pending while the command is stopped
		return nil
	case unix.SIGTSTP:
		p.caught = caught
		return ErrSuspended
	}
	p.caught = caught
	return ErrInterrupted
}

// Resume puts the terminal back as it was, and lets the sandbox run.
func (p *Pause) Resume() {
	j := p.job
	unix.Close(p.input)
	commandHadTerminal := p.group != unix.Getpgrp()
	if j.inForeground() {
		_ = unix.IoctlSetInt(j.tty, unix.TCFLSH, unix.TCIFLUSH) // half an answer is not for the command
		if p.modes != nil {
			_ = p.setModes(p.modes)
		}
		if commandHadTerminal {
			_ = pid1.SetForeground(j.tty, p.group)
		}
	}
	processes, resumed := j.processes(), false
	for _, process := range slices.Backward(processes) {
		if !slices.Contains(p.wasStopped, process) && process.signal(unix.SIGCONT) == nil {
			resumed = true
		}
	}
	if !resumed {
		j.Pid1.Signal(unix.SIGCONT, pid1.Everyone)
	}
	switch fromKeyboard := p.caught == unix.SIGINT || p.caught == unix.SIGQUIT || p.caught == unix.SIGTSTP; {
	case fromKeyboard && commandHadTerminal && p.group > 1:
		_ = unix.Kill(-p.group, p.caught) // where the key would have sent it
	case p.caught != 0:
		j.Forward(p.caught)
	}
}

// isStaleStop reports whether a stop that pid 1 reports is that of a Pause, which is over. The command's present state
// cannot tell, because Ctrl-Z at the question stops it again at once.
func (j *Job) isStaleStop(by syscall.Signal) bool {
	if by != unix.SIGSTOP || j.ownStops == 0 {
		return false
	}
	j.ownStops--
	return true
}
