package gateway

import (
	"encoding/json"
	"errors"
	"io"
	"sync"

	"paddock/internal/approval"
	"paddock/internal/mcp/relay"
)

// question is one call of a relay.Host's method. Each method uses the one field that it needs.
type question struct {
	Serial  uint64
	Method  string
	ID      string            `json:",omitzero"`
	Tools   []json.RawMessage `json:",omitzero"`
	Call    approval.Call     `json:",omitzero"`
	Answer  relay.Answer      `json:",omitzero"`
	Gateway relay.GatewayCall `json:",omitzero"`
}

type answer struct {
	Serial   uint64
	Error    string
	Withheld []string
	Held     relay.Held
	Result   []byte
}

// sender writes whole JSON values from many goroutines.
type sender struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

func newSender(out io.Writer) *sender {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return &sender{encoder: encoder}
}

func (s *sender) send(value any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.encoder.Encode(value)
}

// serveHost answers each question in its own time, since some wait for a person.
func serveHost(socket io.ReadWriter, host relay.Host) {
	out, in := newSender(socket), json.NewDecoder(socket)
	for {
		var q question
		if in.Decode(&q) != nil {
			return
		}
		go func() {
			a, err := dispatch(host, q)
			if a.Serial = q.Serial; err != nil {
				a.Error = err.Error()
			}
			_ = out.send(a) // the relay may have ended
		}()
	}
}

func dispatch(host relay.Host, q question) (a answer, err error) {
	switch q.Method {
	case "Pin":
		a.Withheld, err = host.Pin(q.Tools)
	case "Hold":
		a.Held, err = host.Hold(q.Call)
	case "Claim":
		a.Held.Status, err = host.Claim(q.ID)
	case "Await":
		a.Held.Status, err = host.Await(q.ID)
	case "Cancel":
		err = host.Cancel(q.ID)
	case "Finish":
		err = host.Finish(q.Answer)
	case "Collect":
		err = host.Collect(q.ID)
	case "Gateway":
		a.Result, err = host.Gateway(q.Gateway)
	default:
		err = errors.New("unknown question")
	}
	return a, err
}

// remoteHost is the relay's end.
type remoteHost struct {
	out   *sender
	ended chan struct{}

	mu      sync.Mutex
	serial  uint64
	waiting map[uint64]chan answer
}

func newRemoteHost(out io.Writer, in *json.Decoder) *remoteHost {
	h := &remoteHost{out: newSender(out), ended: make(chan struct{}), waiting: map[uint64]chan answer{}}
	go h.listen(in)
	return h
}

func (h *remoteHost) listen(in *json.Decoder) {
	defer close(h.ended)
	for {
		var a answer
		if in.Decode(&a) != nil {
			return
		}
		h.mu.Lock()
		if asker := h.waiting[a.Serial]; asker != nil {
			asker <- a
			delete(h.waiting, a.Serial)
		}
		h.mu.Unlock()
	}
}

func (h *remoteHost) ask(q question) (answer, error) {
	answered := make(chan answer, 1)
	h.mu.Lock()
	h.serial++
	q.Serial, h.waiting[h.serial] = h.serial, answered
	h.mu.Unlock()
	if err := h.out.send(q); err != nil {
		return answer{}, err
	}
	select {
	case a := <-answered:
		if a.Error != "" {
			return a, errors.New(a.Error)
		}
		return a, nil
	case <-h.ended:
		return answer{}, errors.New("paddock is ending")
	}
}

func (h *remoteHost) Pin(tools []json.RawMessage) ([]string, error) {
	a, err := h.ask(question{Method: "Pin", Tools: tools})
	return a.Withheld, err
}

func (h *remoteHost) Hold(call approval.Call) (relay.Held, error) {
	a, err := h.ask(question{Method: "Hold", Call: call})
	return a.Held, err
}

func (h *remoteHost) Claim(id string) (relay.Status, error) {
	a, err := h.ask(question{Method: "Claim", ID: id})
	return a.Held.Status, err
}

func (h *remoteHost) Await(id string) (relay.Status, error) {
	a, err := h.ask(question{Method: "Await", ID: id})
	return a.Held.Status, err
}

func (h *remoteHost) Cancel(id string) error {
	_, err := h.ask(question{Method: "Cancel", ID: id})
	return err
}

func (h *remoteHost) Finish(answer relay.Answer) error {
	_, err := h.ask(question{Method: "Finish", Answer: answer})
	return err
}

func (h *remoteHost) Collect(id string) error {
	_, err := h.ask(question{Method: "Collect", ID: id})
	return err
}

func (h *remoteHost) Gateway(call relay.GatewayCall) ([]byte, error) {
	a, err := h.ask(question{Method: "Gateway", Gateway: call})
	return a.Result, err
}
