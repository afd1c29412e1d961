package run_test

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/internal/test/testbed"
)

// liveRun is a shell in a sandbox, which waits for one line at a time.
type liveRun struct {
	t      *testing.T
	cmd    *exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
}

func startLive(t *testing.T, bed *testbed.Bed, flags ...string) *liveRun {
	t.Helper()
	if !slices.Contains(flags, "--") {
		flags = append(flags, "--")
	}
	args := append(append([]string{"run"}, flags...), "sh", "-c", `echo ready; while read -r line; do eval "$line"; echo "<done>"; done`)
	run := &liveRun{t: t, cmd: bed.Command("paddock", args...)}
	run.input, _ = run.cmd.StdinPipe()
	run.output = startUntilReady(t, run.cmd)
	return run
}

func (r *liveRun) want(line, want string) {
	r.t.Helper()
	fmt.Fprintln(r.input, line)
	var got string
	for !strings.HasSuffix(got, "<done>\n") {
		more, err := r.output.ReadString('\n')
		if got += more; err != nil {
			r.t.Fatalf("the run ended at %q: %s", line, got)
		}
	}
	if got = strings.TrimSpace(strings.TrimSuffix(got, "<done>\n")); got != want {
		r.t.Errorf("%s printed %q, want %q", line, got, want)
	}
}

// await waits until a condition holds inside.
func (r *liveRun) await(condition string) {
	r.t.Helper()
	r.want(`for i in $(seq 1000); do `+condition+` && break; sleep 0.02; done; `+condition+` || echo never`, "")
}

// awaitGuard waits until paths are mount points, without opening them.
func (r *liveRun) awaitGuard(paths ...string) {
	r.t.Helper()
	for _, path := range paths {
		r.await(`grep -qF " $(realpath ` + path + `) " /proc/self/mountinfo`)
	}
}

func (r *liveRun) wantReadOnly(path string) {
	r.t.Helper()
	r.want(`touch `+path+` 2>&1 | grep -o Read-only`, "Read-only")
}

// end returns what paddock printed last.
func (r *liveRun) end(code int) string {
	r.t.Helper()
	r.input.Close()
	rest, _ := r.output.ReadString(0)
	if _ = r.cmd.Wait(); r.cmd.ProcessState.ExitCode() != code {
		r.t.Errorf("exit code %d, want %d: %s", r.cmd.ProcessState.ExitCode(), code, rest)
	}
	return rest
}

func (r *liveRun) endQuietly() {
	r.t.Helper()
	if rest := r.end(0); rest != "" {
		r.t.Errorf("paddock printed %q", rest)
	}
}

// duringGap holds the supervisor still, so that a gap lasts for as long as the test needs.
func (r *liveRun) duringGap(do func()) {
	_ = r.cmd.Process.Signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	_, _ = syscall.Wait4(r.cmd.Process.Pid, &status, syscall.WUNTRACED, nil)
	do()
	_ = r.cmd.Process.Signal(syscall.SIGCONT)
}

func TestReplacedFilesAreGuardedAgain(t *testing.T) {
	t.Parallel()
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".env", "old")
		bed.Write("paddock.toml", "")
		bed.Write("private/old", "")
		run := startLive(t, bed, "--dev=false", "--hide", "private")
		for _, save := range []string{"echo new > saved && mv saved .env", "mv .env backup && echo new > .env", "rm .env && echo new > .env"} {
			bed.Sh(save).OK()
			run.awaitGuard(".env")
			run.want("cat .env", "")
			// To open the file so soon, even from outside, could count as a read during the gap.
			bed.Sh("stat -c %s .env").Prints("4\n")
		}
		bed.Paddock("set", "--timeout", "1h").OK()
		run.awaitGuard("paddock.toml")
		run.want("grep -c timeout paddock.toml", "1")
		run.wantReadOnly("paddock.toml")

		bed.Sh("rm -r private && mkdir private").OK()
		run.awaitGuard("private")
		// The supervisor mounts a guard, and then checks that the directory was empty during the gap. It restores the
		// next guard only after that check.
		bed.Sh("echo newer > saved && mv saved .env").OK()
		run.awaitGuard(".env")
		bed.Write("private/new", "")
		run.want("ls private", "")
		run.endQuietly()
	})
}

