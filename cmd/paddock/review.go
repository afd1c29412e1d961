package main

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"paddock/internal/fspath"
	"paddock/internal/run"
	"paddock/internal/run/review"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() {
	register("", reviewCommand)
	register("review", reviewShowCommand, reviewApplyCommand, reviewDiscardCommand)
}

func reviewCommand() *cli.Command {
	return &cli.Command{
		Name:        "review",
		Usage:       "show, apply or discard the changes that `run --review` held back",
		Description: "Example:\n  paddock run --review -- npm install\n  paddock review show --diff\n  paddock review apply",
	}
}

func reviewShowCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "list those changes; with a PATH, list every one under it",
		ArgsUsage:   "[PATH...]",
		Description: "Example:\n  paddock review show\n  paddock review show --diff node_modules/left-pad",
		Flags:       []cli.Flag{switchFlag("diff", "also show how the text of each file differs"), jsonFlag()},
		Action: func(c *cli.Context) error {
			if c.Bool("diff") && c.Bool("json") {
				return ui.Hint(errors.New("--diff has no JSON form"), "leave out one of --diff and --json")
			}
			return withStage(c, func(stage *review.Stage, site *profiles.Site) error { return showReview(c, stage, site) })
		},
	}
}

func reviewApplyCommand() *cli.Command {
	return &cli.Command{
		Name:        "apply",
		Usage:       "make those changes in the project",
		Description: "Example:\n  paddock review apply\n  paddock review apply --keep-mine",
		Flags:       []cli.Flag{switchFlag("keep-mine", "keep your version of each path that you changed meanwhile, and apply the rest")},
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			err := withStage(c, func(stage *review.Stage, _ *profiles.Site) error {
				report, err := openReport(stage)
				if err != nil {
					return err
				}
				return run.ApplyReview(stage, report, c.Bool("keep-mine"), printLine)
			})
			if _, conflict := errors.AsType[*review.ConflictError](err); conflict {
				return exit{exitFinding, err}
			}
			return err
		},
	}
}

func reviewDiscardCommand() *cli.Command {
	return &cli.Command{
		Name:        "discard",
		Usage:       "drop those changes",
		Description: "Example:\n  paddock review discard",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 0, 0); err != nil {
				return err
			}
			return withStage(c, func(stage *review.Stage, _ *profiles.Site) error { return run.DiscardReview(stage, printLine) })
		},
	}
}

func printLine(format string, args ...any) { ui.Line(os.Stdout, format, args...) }

// withStage calls act with the writes that are staged for the current project. If there are none, it says so, names
// the projects that do have some, and succeeds.
func withStage(c *cli.Context, act func(*review.Stage, *profiles.Site) error) error {
	site, err := profiles.Locate()
	if err != nil {
		return err
	}
	if site.Project == "" {
		return ui.Hint(fmt.Errorf("%s is not a project", site.Workdir), "change into the one in which you ran `paddock run --review`")
	}
	stage := review.New(site.Dirs.State, site.Project)
	defer stage.Close()
	if err := act(stage, site); !errors.Is(err, review.ErrNothingStaged) {
		return err
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, review.Report{Project: site.Project, Changes: []review.Change{}, Conflicts: []string{}})
	}
	printLine("nothing is staged for %s", site.Project)
	for _, other := range stage.OtherStages() {
		if other.Gone {
			printLine("work is staged for %s, which is gone: move the project back, or delete %s", other.Project, other.Dir)
		} else {
			printLine("work is staged for %s: change into it", other.Project)
		}
	}
	return nil
}

func openReport(stage *review.Stage) (*review.Report, error) {
	if err := stage.Open(); err != nil {
		return nil, err
	}
	return stage.Report()
}

func showReview(c *cli.Context, stage *review.Stage, site *profiles.Site) error {
	report, err := openReport(stage)
	if err != nil {
		return err
	}
	var paths []string
	for _, arg := range c.Args().Slice() {
		path, err := filepath.Rel(site.Project, fspath.Abs(arg, site.Workdir, site.Dirs.Home))
		if err != nil || !filepath.IsLocal(path) {
			return ui.Hint(fmt.Errorf("%s is outside the project", arg), "name a path under %s", site.Project)
		}
		paths = append(paths, path)
	}
	if len(paths) > 0 {
		report.Narrow(paths)
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, report)
	}
	out := bufio.NewWriter(os.Stdout)
	if len(report.Changes) == 0 {
		ui.Line(out, "nothing is staged under %s", ui.Quote(c.Args().Slice()...))
	}
	report.Print(out, math.MaxInt)
	if c.Bool("diff") {
		stage.Diff(out, report)
	}
	return out.Flush()
}
