package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/bwrap"
	"paddock/internal/launch/jobctl"
	"paddock/internal/launch/pid1"
	"paddock/internal/project"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/scanner"
)

// Exit codes of a run that are not the command's own.
const (
	exitTimeout       = 124
	ExitRefused       = 125
	exitNotExecutable = 126
	exitNotFound      = 127
	exitSignalBase    = 128
)

// Options connects a run to its caller.
type Options struct {
	// The command's descriptors; nil is paddock's own. ExtraFiles become 3 and up. The caller closes its copies.
	Stdin, Stdout, Stderr *os.File
	ExtraFiles            []*os.File
	// Background runs in a session of its own, and leaves paddock's signals and terminal alone.
	Background bool
	Listener   Listener

	OnStart   func() // the command has its descriptors
	OnRefusal func(netproxy.Refusal)
	OnNotice  func(string)
}

func (o Options) files() []*os.File {
	files := []*os.File{o.Stdin, o.Stdout, o.Stderr}
	for i, own := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		if files[i] == nil {
			files[i] = own
		}
	}
	return append(files, o.ExtraFiles...)
}

func (o Options) descriptors() (fds []int) {
	for _, file := range o.files() {
		fds = append(fds, int(file.Fd()))
	}
	return fds
}

// Outcome is how a run ended.
type Outcome struct {
	Code     int
	Reason   error // why the code is not the command's own
	Refusals []netproxy.Refusal
	Planted  []project.Planted
	// Interrupt is set if the command died of SIGINT. Calling it last lets a shell see paddock do the same.
	Interrupt func()
}

// run is the supervisor's state.
type run struct {
	*Plan
	options       Options
	bwrap         *bwrap.Process
	shortcut      bool        // bwrap was started in a way that may fail where the plain one works
	job           *jobctl.Job // nil in the background
	watch         *watcher
	limits        limits
	stopListening func()
	alone         bool // the command has ended, and left no process
	outcome       Outcome
	refusals      []netproxy.Refusal // the proxy's own until it is closed
}

// Run runs the plan's command, and returns when none of its processes is left. When ctx ends they get SIGTERM, and
// soon after SIGKILL. An error means that the command never started.
func Run(ctx context.Context, plan *Plan, options Options) (Outcome, error) {
	if err := plan.prepare(); err != nil {
		return Outcome{}, err
	}
	stopModules, err := plan.startModules()
	if err != nil {
		return Outcome{}, err
	}
	defer stopModules()
	bwrap, shortcut, err := plan.startBwrap(options)
	if err != nil {
		return Outcome{}, err
	}
	r := &run{Plan: plan, options: options, bwrap: bwrap, shortcut: shortcut, stopListening: func() {}}
	// This much overlaps with bwrap's own work. A cache that cannot be saved only costs time.
	_ = plan.Policy.System.Save()
	if !options.Background {
		r.job = jobctl.New()
	}
	stopServing, err := r.start()
	if err == nil {
		r.supervise(ctx)
		r.reportLimits()
	}
	// Nothing can write any more if the command left no process, and the sweep then overlaps with bwrap's end.
	if r.bwrap.Line.HangUp(); !r.alone {
		r.bwrap.End()
	}
	r.stopListening()
	stopServing()
	if err == nil {
		r.sweep() // while Ctrl-C is still caught
	}
	message := strings.TrimSpace(r.bwrap.Close())
	if r.job != nil {
		if interrupt := r.job.Close(); r.outcome.Interrupt != nil {
			r.outcome.Interrupt = interrupt
		}
	}
	if errors.Is(err, errNotBuilt) {
		return Outcome{}, scanner.Diagnose(plan.bwrap, message)
	} else if err != nil {
		return Outcome{}, err
	}
	r.outcome.Refusals = r.refusals
	return r.outcome, nil
}

var errNotBuilt = errors.New("bwrap gave up")

// start puts every protection in place, and only then starts the command.
func (r *run) start() (stopServing func(), err error) {
	stopServing = func() {}
	command, err := r.command()
	if err := cmp.Or(r.awaitSandbox(), err); err != nil {
		return stopServing, err
	}
	if r.job != nil {
		r.job.Line = r.bwrap.Line
	}
	if err := r.applyLimits(); err != nil {
		return stopServing, err
	}
	if r.Policy.Network.Mode.Value != profiles.NetFull {
		proxy, err := netproxy.Serve(r.servedConfig(), r.bwrap.Line)
		if err != nil {
			return stopServing, err
		}
		stopServing = func() { _ = proxy.Close() }
	}
	if r.watch, err = r.watchGuards(r.bwrap.Line.PID()); err != nil {
		return stopServing, err
	}
	command.Foreground = r.job != nil && r.job.LendAtStart()
	if err := r.bwrap.Line.Start(command, r.options.descriptors()); err != nil {
		r.watch.stop()
		return stopServing, fmt.Errorf("cannot start the command: %w", err)
	}
	if r.options.OnStart != nil {
		r.options.OnStart()
	}
	return stopServing, nil
}

