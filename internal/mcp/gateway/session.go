package gateway

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/audit"
	"paddock/internal/progress"
	"paddock/internal/run"
	"paddock/internal/ui"
	"paddock/netproxy"
)

const (
	exitKilled     = 128 + int(unix.SIGKILL)
	exitTerminated = 128 + int(unix.SIGTERM)
	exitBrokenPipe = 128 + int(unix.SIGPIPE)
	// grace is how long the server may go on after the client has closed stdin. It then gets SIGTERM, and as long again
	// before SIGKILL. The official TypeScript SDK gives a server the same times.
	grace = 2 * time.Second
)

// session runs the two sandboxes. When either ends, it stops the other.
type session struct {
	Config
	runs    runs
	channel *channel
	service *service
}

func (s session) run(ctx context.Context) (code int, err error) {
	serverCtx, stopServer := context.WithCancel(ctx)
	defer stopServer()
	relayCtx, stopRelay := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRelay()

	var relayed run.Outcome
	var relayErr error
	var running sync.WaitGroup
	running.Go(func() {
		defer stopServer()
		relayed, relayErr = s.runRelay(relayCtx)
	})
	served, serverErr := s.runServer(serverCtx)
	stopped := serverCtx.Err() != nil
	// The supervisor has kept the server's pipes open until now. Otherwise the relay could see the server's output end
	// and exit before runServer returns, and would look like the cause.
	s.channel.serverStdin.Close()
	s.channel.serverStdout.Close()
	// The relay ends by itself, once the client has read the server's last output or has stopped reading.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, stopRelay) })()
	running.Wait()

	switch err := cmp.Or(serverErr, relayErr); {
	case err != nil:
		return 0, err
	case ctx.Err() != nil:
		return served.Code, nil
	case relayed.Code != 0 && relayed.Code != exitBrokenPipe:
		return run.ExitRefused, cmp.Or(relayed.Reason, fmt.Errorf("the relay ended with exit code %d", relayed.Code))
	case stopped && served.Reason == nil && (served.Code == exitTerminated || served.Code == exitKilled):
		return 0, nil // the client left, and the server had to be stopped
	case served.Code != 0 && served.Reason == nil && !stopped:
		return served.Code, s.explain(served.Code)
	}
	return served.Code, nil
}

func (s session) explain(code int) error {
	err := fmt.Errorf("the server %s ended with exit code %d", s.name(), code)
	if path, grant := ungrantedArgument(s.runs.server.Plan); path != "" {
		return ui.Hint(err, "it cannot see %s; grant that with --ro %s, or --rw", path, ui.Quote(grant))
	}
	return err
}

func (s session) runRelay(ctx context.Context) (run.Outcome, error) {
	defer s.channel.relaySocket.Close()
	return s.runs.relay.Execute(ctx, run.Streams{ExtraFiles: []*os.File{s.channel.relaySocket}})
}

func (s session) runServer(ctx context.Context) (run.Outcome, error) {
	// The server's stderr goes through a pipe. If it inherited paddock's, it could reopen that through /proc/self/fd
	// and read the client's log file or the terminal.
	fromServer, stderr, err := os.Pipe()
	if err != nil {
		return run.Outcome{}, err
	}
	copied, output := make(chan struct{}), &progress.Writer{To: os.Stderr}
	go func() {
		defer close(copied)
		defer fromServer.Close()
		_, _ = io.Copy(output, fromServer)
	}()
	defer func() {
		stderr.Close()
		stallLimit := progress.StallLimit
		if ctx.Err() != nil { // the client is leaving, and many never read stderr
			stallLimit = grace
		}
		_, _ = output.Wait(copied, grace, stallLimit) // stderr is the only place to report that
	}()
	return s.runs.server.Execute(ctx, run.Streams{
		Stdin: s.channel.serverStdin, Stdout: s.channel.serverStdout, Stderr: stderr, OnRefusal: s.reportBlocked,
	})
}

func (s session) reportBlocked(refusal netproxy.Refusal) {
	ui.Say("%s: %s", s.name(), refusal)
	if err := s.service.Write(audit.Record{Decision: audit.Blocked, Reason: refusal.String()}); err != nil {
		ui.Say("%v", err)
	}
}
