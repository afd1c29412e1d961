package run

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/run/review"
	"paddock/internal/ui"
	"paddock/sandbox"
	"paddock/scanner"
	"paddock/scanner/secrets"
	"paddock/seccomp"
)

// checkOverlays fails where --review cannot work.
func checkOverlays(bwrap scanner.Bwrap) error {
	if !bwrap.Overlay {
		return ui.Hint(fmt.Errorf("--review needs overlays, which bubblewrap %s lacks", bwrap.Version),
			"install bubblewrap 0.11 or later, or leave out --review")
	}
	if major, minor := kernelVersion(); major < 5 || major == 5 && minor < 11 {
		return ui.Hint(errors.New("--review needs overlays, which this kernel does not let ordinary users mount"),
			"use Linux 5.11 or later (this is %d.%d), or leave out --review", major, minor)
	}
	return nil
}

func (r *Run) beginStaging() error {
	return r.stage.Begin(secrets.MaskCommand(r.Plan.Policy.Command), r.Plan.StagedLater)
}

func renameCalls() []string { return []string{"rename", "renameat", "renameat2"} }

// beforeRename lets a command under --review rename one of the project's directories.
func (s *supervisor) beforeRename(call seccomp.Call) {
	if s.stage == nil {
		return
	}
	prepare := func(dir int32, address uint64) {
		caller := seccomp.Thread(call.PID)
		review.PrepareRename(s.sandbox.Pid1().PID(), caller.Absolute(caller.ReadString(address), dir), func(dir string) bool {
			return s.Plan.At(dir).Kind == sandbox.Staged
		})
	}
	switch args := call.Args; call.Name {
	case "rename":
		prepare(unix.AT_FDCWD, args[0])
	case "renameat", "renameat2":
		prepare(int32(args[0]), args[1])
		if call.Name == "renameat2" && args[4]&unix.RENAME_EXCHANGE != 0 {
			prepare(int32(args[2]), args[3])
		}
	}
}

// finishStaging records what the command wrote, and offers it to the user. It returns the run's error, or its own.
func (r *Run) finishStaging(outcome Outcome, runErr error) error {
	switch err := r.stage.Seal(); {
	case runErr != nil && strings.Contains(runErr.Error(), "overlay"):
		return ui.Hint(runErr, "--review needs the kernel's overlay module, and a project with nothing mounted inside it")
	case runErr != nil:
		return runErr
	case errors.Is(err, review.ErrNothingStaged):
		r.notice("the command changed nothing in the project")
		return nil
	case err != nil:
		return err
	}
	return offerReview(r.stage, ui.Interactive() && outcome.Interrupt == nil, r.request.Quiet)
}

func offerReview(stage *review.Stage, ask, quiet bool) error {
	report, err := stage.Report()
	if err != nil {
		return err
	}
	if ask || !quiet {
		report.Print(os.Stderr, 2*mostLines)
	}
	for ask {
		ui.DiscardTypeahead()
		switch ui.Ask("apply these changes? [y]es, [d]iff, discard, or Enter to decide later:") {
		case "y", "yes":
			return ApplyReview(stage, report, false, ui.Say)
		case "d", "diff":
			stage.Diff(os.Stderr, report)
		case "discard":
			return DiscardReview(stage, ui.Say)
		default:
			ask = false
		}
	}
	ui.Say("the changes are staged, and not in the project: `paddock review show --diff`, then `paddock review apply` or `paddock review discard`")
	return nil
}

// ApplyReview makes the staged changes in the project, and reports the result through say.
func ApplyReview(stage *review.Stage, report *review.Report, keepMine bool, say func(string, ...any)) error {
	kept, err := stage.Apply(keepMine)
	if conflict, ok := errors.AsType[*review.ConflictError](err); ok {
		for _, path := range conflict.Paths[:min(mostLines, len(conflict.Paths))] {
			err = ui.Hint(err, "you changed %s", ui.Quote(path))
		}
		return ui.Hint(err, "`paddock review show --diff` compares; `paddock review apply --keep-mine` keeps your versions and applies the rest")
	} else if err != nil {
		return err
	}
	for _, path := range kept {
		say("kept your %s", ui.Quote(path))
	}
	if len(kept) > 0 {
		say("applied the rest")
	} else {
		say("applied: %s", report.Totals())
	}
	return nil
}

// DiscardReview drops the staged changes, and reports the result through say.
func DiscardReview(stage *review.Stage, say func(string, ...any)) error {
	partly, err := stage.Discard()
	if err == nil && partly {
		say("discarded the rest of the staged changes; what an earlier apply had written stays")
	} else if err == nil {
		say("discarded the staged changes")
	}
	return err
}
