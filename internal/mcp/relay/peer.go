package relay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
)

const maxOpen = 10_000

// flight is a request that has no answer yet.
type flight struct {
	from         *peer
	id           jsonrpc.ID
	method, tool string
	withdraw     chan struct{} // of a held request; closed when its sender cancels it

	// These are set before the request is forwarded.
	callID      string // in the audit
	approved    bool   // callID is also its id in the queue
	detached    bool   // it runs under the relay's own id, its sender having been told that it is pending
	progress    string // the progress token of a detached request
	fingerprint fingerprint
	started     time.Time
}

func (f *flight) outcome(outcome audit.Outcome) audit.Record {
	return audit.Record{Call: f.callID, Tool: f.tool, Outcome: outcome, Millis: time.Since(f.started).Seconds() * 1000}
}

// peer is the client or the server.
type peer struct {
	name   string
	other  *peer
	parser jsonrpc.Parser // only for the goroutine that listens to it

	writing sync.Mutex
	out     io.Writer
	queued  chan []byte // replies, for a peer that may not be reading

	mu        sync.Mutex
	held      map[jsonrpc.ID]*flight // its requests that the other side has not seen, and so cannot answer
	forwarded map[jsonrpc.ID]*flight
	muted     map[string]bool // its progress tokens that it has forgotten

	lateAnswers recentIDs // its cancelled requests
}

func newPeers(toClient, toServer io.Writer) (client, server *peer) {
	newPeer := func(name string, out io.Writer) *peer {
		return &peer{name: name, out: out, held: map[jsonrpc.ID]*flight{}, forwarded: map[jsonrpc.ID]*flight{}, muted: map[string]bool{}}
	}
	client, server = newPeer("client", toClient), newPeer("server", toServer)
	client.other, server.other = server, client
	server.queued = make(chan []byte, serverRecordsPerMinute)
	return client, server
}

// send writes a message, if there is one. A peer that has gone is noticed by whoever reads from it.
func (p *peer) send(message []byte) {
	if len(message) == 0 {
		return
	}
	if message[len(message)-1] != '\n' {
		message = append(slices.Clip(message), '\n')
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	_, _ = p.out.Write(message)
}

// reply never waits for a server, which may itself be waiting for the relay to read.
func (p *peer) reply(message []byte) {
	if p.queued == nil || message == nil {
		p.send(message)
		return
	}
	select {
	case p.queued <- message:
		go func() { p.send(<-p.queued) }()
	default:
	}
}

// checkRoom refuses an id that is in use, since its answer could be taken for the other's.
func (p *peer) checkRoom(id jsonrpc.ID) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[id] != nil || p.forwarded[id] != nil {
		return errors.New("its id is that of a request that is still open")
	}
	if len(p.forwarded) >= maxOpen {
		return fmt.Errorf("%d requests are already open, which is the limit", maxOpen)
	}
	return nil
}

func (p *peer) addHeld(f *flight) {
	f.withdraw = make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[f.id] = f
}

// release reports whether a held request's sender still waits for an answer.
func (p *peer) release(f *flight) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.held[f.id] == f
	if waiting {
		delete(p.held, f.id)
	}
	return waiting
}

// launch notes that a request is about to be forwarded. It fails for a held one that was cancelled meanwhile.
func (p *peer) launch(f *flight) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if f.withdraw != nil && p.held[f.id] != f {
		return false
	}
	delete(p.held, f.id)
	f.started, p.forwarded[f.id] = time.Now(), f
	if f.progress != "" {
		p.muted[f.progress] = true
	}
	return true
}

// withdraw reports whether the request was only held, so that the other side need not hear of its cancellation.
func (p *peer) withdraw(id jsonrpc.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.held[id]
	if f != nil {
		delete(p.held, id)
		close(f.withdraw)
	}
	return f != nil
}

func (p *peer) isOpen(id jsonrpc.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held[id] != nil || p.forwarded[id] != nil
}

// awaitsAnswer leaves out subscriptions, which stay open for as long as the connection does.
func (p *peer) awaitsAnswer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, f := range p.forwarded {
		if f.method != "subscriptions/listen" {
			return true
		}
	}
	return false
}

// take closes a forwarded request.
func (p *peer) take(id jsonrpc.ID) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.forwarded[id]
	if f != nil {
		delete(p.forwarded, id)
		delete(p.muted, f.progress)
	}
	return f
}

func (p *peer) takeAll() []*flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	flights := slices.Collect(maps.Values(p.forwarded))
	for _, f := range p.held {
		flights = append(flights, &flight{id: f.id})
		close(f.withdraw)
	}
	clear(p.held)
	clear(p.forwarded)
	return flights
}

func (p *peer) isMuted(token string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.muted[token]
}
