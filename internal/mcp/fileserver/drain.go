package fileserver

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// drainTime bounds the wait for answers, since a subscription is a request that gets none. It starts again
// after each answer, which may have to wait for a slow client.
const drainTime = 500 * time.Millisecond

// drainingTransport holds back the end of input until each request is answered. The SDK would drop those in progress,
// and a script that pipes its requests in would get nothing.
type drainingTransport struct {
	mcp.Transport
	mcp.Connection
	unanswered, writing atomic.Int64
}

func (d *drainingTransport) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	d.Connection, err = d.Transport.Connect(ctx)
	return d, err
}

func (d *drainingTransport) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		d.unanswered.Add(1)
	}
	for deadline := time.Now().Add(drainTime); err != nil && d.unanswered.Load() > 0 && time.Now().Before(deadline); {
		if time.Sleep(time.Millisecond); d.writing.Load() > 0 {
			deadline = time.Now().Add(drainTime)
		}
	}
	return message, err
}

func (d *drainingTransport) Write(ctx context.Context, message jsonrpc.Message) error {
	if _, ok := message.(*jsonrpc.Response); ok {
		d.writing.Add(1)
		defer d.writing.Add(-1)
		defer d.unanswered.Add(-1)
	}
	return d.Connection.Write(ctx, message)
}
