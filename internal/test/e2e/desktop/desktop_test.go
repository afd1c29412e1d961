package desktop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// background is a program that runs until the test ends.
type background struct {
	*exec.Cmd
	ended chan struct{}
}

func start(bed *testbed.Bed, cmd *exec.Cmd) background {
	bed.T.Helper()
	var said bytes.Buffer
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		bed.T.Fatal(err)
	}
	started := background{cmd, make(chan struct{})}
	go func() { _ = cmd.Wait(); close(started.ended) }()
	bed.T.Cleanup(func() {
		started.stop(syscall.SIGTERM)
		if bed.T.Failed() {
			bed.T.Logf("%q said:\n%s", cmd.Args, &said)
		}
	})
	return started
}

func (b background) running() bool {
	select {
	case <-b.ended:
		return false
	default:
		return true
	}
}

func (b background) stop(signal syscall.Signal) {
	_ = b.Process.Signal(signal)
	<-b.ended
}

// serve starts a server, and waits until a client outside any sandbox gets an answer.
func serve(bed *testbed.Bed, client string, server ...string) {
	bed.T.Helper()
	testbed.Need(bed.T, server[0], strings.Fields(client)[0])
	started := start(bed, bed.Command(server[0], server[1:]...))
	testbed.Eventually(bed.T, server[0], func() bool { return !started.running() || bed.Sh(client).Code == 0 })
	bed.Sh(client).OK()
}

// runtimeDir gives the bed its own XDG_RUNTIME_DIR, with a file that no module may show.
func runtimeDir(bed *testbed.Bed) string {
	dir := bed.Mkdir(bed.Root + "/run")
	if err := os.Chmod(dir, 0o700); err != nil {
		bed.T.Fatal(err)
	}
	bed.Write(dir+"/other", "secret")
	bed.Setenv("XDG_RUNTIME_DIR", dir)
	return dir
}

// processesIn counts the living processes whose working directory is dir.
func processesIn(dir string) (count int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if cwd, _ := os.Readlink(fmt.Sprintf("/proc/%s/cwd", entry.Name())); cwd == dir {
			count++
		}
	}
	return count
}
