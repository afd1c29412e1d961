// Package ui writes all of paddock's messages in one style: a line in lower case, followed by hints on how to fix the
// problem. It escapes control characters, because file names and other text that a sandboxed command chose could
// otherwise send escape sequences to the user's terminal.
package ui

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

type hintedError struct {
	error
	hint string
}

func (e *hintedError) Unwrap() error { return e.error }

// Hint attaches one line that tells the user how to fix err. Hints survive wrapping with %w.
func Hint(err error, format string, args ...any) error {
	return &hintedError{err, fmt.Sprintf(format, args...)}
}

// Hints returns the hints attached to err, in the order they were attached.
func Hints(err error) []string {
	if hinted, ok := errors.AsType[*hintedError](err); ok {
		return append(Hints(hinted.error), hinted.hint)
	}
	return nil
}

// PrintError writes err and its hints to stderr.
func PrintError(err error) {
	Say("%v", err)
	for _, hint := range Hints(err) {
		Say("hint: %s", hint)
	}
}

// Say writes one line to stderr. Stdout belongs to the command that paddock runs.
func Say(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "paddock: %s\n", Escape(fmt.Sprintf(format, args...)))
}

// Line writes one line of a report. Tabs in format stay, for a tabwriter; those in args are escaped.
func Line(w io.Writer, format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = escaped{arg}
	}
	fmt.Fprintf(w, format+"\n", safe...)
}

// escaped formats its value as fmt would, and then applies Escape.
type escaped struct{ value any }

func (e escaped) Format(f fmt.State, verb rune) {
	fmt.Fprint(f, Escape(fmt.Sprintf(fmt.FormatString(f, verb), e.value)))
}

// JSON writes the --json form of a report.
func JSON(w io.Writer, report any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// Interactive reports whether stdin and stderr are terminals, so that paddock can ask a question.
func Interactive() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// InForeground reports whether paddock's process group has the terminal on stdin. In the background, reading an answer
// would stop it.
func InForeground() bool {
	group, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

// DiscardTypeahead drops what was typed before a question, or what a command made the terminal send. Neither is an answer.
func DiscardTypeahead() { _ = unix.IoctlSetInt(unix.Stdin, unix.TCFLSH, unix.TCIFLUSH) }

// Ask puts a question on stderr and returns the answer, trimmed and in lower case.
func Ask(question string) string {
	fmt.Fprintf(os.Stderr, "paddock: %s ", Escape(question))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return strings.ToLower(strings.TrimSpace(answer))
}

// Confirm asks a question whose default answer is no.
func Confirm(question string) bool {
	answer := Ask(question + " [y/N]")
	return answer == "y" || answer == "yes"
}
