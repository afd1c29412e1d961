package run

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// closeProxy waits while the proxy delivers what the command sent before it ended. If some of that is lost, the run fails.
func (s *supervisor) closeProxy(ctx context.Context) {
	delivering, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	done := make(chan error, 1)
	go func() { done <- s.proxy.Shutdown(delivering) }()

	// For the first second nothing cuts the delivery short, so that a command which was told to stop has its last word.
	var signals <-chan os.Signal
	var cancelled <-chan struct{}
	var timeout <-chan time.Time
	for slow := time.After(time.Second); ; {
		select {
		case err := <-done:
			if err != nil {
				s.end(cmp.Or(s.outcome.Code, ExitRefused), err)
			}
			s.outcome.DeadPorts, s.outcome.HangUps = s.proxy.DeadPorts(), s.proxy.HangUps()
			return
		case <-slow:
			if s.outcome.Reason != nil || s.outcome.Interrupt != nil {
				giveUp()
				continue
			}
			if cancelled = ctx.Done(); s.job != nil {
				s.job.Detached() // so that Ctrl-C reaches paddock
				signals = s.job.Signals
			}
			s.notice("the command has ended; still delivering what it sent")
			if limit := s.Plan.Policy.Limits.Timeout.Value; limit > 0 {
				timeout = time.After(limit - time.Since(s.started))
			}
		case caught := <-signals:
			if caught == unix.SIGINT || caught == unix.SIGTERM || caught == unix.SIGHUP || caught == unix.SIGQUIT {
				giveUp()
			}
		case <-cancelled:
			cancelled = nil
			giveUp()
		case <-timeout:
			giveUp()
		}
	}
}
