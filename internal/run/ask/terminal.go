package ask

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/launch/jobctl"
	"paddock/internal/ui"
	"paddock/netproxy"
)

// plainText undoes what a command could leave behind to hide or garble a question: an unfinished escape sequence,
// colours, and another character set. It then starts a clean line.
const plainText = "\x18\x1b\\\x1b[0m\x0f\x1b(B\r\n\x1b[J"

var errGranted = errors.New("allowed " + byAllow)

// onTerminal asks on the terminal, or through the queue if a full-screen program has that.
func (a *Asker) onTerminal(ctx context.Context, question *netproxy.Question, connection approval.Connection) (approval.Answer, error) {
	for {
		var answer approval.Answer
		var err error
		done := make(chan struct{})
		turn := func(run context.Context) {
			defer close(done)
			if ctx.Err() == nil {
				answer, err = a.takeTurn(run, question, connection)
			}
		}
		select {
		case a.Turns <- turn:
			<-done
		case <-ctx.Done():
		}
		switch {
		case errors.Is(err, jobctl.ErrBackground):
			return unasked, nil
		case errors.Is(err, jobctl.ErrFullScreen):
			fmt.Fprint(os.Stderr, "\a") // the one signal that does not spoil its screen
			return a.inQueue(ctx, question, connection)
		case errors.Is(err, jobctl.ErrSuspended):
			// The command and paddock stop in this time. After `fg` the question comes again.
			const suspending = 500 * time.Millisecond
			time.Sleep(suspending)
		default:
			return answer, err
		}
	}
}

// takeTurn stops the command for one question, and records the question and its end.
func (a *Asker) takeTurn(ctx context.Context, question *netproxy.Question, connection approval.Connection) (approval.Answer, error) {
	if a.refusesAll {
		return approval.NoToAll, nil
	}
	pause, err := a.job.Pause()
	if err != nil {
		return unasked, err
	}
	defer pause.Resume()
	log, err := a.openLog()
	if err != nil {
		return unasked, err
	}
	id := log.NewCallID()
	if err := log.Write(connection.Record(id, audit.Confirm, strings.Join(connection.Warnings, " "))); err != nil {
		return unasked, err
	}
	ctx, cancel := context.WithTimeout(ctx, a.wait)
	defer cancel()
	ctx, end := context.WithCancelCause(ctx)
	defer a.whenGranted(question, func() { end(errGranted) })()

	show(connection)
	answer, err := readAnswer(ctx, pause, connection, a.wait)
	decision, reason := answer.Decision(), answer.Logged("on the terminal")
	if err != nil {
		fmt.Fprintln(os.Stderr)
		answer, decision, reason = withoutAnswer(ctx, err)
		ui.Say("%s: %s", connection.Target, reason)
	}
	a.refusesAll = answer == approval.NoToAll
	if err := log.Write(connection.Record(id, decision, reason)); err != nil {
		return unasked, err
	}
	if errors.Is(err, jobctl.ErrSuspended) {
		return unasked, err
	}
	return answer, nil
}

// withoutAnswer says what becomes of a question whose reading ended with err.
func withoutAnswer(ctx context.Context, err error) (answer approval.Answer, decision audit.Decision, reason string) {
	switch {
	case errors.Is(context.Cause(ctx), errGranted):
		return approval.ThisRun, audit.Approved, approval.ThisRun.Logged(byAllow)
	case errors.Is(err, context.DeadlineExceeded):
		return approval.No, audit.Expired, "no answer came in time, which means no"
	case errors.Is(err, jobctl.ErrSuspended):
		return unasked, audit.Cancelled, "the question comes again in the foreground"
	case errors.Is(err, jobctl.ErrDisturbed):
		return approval.NoToAll, audit.Cancelled, "refused, with all the rest: " + err.Error()
	}
	return approval.NoToAll, audit.Cancelled, "refused, with all the rest"
}

func show(connection approval.Connection) {
	if os.Getenv("TERM") == "dumb" {
		fmt.Fprintln(os.Stderr)
	} else {
		fmt.Fprint(os.Stderr, plainText)
	}
	ui.Say("%s", connection.Sentence())
	for _, warning := range connection.Warnings {
		ui.Say("  %s", warning)
	}
	ui.Say("  y  yes, for this run    n  no    q  no to this and all the rest")
	if connection.Remember != "" {
		ui.Say("  a  always               v  never    (for %s)", connection.Remember)
	}
}

func readAnswer(ctx context.Context, pause *jobctl.Pause, connection approval.Connection, wait time.Duration) (approval.Answer, error) {
	letters := "y/N/q"
	if connection.Remember != "" {
		letters = "y/a/N/v/q"
	}
	for {
		fmt.Fprintf(os.Stderr, "paddock: allow it? (question %d of at most %d; no after %v) [%s] ", connection.Number, connection.Limit, wait, letters)
		line, err := pause.ReadLine(ctx)
		if err != nil {
			return unasked, err
		}
		if answer := parseAnswer(line); answer != unasked && (!answer.IsStored() || connection.Remember != "") {
			return answer, nil
		}
	}
}

func parseAnswer(line string) approval.Answer {
	switch strings.ToLower(strings.TrimSpace(line)) {
	case "y", "yes":
		return approval.ThisRun
	case "a", "always":
		return approval.Always
	case "", "n", "no":
		return approval.No
	case "v", "never":
		return approval.Never
	case "q":
		return approval.NoToAll
	}
	return unasked
}
