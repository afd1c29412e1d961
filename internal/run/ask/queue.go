package ask

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"paddock/internal/approval"
	"paddock/internal/approval/web"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
)

// inQueue asks through the approval queue. The request ends with this process, even if that is killed.
func (a *Asker) inQueue(ctx context.Context, question *netproxy.Question, connection approval.Connection) (approval.Answer, error) {
	queue, err := a.openQueue()
	if err != nil {
		return unasked, err
	}
	id, ticket, err := queue.HoldConnection(connection, a.wait)
	if err != nil {
		return unasked, err
	}
	// Without --ask page, the question is here because a full-screen program has the terminal.
	// A user who is signing in waits for the browser, so a line on the screen does less harm than silence.
	if connection.Link != "" {
		fmt.Fprint(os.Stderr, "\r\n")
		ui.Say("the command wants to open a page of %s in your browser; to decide, run `paddock allow --waiting` in another terminal", connection.Target)
	} else if a.plan.Policy.Ask.Value == profiles.AskPage {
		ui.Say("the connection to %s waits up to %v for your answer; `paddock allow --waiting` shows the question, and this allows it: %s",
			connection.Target, a.wait, cmp.Or(connection.Allow, "paddock mcp approve "+id))
	}
	defer a.whenGranted(question, func() { _, _ = queue.AnswerConnection(id, byAllow, approval.ThisRun) })()
	defer context.AfterFunc(ctx, func() { _ = ticket.Cancel() })()
	request, err := ticket.Wait(context.WithoutCancel(ctx))
	if err == nil && request.State == approval.Running {
		err = ticket.Finish(nil)
	}
	return request.Answer(), err
}

// openQueue also starts the approval page, which stays until the run ends so that an open tab stays signed in.
func (a *Asker) openQueue() (*approval.Queue, error) {
	log, err := a.openLog()
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.queue != nil {
		return a.queue, nil
	}
	dir := a.plan.Policy.Dirs.Data
	if a.queue, err = approval.Open(dir, log); err != nil {
		return nil, err
	}
	if a.page, err = web.Start(dir, log); err != nil {
		ui.PrintError(err) // `paddock allow` can still answer
	}
	return a.queue, nil
}
