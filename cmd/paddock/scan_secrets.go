package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/secretscan"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("scan", scanSecretsCommand) }

func scanSecretsCommand() *cli.Command {
	return &cli.Command{
		Name:      "secrets",
		Usage:     "find tokens, keys and passwords in files",
		ArgsUsage: "[PATH...]",
		Description: "With no PATH, reads the configuration of each MCP client. Exits 1 if it finds a secret.\n\n" +
			"Example:\n  paddock scan secrets\n  paddock scan secrets --sarif . > secrets.sarif",
		Flags: []cli.Flag{
			jsonFlag(),
			switchFlag("sarif", "print the report as SARIF 2.1.0"),
			&cli.StringSliceFlag{Name: "accept", Usage: "leave the finding with this `ID` out, from now on"},
			&cli.StringFlag{Name: "accepted", Usage: "keep the accepted ids in `FILE`, and not in the config directory", TakesFile: true},
		},
		Action: scanSecrets,
	}
}

func scanSecrets(c *cli.Context) error {
	if c.Bool("json") && c.Bool("sarif") {
		return ui.Hint(errors.New("--json and --sarif cannot be used together"), "choose one")
	}
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	list := cmp.Or(c.String("accepted"), filepath.Join(dirs.Config, "accepted-secrets.toml"))
	if ids := c.StringSlice("accept"); len(ids) > 0 {
		if err := secretscan.Accept(list, ids); err != nil {
			return err
		}
		ui.Say("accepted in %s", list)
		return nil
	}
	accepted, err := secretscan.ReadAccepted(list)
	if err != nil {
		return err
	}
	paths := positionalArgs(c)
	if len(paths) == 0 {
		here, _ := os.Getwd()
		for _, location := range clientconfig.Existing(dirs.Home, here) {
			paths = append(paths, location.Path)
		}
	}
	return printSecrets(c, secretscan.Scan(paths, accepted))
}

// positionalArgs returns the command's arguments without the "--" that flagsFirst may have left among them.
func positionalArgs(c *cli.Context) []string {
	args := c.Args().Slice()
	for i, arg := range args {
		if arg == "--" {
			return append(args[:i], args[i+1:]...)
		}
	}
	return args
}

func printSecrets(c *cli.Context, report secretscan.Report) (err error) {
	switch {
	case c.Bool("json"):
		err = ui.JSON(os.Stdout, report)
	case c.Bool("sarif"):
		err = report.WriteSARIF(os.Stdout, version())
	default:
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, finding := range report.Findings {
			ui.Line(table, "%s:%d\t%s\t%s\t%s", finding.File, finding.Line, finding.Kind, finding.Masked, finding.ID)
		}
		err = table.Flush()
		ui.Say("%s in %s, and %d accepted", counted(len(report.Findings), "secret"), counted(report.Files, "file"), report.Accepted)
		if len(report.Findings) > 0 {
			ui.Say("hint: to accept a known one: paddock scan secrets --accept %s", report.Findings[0].ID)
		}
	}
	for _, problem := range report.Errors {
		ui.Say("not scanned: %s", problem)
	}
	switch {
	case err != nil || len(report.Errors) > 0:
		return exit{exitError, err}
	case len(report.Findings) > 0:
		return exit{code: exitFinding}
	}
	return nil
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
