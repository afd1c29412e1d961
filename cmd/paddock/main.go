// Naming each memory mapping and following the cgroup's processor limit would cost time at every start.
//go:debug decoratemappings=0
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command paddock runs a command, or an MCP server, that its user does not trust.
package main

import (
	"errors"
	"os"

	"paddock/internal/ui"
)

// Exit codes that are paddock's own.
const (
	exitFinding = 1
	exitError   = 2
)

// exit ends paddock with code, after printing err if there is one. Any other error ends it with exitError.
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
