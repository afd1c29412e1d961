package review_test

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// startStaged runs script under --review, and returns once the script has run. The command ends when its input is closed.
func startStaged(t *testing.T, bed *testbed.Bed, script string, flags ...string) (*exec.Cmd, io.Closer) {
	t.Helper()
	cmd := bed.Command("paddock", slices.Concat([]string{"run", "--review"}, flags, []string{"--", "sh", "-c", script + "\necho ready; cat"})...)
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the command printed %q", line)
	}
	return cmd, input
}

func TestWhatTheUserChangedMeanwhileIsNeverLost(t *testing.T) {
	const prepare = "mkdir dir gone spare; for f in edited removed dir/f gone/f spare/f; do echo old > $f; done"
	const script = "echo run > edited; echo run > added; echo run > dir/f; echo run > other; rm -r removed gone"
	cases := []struct{ edit, conflict, holds string }{
		{"echo own > edited", "edited", "grep own edited"},
		{"echo own > new && mv new edited", "edited", "grep own edited"},
		{"rm edited", "edited", "test ! -e edited"},
		{"rm -r dir", "dir", "test ! -e dir"},
		{"chmod 600 edited", "edited", "grep old edited"},
		{"echo own > added", "added", "grep own added"},
		{"echo own > removed", "removed", "grep own removed"},
		{"echo own > gone/mine", "gone/mine", "grep own gone/mine"},
		{"rm -r gone && mv spare gone", "gone/f", "grep old gone/f"},
		{"mv dir aside && mv spare dir", "dir/f", "grep old dir/f"},
		{"rm -r dir && ln -s ~/outside dir", "dir", "test -L dir && test ! -e ~/outside/f"},
	}
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Mkdir("~/outside")
		for i, c := range cases {
			for _, during := range []bool{false, true} {
				bed.Dir = bed.Mkdir(fmt.Sprint("~/case", i, during))
				bed.Sh(prepare).OK()
				cmd, input := startStaged(t, bed, script)
				if during {
					bed.Sh(c.edit).OK()
				}
				input.Close()
				check(t, cmd.Wait())
				if !during {
					bed.Sh(c.edit).OK()
				}
				before := snapshot(t, bed.Dir)
				bed.Paddock("review", "apply").Exits(1).Says("nothing was applied", "you changed "+c.conflict+"\n")
				wantTree(t, c.edit, before, bed.Dir)
				bed.Paddock("review", "apply", "--keep-mine").OK().Shows("kept your " + c.conflict)
				bed.Sh(c.holds + " && grep run other").OK()
			}
		}
	})
}

func TestCompatibleChangesAreNoConflict(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("mkdir dir; echo old > touched; echo old > removed").OK()
		bed.Sandboxed("touch touched dir/run; rm removed; echo same > both; mkdir new; touch new/run", "--review").OK()
		bed.Sh("echo own > touched; touch dir/own; chmod 700 dir; rm removed; echo same > both; mkdir new; touch new/own").OK()
		bed.Paddock("review", "apply").OK()
		bed.Sh("cat touched; stat -c %a dir; echo */*").Prints("own\n700\ndir/own dir/run new/own new/run\n")
	})
}

func TestApplyWritesInADirectoryThatTheUserHasClosedSince(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("shut/file", "old\n")
		bed.Sandboxed("echo new > shut/file", "--review").OK()
		bed.Sh("chmod 0 shut").OK()
		bed.Paddock("review", "apply").OK()
		bed.Sh("stat -c %a shut && chmod 700 shut && cat shut/file").OK().Prints("0\nnew\n")
	})
}

