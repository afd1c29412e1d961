package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/approval/web"
	"paddock/internal/kept"
	"paddock/internal/launch/cgroup"
	"paddock/internal/launch/jobctl"
	"paddock/internal/launch/pid1"
	"paddock/internal/launch/watch"
	"paddock/internal/run/ask"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/sandbox"
)

// supervisor is the state of a run while its sandbox exists.
type supervisor struct {
	*Run
	streams Streams
	sandbox *sandbox.Sandbox
	job     *jobctl.Job      // nil in the background
	tracer  *trace.Tracer    // nil without --trace
	scope   *cgroup.Scope    // nil without resource limits
	proxy   *netproxy.Server // nil on the full network
	asker   *ask.Asker       // nil if a connection with no rule is refused at once
	guards  *watch.Watcher

	work, privateHome *kept.Source

	stopListening    func()
	finishTracing    func()
	stopServingAgent func()
	outcome          Outcome
	exposed          []string           // guarded paths that the command may have written while their guards were off
	refusals         []netproxy.Refusal // only the proxy touches these until it is closed
}

// execute takes a sandbox from its start to its sweep.
func (s *supervisor) execute(ctx context.Context) (_ Outcome, err error) {
	addSchedulerSlots()
	streams := s.streams.files()
	files := addNamedFiles(streams, s.Plan.Policy.Command)
	for _, named := range files[len(streams):] {
		defer named.Close()
	}
	s.sandbox, err = s.Plan.Start(sandbox.StartOptions{
		Bwrap: s.bwrap, Files: files, NewSession: s.request.Background, Verbose: s.request.Verbose,
	})
	s.saveSystemCache()
	if err != nil {
		return Outcome{}, err
	}
	defer s.promiseSweep()()
	s.guards = s.sandbox.Watcher(s.errorAtSecret)
	if !s.request.Background {
		s.job = jobctl.New()
	}
	if s.asksAboutHosts() {
		s.asker = ask.New(s.Plan, s.job)
		defer s.asker.Close()
	}
	var sweeper *liveSweep
	if err = s.startCommand(); err == nil {
		sweeper = s.startLiveSweep()
		s.supervise(ctx)
		s.reportLimits()
	}
	s.stop(ctx)
	if err == nil {
		// The job still catches Ctrl-C here, so an impatient user cannot cut the sweep short.
		var sweepErr error
		if s.outcome.Planted, sweepErr = sweeper.finish(); sweepErr != nil {
			s.end(ExitRefused, sweepErr)
		}
	}
	s.saveWork()
	if closeErr := s.sandbox.Close(); closeErr != nil {
		s.end(ExitRefused, closeErr)
	}
	if s.job != nil {
		if interrupt := s.job.Close(); s.outcome.Interrupt != nil {
			s.outcome.Interrupt = interrupt
		}
	}
	s.outcome.Refusals = s.refusals
	return s.outcome, err
}

// addSchedulerSlots makes up for the goroutines that spend a run in blocking system calls: the reader of pid 1's
// connection, and the watcher. Each keeps its slot in Go's scheduler for up to 10 ms, and on a machine with two cores
// that would stop every other goroutine for as long.
var addSchedulerSlots = sync.OnceFunc(func() { runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2) })

// saveSystemCache ignores an error, because a cache that cannot be saved only costs time.
func (s *supervisor) saveSystemCache() { _ = s.Plan.Policy.System.Save() }

// startCommand puts every protection in place, and only then starts the command.
func (s *supervisor) startCommand() error {
	command, err := s.command()
	if err := cmp.Or(s.sandbox.Ready(), err); err != nil {
		s.saveSystemCache() // a failure of the tree builder drops its cached probe
		return err
	}
	if s.job != nil {
		s.job.Pid1 = s.sandbox.Pid1()
	}
	if err := s.applyLimits(); err != nil {
		return err
	}
	// The network and the files are prepared side by side, because the command waits for both.
	var network sync.WaitGroup
	var networkErr error
	if s.Plan.Policy.Network.Mode.Value != profiles.NetFull {
		config := s.proxyConfig()
		network.Go(func() { s.proxy, networkErr = netproxy.Serve(config, s.sandbox.Pid1()) })
	}
	if err = s.guards.Start(s.sandbox.Pid1().PID()); err == nil {
		err = cmp.Or(s.holdWork(), s.serveAgent())
	}
	if network.Wait(); networkErr != nil || err != nil {
		return cmp.Or(networkErr, err)
	}
	if err := s.startTracing(); err != nil {
		return err
	}
	command.Foreground = s.job != nil && s.job.StartInForeground()
	return s.sandbox.Exec(command)
}

