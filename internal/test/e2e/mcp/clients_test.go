package mcp_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

type toolCall struct{ tool, arguments string }

// client connects to `paddock ARGS`, and returns the tools and the result of each call as lines of text.
type client func(bed *testbed.Bed, args []string, calls []toolCall) string

func typeScript(major string) client {
	return func(bed *testbed.Bed, args []string, calls []toolCall) string {
		var list []string
		for _, call := range calls {
			list = append(list, fmt.Sprintf("[%q,%s]", call.tool, call.arguments))
		}
		head := []string{bed.Write("~/client.cjs", mcptest.ClientScript), mcptest.Packages(bed.T), major, "[" + strings.Join(list, ",") + "]", testbed.Binary}
		return bed.Run(bed.Command("node", append(head, args...)...)).OK().Lacks("protocol error").Stdout
	}
}

// goSessionIn asks for a revision, or with "" for the newest.
func goSessionIn(revision string, bed *testbed.Bed, args []string) *sdk.ClientSession {
	c := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		//nolint:staticcheck // servers of older revisions still ask for sampling
		CreateMessageHandler: func(context.Context, *sdk.CreateMessageRequest) (*sdk.CreateMessageResult, error) {
			return &sdk.CreateMessageResult{Model: "test", Role: "assistant", Content: &sdk.TextContent{Text: "sampled by the client"}}, nil
		},
		ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": "world"}}, nil
		},
	})
	cmd := bed.Command("paddock", args...)
	cmd.Stderr = bed.T.Output()
	session, err := c.Connect(bed.T.Context(), &sdk.CommandTransport{Command: cmd}, &sdk.ClientSessionOptions{ProtocolVersion: revision})
	check(bed.T, err)
	return session
}

func goSDK(bed *testbed.Bed, args []string, calls []toolCall) string {
	return goCalls(bed, goSessionIn("", bed, args), calls)
}

