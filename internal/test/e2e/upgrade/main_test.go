// Package upgrade_test checks that everything paddock 0.1.0 stored still works in the current binary. Each test installs
// the real 0.1.0, built from git history, has it write its files, and then installs the current binary over it.
package upgrade_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	releaseCommit = "662e9101ac57e551927b0f87a789ca6cbe7f5f40" // 0.1.0
	repository    = "../../../.."
	profilesFile  = "~/.config/paddock/profiles.toml"
	refused       = 125
)

// installRelease makes 0.1.0 the paddock on the bed's PATH. Tests start it with bed.Sh, since bed.Paddock always
// starts the current binary.
func installRelease(bed *testbed.Bed) {
	bed.T.Helper()
	testbed.Need(bed.T, "git", "tar")
	if exec.Command("git", "-C", repository, "cat-file", "-e", releaseCommit).Run() != nil {
		testbed.Missing(bed.T, "commit "+releaseCommit+" in git's history; try `git fetch --unshallow`")
	}
	binary, err := buildRelease()
	if err != nil {
		bed.T.Fatal(err)
	}
	install(bed, binary)
	bed.Setenv("PATH", filepath.Dir(installedPath(bed))+":"+bed.Sh(`printf %s "$PATH"`).OK().Stdout)
}

// upgrade replaces 0.1.0 with the current binary. The path stays the same, because shims and MCP clients have stored it.
func upgrade(bed *testbed.Bed) { install(bed, testbed.Binary) }

func installedPath(bed *testbed.Bed) string { return bed.Root + "/bin/paddock" }

func install(bed *testbed.Bed, binary string) {
	bed.T.Helper()
	if out, err := exec.Command("install", "-D", "-m755", binary, installedPath(bed)).CombinedOutput(); err != nil {
		bed.T.Fatalf("install %s: %v\n%s", binary, err, out)
	}
}

// buildRelease returns the path of the 0.1.0 binary, which it keeps in the user's cache directory between test runs.
var buildRelease = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "paddock-tests")
	binary := filepath.Join(dir, "paddock-"+releaseCommit)
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	source, err := os.MkdirTemp(dir, "source-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(source)
	for _, command := range [][]string{
		{"git", "-C", repository, "archive", "--output", source + "/source.tar", releaseCommit},
		{"tar", "-C", source, "-xf", source + "/source.tar"},
		{source + "/scripts/build", source + "/paddock"},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("build 0.1.0: %q: %w\n%s", command, err, out)
		}
	}
	// The rename keeps a test run that starts meanwhile from seeing half a binary.
	return binary, os.Rename(source+"/paddock", binary)
})

// sameAfterUpgrade upgrades, and expects each script to succeed and print what it printed under 0.1.0.
func sameAfterUpgrade(bed *testbed.Bed, scripts ...string) {
	bed.T.Helper()
	before := make([]string, len(scripts))
	for i, script := range scripts {
		if before[i] = bed.Sh(script).OK().Stdout; before[i] == "" {
			bed.T.Fatalf("%s printed nothing under 0.1.0", script)
		}
	}
	upgrade(bed)
	for i, script := range scripts {
		bed.Sh(script).OK().Prints(before[i])
	}
}
