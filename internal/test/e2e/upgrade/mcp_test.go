package upgrade_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/testbed"
)

// startAsClient starts the server "notes" from a client's configuration file, as that client would.
func startAsClient(bed *testbed.Bed, file string) *mcptest.Process {
	bed.T.Helper()
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal([]byte(bed.Read(file)), &config); err != nil {
		bed.T.Fatal(err)
	}
	entry := config.Servers["notes"]
	server := mcptest.Start(bed.T, bed.Command(entry.Command, entry.Args...))
	server.Initialize()
	return server
}

func stop(t *testing.T, server *mcptest.Process) {
	t.Helper()
	server.Close()
	if code := server.Wait(); code != 0 {
		t.Fatalf("exit code %d\n%s", code, server.Stderr())
	}
}

func TestMCP(t *testing.T) {
	sample := mcptest.Sample(t)

	t.Run("client entry", func(t *testing.T) {
		bed := testbed.New(t)
		installRelease(bed)
		const file = "~/.cursor/mcp.json"
		original := fmt.Sprintf(`{"mcpServers": {"notes": {"command": %q, "args": []}}}`, sample)
		bed.Write(file, original)
		note, secret := bed.Write("~/notes/note", "remember"), bed.Write("~/notes/.env", "SECRET=1")
		bed.Sh("paddock mcp install " + file + " --rw ~/notes --hide ~/notes/.env").OK()

		upgrade(bed)
		// The entry names a file to hide, which the user may have deleted since.
		bed.Sh("rm " + secret).OK()
		server := startAsClient(bed, file)
		server.Call("read", fmt.Sprintf(`{"path": %q}`, note))
		server.Expect("remember")
		stop(t, server)
		bed.Sh("paddock mcp uninstall " + file + " >&2 && cat " + file).OK().Prints(original)
	})

	t.Run("policy, pins and audit", func(t *testing.T) {
		bed := testbed.New(t)
		installRelease(bed)
		policy := bed.Write("~/policy.toml", "[[rules]]\ntool = \"append\"\naction = \"deny\"\nnote = \"never\"\n"+
			"[[rules]]\ntool = \"*\"\naction = \"allow\"\n")
		start := func(flags ...string) *mcptest.Process {
			args := slices.Concat([]string{"mcp", "run", "--name", "notes", "--policy", policy}, flags, []string{"--", sample})
			server := mcptest.Start(t, bed.Command(installedPath(bed), args...))
			server.Initialize()
			server.Request("tools/list", "{}")
			server.Expect(`"read"`)
			return server
		}
		session := func() {
			server := start()
			server.Call("echo", `{"message": "allowed"}`)
			server.Expect(`"text":"allowed"`)
			server.Call("append", "{}")
			server.Expect("denies this call: never")
			stop(t, server)
		}
		session()
		sameAfterUpgrade(bed, "paddock mcp report --json")

		// If the pins were lost, this first session after the upgrade would accept the changed tool as new.
		server := start("--env", "DESCRIBE_echo=changed")
		server.Call("echo", `{"message": "allowed"}`)
		server.Expect("paddock mcp pin notes")
		stop(t, server)
		session()
		bed.Sh("paddock mcp report --decision allow").OK().Shows("notes   echo        allow     2")
	})
}
