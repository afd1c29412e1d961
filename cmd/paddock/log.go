package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"paddock/internal/run/runlog"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("", logCommand) }

func logCommand() *cli.Command {
	return &cli.Command{
		Name:        "log",
		Usage:       "show the last run: how it ended, what it was refused and what was mounted",
		Description: "Example:\n  paddock log\n  paddock log --errors --runs 20",
		Flags: []cli.Flag{
			switchFlag("errors", "show only what went wrong"),
			&cli.IntFlag{Name: "runs", Value: 1, Usage: "look at the last `COUNT` runs"},
			jsonFlag(),
		},
		Action: showLog,
	}
}

func showLog(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return err
	}
	if c.Int("runs") < 1 {
		return ui.Hint(errors.New("--runs must be 1 or more"), "as in: paddock log --runs 5")
	}
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	records, err := runlog.Last(dirs, c.Int("runs"))
	if err != nil {
		return err
	}
	found := len(records)
	if c.Bool("errors") {
		records = slices.DeleteFunc(records, func(record runlog.Record) bool { return !record.WentWrong() })
		for i := range records {
			records[i].Sandbox = nil
		}
	}
	switch {
	case c.Bool("json"):
		return ui.JSON(os.Stdout, map[string][]runlog.Record{"runs": records})
	case found == 0:
		fmt.Println("No run has been logged yet.")
	case len(records) == 0 && found == 1:
		fmt.Println("Nothing went wrong in the last run.")
	case len(records) == 0:
		fmt.Printf("Nothing went wrong in the last %d runs.\n", found)
	}
	for i, record := range records {
		if i > 0 {
			fmt.Println()
		}
		record.Print(os.Stdout)
	}
	return nil
}
