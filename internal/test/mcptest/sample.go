package mcptest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Sample builds the server in ./sample, which has the tools echo, read, append and greet, and returns its path.
// Every user can run it. It is removed when t ends.
func Sample(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("/var/tmp", "paddock-sample-")
	if err == nil {
		t.Cleanup(func() { os.RemoveAll(dir) })
		err = os.Chmod(dir, 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "sample")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "paddock/internal/test/mcptest/sample")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the sample server: %v\n%s", err, out)
	}
	return path
}