func TestRunSurvivesABranchSwitch(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const fill = `fill() { mkdir -p src .vscode api/src; echo "# $1" | tee paddock.toml src/$1 api/src/$1 .vscode/$1 api/.env.production; echo {} >api/package.json; git add -A; git commit -qm $1; }`
		bed.Sh(fill + "; git init -qb one; fill one; git checkout -qb none; git rm -qr .; git commit -qm none; git checkout -qb two; fill two; git checkout -q one").OK()
		run := startLive(t, bed)
		for _, branch := range []string{"two", "none", "one"} {
			if bed.Sh("git checkout -q " + branch).OK(); branch == "none" {
				continue
			}
			run.awaitGuard("paddock.toml", "src", ".vscode", "api/src", "api/.env.production")
			run.want("cat paddock.toml api/.env.production; ls src", "# "+branch+"\n"+branch)
			for _, path := range []string{"paddock.toml", "src/new", ".vscode/new", "api/src/new"} {
				run.wantReadOnly(path)
			}
		}
		run.end(0)
		bed.Sh("git status --short").Prints("")
	})
}

func TestTaskSeesEnvFilesChangeDuringItsRun(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "git", "node")
	bed := testbed.New(t)
	bed.Write("task.js", `require("child_process").spawnSync(process.argv[2], process.argv.slice(3), {stdio: "inherit"})`)
	bed.Sh("git init -qb one; echo one >.env.test; git add .; git commit -qm one; git checkout -qb two; echo two | tee .env.test .env.ci; git add .; git commit -qm two; git checkout -q one").OK()
	run := startLive(t, bed, "--dev=false", "--", "node", "task.js")
	bed.Sh("git checkout -q two").OK()
	run.awaitGuard(".env.test", ".env.ci")
	run.await(`[ "$(cat .env.test .env.ci | xargs)" = "two two" ]`)
	run.endQuietly()

	run = startLive(t, bed, "--dev", "--", "node", "task.js")
	for _, content := range []string{"first", "second"} {
		bed.Sh("echo " + content + " >saved; mv saved .env").OK()
		run.awaitGuard(".env")
		run.want("cat .env", content)
		run.wantReadOnly(".env")
	}
	run.endQuietly()
}

func TestGuardOfAnEditorsDraftFitsTheSavedFile(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write(".env", "old")
	run := startLive(t, bed)
	bed.Sh("echo hush >.env.tmp; echo example >.env.example.tmp").OK()
	run.awaitGuard(".env.tmp", ".env.example.tmp")
	bed.Sh("mv .env.tmp .env; mv .env.example.tmp .env.example").OK()
	run.await("grep -q example .env.example")
	fmt.Fprintln(run.input, "cat .env; exit 1")
	if rest := run.end(1); !strings.HasPrefix(rest, "paddock: the command opened .env,") {
		t.Errorf("got %q", rest)
	}
}

func TestGrantedFilesShowTheirNewContent(t *testing.T) {
	t.Parallel()
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		files := []string{".env", "~/settings", "~/notes", "src/generated"}
		for _, file := range files {
			bed.Write(file, "old")
		}
		run := startLive(t, bed, "--dev=false", "--ro", ".env", "--ro", "~/settings", "--rw", "~/notes", "--rw", "src/generated")
		for _, content := range []string{"second", "third"} {
			for _, file := range files {
				bed.Sh(fmt.Sprintf("echo %s >%s.tmp && sleep 0.05 && mv %[2]s.tmp %[2]s", content, file)).OK()
				run.await("grep -qs " + content + " " + file)
			}
		}
		run.awaitGuard(files...)
		run.wantReadOnly(".env")
		run.wantReadOnly("~/settings")
		run.want("echo mine | tee ~/notes >src/generated", "")
		bed.Sh("cat ~/notes src/generated").Prints("mine\nmine\n")
		run.endQuietly()
	})
}

func TestUsingTheGapEndsTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, outside, inside, says string }{
		{"read", "echo new >saved; mv saved .env", "grep -q new .env", ".env was replaced from outside, and the command may have read it"},
		{"write", "echo >saved; mv saved .npmrc", "echo planted >.npmrc", ".npmrc was replaced from outside, and the command may have changed it"},
		{"write in a directory", "rm -r src; mkdir src", "echo planted >src/new", "src was replaced from outside, and the command may have changed it"},
		{"keep a handle", "rm -r src; mkdir src", "cd src", "src was replaced from outside, and the command may have opened it"},
		{"symlink", "echo new >real; ln -sf real .env", "true", "cannot be protected again"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				for _, file := range []string{".env", ".npmrc", "src/a"} {
					bed.Write(file, "# old")
				}
				run := startLive(t, bed)
				run.duringGap(func() {
					bed.Sh(c.outside).OK()
					run.want(c.inside+" && /bin/echo done", "done")
				})
				finish(t, run.cmd, run.output, 125, c.says)
			})
		})
	}
}

