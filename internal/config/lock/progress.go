package lock

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"
)

// Progress is told how many files have been hashed. It is called from several goroutines.
type Progress func(done, total int)

// TerminalProgress returns a progress bar that erases itself at the end, or nil if stderr is not a terminal.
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
