// Package remote_test tests `mcp run --url`, `mcp login` and the install of remote entries, against the official SDKs.
package remote_test

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	dataDir = "~/.local/share/paddock"
	rules   = `{default: allow, rules: [{tool: forbidden, action: deny}]}`
	// modernMeta is what each request of revision 2026-07-28 carries.
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
		`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}`
)

func runArgs(bed *testbed.Bed, url string, flags ...string) []string {
	return append([]string{"mcp", "run", "--name", "docs", "--policy", bed.Write("~/policy.yaml", rules), "--url", url}, flags...)
}

func start(bed *testbed.Bed, url string, flags ...string) *mcptest.Process {
	return mcptest.Start(bed.T, bed.Command("paddock", runArgs(bed, url, flags...)...))
}

func initialize(client *mcptest.Process, texts ...string) {
	client.Request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	client.Expect(texts...)
}

func connect(bed *testbed.Bed, url string, flags ...string) *mcptest.Process {
	client := start(bed, url, flags...)
	initialize(client, `"protocolVersion"`)
	client.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return client
}

func call(client *mcptest.Process, tool string, texts ...string) string {
	client.Call(tool, `{"message":"hello"}`)
	return client.Expect(texts...)
}

func await(t *testing.T, server mcptest.Remote, event string, count int) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprint(count, " of ", event), func() bool { return server.Count(event) == count })
}

func TestRegistryOfficialClientsReachEachTransport(t *testing.T) {
	t.Parallel()
	server := mcptest.StartRemote(t)
	for _, c := range []struct{ major, path, want string }{
		{"1", "/stream", "ok: sampled by the client"}, {"1", "/sse", "ok: sampled by the client"}, {"1", "/json", "tools: drop echo"},
		{"2", "/stream", "revision: 2025-11-25"}, {"2", "/sse", "ok: sampled by the client"}, {"2", "/modern", "revision: 2026-07-28"},
	} {
		t.Run(c.major+c.path, func(t *testing.T) {
			bed := testbed.New(t)
			calls := `[["echo",{"message":"é😀\n"}],["forbidden",{}],["sample",{}]]`
			if c.path == "/json" || c.path == "/modern" {
				calls = strings.Replace(calls, `,["sample",{}]`, "", 1)
			}
			args := append([]string{bed.Write("~/client.cjs", mcptest.ClientScript), mcptest.Packages(t), c.major, calls, testbed.Binary}, runArgs(bed, server.URL+c.path)...)
			bed.Run(bed.Command("node", args...)).OK().Lacks("protocol error", "failed").Shows("ok: Echo: é😀", "error: Denied by paddock", c.want)
			if audit := bed.Read(dataDir + "/audit.jsonl"); !strings.Contains(audit, `"tool":"echo"`) || !bed.Exists(dataDir+"/pins/docs.json") {
				t.Errorf("no pins, or no record in %s", audit)
			}
		})
	}
}

func TestRegistryASessionSurvivesWhatServersDo(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := mcptest.StartRemote(t)
		client := connect(bed, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)+"/stream")
		await(t, server, "GET", 1)
		call(client, "echo", "Echo: hello")
		server.Control("notify")
		client.Expect("notifications/message", "unasked")

		call(client, "drop", "resumed")
		client.Send(`{"jsonrpc":"2.0","id":"slow","method":"tools/call","params":{"name":"hang","arguments":{}}}`)
		await(t, server, "ran hang", 1)
		client.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)
		await(t, server, "cancelled", 1)

		server.Control("forgetSessions")
		call(client, "echo", "notifications/tools/list_changed")
		client.Expect("Echo: hello")
		if client.Close(); client.Wait() != 0 {
			t.Error("the exit code is not 0")
		}
		for event, want := range map[string]int{"ran drop": 1, "ran echo": 2, "session": 2} {
			if got := server.Count(event); got != want {
				t.Errorf("%s: %d times, want %d", event, got, want)
			}
		}
		await(t, server, "DELETE", 1)
	})
}

func TestRegistryTheOldTransportReconnects(t *testing.T) {
	t.Parallel()
	server := mcptest.StartRemote(t)
	client := connect(testbed.New(t), server.URL+"/sse")
	client.Call("hang", "{}")
	await(t, server, "ran hang", 1)
	server.Control("forgetSessions")
	client.Expect(`"isError":true`, "may or may not have run")
	call(client, "echo", "notifications/tools/list_changed")
	client.Expect("Echo: hello")
	await(t, server, "ran hang", 1)
}

func TestRegistryTheRevisionWithNoSession(t *testing.T) {
	t.Parallel()
	server := mcptest.StartRemote(t)
	client := start(testbed.New(t), server.URL+"/modern")
	// The server refuses this call without its Mcp-Param header, which only the tool's schema tells of.
	client.Request("tools/call", `{"name":"echo","arguments":{"message":" é "},`+modernMeta+`}`)
	client.Expect("Echo:  é ")
	client.Request("subscriptions/listen", `{"notifications":{"toolsListChanged":true},`+modernMeta+`}`)
	client.Expect("notifications/subscriptions/acknowledged")
	client.Send(`{"jsonrpc":"2.0","id":"slow","method":"tools/call","params":{"name":"hang",` + modernMeta + `}}`)
	await(t, server, "ran hang", 1)
	client.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"slow"}}`)
	await(t, server, "cancelled", 1)
	client.Request("no/such", "{"+modernMeta+"}")
	client.Expect(`"code":-32601`)
}

func TestRegistryHeadersOverTLS(t *testing.T) {
	mcptest.Packages(t)
	if !netlab.Enter(t) {
		return
	}
	server, bed := mcptest.StartRemote(t), testbed.New(t)
	behind, _ := url.Parse(server.URL)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(behind))
	front.Listener, front.EnableHTTP2 = netlab.Listen(t, netlab.Address+":443"), true
	config, bundle := netlab.Certificate(t)
	front.TLS = config
	front.StartTLS()
	address := "https://" + netlab.Allowed + "/keyed?team=blue"

	initialize(start(bed, address), `"error"`, "certificate")
	bed.Setenv("NODE_EXTRA_CA_CERTS", bed.Write("~/ca.pem", bundle))
	bed.Paddock(runArgs(bed, address, "--header", "Authorization: Bearer ${KEY}")...).Exits(125).Says("the variable KEY is not set")
	bed.Setenv("KEY", "wrong-key")
	initialize(start(bed, address, "--header", "Authorization: Bearer ${KEY}"), `"error"`, "refused its Authorization header")

	bed.Setenv("KEY", "open-sesame\n")
	flags := []string{"--header", " authorization : Bearer ${KEY}", "--header", "X-Project: one, long-name"}
	client := connect(bed, address, flags...)
	call(client, "get_headers", "Bearer ***********", "one, long-name", "?team=blue")
	bed.Paddock(runArgs(bed, address, append(flags, "--dry-run")...)...).OK().Lacks("open-sesame", "team=blue")

	bed.Paddock(runArgs(bed, "http://"+netlab.Allowed+"/keyed")...).Exits(125).Says("plain http is for localhost only")
	bed.Paddock(runArgs(bed, address, "--rw", ".")...).Exits(125).Says("no sandbox to grant")
	bed.Paddock(runArgs(bed, address, "--", "true")...).Exits(125).Says("takes the place of a server's command")
	initialize(start(bed, "http://127.0.0.1:9/mcp"), `"error"`, "cannot reach 127.0.0.1:9", "refused")
	initialize(start(bed, server.URL+"/nothing"), `"error"`, "HTTP 404", "may not be an MCP server")
}
