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
	"paddock/internal/run"
	"paddock/internal/ui"
	"paddock/netproxy"
)

const (
	exitKilled     = 128 + int(unix.SIGKILL)
	exitTerminated = 128 + int(unix.SIGTERM)
	exitBrokenPipe = 128 + int(unix.SIGPIPE)
	// grace follows the client's end. A sandbox that is stopped gets one second more, and all must be over in two.
	grace = 750 * time.Millisecond
	// drainTime is how long a client may take to read what an ended server had still said.
	drainTime = 10 * grace
)

// session is the life of the two sandboxes. Whichever ends first takes the other with it.
type session struct {
	Config
	runs    runs
	outside *Outside
	desk    *Desk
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
	stopped, drain := serverCtx.Err() != nil, drainTime
	if stopped {
		drain = grace
	}
	// Not before, or the relay could end first and be taken for the cause.
	s.outside.ServerStdin.Close()
	s.outside.ServerStdout.Close()
	defer time.AfterFunc(drain, stopRelay).Stop()
	running.Wait()

	switch err := cmp.Or(serverErr, relayErr); {
	case err != nil:
		return 0, err
	case ctx.Err() != nil:
		return served.Code, nil
	case stopped && relayed.Code != 0 && relayed.Code != exitBrokenPipe:
		return run.ExitRefused, cmp.Or(relayed.Reason, fmt.Errorf("the relay ended with exit code %d", relayed.Code))
	case stopped && (served.Code == exitTerminated || served.Code == exitKilled):
		return 0, nil // the client left, and the server did not follow by itself
	case served.Code != 0 && served.Reason == nil && !stopped:
		return served.Code, s.explain(served.Code)
	}
	return served.Code, nil
}

func (s session) explain(code int) error {
	err := fmt.Errorf("the server %s ended with exit code %d", s.name(), code)
	if path, grant := unseenArgument(s.runs.server.Plan); path != "" {
		return ui.Hint(err, "it cannot see %s; grant that with --ro %s, or --rw", path, ui.Quote(grant))
	}
	return err
}

func (s session) runRelay(ctx context.Context) (run.Outcome, error) {
	defer s.outside.RelaySocket.Close()
	return s.runs.relay.Execute(ctx, run.Streams{ExtraFiles: []*os.File{s.outside.RelaySocket}})
}

func (s session) runServer(ctx context.Context) (run.Outcome, error) {
	// Given the client's own stderr, the server could open it again to read a log or a terminal.
	fromServer, stderr, err := os.Pipe()
	if err != nil {
		return run.Outcome{}, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer fromServer.Close()
		_, _ = io.Copy(struct{ io.Writer }{os.Stderr}, struct{ io.Reader }{fromServer}) // plainly, with no splice
	}()
	defer func() {
		stderr.Close()
		select {
		case <-copied:
		case <-time.After(grace): // nobody reads paddock's stderr
		}
	}()
	return s.runs.server.Execute(ctx, run.Streams{
		Stdin: s.outside.ServerStdin, Stdout: s.outside.ServerStdout, Stderr: stderr, OnRefusal: s.reportBlocked,
	})
}

func (s session) reportBlocked(refusal netproxy.Refusal) {
	ui.Say("%s: %s", s.name(), refusal)
	if err := s.desk.Write(audit.Record{Decision: audit.Blocked, Reason: refusal.String()}); err != nil {
		ui.Say("%v", err)
	}
}
