package testbed

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
)

// Terminal is a real pty with a program on it.
type Terminal struct {
	bed    *Bed
	cmd    *exec.Cmd
	master *os.File

	mu     sync.Mutex
	output string
	seen   int // how much of output Expect has consumed
}

// Terminal starts cmd as the session leader of a new pty of 24 rows and 80 columns.
func (b *Bed) Terminal(cmd *exec.Cmd) *Terminal {
	b.T.Helper()
	master, slave, err := pty.Open()
	b.check(err)
	defer slave.Close()
	b.own(slave.Name())
	term := &Terminal{bed: b, cmd: cmd, master: master}
	term.Resize(24, 80)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr.Setctty = true
	b.check(cmd.Start())
	b.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		master.Close()
		if b.T.Failed() {
			b.T.Logf("the terminal showed:\n%s", term.Output())
		}
	})
	go term.record()
	return term
}

// Shell starts an interactive bash, with job control, whose prompt is "outer$ ".
func (b *Bed) Shell() *Terminal {
	b.T.Helper()
	term := b.Terminal(b.Command("/usr/bin/env", "PS1=outer$ ", "bash", "--norc", "--noprofile", "--noediting", "-i"))
	term.Expect("outer$ ")
	return term
}

func (t *Terminal) record() {
	buffer := make([]byte, 4096)
	for {
		n, err := t.master.Read(buffer)
		t.mu.Lock()
		t.output += string(buffer[:n])
		t.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Output returns all that the terminal has shown.
func (t *Terminal) Output() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.output
}

// Type sends keys.
func (t *Terminal) Type(keys string) {
	t.bed.T.Helper()
	_, err := t.master.WriteString(keys)
	t.bed.check(err)
}

// Expect waits for text to appear after what the last Expect matched. Typed keys are echoed, and so can match.
func (t *Terminal) Expect(text string) {
	t.bed.T.Helper()
	Eventually(t.bed.T, text, func() bool {
		at := strings.Index(t.Output()[t.seen:], text)
		if at >= 0 {
			t.seen += at + len(text)
		}
		return at >= 0
	})
}

// Resize changes the window's size.
func (t *Terminal) Resize(rows, columns uint16) {
	t.bed.T.Helper()
	t.bed.check(pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns}))
}

// Wait returns the program's exit code, or -1 if it hung and was killed.
func (t *Terminal) Wait() int {
	defer time.AfterFunc(patience, func() { _ = t.cmd.Process.Kill() }).Stop()
	_ = t.cmd.Wait()
	return t.cmd.ProcessState.ExitCode()
}
