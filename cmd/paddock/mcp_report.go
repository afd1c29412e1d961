package main

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"paddock/internal/audit"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("mcp", mcpReportCommand) }

func mcpReportCommand() *cli.Command {
	return &cli.Command{
		Name:        "report",
		Usage:       "sum up the audit by server, tool and decision",
		Description: "A TIME is an age (30m, 24h, 7d) or a date (2026-03-01, '2026-03-01 14:30').\n\nExample:\n  paddock mcp report --since 7d --decision deny",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "count only from `TIME` on"},
			&cli.StringFlag{Name: "until", Usage: "count only before `TIME`"},
			&cli.StringFlag{Name: "server", Usage: "count only the server `NAME`"},
			&cli.StringFlag{Name: "decision", Usage: "count only one `DECISION`, such as allow, deny, confirm or blocked"},
			jsonFlag(),
		},
		Action: mcpReport,
	}
}

func mcpReport(c *cli.Context) error {
	filter, err := auditFilterFrom(c)
	if err != nil {
		return err
	}
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	index, err := audit.OpenIndex(dirs.Data)
	if err != nil {
		return err
	}
	defer index.Close()
	notice := time.AfterFunc(time.Second, func() { ui.Say("indexing what is new in the audit") })
	err = index.Sync(c.Context)
	if notice.Stop(); err != nil {
		return err
	}
	totals, err := index.Totals(c.Context, filter)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return ui.JSON(os.Stdout, map[string][]audit.Total{"totals": totals})
	case len(totals) == 0:
		ui.Line(os.Stdout, "No matching decisions in %s.", audit.Path(dirs.Data))
		return nil
	}
	return audit.WriteTotals(os.Stdout, totals)
}

func auditFilterFrom(c *cli.Context) (filter audit.Filter, err error) {
	if err := wantArgs(c, 0, 0); err != nil {
		return filter, err
	}
	for name, moment := range map[string]*time.Time{"since": &filter.Since, "until": &filter.Until} {
		if c.IsSet(name) {
			if *moment, err = audit.ParseTime(c.String(name), time.Now()); err != nil {
				return filter, fmt.Errorf("--%s: %w", name, err)
			}
		}
	}
	if c.IsSet("until") && filter.Until.Before(filter.Since) {
		return filter, ui.Hint(fmt.Errorf("--until %s is before --since %s", c.String("until"), c.String("since")), "swap them")
	}
	filter.Server = c.String("server")
	if c.IsSet("decision") {
		filter.Decision, err = audit.ParseDecision(c.String("decision"))
	}
	return filter, err
}
