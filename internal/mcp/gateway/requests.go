package gateway

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"

	"paddock/internal/approval"
	"paddock/internal/mcp/jsonrpc"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
)

// The relay parses hostile JSON, so the supervisor assumes that it may be taken over, and bounds the memory and the
// goroutines that it can tie up outside its sandbox.
const (
	// maxRequestSize leaves room for the largest MCP message in base64.
	maxRequestSize = jsonrpc.MaxSize * 3 / 2
	// maxOpenRequests is well above the number that wait for a person: the relay holds 200 calls at most. So there is
	// always room for the request that cancels one of them.
	maxOpenRequests = 512
	// maxOpenBytes bounds the requests in progress and, apart from those, the results that the relay has not yet read.
	maxOpenBytes = 2 * maxRequestSize
)

var (
	errRequestTooLarge = fmt.Errorf("a request to the supervisor is over the limit of %d MiB", maxRequestSize>>20)
	errUnreadResults   = errors.New("too many large results are on their way to the relay; try again")
)

// method names a method of relay.Supervisor.
type method string

const (
	methodCheckPins      method = "CheckPins"
	methodAwaitChange    method = "AwaitChange"
	methodHold           method = "Hold"
	methodClaim          method = "Claim"
	methodAwait          method = "Await"
	methodCancel         method = "Cancel"
	methodFinish         method = "Finish"
	methodCollect        method = "Collect"
	methodRunGatewayTool method = "RunGatewayTool"
)

// request is one method call from the relay to the supervisor, sent as a line of JSON. Each method reads one field.
type request struct {
	Serial  uint64 // matches the response to the request
	Method  method
	ID      string            `json:",omitzero"`
	Tools   []json.RawMessage `json:",omitzero"`
	Call    approval.Call     `json:",omitzero"`
	Answer  relay.Answer      `json:",omitzero"`
	Gateway relay.GatewayCall `json:",omitzero"`
}

type response struct {
	Serial   uint64
	Error    string
	Withheld []string
	Held     relay.Held
	Result   []byte
	Policy   *policy.Policy `json:",omitzero"`
}

// serveRequests answers the relay's requests until the socket closes. Each gets a goroutine, since some wait for a
// person. At maxOpenRequests or maxOpenBytes, serveRequests stops reading until one has been answered, which makes the
// relay wait. It returns an error for a request that only a faulty or hostile relay would send.
func serveRequests(socket io.ReadWriter, supervisor relay.Supervisor) error {
	out := newResponder(socket, maxOpenBytes)
	open, openBytes := make(chan struct{}, maxOpenRequests), semaphore.NewWeighted(maxOpenBytes)
	lines := bufio.NewScanner(socket)
	lines.Buffer(nil, maxRequestSize)
	lines.Split(wholeLines)
	for lines.Scan() {
		size := int64(len(lines.Bytes()))
		open <- struct{}{}
		_ = openBytes.Acquire(context.Background(), size) // only a context can make it fail
		var req request
		if json.Unmarshal(lines.Bytes(), &req) != nil {
			return errors.New("a request to the supervisor is malformed")
		}
		go func() {
			defer func() { openBytes.Release(size); <-open }()
			out.respond(dispatch(supervisor, req))
		}()
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errRequestTooLarge
	}
	return nil
}

// wholeLines is bufio.ScanLines, but drops an unfinished last line, which a relay leaves if it is killed as it writes.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	return bufio.ScanLines(data, false)
}

func dispatch(supervisor relay.Supervisor, req request) response {
	res := response{Serial: req.Serial}
	var err error
	switch req.Method {
	case methodCheckPins:
		res.Withheld, err = supervisor.CheckPins(req.Tools)
	case methodAwaitChange:
		res.Policy, err = supervisor.AwaitChange()
	case methodHold:
		res.Held, err = supervisor.Hold(req.Call)
	case methodClaim:
		res.Held.Status, err = supervisor.Claim(req.ID)
	case methodAwait:
		res.Held.Status, err = supervisor.Await(req.ID)
	case methodCancel:
		err = supervisor.Cancel(req.ID)
	case methodFinish:
		err = supervisor.Finish(req.Answer)
	case methodCollect:
		err = supervisor.Collect(req.ID)
	case methodRunGatewayTool:
		res.Result, err = supervisor.RunGatewayTool(req.Gateway)
	default:
		err = fmt.Errorf("the supervisor has no method %.40q", req.Method)
	}
	if err != nil {
		res.Error = err.Error()
	}
	return res
}

// responder writes responses to the relay from many goroutines.
type responder struct {
	// unread counts the bytes of results that wait to be written. A small request can ask for a large result, so a
	// relay that asks many times and reads nothing could otherwise fill the supervisor's memory.
	unread *semaphore.Weighted

	mu      sync.Mutex
	encoder *json.Encoder
}

func newResponder(out io.Writer, maxUnread int64) *responder {
	return &responder{unread: semaphore.NewWeighted(maxUnread), encoder: newEncoder(out)}
}

func (r *responder) respond(res response) {
	size := int64(len(res.Result) + len(res.Held.Response))
	for _, tool := range res.Withheld {
		size += int64(len(tool))
	}
	if r.unread.TryAcquire(size) {
		defer r.unread.Release(size)
	} else {
		res = response{Serial: res.Serial, Error: errUnreadResults.Error()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(res) // the relay may have ended
}

// newEncoder leaves <, > and & unescaped, so that a call's arguments reach the approval queue as they were written.
func newEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}
