package netproxy

import (
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"
)

// link joins a client to a route. What the server says flows to the client from the start and unread; what the
// client says is passed on by the link's owner, who may judge it first.
type link struct {
	route
	client    *client
	pipes     *pipePool
	close     func()
	detached  atomic.Bool   // the client's connection outlives this link
	switched  chan bool     // whether the server's first words were "101 Switching Protocols"
	done      chan struct{} // closed when the server has no more to say
	requests  int
	pipelined bool // the client sent its latest request without waiting for the answer before it
}

func (s *Server) join(c *client, r route) *link {
	l := &link{
		route: r, client: c, pipes: &s.pipes, close: closeWith(s.ctx, r.Conn),
		switched: make(chan bool, 1), done: make(chan struct{}),
	}
	s.tasks.Go(l.receive)
	return l
}

func (l *link) receive() {
	defer close(l.done)
	switched, err := l.receiveStatus()
	l.switched <- switched
	if err == nil {
		_, err = l.pipes.copy(l.client.TCPConn, l.Conn, everything)
	}
	_, clientGone := errors.AsType[writeError](err)
	switch {
	case l.detached.Load() || clientGone:
	case err == nil || errors.Is(err, io.EOF):
		closeWrite(l.client.TCPConn)
	default:
		reset(l.client.TCPConn)
	}
}

func (l *link) receiveStatus() (switched bool, err error) {
	const switching = "HTTP/1.1 101"
	var buffer [len(switching)]byte
	for rest := switching; rest != ""; {
		n, err := l.Read(buffer[:len(rest)])
		if _, err := (markingWriter{l.client}).Write(buffer[:n]); err != nil {
			return false, err
		}
		var agrees bool
		if rest, agrees = strings.CutPrefix(rest, string(buffer[:n])); err != nil || !agrees {
			return false, err
		}
	}
	return true, nil
}

func (l *link) ended() bool {
	select {
	case <-l.done:
		return true
	default:
		return false
	}
}

// send passes on the client's next n bytes, or as many as come.
func (l *link) send(n int64) (int64, error) {
	ahead := l.client.take(int(min(n, int64(len(l.client.ahead)))))
	sent := int64(len(ahead))
	if _, err := (markingWriter{l.Conn}).Write(ahead); err != nil {
		return 0, err
	}
	moved, err := l.pipes.copy(l.Conn, l.client.TCPConn, n-sent)
	return sent + moved, err
}

// relay passes on all that the client still says, and returns when both sides have finished.
func (l *link) relay() {
	_, err := l.send(everything)
	l.finish(err)
}

// finish ends the link once the client has no more to say, for the reason given. A clean end is passed on as a
// half-close, after which the server may go on.
func (l *link) finish(reason error) {
	defer l.close()
	l.client.holdClose(false)
	_, serverGone := errors.AsType[writeError](reason)
	switch {
	case serverGone: // its last words may still be on their way
	case reason == nil || errors.Is(reason, io.EOF):
		closeWrite(l.Conn)
	default:
		reset(l.Conn)
	}
	<-l.done
}

// detach ends the link and keeps the client, once the server has answered what it was already asked.
func (l *link) detach() {
	patience := time.Second
	if l.pipelined {
		patience = dialTimeout
	}
	l.detached.Store(true)
	if l.requests > 0 {
		closeWrite(l.Conn)
		select {
		case <-l.done:
		case <-time.After(patience):
		}
	}
	l.close()
	<-l.done
}
