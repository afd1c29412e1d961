package bridge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"paddock/internal/test/mcptest"
)

const answer = `{"jsonrpc":"2.0","id":1,"result":{"z":1.0,"unknown":"\u00e9"}}`

// connect puts a bridge in front of a handler. It returns the bridge's client, and a count of the handler's POSTs.
func connect(t *testing.T, wait time.Duration, handler http.HandlerFunc) (*mcptest.Peer, *atomic.Int32) {
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodPost {
			posts.Add(1)
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL + "/mcp")
	in, toBridge := io.Pipe()
	fromBridge, out := io.Pipe()
	go Run(t.Context(), Config{Name: "docs", URL: address, Wait: wait, Warn: func(string, ...any) {}}, in, out)
	return mcptest.NewPeer(t, fromBridge, toBridge), &posts
}

func respond(status int, kind, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func endless(kind, start, piece string, pause time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for respond(http.StatusOK, kind, start)(w, r); r.Context().Err() == nil; time.Sleep(pause) {
			fmt.Fprint(w, piece)
			_ = http.NewResponseController(w).Flush()
		}
	}
}

func redirect(status int, to string) http.HandlerFunc {
	return http.RedirectHandler(to, status).ServeHTTP
}

func TestAnAnswerKeepsItsBytes(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"JSON":   respond(200, "Application/JSON; charset=utf-8", "\ufeff"+answer+"\r\n"),
		"batch":  respond(200, "application/json", "["+answer+"]"),
		"events": respond(200, eventStream, ": hello\r\nid: 1\r\ndata:\r\n\r\nevent: other\rdata: x\r\rdata:"+answer+"\n\ndata: "+answer+"\n\n"),
		"moved": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/mcp" {
				redirect(307, "/mcp/")(w, r)
			} else {
				respond(200, "application/json", answer)(w, r)
			}
		},
	} {
		client, _ := connect(t, time.Hour, handler)
		if client.Call("a", "{}"); client.Expect() != answer {
			t.Errorf("%s changed the answer", name)
		}
	}
	client, _ := connect(t, time.Hour, respond(200, "application/json", strings.ReplaceAll(answer, ",", ",\r\n")))
	client.Call("a", "{}")
	client.Expect(`"id":1`, `"unknown"`)
}

func TestAFailureIsExplainedAndTheCallIsNotSentAgain(t *testing.T) {
	const mayHaveRun = "may or may not have run"
	megabyte := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		handler http.HandlerFunc
		says    []string
	}{
		{respond(200, "text/html", "<html>"), []string{"text/html", "not an MCP server"}},
		{respond(200, "application/json", `{"ok":true}`), []string{"may not be an MCP server"}},
		{respond(503, "text/html", "<html>"), []string{"HTTP 503 Service Unavailable.", mayHaveRun}},
		{respond(429, "text/plain", "slow\ndown"), []string{"HTTP 429 Too Many Requests: slow down"}},
		{respond(200, eventStream, "data: "+answer), []string{"closed the connection before it answered", mayHaveRun}},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, []string{mayHaveRun}},
		{endless("application/json", "", megabyte, 0), []string{"over the limit of 64 MiB"}},
		{endless(eventStream, "data: ", megabyte, 0), []string{"over the limit of 64 MiB"}},
		{endless(eventStream, "id: 1\n\n", "data: "+megabyte+"\n", 0), []string{"over the limit of 64 MiB"}},
		{redirect(307, "https://other.example.test/mcp?token=x"), []string{"redirects to https://other.example.test/mcp;"}},
		{redirect(302, "/login"), []string{"redirects to"}},
	} {
		client, posts := connect(t, time.Hour, c.handler)
		client.Call("a", "{}")
		for line := ""; !strings.Contains(line, `"isError":true`); {
			line = client.Expect()
			for _, text := range c.says {
				if strings.Contains(line, `"isError":true`) && !strings.Contains(line, text) {
					t.Errorf("want %q in %s", text, line)
				}
			}
		}
		if posts.Load() != 1 {
			t.Errorf("%q: sent %d times", c.says, posts.Load())
		}
	}
}

func TestASilentOrEndlessServerIsGivenUp(t *testing.T) {
	const progress = "data: " + `{"jsonrpc":"2.0","method":"notifications/progress"}` + "\n\n"
	for _, handler := range []http.HandlerFunc{
		func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		endless(eventStream, "", ": keep alive\n\n", time.Millisecond),
		endless(eventStream, "", progress, time.Millisecond),
	} {
		client, _ := connect(t, 50*time.Millisecond, handler)
		client.Request("tools/call", `{"name":"a","task":{}}`)
		line := client.Expect()
		for strings.Contains(line, "progress") {
			line = client.Expect()
		}
		if !strings.Contains(line, `"error":{`) || !strings.Contains(line, "gave no answer in") {
			t.Error(line)
		}
	}
}

func TestACallThatIsCancelledBeforeItsTurnIsNeverSent(t *testing.T) {
	arrived, release := make(chan struct{}, 10), make(chan struct{})
	client, posts := connect(t, time.Hour, func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-release
		respond(200, "application/json", answer)(w, r)
	})
	client.Send(`{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}`)
	client.Send(`{"jsonrpc":"2.0","id":"queued","method":"tools/call","params":{"name":"a"}}`)
	client.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"queued"}}`)
	// A response waits for nothing, so its arrival shows that the bridge has read the cancellation.
	client.Send(`{"jsonrpc":"2.0","id":"theirs","result":{}}`)
	<-arrived
	<-arrived
	close(release)
	client.Call("b", "{}")
	if client.Expect(`"id":1`); posts.Load() != 3 {
		t.Errorf("the server got %d messages", posts.Load())
	}
}

func TestTheOldTransportCannotNameAnotherSite(t *testing.T) {
	client, _ := connect(t, time.Hour, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else {
			respond(200, eventStream, "event: endpoint\ndata: //other.example.test/messages\n\n")(w, r)
		}
	})
	client.Request("initialize", "{}")
	client.Expect("sent to another site")
}

func TestAStreamIsResumedAfterItsLastWholeEvent(t *testing.T) {
	var position streamPosition
	var got []string
	stream := iotest.OneByteReader(strings.NewReader("retry: 20\r\nid: 1\r\ndata: a\r\ndata: b\r\n\r\nid: 2\r\ndata: cut off"))
	err := readEvents(stream, &position, func(_ string, data []byte) bool { got = append(got, string(data)); return true })
	if err != nil || fmt.Sprintf("%q %v", got, position) != `["a\nb\n"] {1 20000000}` {
		t.Errorf("%q %v %v", got, position, err)
	}
}
