package netproxy

import (
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

// client is a connection that the Server accepted.
type client struct {
	*net.TCPConn
	peeked   []byte // read from the connection to be inspected, and not yet passed on
	outflows *outflows
	outflow  outflow
}

// setUnflushed records whether the connection may hold bytes that are not yet delivered. Server.Shutdown waits for those.
func (c *client) setUnflushed(unflushed bool) { c.outflows.set(&c.outflow, unflushed) }

var errHeadTooLarge = errors.New("the handshake is larger than 64 KiB")

// readMore appends to peeked. The buffer starts small, because the first few bytes settle most connections.
func (c *client) readMore() error {
	if len(c.peeked) >= maxHeadBytes {
		return errHeadTooLarge
	}
	c.peeked = slices.Grow(c.peeked, 512)
	n, err := c.Read(c.peeked[len(c.peeked):min(cap(c.peeked), maxHeadBytes)])
	c.peeked = c.peeked[:len(c.peeked)+n]
	return err
}

// consume removes the first n bytes from peeked and returns them.
func (c *client) consume(n int) []byte {
	taken := c.peeked[:n]
	if c.peeked = c.peeked[n:]; len(c.peeked) == 0 {
		c.peeked = nil
	}
	return taken
}

// withReadTimeout runs a handshake under a deadline, so that a client cannot stall in the middle of one.
func (c *client) withReadTimeout(timeout time.Duration, handshake func() error) error {
	_ = c.SetReadDeadline(time.Now().Add(timeout))
	defer func() { _ = c.SetReadDeadline(time.Time{}) }()
	return handshake()
}

// peekReader reads a client's bytes and leaves them in peeked, so that they can still be passed on.
type peekReader struct {
	client *client
	offset int
}

func (l *peekReader) Read(p []byte) (int, error) {
	if l.offset == len(l.client.peeked) {
		if err := l.client.readMore(); err != nil {
			return 0, err
		}
	}
	n := copy(p, l.client.peeked[l.offset:])
	l.offset += n
	return n, nil
}

// writeAndClose sends a final message. It then drains the connection, because closing a socket that has unread bytes
// sends a TCP reset, which can make the client discard the message.
func (c *client) writeAndClose(message []byte) {
	c.setUnflushed(false)
	_ = c.SetDeadline(time.Now().Add(time.Second))
	_, _ = c.Write(message)
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	c.Close()
}

// reset ends a connection with a TCP reset, so that its peer cannot mistake a cut-off stream for a complete one.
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
