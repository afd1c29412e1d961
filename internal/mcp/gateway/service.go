package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"paddock/internal/approval"
	"paddock/internal/approval/web"
	"paddock/internal/audit"
	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/scanner/secrets"
)

// serviceConfig describes the server that a service works for.
type serviceConfig struct {
	DataDir     string
	Name        string
	Command     string         // see Config.commandLine
	PinsKey     string         // "" for no pins
	Policy      *policy.Policy // the first one
	ConfirmWait time.Duration
	ServesPage  bool // serve the approval page, once the policy confirms anything
	// RealFile returns the file on this machine that the server means by a path, or "". It may be nil.
	RealFile func(path string) string
	Log      *audit.Log
}

// service is what the supervisor does for one relay: it writes audit records, keeps the pins, queues calls for approval
// and runs the gateway tools. It implements relay.Supervisor. The relay may have been taken over, so service never lets
// it say which server it speaks for.
type service struct {
	config   serviceConfig
	instance string
	ctx      context.Context // ends with Close
	stop     context.CancelFunc

	policy  atomic.Pointer[policy.Policy]
	page    atomic.Pointer[web.Server]
	watched watchedFiles

	listing sync.Mutex // held by list_audit, so that many calls at once do not each open the database

	mu      sync.Mutex
	queue   *approval.Queue             // nil until it is needed
	tickets map[string]*approval.Ticket // of the calls that the relay owns, by id
	busy    sync.WaitGroup              // users of queue
}

// newService does not open the database. That happens at the first call that needs the queue, which many servers never
// make.
func newService(config serviceConfig) *service {
	ctx, stop := context.WithCancel(context.Background())
	s := &service{config: config, instance: audit.InstanceOf(secrets.Mask(config.Command)), ctx: ctx, stop: stop, tickets: map[string]*approval.Ticket{}}
	s.policy.Store(config.Policy)
	return s
}

// servePageFor starts the approval page, if a policy needs it and it is not running yet.
func (s *service) servePageFor(rules *policy.Policy) error {
	if !s.config.ServesPage || !rules.Confirms() || s.page.Load() != nil {
		return nil
	}
	_ = approval.EraseLeftovers(s.config.DataDir, s.config.Log) // a damaged queue is reported by the first call that needs it
	page, err := web.Start(s.config.DataDir, s.config.Log)
	s.page.Store(page)
	return err
}

// pageURL has no token in it. It is "" if there is no page.
func (s *service) pageURL() string {
	if page := s.page.Load(); page != nil {
		return page.URL()
	}
	return ""
}

// Close ends the calls that still wait, as orphaned.
func (s *service) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.busy.Wait()
	s.watched.mu.Lock() // waits for AwaitChange, which may be starting the page
	defer s.watched.mu.Unlock()
	if page := s.page.Load(); page != nil {
		defer page.Close()
	}
	if s.queue == nil {
		return nil
	}
	return s.queue.Close()
}

// Write adds records to the audit log, under this server's name.
func (s *service) Write(records ...audit.Record) error {
	for i := range records {
		records[i].Server, records[i].Instance = s.config.Name, s.instance
	}
	return s.config.Log.Write(records...)
}

// withQueue calls use with the approval queue, which it opens the first time. Close waits for use to return.
func (s *service) withQueue(use func(*approval.Queue) error) error {
	s.mu.Lock()
	err := s.ctx.Err()
	if err == nil && s.queue == nil {
		s.queue, err = approval.Open(s.config.DataDir, s.config.Log)
	}
	if err != nil {
		s.mu.Unlock()
		return err
	}
	queue := s.queue
	s.busy.Add(1)
	s.mu.Unlock()
	defer s.busy.Done()
	return use(queue)
}

func (s *service) withTicket(id string, use func(*approval.Ticket) error) error {
	s.mu.Lock()
	ticket := s.tickets[id]
	s.mu.Unlock()
	if ticket == nil {
		return errNoTicket
	}
	return s.withQueue(func(*approval.Queue) error { return use(ticket) })
}

var errNoTicket = errors.New("this relay does not hold that call")

func (s *service) dropTicket(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.tickets, id)
}

func statusOf(request approval.Request) relay.Status {
	return relay.Status{ID: request.ID, State: request.State, Text: request.Explain(), Response: request.Result}
}

func (s *service) CheckPins(tools []json.RawMessage) ([]string, error) {
	if s.config.PinsKey == "" {
		return nil, nil
	}
	return pins.Of(s.config.DataDir, s.config.PinsKey).Check(tools)
}

func (s *service) Hold(call approval.Call) (held relay.Held, err error) {
	s.mu.Lock()
	count := len(s.tickets)
	s.mu.Unlock()
	// A ticket is dropped when its call ends. A hostile relay could queue and cancel calls without ever waiting for that.
	if count >= maxOpenRequests {
		return held, fmt.Errorf("the relay holds %d calls, which is the limit", count)
	}
	call.Server, call.Command = s.config.Name, s.config.Command
	if call.Context, err = s.contextOf(call); err != nil {
		return held, err
	}
	err = s.withQueue(func(queue *approval.Queue) error {
		if held.Standing, err = s.standingApproval(queue, call); held.Standing != "" || err != nil {
			return err
		}
		request, ticket, err := queue.Hold(call)
		held = relay.Held{Status: s.withPageURL(statusOf(request)), Owned: ticket != nil}
		if ticket != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.tickets[request.ID] = ticket
		}
		return err
	})
	return held, err
}

func (s *service) withPageURL(status relay.Status) relay.Status {
	if status.State == approval.Pending && s.pageURL() != "" {
		status.Text += fmt.Sprintf(" The user can decide at %s.", s.pageURL())
	}
	return status
}

func (s *service) Claim(id string) (status relay.Status, err error) {
	err = s.withTicket(id, func(ticket *approval.Ticket) error {
		request, err := ticket.Wait(s.ctx)
		status = statusOf(request)
		return err
	})
	if status.State != approval.Running {
		s.dropTicket(id)
	}
	return status, err
}

func (s *service) Cancel(id string) error {
	if err := s.withTicket(id, (*approval.Ticket).Cancel); !errors.Is(err, errNoTicket) {
		return err
	}
	return nil // the call has just ended, so there is nothing to cancel
}

func (s *service) Finish(answer relay.Answer) error {
	defer s.dropTicket(answer.ID)
	err := s.withTicket(answer.ID, func(ticket *approval.Ticket) error { return ticket.Finish(answer.Response) })
	if err == nil && answer.Collected {
		err = s.Collect(answer.ID)
	}
	return err
}

func (s *service) Await(id string) (relay.Status, error) {
	request, err := s.await(id)
	return s.withPageURL(statusOf(request)), err
}

func (s *service) await(id string) (request approval.Request, err error) {
	err = s.withQueue(func(queue *approval.Queue) error {
		if request, err = s.get(queue, id); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(s.ctx, s.config.ConfirmWait)
		defer cancel()
		request, err = queue.Await(ctx, id)
		return err
	})
	return request, err
}

func (s *service) Collect(id string) error {
	return s.withQueue(func(queue *approval.Queue) error {
		if _, err := s.get(queue, id); err != nil {
			return err
		}
		return queue.Collect(id)
	})
}
