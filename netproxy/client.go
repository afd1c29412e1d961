package netproxy

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// client is an accepted connection, with the bytes that were read from it to be looked at and are not yet passed on.
type client struct {
	*net.TCPConn
	ahead     []byte
	unflushed *atomic.Int32 // the Server's
	counted   bool
}

// holdClose says whether the connection may have bytes on their way for which Server.Close should wait.
func (c *client) holdClose(hold bool) {
	switch {
	case hold && !c.counted:
		c.unflushed.Add(1)
	case !hold && c.counted:
		c.unflushed.Add(-1)
	}
	c.counted = hold
}

var errHeadTooLarge = errors.New("the handshake is larger than 64 KiB")

// readMore adds to ahead. Its buffer starts small, because most connections only show how they begin.
func (c *client) readMore() error {
	if len(c.ahead) >= maxHeadBytes {
		return errHeadTooLarge
	}
	c.ahead = slices.Grow(c.ahead, 512)
	n, err := c.Read(c.ahead[len(c.ahead):min(cap(c.ahead), maxHeadBytes)])
	c.ahead = c.ahead[:len(c.ahead)+n]
	return err
}

// take removes the first n bytes from ahead.
func (c *client) take(n int) []byte {
	taken := c.ahead[:n]
	if c.ahead = c.ahead[n:]; len(c.ahead) == 0 {
		c.ahead = nil
	}
	return taken
}

// within runs a handshake under a deadline.
func (c *client) within(timeout time.Duration, handshake func() error) error {
	_ = c.SetReadDeadline(time.Now().Add(timeout))
	defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	return handshake()
}

// lookahead reads a client's bytes and leaves them in ahead.
type lookahead struct {
	client *client
	offset int
}

func (l *lookahead) Read(p []byte) (int, error) {
	if l.offset == len(l.client.ahead) {
		if err := l.client.readMore(); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.client.ahead[l.offset:])
	l.offset += n
	return n, nil
}

// sayAndClose delivers last words. Closing with bytes unread would send a reset, which can overtake them.
func (c *client) sayAndClose(words []byte) {
	c.holdClose(false)
	_ = c.SetDeadline(time.Now().Add(time.Second))
	_, _ = c.Write(words)
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	c.Close()
}

// reset ends a connection so that its peer sees a failure, and cannot take what it got for the whole.
func reset(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}

func closeWrite(conn net.Conn) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}