func TestApplyThatWasKilledCanBeRunAgain(t *testing.T) {
	const prepare = `for d in 1 2 3 4 5 6; do mkdir $d $d/gone; (cd $d; seq 100 | xargs touch; cd gone; seq 50 | xargs touch); done`
	const script = `for d in 1 2 3 4 5 6; do (cd $d; rm -r gone; touch 0; for f in $(seq 200); do echo $f > $f; done
		rm 7; mkdir 7; ln 8 7/twin; chmod 555 7 .); done`
	each(t, func(t *testing.T, bed *testbed.Bed) {
		if bed.UID != 0 {
			stageElsewhere(t, bed)
		}
		// A kill can come too late, so this goes on until one has come in time.
		for attempt, cut := 0, false; !cut; attempt++ {
			if attempt == 20 {
				t.Fatal("no apply was cut short")
			}
			want := stageTwins(t, bed, fmt.Sprint(attempt), prepare, script)
			for _, reached := range []string{"1/0", "3/0", "5/7/twin"} {
				cmd := bed.Command("paddock", "review", "apply")
				check(t, cmd.Start())
				ended := make(chan bool, 1)
				go func() { ended <- cmd.Wait() == nil }()
				for len(ended) == 0 && !bed.Exists(filepath.Join(bed.Dir, reached)) {
				}
				_ = cmd.Process.Kill()
				<-ended
				shown := bed.Paddock("review", "show").OK().Lacks("since the run began")
				cut = cut || strings.Contains(shown.Stdout, "apply was interrupted")
			}
			bed.Paddock("review", "apply").OK()
			wantTree(t, "the trees differ", want, bed.Dir)
		}
	})
}

func TestWorkOutlivesAKilledRun(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		cmd, _ := startStaged(t, bed, "echo kept > file")
		for _, verb := range []string{"show", "apply", "discard"} {
			bed.Paddock("review", verb).Exits(2).Says("another paddock")
		}
		bed.Sandboxed("true", "--review").Exits(125).Says("another paddock")
		check(t, cmd.Process.Kill())
		_ = cmd.Wait()
		bed.Sandboxed("true", "--review").Exits(125).Says("still staged")
		bed.Paddock("clean", "--all").OK()
		bed.Paddock("review", "apply").OK()
		bed.Sh("cat file").Prints("kept\n")
	})
}

func TestStageThatCannotBeReadIsKeptUntilDiscarded(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("mkdir -p "+strings.Repeat("d/", 300), "--review").Exits(125).Says("limit of 256")
		bed.Paddock("review", "apply").Exits(2).Says("limit of 256")
		bed.Paddock("review", "discard").OK()

		bed.Sandboxed("touch file", "--review").OK()
		bed.Sh(`sed -i 's/"version":1/"version":2/' ~/.local/state/paddock/reviews/*/run.json`).OK()
		bed.Paddock("review", "apply").Exits(2).Says("a newer paddock")
		bed.Sandboxed("true", "--review").Exits(125).Says("a newer paddock")
		bed.Paddock("review", "discard").OK()
		wantNoStage(t, bed)
	})
}

func TestWorkIsFoundFromASubdirectoryAndAfterAMove(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Mkdir("sub")
		bed.Sandboxed("touch file", "--review").OK()
		bed.Sh("cd sub && paddock review apply").OK().Shows("work is staged for " + bed.Project + ": change into it")
		bed.Dir = bed.Mkdir("~/unrelated")
		bed.Paddock("review", "show").OK().Lacks("work is staged")
		bed.Sh("mv ~/project ~/moved && cd ~/moved && paddock review apply").OK().Shows(bed.Project + ", which is gone")
		bed.Sh("mv ~/moved ~/project && cd ~/project && paddock review apply && test -e file").OK()
	})
}

func TestFileThatWasOnlyOpenedStaysTheSameFile(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("echo old > log; echo old > linked; ln linked ~/twin").OK()
		bed.Sandboxed("true >> linked; touch -d @1000 log; touch new", "--review").OK()
		bed.Sh("exec 3>> log; paddock review apply >&2 && stat -c %Y log && echo own >&3 && cat log && test linked -ef ~/twin").
			OK().Prints("1000\nold\nown\n")
	})
}

func TestFilesGrantedAloneConflictOnlyIfTheRunWroteThem(t *testing.T) {
	each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh("mkdir src; echo old | tee src/both src/own src/run").OK()
		cmd, input := startStaged(t, bed, "echo run | tee src/both > src/run", "--rw", "src/both", "--rw", "src/own", "--rw", "src/run")
		bed.Sh("echo own | tee src/both src/own").OK()
		input.Close()
		check(t, cmd.Wait())
		bed.Paddock("review", "apply", "--keep-mine").OK().Shows("kept your src/both").Lacks("src/own")
		bed.Sh("cat src/*").Prints("own\nown\nrun\n")
	})
}