func TestFilePlantedWhereAGuardWasDeletedIsQuarantined(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write(".mcp.json", "{}")
	run := startLive(t, bed)
	run.duringGap(func() {
		bed.Sh("rm .mcp.json").OK()
		run.want("echo planted >.mcp.json", "")
	})
	run.awaitGuard(".mcp.json")
	if rest := run.end(0); !bed.Exists(".mcp.json.quarantined") {
		t.Errorf("the file was left in place: %s", rest)
	}
}

func TestNewEnvFilesAreGuardedUnlessTheCommandMadeThem(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".env.example", "example")
		bed.Write("deep/down/a", "")
		bed.Write("~/granted/a", "")
		bed.Write("~/shown/.git/HEAD", "")
		run := startLive(t, bed, "--dev=false", "--rw", "~/granted", "--ro", "~/shown", "--ro", ".env.named")
		late := []string{".env", "deep/down/.env.local", "new/.env", "~/granted/.env", "~/shown/.env"}
		bed.Sh("mkdir new; for file in .env.named notes " + strings.Join(late, " ") + "; do echo $file >$file; done").OK()
		run.awaitGuard(late...)
		run.want("cat .env.named notes "+strings.Join(late, " "), ".env.named\nnotes")

		// A copy of the example is no secret until the user fills it in.
		bed.Sh("cp .env.example .env.copy; sleep 0.1; echo KEY=hush >>.env.copy").OK()
		run.awaitGuard(".env.copy")

		run.want("cp .env.example .env.a; echo made >.env.b; sleep 0.3; echo +more >>.env.a; sed -i s/made/edited/ .env.b; mv .env.example .env.c", "")
		time.Sleep(300 * time.Millisecond)
		run.want("cat .env.a .env.b .env.c", "example+more\nedited\nexample")
		run.endQuietly()
	})
}

func TestUndecidedTaskStopsAtAHiddenEnvFile(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "node")
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", "{}")
		bed.Write("app.js", `const fs = require("fs"); console.log("ready")
			fs.readFileSync(0); fs.readFileSync(".env"); fs.writeFileSync("went-on", "")`)
		stopped := []string{"it opened .env", "paddock allow --dev\n", "paddock allow --dev=false"}
		bed.Write(".env", "A=hush")
		bed.Paddock("run", "--", "node", "app.js").Exits(125).Says(stopped...)

		// The same holds for a file that is saved, or first made, during the run.
		for _, before := range []string{"true", "rm .env"} {
			bed.Sh(before).OK()
			cmd := bed.Command("paddock", "run", "--", "node", "app.js")
			input, _ := cmd.StdinPipe()
			output := startUntilReady(t, cmd)
			bed.Sh("echo A=new >saved; mv saved .env").OK()
			testbed.Eventually(t, "the guard", func() bool { return isMountedIn(bed, "app.js", ".env") })
			input.Close()
			finish(t, cmd, output, 125, stopped[0])
		}
		if bed.Exists("went-on") {
			t.Error("the task acted on the empty file")
		}
		bed.Paddock("run", "--dev=false", "--", "node", "app.js").OK().Silent()
		bed.Sandboxed("cat .env; false").Exits(1).Says("the command opened .env, which is hidden")
		bed.Sandboxed("test -e .env; false").Exits(1).Lacks("opened")
		bed.Write(".env", "")
		bed.Paddock("run", "--", "node", "app.js").OK().Silent()
	})
}

// isMountedIn reports whether a process whose command line has that word has a mount at a path of the project.
func isMountedIn(bed *testbed.Bed, word, name string) bool {
	script := fmt.Sprintf(`for p in $(grep -lsF %s /proc/[0-9]*/cmdline); do grep -sF " %s " ${p%%/*}/mountinfo; done`, word, bed.Path(name))
	return bed.Sh(script).Stdout != ""
}

func TestRunStartsWhileItsFilesAreBeingReplaced(t *testing.T) {
	t.Parallel()
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("paddock.toml", "")
		bed.Write(".env", "hush")
		saver := bed.Command("sh", "-c", "for i in $(seq 5000); do [ -e stop ] && break; echo >saved; mv saved paddock.toml; sleep 0.002; done")
		if err := saver.Start(); err != nil {
			t.Fatal(err)
		}
		defer func() { bed.Write("stop", ""); _ = saver.Wait() }()
		for range 6 {
			bed.Sandboxed("cat .env").OK().Prints("")
		}
	})
}