// stop returns when nothing in the sandbox can write any more, and nothing outside serves it.
func (s *supervisor) stop(ctx context.Context) {
	s.sandbox.Kill()
	report := s.guards.Stop()
	if s.outcome.Opened, s.exposed = report.Opened, report.Exposed; report.Err != nil {
		s.end(ExitRefused, report.Err)
	}
	if s.stopServingAgent != nil {
		s.stopServingAgent()
	}
	if s.finishTracing != nil {
		s.finishTracing()
	}
	if s.stopListening != nil {
		s.stopListening()
	}
	if s.proxy != nil {
		s.closeProxy(ctx)
	}
}

func (s *supervisor) proxyConfig() netproxy.Config {
	config := s.Plan.ProxyConfig()
	config.OnNotice = s.notice
	config.HasApprovalPage = func(port uint16) bool { return web.UsesPort(s.Plan.Policy.Dirs.Data, port) }
	if s.asker != nil {
		config.Asker = s.asker
	}
	config.OnRefusal = func(refusal netproxy.Refusal) {
		s.refusals = append(s.refusals, refusal)
		if s.tracer != nil {
			s.tracer.Refused(refusal)
		}
		if s.streams.OnRefusal != nil {
			s.streams.OnRefusal(refusal)
		}
	}
	return config
}

// supervise returns when the command has ended, or has to be killed.
func (s *supervisor) supervise(ctx context.Context) {
	const grace = 2 * time.Second // between SIGTERM and SIGKILL
	var timeout, kill <-chan time.Time
	var signals <-chan os.Signal
	limit, cancelled, conn := s.Plan.Policy.Limits.Timeout.Value, ctx.Done(), s.sandbox.Pid1()
	if limit > 0 {
		timeout = time.After(limit)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit) // for a question that is open at that time
		defer cancel()
	}
	if s.job != nil {
		signals = s.job.Signals
	}
	terminate := func() {
		conn.Signal(unix.SIGTERM, pid1.Everyone)
		conn.Signal(unix.SIGCONT, pid1.Everyone)
		timeout, cancelled, kill = nil, nil, time.After(grace)
	}
	for {
		select {
		case event, open := <-conn.Events():
			if !open {
				s.end(exitSignalBase+int(unix.SIGKILL), errors.New("the sandbox was killed"))
			}
			if !open || s.handle(event) {
				return
			}
		case caught := <-signals:
			s.job.Forward(caught.(syscall.Signal))
		case turn := <-s.questionTurns():
			turn(ctx)
		case <-timeout:
			s.end(exitTimeout, ui.Hint(fmt.Errorf("timed out after %v", limit), "allow more time with --timeout"))
			terminate()
		case <-cancelled:
			terminate()
		case <-kill:
			s.end(exitSignalBase+int(unix.SIGKILL), nil)
			return
		case <-s.guards.Failed:
			return
		}
	}
}

// handle reports whether the event ends the run.
func (s *supervisor) handle(event pid1.Event) (over bool) {
	switch {
	case event.Listener != nil:
		err := s.startListening(os.NewFile(uintptr(*event.Listener), "seccomp listener"))
		if err != nil {
			s.end(ExitRefused, err)
		}
		return err != nil
	case event.Stopped != 0:
		if s.job != nil {
			s.job.Stopped(event.Stopped)
		}
		return false
	case event.Detached:
		if s.job != nil {
			s.job.Detached()
		}
		return false
	case event.SetupError != nil:
		s.end(ExitRefused, ui.Hint(fmt.Errorf("the kernel refused one of the sandbox's protections: %w", event.SetupError),
			"`paddock check` tries each protection"))
	case event.ExecError != nil:
		s.end(execFailure(s.Plan.Policy.Command[0], event.ExecError))
	case event.Ended.Signaled():
		if event.Ended.Signal() == unix.SIGINT {
			s.outcome.Interrupt = func() {}
		}
		s.end(exitSignalBase+int(event.Ended.Signal()), nil)
	default:
		s.end(event.Ended.ExitStatus(), nil)
	}
	return true
}

// end records how the run ended, unless paddock had already decided that.
func (s *supervisor) end(code int, reason error) {
	if s.outcome.Reason == nil {
		s.outcome.Code, s.outcome.Reason = code, reason
	}
}

func execFailure(program string, err error) (code int, reason error) {
	if errors.Is(err, unix.ENOENT) {
		return exitNotFound, ui.Hint(fmt.Errorf("%s: command not found", program),
			"if it, or its interpreter, is installed where the sandbox cannot see, show that with --ro DIR")
	}
	return exitNotExecutable, fmt.Errorf("%s: cannot execute: %w", program, err)
}