func goCalls(bed *testbed.Bed, session *sdk.ClientSession, calls []toolCall) string {
	defer session.Close()
	var names []string
	for tool, err := range session.Tools(bed.T.Context(), nil) {
		check(bed.T, err)
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	out := fmt.Sprintf("revision: %s\ntools: %s.\n", session.InitializeResult().ProtocolVersion, strings.Join(names, " "))
	for _, call := range calls {
		result, err := session.CallTool(bed.T.Context(), &sdk.CallToolParams{Name: call.tool, Arguments: json.RawMessage(call.arguments)})
		check(bed.T, err)
		out += fmt.Sprintf("%s: %s\n", map[bool]string{false: "ok", true: "error"}[result.IsError], result.Content[0].(*sdk.TextContent).Text)
	}
	return out
}

func eachClient(t *testing.T, test func(t *testing.T, bed *testbed.Bed, connect client)) {
	for name, connect := range map[string]client{"TypeScript 1": typeScript("1"), "TypeScript 2": typeScript("2"), "Go": goSDK} {
		t.Run(name, func(t *testing.T) { test(t, testbed.New(t), connect) })
	}
}

func TestRegistryFilesystemServer(t *testing.T) {
	eachClient(t, func(t *testing.T, bed *testbed.Bed, connect client) {
		site := bed.Mkdir("~/site")
		bed.Write("~/site/prod/page", "live")
		bed.Link("../prod", "~/site/safe/link")
		policy := `{root: ~/site, rules: [{tool: read_text_file, action: allow}, {tool: [filesystem.write_file, move_file], paths: safe/**, action: allow}]}`
		out := connect(bed, mcpRun(bed, policy, []string{"--ro", mcptest.Packages(t), "--rw", site}, mcptest.Server(t, "filesystem", site)...), []toolCall{
			{"write_file", `{"path":"safe/new","content":"draft"}`},
			{"write_file", `{"path":"safe/link/page","content":"defaced"}`},
			{"move_file", `{"source":"safe/new","destination":"prod/new"}`},
			{"read_text_file", `{"path":"prod/page"}`},
		})
		contains(t, out, "tools: move_file read_text_file write_file.", "error: Denied by paddock: no rule allows this call on prod/page", "prod/new", "ok: live")
		contains(t, bed.Read("~/site/safe/new"), "draft")
	})
}

func TestRegistryEverythingServer(t *testing.T) {
	eachClient(t, func(t *testing.T, bed *testbed.Bed, connect client) {
		bed.Setenv("PASSED", "passed on")
		bed.Setenv("SECRET", "kept back")
		policy := `{default: allow, rules: [{tool: get-structured-content, action: deny, note: not today}]}`
		out := connect(bed, mcpRun(bed, policy, []string{"--ro", mcptest.Packages(t), "--env", "PASSED"}, mcptest.Server(t, "everything")...), []toolCall{
			{"echo", `{"message":"é😀"}`}, {"trigger-sampling-request", `{"prompt":"p"}`}, {"get-env", `{}`}, {"get-structured-content", `{"location":"Chicago"}`},
		})
		contains(t, out, "ok: Echo: é😀", "sampled by the client", "passed on", "error: Denied by paddock", "not today")
		if strings.Contains(out, "kept back") {
			t.Error("the server got a variable that was not passed")
		}
	})
}

// The server takes the Unicode spellings of a name for one, and moves a directory with all that it holds.
func TestRegistryDeniedFilesStayOutOfReachOfTheFilesystemServer(t *testing.T) {
	for action, want := range map[string]string{"deny": "error: Denied by paddock", "allow": "ok: "} {
		bed := testbed.New(t)
		bed.Write("~/site/docs/priv\u00e9/page", "private")
		policy := `{default: allow, root: ~/site, rules: [{tool: "*", paths: "docs/priv\u00e9", action: ` + action + `}]}`
		flags := []string{"--ro", mcptest.Packages(t), "--rw", bed.Path("~/site")}
		out := goSDK(bed, mcpRun(bed, policy, flags, mcptest.Server(t, "filesystem", bed.Path("~/site"))...), []toolCall{
			{"read_text_file", `{"path":"docs/prive\u0301/page"}`}, {"move_file", `{"source":"docs","destination":"open"}`},
		})
		if strings.Count(out, want) != 2 {
			t.Errorf("with %s: %s", action, out)
		}
	}
}

func TestRegistryOlderRevisions(t *testing.T) {
	bed := testbed.New(t)
	const policy = `rules: [{tool: [echo, trigger-sampling-request], action: allow}]`
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
		session := goSessionIn(revision, bed, mcpRun(bed, policy, []string{"--ro", mcptest.Packages(t)}, mcptest.Server(t, "everything")...))
		out := goCalls(bed, session, []toolCall{{"echo", `{"message":"hi"}`}, {"trigger-sampling-request", `{"prompt":"p"}`}, {"get-env", `{}`}})
		contains(t, out, "revision: "+revision, "tools: echo", "ok: Echo: hi", "sampled by the client", "error: Denied by paddock")
	}
}

