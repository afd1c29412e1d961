package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"paddock/internal/approval"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
)

var errDisconnected = errors.New("the supervisor has closed its connection to the relay")

// supervisorClient runs in the relay's sandbox. It implements relay.Supervisor by sending each call to serveRequests.
type supervisorClient struct {
	ended chan struct{} // closed when no more responses will come

	writing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	serial  uint64
	waiting map[uint64]chan response
}

func newSupervisorClient(out io.Writer, in *json.Decoder) *supervisorClient {
	c := &supervisorClient{out: out, ended: make(chan struct{}), waiting: map[uint64]chan response{}}
	go c.readResponses(in)
	return c
}

func (c *supervisorClient) readResponses(in *json.Decoder) {
	defer close(c.ended)
	for {
		var res response
		if in.Decode(&res) != nil {
			return
		}
		c.mu.Lock()
		if caller := c.waiting[res.Serial]; caller != nil {
			caller <- res
		}
		c.mu.Unlock()
	}
}

func (c *supervisorClient) roundTrip(req request) (response, error) {
	answered := make(chan response, 1)
	c.mu.Lock()
	c.serial++
	req.Serial, c.waiting[c.serial] = c.serial, answered
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, req.Serial)
	}()
	if err := c.send(req); err != nil {
		return response{}, err
	}
	select {
	case res := <-answered:
		if res.Error != "" {
			return res, errors.New(res.Error)
		}
		return res, nil
	case <-c.ended:
		return response{}, errDisconnected
	}
}

// send fails for a request that is too large, which costs one call. Sending it would cost the whole connection.
func (c *supervisorClient) send(req request) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	var line bytes.Buffer
	if err := newEncoder(&line).Encode(req); err != nil {
		return err
	}
	if line.Len() > maxRequestSize {
		return errRequestTooLarge
	}
	if _, err := line.WriteTo(c.out); err != nil {
		return errDisconnected
	}
	return nil
}

func (c *supervisorClient) CheckPins(tools []json.RawMessage) ([]string, error) {
	res, err := c.roundTrip(request{Method: methodCheckPins, Tools: tools})
	return res.Withheld, err
}

func (c *supervisorClient) AwaitChange() (*policy.Policy, error) {
	res, err := c.roundTrip(request{Method: methodAwaitChange})
	return res.Policy, err
}

func (c *supervisorClient) Hold(call approval.Call) (relay.Held, error) {
	res, err := c.roundTrip(request{Method: methodHold, Call: call})
	return res.Held, err
}

func (c *supervisorClient) Claim(id string) (relay.Status, error) {
	res, err := c.roundTrip(request{Method: methodClaim, ID: id})
	return res.Held.Status, err
}

func (c *supervisorClient) Await(id string) (relay.Status, error) {
	res, err := c.roundTrip(request{Method: methodAwait, ID: id})
	return res.Held.Status, err
}

func (c *supervisorClient) Cancel(id string) error {
	_, err := c.roundTrip(request{Method: methodCancel, ID: id})
	return err
}

func (c *supervisorClient) Finish(answer relay.Answer) error {
	_, err := c.roundTrip(request{Method: methodFinish, Answer: answer})
	return err
}

func (c *supervisorClient) Collect(id string) error {
	_, err := c.roundTrip(request{Method: methodCollect, ID: id})
	return err
}

func (c *supervisorClient) RunGatewayTool(call relay.GatewayCall) ([]byte, error) {
	res, err := c.roundTrip(request{Method: methodRunGatewayTool, Gateway: call})
	return res.Result, err
}
