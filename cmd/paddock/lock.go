package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/config/lock"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() {
	register("", lockCommand)
	register("lock", lockUpdateCommand, lockVerifyCommand)
}

func lockCommand() *cli.Command {
	return &cli.Command{
		Name:        "lock",
		Usage:       "record the project's sandbox in paddock.lock, and check it",
		Description: "Example:\n  paddock lock update\n  paddock lock verify",
	}
}

func lockUpdateCommand() *cli.Command {
	return &cli.Command{
		Name:        "update",
		Usage:       "write paddock.lock: the project's policy, and hashes of what it makes read-only",
		Description: "Without --system, the lock is the same in any checkout and for any user.\n\nExample:\n  paddock lock update",
		Flags:       []cli.Flag{switchFlag("system", "also record the policy on this machine, and hash every read-only mount")},
		Action:      updateLock,
	}
}

func lockVerifyCommand() *cli.Command {
	return &cli.Command{
		Name:        "verify",
		Usage:       "name each difference from paddock.lock, and exit 1 if there is one",
		Description: "It runs nothing from the project, and needs no trust.\n\nExample:\n  paddock lock verify",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      verifyLock,
	}
}

func updateLock(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return err
	}
	site, err := edit.Project()
	if err != nil {
		return err
	}
	snapshot, err := lock.Snapshot(site)
	if err == nil && c.Bool("system") {
		snapshot.System, err = lock.SnapshotSystem(site, lock.TerminalProgress())
	}
	if untrusted, ok := errors.AsType[*profiles.UntrustedError](err); ok {
		return ui.Hint(untrusted, "review and accept it with `paddock trust`")
	} else if err != nil {
		return err
	}
	result := edit.Result{Path: lock.Path(site), Notes: lock.Caveats(site)}
	if old, err := lock.Read(site); err == nil && old.System != nil && snapshot.System == nil {
		result.Notes = append(result.Notes, "the lock no longer records this machine; to keep that part, run `paddock lock update --system`")
	}
	result.Changed, err = snapshot.Write(site)
	return reportEdit(result, err)
}

func verifyLock(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return err
	}
	drift, err := findDrift()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		if err := ui.JSON(os.Stdout, map[string][]lock.Drift{"drift": orEmpty(drift)}); err != nil {
			return err
		}
	} else if len(drift) == 0 {
		fmt.Println("The project matches its paddock.lock.")
	} else {
		for _, difference := range drift {
			ui.Line(os.Stdout, "%s", difference)
		}
	}
	if len(drift) > 0 {
		return exit{exitFinding, lock.DriftError(nil)}
	}
	return nil
}

func findDrift() ([]lock.Drift, error) {
	site, err := edit.Project()
	if err != nil {
		return nil, err
	}
	return lock.Verify(site, lock.TerminalProgress())
}