// Revision 2025-03-26 brought batches, and the next one dropped them.
func TestABatchOfTheRevisionThatHasThem(t *testing.T) {
	bed := testbed.New(t)
	server := start(bed, mcpRun(bed, `rules: [{tool: echo, action: allow}]`, nil, mcptest.Sample(t)))
	server.Request("initialize", `{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	server.Expect("2025-03-26")
	const call = `{"jsonrpc":"2.0","id":%[1]q,"method":"tools/call","params":{"name":%[1]q,"arguments":{"message":"hi"}}}`
	server.Send("[" + fmt.Sprintf(call, "echo") + "," + fmt.Sprintf(call, "read") + `,{"jsonrpc":"2.0","id":2,"method":"tools/list"}]`)
	answers := server.Expect() + server.Expect()
	if contains(t, answers, `"text":"hi"`, "Denied by paddock", `"name":"echo"`); strings.Contains(answers, `"name":"read"`) {
		t.Errorf("the list was not filtered: %s", answers)
	}
}

func TestRegistryNewestRevision(t *testing.T) {
	sample := mcptest.Sample(t)
	for _, connect := range []client{typeScript("2"), goSDK} {
		bed := testbed.New(t)
		args := mcpRun(bed, `rules: [{tool: echo, action: allow}]`, []string{"--gateway-tools"}, sample)
		contains(t, connect(bed, args, []toolCall{{"echo", `{"message":"hi"}`}, {"read", `{}`}, {"list_audit", `{}`}}),
			"revision: 2026-07-28", "tools: echo gateway_status get_pending list_audit list_pending.", "ok: hi", "error: Denied", `"tool":"read"`)
	}
}

// The policy and the flags are the manual's own. No tool that would reach GitHub is called.
func TestRegistryGitHubExampleThroughNpx(t *testing.T) {
	testbed.Need(t, "npx")
	manual, err := os.ReadFile("../../../../docs/mcp.md")
	check(t, err)
	example := regexp.MustCompile(`(?s)"args": (\[.*?\]),.*?` + "```yaml\n(.*?)```").FindSubmatch(manual)
	bed := testbed.New(t)
	bed.Write("~/.config/paddock/github.yaml", string(example[2]))
	var args []string
	check(t, json.Unmarshal(example[1], &args))
	contains(t, strings.Join(args, " "), "--secret GITHUB_PERSONAL_ACCESS_TOKEN@api.github.com", "-- npx -y")
	bed.Env = append(bed.Env, "GITHUB_PERSONAL_ACCESS_TOKEN=made-up-for-this-test")
	for _, connect := range []client{goSDK, typeScript("1"), typeScript("2")} {
		contains(t, connect(bed, args, []toolCall{{"delete_repository", `{}`}}), "tools: create_issue.", "never automatic")
	}
}

// GitLab's server takes the URL of its API from a variable, so it can call one on this machine.
func TestRegistryServerCallsItsAPIWithASecret(t *testing.T) {
	const token, variable = "real-3f9a1c77e0b24d58", "GITLAB_PERSONAL_ACCESS_TOKEN"
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"file_name": "a", "file_path": "a", "size": 1, "encoding": "base64", "content": "", "content_sha256": "",
			"blob_id": "", "commit_id": "", "last_commit_id": "", "ref": "echo of %s"}`, token)
	}))
	defer api.Close()
	dir, bed := mcptest.Install(t, "@modelcontextprotocol/server-gitlab@2025.4.25"), testbed.New(t)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})
	bed.Setenv("NODE_EXTRA_CA_CERTS", bed.Write("~/ca.pem", string(ca)))
	bed.Setenv(variable, token)
	flags := []string{"--ro", dir, "--env", "GITLAB_API_URL=" + api.URL, "--secret", variable + "@" + api.Listener.Addr().String()}
	args := mcpRun(bed, "default: allow", flags, "node", dir+"/node_modules/@modelcontextprotocol/server-gitlab/dist/index.js")
	contains(t, goSDK(bed, args, []toolCall{{"get_file_contents", `{"project_id": "1", "file_path": "a"}`}}), "ok: ", "echo of ****")
}

func TestOneApprovalCoversACallThatNeedsInput(t *testing.T) {
	bed := testbed.New(t)
	session := goSessionIn("", bed, mcpRun(bed, `rules: [{tool: greet, action: confirm}]`, []string{"--confirm-wait", "5m"}, mcptest.Sample(t)))
	defer session.Close()
	answered := make(chan string, 1)
	go func() {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "greet"})
		text, _ := json.Marshal(result)
		answered <- fmt.Sprint(string(text), err)
	}()
	bed.Paddock("mcp", "approve", recorded(bed, "confirm").Call).OK()
	contains(t, <-answered, "hello world")
}
