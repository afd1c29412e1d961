package netproxy

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"
)

// connPair joins a client to a server. Bytes from the server flow to the client from the start, and are not parsed.
// Bytes from the client move only when the pair's owner calls send or relay, so that it can check them first.
type connPair struct {
	serverConn
	client    *client
	pipes     *pipePool
	close     func()
	detached  atomic.Bool   // the client's connection outlives this pair
	switched  chan bool     // whether the server's response began with "101 Switching Protocols"
	done      chan struct{} // closed when the server has finished sending
	requests  int           // the HTTP requests forwarded so far
	pipelined bool          // the client sent its latest request without waiting for the answer before it
}

func (s *Server) newConnPair(c *client, r serverConn) *connPair {
	p := &connPair{
		serverConn: r, client: c, pipes: &s.pipes, close: closeWith(s.ctx, r.Conn),
		switched: make(chan bool, 1), done: make(chan struct{}),
	}
	s.outflows.connect(&c.outflow, r.Conn)
	s.tasks.Go(p.receive)
	return p
}

// receive copies from the server to the client, and passes on the server's half-close or reset.
func (p *connPair) receive() {
	defer close(p.done)
	switched, err := p.receiveStatus()
	p.switched <- switched
	if err == nil {
		_, err = p.pipes.copy(p.client.TCPConn, p.Conn, noLimit)
	}
	_, clientGone := errors.AsType[writeError](err)
	switch {
	case p.detached.Load() || clientGone:
	case err == nil || errors.Is(err, io.EOF):
		closeWrite(p.client.TCPConn)
	default:
		reset(p.client.TCPConn)
	}
}

// receiveStatus passes on the server's first bytes, and reports whether they accept an HTTP upgrade.
func (p *connPair) receiveStatus() (switched bool, err error) {
	const switching = "HTTP/1.1 101"
	var buffer [len(switching)]byte
	for rest := switching; rest != ""; {
		n, err := p.Read(buffer[:len(rest)])
		if _, err := (writeErrorMarker{p.client}).Write(buffer[:n]); err != nil {
			return false, err
		}
		var agrees bool
		if rest, agrees = strings.CutPrefix(rest, string(buffer[:n])); err != nil || !agrees {
			return false, err
		}
	}
	return true, nil
}

func (p *connPair) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// send passes on the client's next n bytes, or as many as come.
func (p *connPair) send(n int64) (int64, error) {
	peeked := p.client.consume(int(min(n, int64(len(p.client.peeked)))))
	sent := int64(len(peeked))
	if _, err := (writeErrorMarker{p.Conn}).Write(peeked); err != nil {
		return 0, err
	}
	moved, err := p.pipes.copy(p.Conn, p.client.TCPConn, n-sent)
	return sent + moved, err
}

// relay passes on everything else that the client sends, and returns when both sides have finished.
func (p *connPair) relay() {
	_, err := p.send(noLimit)
	p.finish(err)
}

// finish ends the pair after the client has stopped sending, for the given reason. A clean end is passed on as a
// half-close, after which the server may keep sending.
func (p *connPair) finish(reason error) {
	defer p.close()
	p.client.setUnflushed(false)
	_, serverGone := errors.AsType[writeError](reason)
	switch {
	case serverGone: // what it sent before it went may still be on its way to the client
	case reason == nil || errors.Is(reason, io.EOF):
		closeWrite(p.Conn)
	default:
		reset(p.Conn)
	}
	<-p.done
}

// detach closes the server's connection and keeps the client's. It first gives the server time to answer the requests
// that it has already been sent.
func (p *connPair) detach() {
	timeout := time.Second
	if p.pipelined {
		timeout = dialTimeout
	}
	p.detached.Store(true)
	if p.requests > 0 {
		closeWrite(p.Conn)
		select {
		case <-p.done:
		case <-time.After(timeout):
		}
	}
	p.close()
	<-p.done
}
