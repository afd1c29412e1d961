package mcptest

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

// ClientScript drives the official TypeScript clients. Its first line says how.
//
//go:embed client.cjs
var ClientScript string

//go:embed remote.cjs
var remoteScript string

// Remote is a server on the official TypeScript SDKs, on loopback. remote.cjs lists its paths and tools.
type Remote struct {
	t   testing.TB
	URL string // with no path
}

// StartRemote runs the server until the test ends.
func StartRemote(t testing.TB) Remote {
	t.Helper()
	cmd := exec.Command("node", "-e", remoteScript)
	cmd.Dir, cmd.Stderr = Packages(t), t.Output()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal("the remote server did not start")
	}
	return Remote{t, strings.TrimSpace(address)}
}

// Control has the server do one of the things that remote.cjs lists, and returns what has happened there so far.
func (r Remote) Control(action string) (events []string) {
	r.t.Helper()
	response, err := http.Get(r.URL + "/control/" + action)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if err := json.Unmarshal(body, &events); err != nil {
		r.t.Fatalf("%v in %s", err, body)
	}
	return events
}

// Count returns how often an event has happened.
func (r Remote) Count(event string) (count int) {
	r.t.Helper()
	for _, happened := range r.Control("events") {
		if happened == event {
			count++
		}
	}
	return count
}
