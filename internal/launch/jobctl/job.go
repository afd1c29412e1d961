// Package jobctl makes a sandboxed command look like paddock itself to the shell: signals, Ctrl-Z and the terminal.
//
// The command has its own process group, and a terminal has one foreground group. When paddock is a job by itself,
// the command gets the terminal from the start. When paddock shares its group with a script or a pipeline, that
// group keeps the terminal, paddock forwards what the keyboard sends, and the terminal goes to whichever side the
// kernel stops for wanting it.
package jobctl

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"paddock/internal/launch/pid1"
)

// Job relays between paddock's own job and the command.
type Job struct {
	// Signals delivers what must be given to Forward.
	Signals chan os.Signal
	// Pid1 must be set before the command starts.
	Pid1 *pid1.Conn

	tty                int  // the controlling terminal, or -1
	alone              bool // nothing else in paddock's group can want the terminal
	commandHasTerminal bool
	suspended          bool // the command was asked to stop
	ownStops           int  // stops by Pause whose reports from pid 1 are still to come
}

// New starts catching signals. If paddock was started with SIGHUP, SIGINT or a stop signal ignored, the command ignores
// it too. For other signals that cannot be known, because the Go runtime has already installed its handlers.
func New() *Job {
	j := &Job{Signals: make(chan os.Signal, 16)}
	j.tty, _ = unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	j.alone = unix.Getpgrp() == os.Getpid() && term.IsTerminal(unix.Stdin) && term.IsTerminal(unix.Stdout)
	for _, caught := range []syscall.Signal{
		unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
		unix.SIGWINCH, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT,
	} {
		if !pid1.Ignored(caught) {
			signal.Notify(j.Signals, caught)
		}
	}
	return j
}

// HasTerminal reports whether paddock has a controlling terminal.
func (j *Job) HasTerminal() bool { return j.tty >= 0 }

// StartInForeground reports whether the command is to start in the foreground.
func (j *Job) StartInForeground() bool {
	j.commandHasTerminal = j.alone && j.inForeground()
	return j.commandHasTerminal
}

func (j *Job) foregroundGroup() int {
	group, _ := unix.IoctlGetUint32(j.tty, unix.TIOCGPGRP)
	return int(group)
}

func (j *Job) inForeground() bool { return j.foregroundGroup() == unix.Getpgrp() }

// Forward passes on a signal that paddock caught.
func (j *Job) Forward(caught syscall.Signal) {
	switch caught {
	case unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM:
		j.Pid1.Signal(caught, pid1.Process)
	case unix.SIGCONT:
		j.Pid1.Signal(caught, pid1.Group)
	case unix.SIGTTIN, unix.SIGTTOU:
		if j.commandHasTerminal || j.inForeground() { // a neighbour in the pipeline wants the terminal
			j.alone = false
			j.takeTerminal()
			_ = unix.Kill(0, unix.SIGCONT)
			return
		}
		fallthrough
	case unix.SIGTSTP:
		j.suspended = true
		fallthrough
	default:
		j.Pid1.Signal(caught, pid1.Group)
	}
}

// Stopped stops paddock because the command has stopped, so that the shell notices. It returns when both run again.
func (j *Job) Stopped(by syscall.Signal) {
	wantsTerminal := by == unix.SIGTTIN || by == unix.SIGTTOU
	switch {
	case j.isStaleStop(by):
		return
	case wantsTerminal && j.inForeground():
		j.giveTerminal()
	case !j.HasTerminal() && !j.suspended:
		return // the command stopped itself, and paddock must keep running to enforce --timeout
	default:
		// Where the keyboard or the kernel stopped only the command's group, ours has to follow.
		wholeGroup := !j.suspended && (j.commandHasTerminal || wantsTerminal)
		hadTerminal := j.commandHasTerminal
		j.takeTerminal()
		suspend(wholeGroup)
		if (hadTerminal || j.alone) && j.inForeground() {
			j.giveTerminal()
		}
	}
	j.suspended = false
	j.Pid1.Signal(unix.SIGCONT, pid1.Group)
}

// Detached takes the terminal back when the command has ended and its children live on. Otherwise Ctrl-C would reach nobody.
func (j *Job) Detached() {
	j.alone = false
	j.takeTerminal()
}

func (j *Job) giveTerminal() {
	j.commandHasTerminal = true
	j.Pid1.Foreground()
}

func (j *Job) takeTerminal() {
	if j.commandHasTerminal {
		j.commandHasTerminal = false
		_ = pid1.SetForeground(j.tty, unix.Getpgrp())
	}
}

// suspend stops paddock as Ctrl-Z would: not at all in an orphaned group, where nobody could continue it.
func suspend(wholeGroup bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer pid1.SetDefault(unix.SIGTSTP)()
	// Both signals wait behind the mask, so the stop comes exactly once and on this thread.
	var blocked, old unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTSTP - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGTSTP)
	if wholeGroup {
		_ = unix.Kill(0, unix.SIGTSTP)
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil)
}

// Close takes the terminal back from a sandbox that has ended, and stops catching signals.
// It returns what a caller must do last if the command died of SIGINT.
func (j *Job) Close() (interrupt func()) {
	signal.Stop(j.Signals)
	if !j.HasTerminal() {
		return func() {}
	}
	defer unix.Close(j.tty)
	hadTerminal := j.commandHasTerminal
	// A shell in the sandbox may have taken the terminal by itself, so take it back from any group that no longer exists.
	group := j.foregroundGroup()
	j.commandHasTerminal = group > 0 && unix.Kill(-group, 0) == unix.ESRCH
	j.takeTerminal()
	if session, _ := unix.Getsid(0); !j.inForeground() || session == os.Getpid() {
		return func() {}
	}
	// A shell leaves a loop or script only if it got the interrupt too, and its child died of it.
	return func() {
		pid1.SetDefault(unix.SIGINT)
		if hadTerminal {
			_ = unix.Kill(0, unix.SIGINT)
		} else {
			_ = unix.Kill(os.Getpid(), unix.SIGINT)
		}
	}
}
