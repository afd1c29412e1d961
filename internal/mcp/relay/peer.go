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

// openRequest is a request that has no answer yet.
type openRequest struct {
	from         *peer
	id           jsonrpc.ID
	method, tool string
	toolResult   bool          // paddock's own answer to it is a tool's result, and not a JSON-RPC error
	followsTools bool          // it is a subscription to changes in the list of tools
	withdraw     chan struct{} // of a held request; closed when its sender cancels it

	// These are set before the request is forwarded.
	callID      string // in the audit
	approved    bool   // callID is also its id in the queue
	detached    bool   // it runs under the relay's own id, its sender having been told that it is pending
	progress    string // the progress token of a detached request
	fingerprint fingerprint
	started     time.Time
}

func (req *openRequest) outcome(outcome audit.Outcome) audit.Record {
	return audit.Record{Call: req.callID, Tool: req.tool, Outcome: outcome, Millis: time.Since(req.started).Seconds() * 1000}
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
	held      map[jsonrpc.ID]*openRequest // its requests that the other side has not seen, and so cannot answer
	forwarded map[jsonrpc.ID]*openRequest
	muted     map[string]bool // the progress tokens of its detached requests, which it no longer knows

	cancelled recentIDs // its cancelled requests, whose late answers are dropped
}

func newPeers(toClient, toServer io.Writer) (client, server *peer) {
	newPeer := func(name string, out io.Writer) *peer {
		return &peer{name: name, out: out, held: map[jsonrpc.ID]*openRequest{}, forwarded: map[jsonrpc.ID]*openRequest{}, muted: map[string]bool{}}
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

// reply sends the relay's own answer. It never blocks on a server, which may itself be blocked until the relay reads
// its output. If too many replies wait for the server, this one is dropped.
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

// checkNewID refuses a request past maxOpen, and one whose id is in use, since its answer could be taken for the
// other's.
func (p *peer) checkNewID(id jsonrpc.ID) error {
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

func (p *peer) addHeld(req *openRequest) {
	req.withdraw = make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held[req.id] = req
}

// release removes a held request, and reports whether its sender was still waiting for an answer.
func (p *peer) release(req *openRequest) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.held[req.id] == req
	if waiting {
		delete(p.held, req.id)
	}
	return waiting
}

// markForwarded notes that a request is about to be forwarded. It returns false for a held one that was cancelled
// meanwhile.
func (p *peer) markForwarded(req *openRequest) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.withdraw != nil && p.held[req.id] != req {
		return false
	}
	delete(p.held, req.id)
	req.started, p.forwarded[req.id] = time.Now(), req
	if req.progress != "" {
		p.muted[req.progress] = true
	}
	return true
}

// withdraw cancels a held request, and reports whether there was one. The other side has not seen it, and need not be
// told.
func (p *peer) withdraw(id jsonrpc.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	req := p.held[id]
	if req != nil {
		delete(p.held, id)
		close(req.withdraw)
	}
	return req != nil
}

func (p *peer) isOpen(id jsonrpc.ID) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.held[id] != nil || p.forwarded[id] != nil
}

// awaitsAnswer reports whether a forwarded request is open. It ignores subscriptions, which stay open as long as the
// connection.
func (p *peer) awaitsAnswer() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, req := range p.forwarded {
		if req.method != jsonrpc.Listen {
			return true
		}
	}
	return false
}

// subscriptions returns the open requests of subscriptions/listen.
func (p *peer) subscriptions() (open []*openRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, req := range p.forwarded {
		if req.method == jsonrpc.Listen {
			open = append(open, req)
		}
	}
	return open
}

// take removes and returns a forwarded request, or returns nil.
func (p *peer) take(id jsonrpc.ID) *openRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	req := p.forwarded[id]
	if req != nil {
		delete(p.forwarded, id)
		delete(p.muted, req.progress)
	}
	return req
}

func (p *peer) takeAll() []*openRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := slices.Collect(maps.Values(p.forwarded))
	for _, req := range p.held {
		requests = append(requests, &openRequest{id: req.id})
		close(req.withdraw)
	}
	clear(p.held)
	clear(p.forwarded)
	return requests
}

func (p *peer) isMuted(token string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.muted[token]
}
