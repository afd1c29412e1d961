// Package mcptest gives tests the official MCP servers and clients, and a client that speaks raw lines.
package mcptest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/safefile"
	"paddock/internal/test/testbed"
)

const packages = `@modelcontextprotocol/server-filesystem@2026.8.31
@modelcontextprotocol/server-everything@2026.8.31
@modelcontextprotocol/server-memory@2026.8.31
@modelcontextprotocol/sdk@1.32.3
@modelcontextprotocol/client@2.6.0
@modelcontextprotocol/server@2.6.0
@modelcontextprotocol/node@2.1.2`

// Packages returns a directory that every user can read, whose node_modules holds the official servers and clients.
// It installs them once per machine, so a test that calls it has Registry in its name.
func Packages(t testing.TB) string {
	t.Helper()
	return Install(t, packages)
}

// Install is Packages for another list of packages.
func Install(t testing.TB, packages string) string {
	t.Helper()
	testbed.Need(t, "node", "npm")
	dir := fmt.Sprintf("/var/tmp/paddock-npm-%d-%.4x", os.Getuid(), sha256.Sum256([]byte(packages)))
	if err := install(dir, packages); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Server returns the command that starts the official server "filesystem", "everything" or "memory".
// In a sandbox it needs --ro with the directory that Packages returns.
func Server(t testing.TB, name string, args ...string) []string {
	t.Helper()
	script := filepath.Join(Packages(t), "node_modules/@modelcontextprotocol/server-"+name, "dist/index.js")
	return append([]string{"node", script}, args...)
}

func install(dir, packages string) error {
	unlock, err := safefile.LockDir(dir)
	if err != nil {
		return err
	}
	defer unlock()
	complete := filepath.Join(dir, "complete")
	if _, err := os.Stat(complete); err == nil {
		return nil
	}
	script := `umask 022 && chmod 755 . && npm install --prefix . --ignore-scripts --no-audit --no-fund --no-package-lock "$@"`
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, strings.Fields(packages)...)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("install the MCP packages: %w\n%s", err, out)
	}
	return os.WriteFile(complete, nil, 0o644)
}
