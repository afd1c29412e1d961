package lock

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
)

func TestHash(t *testing.T) {
	dir, big := fspath.Real(t.TempDir()), strings.Repeat("many buffers ", 50_000)
	if err := errors.Join(
		os.MkdirAll(dir+"/a/b", 0o700), os.WriteFile(dir+"/a/b/big", []byte(big), 0o600), os.WriteFile(dir+"/empty", nil, 0o600),
		os.WriteFile(dir+"/skipped", nil, 0o600), os.Symlink("a", dir+"/link"), unix.Mkfifo(dir+"/pipe", 0o600),
	); err != nil {
		t.Fatal(err)
	}
	bigFile := hashedFile{dir + "/a/b/big", fmt.Sprintf("%x", sha256.Sum256([]byte(big)))}
	for path, want := range map[string][]hashedFile{
		"":            {bigFile, {dir + "/empty", fmt.Sprintf("%x", sha256.Sum256(nil))}, {dir + "/link", "link a"}, {dir + "/pipe", digestSpecial}},
		"/a/b/big":    {bigFile},
		"/link/b/big": {{dir + "/link/b/big", "link a"}},
		"/absent/a":   {{dir + "/absent/a", digestMissing}},
		"/empty/a":    {{dir + "/empty/a", digestMissing}},
	} {
		tree := fileTree{dir + path, func(path string) bool { return path == dir+"/skipped" }}
		var done atomic.Int64
		got, err := tree.hash(func() { done.Add(1) })
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
		if tree.count() != len(want) || int(done.Load()) != len(want) {
			t.Errorf("%s: counted %d and finished %d, want %d", path, tree.count(), done.Load(), len(want))
		}
	}
}

func TestDepthIsBounded(t *testing.T) {
	dir := fspath.Real(t.TempDir())
	if err := os.MkdirAll(dir+strings.Repeat("/d", maxDepth), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := (fileTree{Path: dir}).hash(nil); err == nil {
		t.Error("no error")
	}
}
