// Package run_test tries `paddock run` with real bwrap, as root and as an ordinary user.
package run_test

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// startUntilReady starts cmd, and returns its stdout once it has printed a first line.
func startUntilReady(t *testing.T, cmd *exec.Cmd) *bufio.Reader {
	t.Helper()
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer write.Close()
	t.Cleanup(func() { read.Close() })
	cmd.Stdout, cmd.Stderr = write, write
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(read)
	if line, _ := output.ReadString('\n'); line != "ready\n" {
		t.Fatalf("%q printed %q", cmd.Args, line)
	}
	return output
}

// finish waits for a command from startUntilReady, and checks its exit code and the rest of its output.
func finish(t *testing.T, cmd *exec.Cmd, output *bufio.Reader, code int, text string) {
	t.Helper()
	rest, _ := output.ReadString(0)
	_ = cmd.Wait()
	if got := cmd.ProcessState.ExitCode(); got != code || !strings.Contains(rest, text) {
		t.Errorf("exit code %d and output %q, want %d and %q", got, rest, code, text)
	}
}