func (r *run) awaitSandbox() error {
	if r.bwrap.Line.Ready() {
		return nil
	} else if !r.shortcut {
		return errNotBuilt
	}
	r.bwrap.End()
	plain, err := r.startPlainly(r.steps(), r.options)
	if err != nil {
		return err
	}
	r.bwrap.Close()
	r.bwrap, r.shortcut = plain, false
	return r.awaitSandbox()
}

func (r *run) servedConfig() netproxy.Config {
	config := r.proxyConfig()
	config.OnNotice = r.options.OnNotice
	config.OnRefusal = func(refusal netproxy.Refusal) {
		r.refusals = append(r.refusals, refusal)
		if r.options.OnRefusal != nil {
			r.options.OnRefusal(refusal)
		}
	}
	return config
}

// supervise returns when the command has ended, or has to be killed.
func (r *run) supervise(ctx context.Context) {
	defer r.watch.stop()
	const timeoutGrace, cancelGrace = 2 * time.Second, time.Second
	var timeout, kill <-chan time.Time
	var signals <-chan os.Signal
	limit, cancelled, line := r.Policy.Limits.Timeout.Value, ctx.Done(), r.bwrap.Line
	if limit > 0 {
		timeout = time.After(limit)
	}
	if r.job != nil {
		signals = r.job.Signals
	}
	terminate := func(grace time.Duration) {
		line.Signal(unix.SIGTERM, pid1.Everyone)
		line.Signal(unix.SIGCONT, pid1.Everyone)
		timeout, cancelled, kill = nil, nil, time.After(grace)
	}
	for {
		select {
		case event, open := <-line.Events():
			if !open {
				r.end(exitSignalBase+int(unix.SIGKILL), errors.New("the sandbox was killed"))
			}
			if !open || r.handle(event) {
				return
			}
		case caught := <-signals:
			r.job.Forward(caught.(syscall.Signal))
		case <-timeout:
			r.end(exitTimeout, ui.Hint(fmt.Errorf("timed out after %v", limit), "allow more time with --timeout"))
			terminate(timeoutGrace)
		case <-cancelled:
			terminate(cancelGrace)
		case <-kill:
			r.end(exitSignalBase+int(unix.SIGKILL), nil)
			return
		case path := <-r.watch.replaced:
			r.end(ExitRefused, replacedError(path))
			return
		}
	}
}

// handle reports whether the event ends the run.
func (r *run) handle(event pid1.Event) (over bool) {
	r.alone = event.Alone
	switch {
	case event.Listener != nil:
		err := r.listen(os.NewFile(uintptr(*event.Listener), "seccomp listener"))
		if err != nil {
			r.end(ExitRefused, err)
		}
		return err != nil
	case event.Stopped != 0:
		if r.job != nil {
			r.job.Stopped(event.Stopped)
		}
		return false
	case event.Detached:
		if r.job != nil {
			r.job.Detached()
		}
		return false
	case event.Failure != nil:
		r.end(ExitRefused, ui.Hint(fmt.Errorf("the kernel refused the sandbox's filter: %w", event.Failure),
			"`paddock check` tries each protection"))
	case event.ExecError != nil:
		r.end(execFailure(r.Policy.Command[0], event.ExecError))
	case event.Ended.Signaled():
		if event.Ended.Signal() == unix.SIGINT {
			r.outcome.Interrupt = func() {}
		}
		r.end(exitSignalBase+int(event.Ended.Signal()), nil)
	default:
		r.end(event.Ended.ExitStatus(), nil)
	}
	return true
}

// end records how the run ended, unless paddock had already decided that.
func (r *run) end(code int, reason error) {
	if r.outcome.Reason == nil {
		r.outcome.Code, r.outcome.Reason = code, reason
	}
}

func execFailure(program string, err error) (code int, reason error) {
	if errors.Is(err, unix.ENOENT) {
		return exitNotFound, ui.Hint(fmt.Errorf("%s: command not found", program),
			"if it, or its interpreter, is installed where the sandbox cannot see, show that with --ro DIR")
	}
	return exitNotExecutable, fmt.Errorf("%s: cannot execute: %w", program, err)
}
