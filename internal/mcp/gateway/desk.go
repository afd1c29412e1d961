// This file does, outside the sandbox, what one relay asks for: it keeps the pins, queues calls for approval and
// runs the gateway tools.

package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/scanner/secrets"
)

// DeskConfig says whom a Desk serves.
type DeskConfig struct {
	DataDir     string
	Name        string
	Scope       string     // tells two servers of one name apart
	Pins        *pins.Pins // nil for none
	Policy      *policy.Policy
	ConfirmWait time.Duration
	PageURL     string // without the token; "" when the policy confirms nothing
	Log         *audit.Log
}

// Desk is a relay.Supervisor.
type Desk struct {
	config   DeskConfig
	instance string
	ctx      context.Context // ends with Close
	stop     context.CancelFunc

	listing sync.Mutex // held by list_audit, so that many calls at once do not each open the database

	mu      sync.Mutex
	queue   *approval.Queue // nil until it is needed
	tickets map[string]*approval.Ticket
	busy    sync.WaitGroup // users of queue
}

// NewDesk opens nothing: a server whose calls are never held never touches the database.
func NewDesk(config DeskConfig) *Desk {
	ctx, stop := context.WithCancel(context.Background())
	return &Desk{config: config, instance: audit.InstanceOf(secrets.Mask(config.Scope)), ctx: ctx, stop: stop, tickets: map[string]*approval.Ticket{}}
}

// Close orphans the calls that still wait.
func (d *Desk) Close() error {
	d.mu.Lock()
	d.stop()
	d.mu.Unlock()
	d.busy.Wait()
	if d.queue == nil {
		return nil
	}
	return d.queue.Close()
}

// Write records for this server, whatever name the relay gave.
func (d *Desk) Write(records ...audit.Record) error {
	for i := range records {
		records[i].Server, records[i].Instance = d.config.Name, d.instance
	}
	return d.config.Log.Write(records...)
}

func (d *Desk) withQueue(use func(*approval.Queue) error) error {
	d.mu.Lock()
	err := d.ctx.Err()
	if err == nil && d.queue == nil {
		d.queue, err = approval.Open(d.config.DataDir, d.config.Log)
	}
	if err != nil {
		d.mu.Unlock()
		return err
	}
	queue := d.queue
	d.busy.Add(1)
	d.mu.Unlock()
	defer d.busy.Done()
	return use(queue)
}

func (d *Desk) withTicket(id string, use func(*approval.Ticket) error) error {
	d.mu.Lock()
	ticket := d.tickets[id]
	d.mu.Unlock()
	if ticket == nil {
		return errNoTicket
	}
	return d.withQueue(func(*approval.Queue) error { return use(ticket) })
}

var errNoTicket = errors.New("this relay does not hold that call")

func (d *Desk) dropTicket(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.tickets, id)
}

func statusOf(request approval.Request) relay.Status {
	return relay.Status{ID: request.ID, State: request.State, Text: request.Explain(), Response: request.Result}
}

// Pin implements relay.Supervisor, as do the methods below.
func (d *Desk) Pin(tools []json.RawMessage) ([]string, error) {
	if d.config.Pins == nil {
		return nil, nil
	}
	return d.config.Pins.Check(tools)
}

func (d *Desk) Hold(call approval.Call) (held relay.Held, err error) {
	d.mu.Lock()
	count := len(d.tickets)
	d.mu.Unlock()
	// A ticket is dropped when its call ends. A hostile relay could queue and cancel calls without ever waiting for that.
	if count >= maxOpenRequests {
		return held, fmt.Errorf("the relay holds %d calls, which is the limit", count)
	}
	call.Server, call.Command = d.config.Name, d.config.Scope
	err = d.withQueue(func(queue *approval.Queue) error {
		request, ticket, err := queue.Hold(call)
		held = relay.Held{Status: d.pointingToPage(statusOf(request)), Owned: ticket != nil}
		if ticket != nil {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.tickets[request.ID] = ticket
		}
		return err
	})
	return held, err
}

func (d *Desk) pointingToPage(status relay.Status) relay.Status {
	if status.State == approval.Pending && d.config.PageURL != "" {
		status.Text += fmt.Sprintf(" The user can decide at %s.", d.config.PageURL)
	}
	return status
}

func (d *Desk) Claim(id string) (status relay.Status, err error) {
	err = d.withTicket(id, func(ticket *approval.Ticket) error {
		request, err := ticket.Wait(d.ctx)
		status = statusOf(request)
		return err
	})
	if status.State != approval.Running {
		d.dropTicket(id)
	}
	return status, err
}

func (d *Desk) Cancel(id string) error {
	if err := d.withTicket(id, (*approval.Ticket).Cancel); !errors.Is(err, errNoTicket) {
		return err
	}
	return nil // it has just ended by itself
}

func (d *Desk) Finish(answer relay.Answer) error {
	defer d.dropTicket(answer.ID)
	err := d.withTicket(answer.ID, func(ticket *approval.Ticket) error { return ticket.Finish(answer.Response) })
	if err == nil && answer.Collected {
		err = d.Collect(answer.ID)
	}
	return err
}

func (d *Desk) Await(id string) (relay.Status, error) {
	request, err := d.await(id)
	return d.pointingToPage(statusOf(request)), err
}

func (d *Desk) await(id string) (request approval.Request, err error) {
	err = d.withQueue(func(queue *approval.Queue) error {
		if request, err = d.get(queue, id); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(d.ctx, d.config.ConfirmWait)
		defer cancel()
		request, err = queue.Await(ctx, id)
		return err
	})
	return request, err
}

func (d *Desk) Collect(id string) error {
	return d.withQueue(func(queue *approval.Queue) error {
		if _, err := d.get(queue, id); err != nil {
			return err
		}
		return queue.Collect(id)
	})
}
