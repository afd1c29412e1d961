package main

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/install"
	"paddock/internal/run"
	"paddock/internal/shim"
	"paddock/profiles"
)

func init() { register("", runCommand) }

func runCommand() *cli.Command {
	return &cli.Command{
		Name:        "run",
		Usage:       "run a command in a sandbox",
		ArgsUsage:   "-- COMMAND [ARGUMENT...]",
		Description: "Example:\n  paddock run -- npm install\n  paddock run --domain api.example.com --ro ~/datasets -- python3 train.py",
		Flags: append(policyFlags(),
			trustOnceFlag(),
			switchFlag("locked", "refuse to run if the project differs from its paddock.lock"),
			traceFlag(),
			switchFlag("review", "hold back the command's writes to the project, for you to apply or discard"),
			switchFlag("dry-run", "print the bwrap command, and change nothing"),
			switchFlag("verbose", "print the bwrap command, then run"),
			switchFlag("quiet", "print nothing but errors, and the files that were quarantined or kept"),
		),
		Action: runSandboxed,
	}
}

func trustOnceFlag() cli.Flag {
	return switchFlag("trust", "agree to the grants in paddock.toml, for this run only")
}

func traceFlag() cli.Flag {
	return switchFlag("trace", "report each path, host and system call that the command was refused")
}

func runSandboxed(c *cli.Context) error {
	postponeCollection()
	request := run.Request{
		Policy: profiles.Request{Command: c.Args().Slice(), Flags: settingsFrom(c)},
		Locked: c.Bool("locked"), Review: c.Bool("review"), Trace: c.Bool("trace"),
		Quiet: c.Bool("quiet"), Verbose: c.Bool("verbose"), DryRun: c.Bool("dry-run"),
		ThroughShim: len(os.Args) > 1 && os.Args[1] == shim.Command, StartServer: install.StartForAgent,
	}
	if c.Bool("trust") {
		request.Policy.Untrusted = profiles.AcceptOnce
	}
	outcome, err := run.Foreground(c.Context, request)
	if err != nil {
		return exit{run.ExitRefused, err}
	}
	if outcome.Interrupt != nil {
		outcome.Interrupt()
	}
	return exit{code: outcome.Code}
}

// postponeCollection keeps the garbage collector out of the start. With the long lists of BenchmarkStartWithMany,
// collecting takes a third of the time.
func postponeCollection() {
	usual := debug.SetGCPercent(-1)
	time.AfterFunc(200*time.Millisecond, func() { debug.SetGCPercent(usual) })
}
