package scanner

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

// runOutside runs one of the user's own programs, such as `npm config list`, and returns its stdout. The program runs
// outside any sandbox, so it runs in / with a PATH that omits the project: a hostile project must not be able to
// supply a program or a settings file to it.
func (s *System) runOutside(program string, args []string, env ...string) ([]byte, error) {
	const timeout = 60 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = append(append(s.env.Pairs(), "PWD=/", "PATH="+strings.Join(s.search.Dirs(), ":")), env...)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = fmt.Errorf("%w: %s", err, secrets.Mask(reason))
	}
	if err != nil {
		command := ui.Quote(append([]string{program}, args...)...)
		return nil, ui.Hint(fmt.Errorf("`%s`: %w", command, err), "paddock runs that command from / with no sandbox; make it work there")
	}
	return out, nil
}
