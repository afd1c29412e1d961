package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// mcpCaller starts cmd and returns a job that makes one call and decodes its answer, as any client must.
func mcpCaller(b *testing.B, cmd *exec.Cmd, tool, arguments string, leastText int) func() {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	stdin, err := cmd.StdinPipe()
	must(err)
	stdout, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	b.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	reader, id := bufio.NewReaderSize(stdout, 1<<20), 0
	ask := func(method, params string) (text string) {
		id++
		_, err := fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		must(err)
		var answer struct {
			ID     int
			Result struct {
				Content []struct{ Text string }
				IsError bool
			}
		}
		for answer.ID != id {
			line, err := reader.ReadBytes('\n')
			must(err)
			must(json.Unmarshal(line, &answer))
		}
		if answer.Result.IsError || answer.Result.Content == nil {
			return ""
		}
		return answer.Result.Content[0].Text
	}
	ask("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	params := fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)
	return func() {
		if text := ask("tools/call", params); len(text) < leastText {
			b.Fatalf("the call failed: %.200q", text)
		}
	}
}

// mcpRoutes returns the server directly, between two cats, and behind paddock with the policy and the audit at work.
func mcpRoutes(b *testing.B, server []string, reads ...string) (direct, cats, relayed *exec.Cmd) {
	bed := testbed.New(b)
	policy := bed.Write("~/policy.yaml", `rules: [{tool: "delete_*", action: deny}, {tool: echo, action: allow}, {tool: read_text_file, action: allow}]`)
	flags := []string{"mcp", "run", "--policy", policy}
	for _, path := range reads {
		flags = append(flags, "--ro", path)
	}
	return bed.Command(server[0], server[1:]...),
		bed.Command("sh", slices.Concat([]string{"-c", `cat | "$@" | cat`, "sh"}, server)...),
		bed.Command("paddock", slices.Concat(flags, []string{"--"}, server)...)
}

func BenchmarkMCPSmallCall(b *testing.B) {
	measure := func(b *testing.B, tool, arguments string, server []string, reads ...string) {
		const calls = 200
		direct, cats, relayed := mcpRoutes(b, server, reads...)
		var jobs []func()
		for _, cmd := range []*exec.Cmd{direct, cats, relayed} {
			call := mcpCaller(b, cmd, tool, arguments, len("hello"))
			jobs = append(jobs, func() {
				for range calls {
					call()
				}
			})
		}
		times := medians(21, jobs...)
		for i, name := range []string{"direct-µs", "cats-µs", "paddock-µs"} {
			b.ReportMetric(ratio(times[i], calls*time.Microsecond), name)
		}
		b.ReportMetric(ratio(times[2], times[1]), "x-cats")
	}
	sample := mcptest.Sample(b)
	const hello = `{"message":"hello"}`
	b.Run("bare", func(b *testing.B) { measure(b, "echo", hello, []string{sample, "bare"}, filepath.Dir(sample)) })
	b.Run("go-sdk", func(b *testing.B) { measure(b, "echo", hello, []string{sample}, filepath.Dir(sample)) })
	b.Run("Registry-everything", func(b *testing.B) { measure(b, "echo", hello, mcptest.Server(b, "everything"), mcptest.Packages(b)) })
	// echo does no work. Reading one small file is about the least that a useful tool does.
	b.Run("Registry-filesystem", func(b *testing.B) {
		file := testbed.New(b).Write("~/notes/hello.txt", "hello")
		dir := filepath.Dir(file)
		measure(b, "read_text_file", fmt.Sprintf(`{"path":%q}`, file), mcptest.Server(b, "filesystem", dir), mcptest.Packages(b), dir)
	})
}

func BenchmarkMCPLargeResult(b *testing.B) {
	const size = 10 << 20
	sample := mcptest.Sample(b)
	for name, server := range map[string][]string{"bare": {sample, "bare"}, "go-sdk": {sample}} {
		b.Run(name, func(b *testing.B) {
			direct, _, relayed := mcpRoutes(b, server, filepath.Dir(sample))
			arguments := fmt.Sprintf(`{"size":%d}`, size)
			times := medians(9, mcpCaller(b, direct, "echo", arguments, size), mcpCaller(b, relayed, "echo", arguments, size))
			b.ReportMetric(milliseconds(times[0]), "direct-ms")
			b.ReportMetric(milliseconds(times[1]), "paddock-ms")
			b.ReportMetric(ratio(times[1], times[0]), "x-direct")
		})
	}
}

// BenchmarkMCPShutdown times how long a server that ignores both its stdin and SIGTERM outlives its client.
func BenchmarkMCPShutdown(b *testing.B) {
	const stubborn = `trap "" TERM; echo '{"jsonrpc":"2.0","method":"notifications/ready"}'; sleep 1000`
	_, _, relayed := mcpRoutes(b, []string{"sh", "-c", stubborn}, "/usr")
	server := mcptest.Start(b, relayed)
	server.Expect("ready")
	closed := time.Now()
	server.Close()
	server.Wait()
	b.ReportMetric(milliseconds(time.Since(closed)), "shutdown-ms")
}
