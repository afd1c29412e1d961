// Package same runs everyday commands twice, with no sandbox and in one, and expects the same result: the files in
// home, each repository's index and commits, the output and the exit code. A new case is one row in a table.
package same

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// row is one everyday command. Its scripts are shell, and start in ~/project, which is empty.
type row struct {
	name  string
	needs []string // programs
	setup string   // runs first, with no sandbox, and must succeed
	allow string   // the arguments of a `paddock allow` that comes before the sandboxed run
	flags string   // of `paddock run`
	// command is the script that is compared. In it, `run CMD` is `paddock run FLAGS -- CMD` once, and CMD once.
	command string
	exit    int // of the command with no sandbox, so that a misspelt row cannot pass
	// fails, if set, says that the command cannot have the same result in a sandbox. It must then fail, say this on
	// stderr, and change nothing.
	fails string
	// like, if set, is run with no sandbox in the place of command, where paddock means to leave something out.
	like string
	// rootToo also runs the row as root, for whom a file's mode protects nothing.
	rootToo bool
}

// result is all that is compared. stderr is not, because progress and paddock's own messages go there.
type result struct {
	Code   int
	Stdout string
	State  map[string]string
}

// compare runs each row, as an ordinary user. Every row's setup comes after common.
func compare(t *testing.T, common string, rows []row) {
	t.Parallel()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			testbed.Need(t, append(r.needs, "git")...)
			r.setup = common + "\n" + r.setup
			if r.rootToo {
				testbed.Each(t, r.check)
			} else {
				r.check(t, testbed.New(t))
			}
		})
	}
}

func (r row) check(t *testing.T, bed *testbed.Bed) {
	// With fixed dates, equal commits have equal IDs. The author comes from ~/.gitconfig.
	bed.Env = slices.DeleteFunc(bed.Env, func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	bed.Setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
	bed.Setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")

	r.prepare(bed)
	reference := r.command
	if r.like != "" {
		reference = r.like
	}
	outside := bed.Sh(`run() { "$@"; }` + "\n" + reference).Exits(r.exit)
	want := result{outside.Code, outside.Stdout, state(bed)}

	r.prepare(bed)
	if r.allow != "" {
		bed.Sh("paddock allow " + r.allow).OK()
	}
	if r.fails != "" {
		want.State = state(bed)
	}
	inside := bed.Sh(`run() { paddock run ` + r.flags + ` -- "$@"; }` + "\n" + r.command)
	if r.fails != "" {
		if inside.Says(r.fails); inside.Code == 0 {
			t.Error("the command succeeded in the sandbox")
		}
		want.Code, want.Stdout = inside.Code, inside.Stdout
	}
	if diff := cmp.Diff(want, result{inside.Code, inside.Stdout, state(bed)}); diff != "" {
		t.Errorf("(-expected +in the sandbox):\n%s\nstderr in the sandbox:\n%s", diff, inside.Stderr)
	}
}

// prepare makes a fresh home. Both runs use the same path, which results may contain.
func (r row) prepare(bed *testbed.Bed) {
	bed.T.Helper()
	bed.Sh(`chmod -R u+rwX "$HOME" && rm -rf "$HOME"`).OK()
	bed.Mkdir(bed.Project)
	bed.Write("~/.gitconfig", "[user]\nname = Ann\nemail = ann@example.test\n[init]\ndefaultBranch = main\n")
	bed.Sh("set -e\n" + r.setup).OK()
}

// describeRepository prints the index, the refs and the changes. It writes nothing, so that it hides no stale index.
const describeRepository = `export GIT_OPTIONAL_LOCKS=0; exec 2>&1
git ls-files --stage -v; git rev-parse --symbolic-full-name HEAD; git for-each-ref; git status --porcelain`

// state describes each file in home. Dot-files directly in home are left out: a sandbox's are scratch.
func state(bed *testbed.Bed) map[string]string {
	bed.T.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(bed.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == bed.Home {
			return err
		}
		name := strings.TrimPrefix(path, bed.Home+"/")
		isRepository := entry.Name() == ".git"
		if isRepository {
			files[name] = bed.Run(bed.Command("/bin/sh", "-c", `cd "$0"; `+describeRepository, filepath.Dir(path))).Stdout
		}
		if !isRepository && name[0] != '.' {
			files[name], err = describeFile(path)
		} else if entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		bed.T.Fatal(err)
	}
	return files
}

func describeFile(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", err
	case info.Mode().Type() == fs.ModeSymlink:
		return os.Readlink(path)
	case !info.Mode().IsRegular():
		return info.Mode().String(), nil
	}
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%v %s", info.Mode(), content), err
}
