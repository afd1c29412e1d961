// Package review_test tries `paddock run --review` and `paddock review` with real overlays.
package review_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

func each(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	t.Helper()
	testbed.Need(t, "bwrap")
	if help, _ := exec.Command("bwrap", "--help").Output(); !strings.Contains(string(help), "--overlay-src") {
		testbed.Missing(t, "bubblewrap 0.11")
	}
	testbed.Each(t, test)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// snapshot describes each path under root: type, mode, content, attributes, and the first of its other names.
func snapshot(t testing.TB, root string) map[string]string {
	t.Helper()
	tree, firstName := map[string]string{}, map[uint64]string{}
	var visit func(name string)
	visit = func(name string) {
		path := filepath.Join(root, name)
		info, err := os.Lstat(path)
		check(t, err)
		mode, inode := info.Mode(), info.Sys().(*syscall.Stat_t).Ino
		if os.Getuid() != 0 && mode&fs.ModeSymlink == 0 && unix.Access(path, unix.R_OK) != nil {
			check(t, os.Chmod(path, 0o700))
			defer func() { check(t, os.Chmod(path, mode)) }()
		}
		var content []byte
		switch {
		case mode.IsRegular():
			content, err = os.ReadFile(path)
			check(t, err)
		case mode.IsDir():
			entries, err := os.ReadDir(path)
			check(t, err)
			for _, entry := range entries {
				visit(filepath.Join(name, entry.Name()))
			}
		}
		if firstName[inode] == "" {
			firstName[inode] = name
		}
		target, _ := os.Readlink(path)
		attributes := make([]byte, 1024)
		n, _ := unix.Llistxattr(path, attributes)
		tree[name] = fmt.Sprintf("%v %.6x %q %q %q", mode, sha256.Sum256(content), target, attributes[:max(n, 0)], firstName[inode])
	}
	visit(".")
	return tree
}

func wantTree(t testing.TB, what string, want map[string]string, root string) {
	t.Helper()
	if diff := cmp.Diff(want, snapshot(t, root)); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func wantNoStage(t testing.TB, bed *testbed.Bed) {
	t.Helper()
	if left, _ := filepath.Glob(bed.Path("~/.local/state/paddock/reviews/*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

// stageElsewhere puts the state directory on another file system, so that apply has to copy.
func stageElsewhere(t testing.TB, bed *testbed.Bed) {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "paddock-test-")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if unix.Setxattr(dir, "user.test", nil, 0) != nil {
		testbed.Missing(t, "extended attributes on tmpfs (Linux 6.6)")
	}
	check(t, os.Chown(dir, bed.UID, -1))
	bed.Setenv("XDG_STATE_HOME", dir)
}

// stageTwins runs prepare in two new directories, then script in one with no sandbox and in the other under --review.
// It leaves the bed in the second, which must be untouched, and returns the tree of the first.
func stageTwins(t testing.TB, bed *testbed.Bed, name, prepare, script string, flags ...string) map[string]string {
	t.Helper()
	bed.Dir = bed.Mkdir("~/plain-" + name)
	bed.Sh(prepare).OK()
	bed.Sh(script).OK()
	want := snapshot(t, bed.Dir)
	bed.Dir = bed.Mkdir("~/staged-" + name)
	bed.Sh(prepare).OK()
	before := snapshot(t, bed.Dir)
	bed.Sandboxed(script, append(flags, "--review")...).OK()
	wantTree(t, "the run changed the project", before, bed.Dir)
	return want
}

func wantSameAsPlain(t testing.TB, bed *testbed.Bed, name, prepare, script string, flags ...string) {
	t.Helper()
	want := stageTwins(t, bed, name, prepare, script, flags...)
	bed.Paddock("review", "apply").OK()
	wantTree(t, fmt.Sprintf("%s: after\n%s\nand\n%s\nthe trees differ", name, prepare, script), want, bed.Dir)
	wantNoStage(t, bed)
}
