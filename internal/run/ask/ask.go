// Package ask puts the proxy's questions to the user: on the terminal (terminal.go) or through the approval queue
// (queue.go). It words them (wording.go), records them in the audit, and stores the answers "always" and "never".
// Nothing is opened until the first question.
package ask

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/approval"
	"paddock/internal/approval/web"
	"paddock/internal/audit"
	"paddock/internal/launch/jobctl"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/sandbox"
)

const (
	defaultWait = 30 * time.Second
	// grantInterval is how often an open question looks for a `paddock allow` that answers it.
	grantInterval = 100 * time.Millisecond
	byAllow       = "with paddock allow"
)

// Asker asks for one run. It is a netproxy.Asker.
type Asker struct {
	plan *sandbox.Plan
	job  *jobctl.Job // nil in the background
	wait time.Duration
	// Turns delivers each use of the terminal. The supervisor calls it between its own uses of the Job, with a context
	// that ends when the run must.
	Turns chan func(context.Context)
	// refusesAll keeps a question that already waits for its turn from following "no to all". Only turns touch it.
	refusesAll bool
	links      atomic.Int32 // how many the run has asked to open

	mu    sync.Mutex
	log   *audit.Log
	queue *approval.Queue
	page  *web.Server
}

// New returns the Asker of a run. The caller must Close it after the proxy.
func New(plan *sandbox.Plan, job *jobctl.Job) *Asker {
	a := &Asker{plan: plan, job: job, wait: plan.Policy.AskWait.Value, Turns: make(chan func(context.Context))}
	if a.wait == 0 {
		a.wait = defaultWait
	}
	return a
}

// Granted returns the user's grants as they are now.
func (a *Asker) Granted() []netproxy.Rule { return a.plan.Policy.GrantedHosts() }

// Ask asks one question. If that fails, it says why and refuses.
func (a *Asker) Ask(ctx context.Context, question netproxy.Question) netproxy.Answer {
	connection := describe(a.plan, question)
	answer, err := a.put(ctx, &question, connection)
	if err != nil {
		ui.PrintError(ui.Hint(err, "so the connection to %s is refused", connection.Target))
		return netproxy.No
	}
	if answer.IsStored() {
		if err := a.plan.Policy.RememberAnswer(question, answer.Allows()); err != nil {
			ui.PrintError(ui.Hint(err, "the answer about %s holds only for this run", connection.Target))
		}
	}
	switch {
	case answer.Allows():
		return netproxy.Yes
	case answer == approval.NoToAll:
		return netproxy.NoToAll
	case answer == unasked:
		return netproxy.Unasked
	}
	return netproxy.No
}

// put asks where the policy says. question is nil if no grant can answer it.
func (a *Asker) put(ctx context.Context, question *netproxy.Question, connection approval.Connection) (approval.Answer, error) {
	if a.plan.Policy.Ask.Value == profiles.AskPage {
		return a.inQueue(ctx, question, connection)
	}
	return a.onTerminal(ctx, question, connection)
}

// unasked is the answer when no question could be shown.
const unasked approval.Answer = ""

// whenGranted calls granted if the user allows the connection from another terminal before stop is called.
func (a *Asker) whenGranted(question *netproxy.Question, granted func()) (stop func()) {
	if question == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var polling sync.WaitGroup
	polling.Go(func() {
		for !question.AnsweredBy(a.Granted()) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(grantInterval):
			}
		}
		granted()
	})
	return func() { cancel(); polling.Wait() }
}

func (a *Asker) openLog() (log *audit.Log, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.log == nil {
		a.log, err = audit.Open(a.plan.Policy.Dirs.Data)
	}
	return a.log, err
}

// Close stops serving the approval page, and closes what the questions opened.
func (a *Asker) Close() {
	if a.page != nil {
		a.page.Close()
	}
	if a.queue != nil {
		a.queue.Close()
	}
	if a.log != nil {
		a.log.Close()
	}
}
