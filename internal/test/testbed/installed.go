package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"paddock/internal/safefile"
)

// Installed runs script once on this machine, in a directory that every user can read, and returns that directory.
func Installed(t testing.TB, script string) string {
	t.Helper()
	dir := fmt.Sprintf("/var/tmp/paddock-tools-%d-%.4x", os.Getuid(), sha256.Sum256([]byte(script)))
	unlock, err := safefile.LockDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	// The subshell keeps a cd in the script from moving the marker.
	cmd := exec.Command("sh", "-ec", "test -e complete && exit; umask 022; chmod 755 .; ("+script+"); touch complete")
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return dir
}
