package testbed

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Result is how a command ended. Its methods fail the test when their expectation is not met, and chain.
type Result struct {
	t      testing.TB
	args   []string
	Stdout string
	Stderr string
	Code   int
}

func (r Result) expect(met bool, format string, want any) Result {
	r.t.Helper()
	if !met {
		r.t.Fatalf("%q: want "+format+"\nexit code %d\nstdout:\n%s\nstderr:\n%s", r.args, want, r.Code, r.Stdout, r.Stderr)
	}
	return r
}

// OK expects exit code 0.
func (r Result) OK() Result {
	r.t.Helper()
	return r.Exits(0)
}

// Exits expects that exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	return r.expect(r.Code == code, "exit code %d", code)
}

// Fails expects that the command ran and failed. With 125, 126 or 127, paddock or a shell could not start it, so a
// misspelt program would pass for a protection.
func (r Result) Fails() Result {
	r.t.Helper()
	return r.expect(r.Code != 0 && (r.Code < 125 || r.Code > 127), "%s", "the command to run and fail")
}

// Prints expects exactly that on stdout.
func (r Result) Prints(stdout string) Result {
	r.t.Helper()
	return r.expect(r.Stdout == stdout, "stdout %q", stdout)
}

// Shows expects each text somewhere on stdout.
func (r Result) Shows(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		r.expect(strings.Contains(r.Stdout, text), "%q on stdout", text)
	}
	return r
}

// Says expects each text somewhere on stderr.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		r.expect(strings.Contains(r.Stderr, text), "%q on stderr", text)
	}
	return r
}

// Silent expects nothing on stderr.
func (r Result) Silent() Result {
	r.t.Helper()
	return r.expect(r.Stderr == "", "%s", "nothing on stderr")
}

// Lacks expects none of the texts on stdout or stderr.
func (r Result) Lacks(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		r.expect(!strings.Contains(r.Stdout+r.Stderr, text), "no %q in the output", text)
	}
	return r
}

const patience = 3 * time.Minute

// Eventually waits for a condition. Its deadline only catches a hang, and allows for an emulated or overloaded machine.
func Eventually(t testing.TB, what string, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// ProcessesNaming returns the /proc directories of the processes whose command line holds text.
func ProcessesNaming(text string) []string {
	var found []string
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), text) {
			found = append(found, filepath.Dir(file))
		}
	}
	return found
}
