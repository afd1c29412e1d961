// Package stress_test tries paddock in a crowd, under SIGKILL, on a full disk and in a read-only home.
package stress_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// expectNoLitter checks that no process is left, and no socket or temporary file.
func expectNoLitter(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	testbed.Eventually(t, "every process to end", func() bool { return len(testbed.ProcessesNaming(bed.Root)) == 0 })
	_ = filepath.WalkDir(bed.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		name := entry.Name()
		// A kill between the two calls that replace a file leaves the whole new version under a name of this kind.
		if strings.HasPrefix(name, ".paddock-") && bed.Read(path) != "" {
			return nil
		}
		if entry.Type() == fs.ModeSocket || strings.Contains(name, "tmp") || name[0] == '.' && !entry.IsDir() {
			t.Errorf("left behind: %s", path)
		}
		return nil
	})
}

func TestTwoHundredRunsAtOnceFromAColdStart(t *testing.T) {
	testbed.Need(t, "npm")
	bed := testbed.New(t)
	// Each run holds its sandbox until all 200 are up.
	gate, open, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer gate.Close()
	defer open.Close()
	const count = 200
	var runs []*exec.Cmd
	var complaints [count]bytes.Buffer
	for i := range count {
		cmd := bed.Command("paddock", "run", "--profile", "node", "--", "sh", "-c", fmt.Sprintf(": > up%d; read -r line; exit 7", i))
		cmd.Stdin, cmd.Stderr = gate, &complaints[i]
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		runs = append(runs, cmd)
	}
	testbed.Eventually(t, "200 sandboxes", func() bool { up, _ := os.ReadDir(bed.Project); return len(up) == count })
	open.Close()
	for i, cmd := range runs {
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 7 || complaints[i].Len() > 0 {
			t.Fatalf("run %d: %v\n%s", i, cmd.ProcessState, &complaints[i])
		}
	}
	if kept := bed.Read("~/.config/paddock/system.toml"); !strings.Contains(kept, "[registries.npm]") {
		t.Errorf("system.toml holds:\n%s", kept)
	}
	bed.Paddock("log", "--json").OK().Shows("exit 7")
	expectNoLitter(t, bed)
}

// killAtRandom kills a command at seeded moments of its usual life, and calls check after each.
func killAtRandom(bed *testbed.Bed, rounds int, args func(round int) []string, check func()) {
	random := rand.New(rand.NewPCG(1, 2))
	start := time.Now()
	bed.Paddock(args(0)...).OK()
	life := time.Since(start)
	for round := range rounds {
		cmd := bed.Command("paddock", args(round+1)...)
		if err := cmd.Start(); err != nil {
			bed.T.Fatal(err)
		}
		time.Sleep(time.Duration(random.Int64N(int64(life))))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		check()
	}
}

func TestKilledRunsLeaveNothing(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("src/a", "")
		bed.Sandboxed("true").OK()
		for _, flag := range []string{"--domain=example.test", "--trace"} {
			killAtRandom(bed, 40, func(round int) []string {
				return []string{"run", flag, "--", "sh", "-c", fmt.Sprintf("[ %d = 0 ] || sleep 600; : %s", round, bed.Root)}
			}, func() {})
		}
		expectNoLitter(t, bed)
		bed.Paddock("log").OK()
	})
}

func TestKilledWritersDamageNothing(t *testing.T) {
	testbed.Need(t, "git")
	for name, args := range map[string]func(bed *testbed.Bed, round int) []string{
		"set": func(_ *testbed.Bed, i int) []string {
			return []string{"set", fmt.Sprintf("--domain=h%d.example.test", i)}
		},
		"add": func(bed *testbed.Bed, i int) []string { return []string{"add", bed.Mkdir(fmt.Sprint("~/data/", i))} },
		"profile": func(_ *testbed.Bed, i int) []string {
			return []string{"profile", "create", fmt.Sprint("p", i), "--timeout=5"}
		},
		"lock": func(bed *testbed.Bed, i int) []string {
			bed.Paddock("set", fmt.Sprint("--timeout=", i+100)).OK()
			return []string{"lock", "update"}
		},
		"trust": func(bed *testbed.Bed, i int) []string {
			bed.Write("paddock.toml", fmt.Sprintf("# mine\nnetwork.domains = [\"h%d.example.test\"]\n", i))
			return []string{"trust", "--yes"}
		},
		"wrap": func(*testbed.Bed, int) []string { return []string{"wrap", "git"} },
	} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			bed.Write("paddock.toml", "# mine\n")
			killAtRandom(bed, 20, func(round int) []string { return args(bed, round) }, func() {
				bed.Paddock("run", "--trust", "--dry-run", "--", "true").OK()
				if !strings.HasPrefix(bed.Read("paddock.toml"), "# mine\n") {
					t.Fatal("paddock.toml lost its comment")
				}
				if name == "lock" && bed.Paddock("lock", "verify").Code > 1 {
					t.Fatal("paddock.lock is damaged")
				}
			})
			bed.Paddock(args(bed, 1000)...).OK()
			bed.Sandboxed("true").OK() // still trusted
			expectNoLitter(t, bed)
		})
	}
}

func TestFullDisk(t *testing.T) {
	testbed.Need(t, "unshare")
	testbed.New(t).Run(onSmallHome(t, `
		paddock set --domain first.example.test && cp paddock.toml ../../before
		cat /dev/zero > ~/filler 2>/dev/null
		paddock run -- echo ran
		paddock set --domain second.example.test; echo "set: $?"
		paddock lock update; echo "lock: $?"
		cmp paddock.toml ../../before && ls -A
		rm ~/filler && paddock run -- echo still trusted`)).
		OK().Prints("ran\nset: 2\nlock: 2\npaddock.toml\nstill trusted\n").Says("no space left")
}

// onSmallHome runs a script in a mount namespace of its own, in which home is a file system of 1 MiB.
func onSmallHome(t *testing.T, script string) *exec.Cmd {
	return testbed.New(t).Command("unshare", "-Urm", "sh", "-c",
		"mount -t tmpfs -o size=1m none ~ && mkdir ~/project && cd ~/project || exit\n"+script)
}

func TestReadOnlyHome(t *testing.T) {
	testbed.Need(t, "unshare", "npm")
	testbed.New(t).Run(onSmallHome(t, `
		mkdir ../../work && cd ../../work && mount -o remount,bind,ro ~
		paddock run -- touch made && paddock run -- npm --version >/dev/null && ls -A
		paddock set --domain example.test; echo "set: $?"; ls -A`)).
		OK().Prints("made\nset: 2\nmade\n").Says("read-only file system", "XDG_CACHE_HOME")
}
