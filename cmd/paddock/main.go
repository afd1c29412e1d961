// Command paddock runs a command, or an MCP server, that its user does not trust.
package main

import (
	"errors"
	"os"

	"paddock/internal/ui"
)

// The exit codes of the commands that do not run another program.
const (
	exitFinding = 1 // the command worked, and found a problem
	exitError   = 2 // the command itself failed
)

// exit is the error that a command returns to choose the exit code. main prints err first, if it is not nil. Any
// other error makes paddock exit with exitError.
type exit struct {
	code int
	err  error
}

func (e exit) Error() string { return "paddock is exiting" }

func main() {
	err := dispatch(os.Args)
	if err == nil {
		return
	}
	end, ok := errors.AsType[exit](err)
	if !ok {
		end = exit{exitError, err}
	}
	if end.err != nil {
		ui.PrintError(end.err)
	}
	os.Exit(end.code)
}
