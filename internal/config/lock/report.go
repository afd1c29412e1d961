package lock

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"paddock/internal/ui"
)

// DriftError names the first few differences, and the way to accept them.
func DriftError(drift []Drift) error {
	const mostLines = 10
	err := errors.New("the project differs from its paddock.lock")
	for _, difference := range drift[:min(mostLines, len(drift))] {
		err = ui.Hint(err, "%s", difference)
	}
	if len(drift) > mostLines {
		err = ui.Hint(err, "and %d more; `paddock lock verify` lists them", len(drift)-mostLines)
	}
	return ui.Hint(err, "if that is meant, run `paddock lock update` (with --system if the lock has it) and commit the result")
}

// TerminalProgress draws on a terminal, and erases itself at the end. Elsewhere it is nil.
func TerminalProgress() Progress {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return nil
	}
	return func(done, total int) {
		const width = 30
		if done >= total {
			fmt.Fprint(os.Stderr, "\r\x1b[K")
		} else if percent := 100 * done / total; percent != 100*(done-1)/total {
			fmt.Fprintf(os.Stderr, "\rpaddock: hashing %d files [%-*s] %d%%", total, width, strings.Repeat("#", width*done/total), percent)
		}
	}
}
