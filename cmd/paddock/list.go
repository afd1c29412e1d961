package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/trust"
	"paddock/internal/run"
	"paddock/internal/run/inventory"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", listCommand) }

func listCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "show each path, host and variable that a run would get, and why",
		ArgsUsage:   "[-- COMMAND...]",
		Description: "Example:\n  paddock list\n  paddock list --domain api.example.com -- npm install",
		Flags:       append(policyFlags(), trustOnceFlag(), jsonFlag()),
		Action:      listPolicy,
	}
}

type listReport struct {
	inventory.Inventory
	Untrusted []trust.Grant `json:"untrusted"`
}

func listPolicy(c *cli.Context) error {
	request := profiles.Request{Command: c.Args().Slice(), Flags: settingsFrom(c), Untrusted: profiles.LeaveOut}
	if c.Bool("trust") {
		request.Untrusted = profiles.AcceptOnce
	}
	plan, err := run.Preview(request)
	if err != nil {
		return err
	}
	policy := plan.Policy
	if c.Bool("json") {
		err = ui.JSON(os.Stdout, listReport{inventory.Of(plan), orEmpty(policy.Untrusted)})
	} else {
		printInventory(inventory.Of(plan))
	}
	for _, notice := range plan.Notices {
		ui.Say("%s", notice)
	}
	if len(policy.Untrusted) > 0 && !c.Bool("trust") {
		ui.Say("paddock.toml is not trusted, so a run would stop, and what it widens is left out here; see `paddock trust`, or add --trust")
	}
	return err
}

func printInventory(list inventory.Inventory) {
	ui.Line(os.Stdout, "Project: %s", cmp.Or(list.Project, "none"))
	ui.Line(os.Stdout, "Profiles: %s", cmp.Or(strings.Join(list.Profiles, ", "), "none"))
	var mounts, variables []inventory.Item
	for _, m := range list.Mounts {
		item := inventory.Item{Name: string(m.Kind), Value: m.Path, Layer: m.Layer}
		if m.Source != "" && m.Source != m.Path {
			item.Value += " -> " + m.Source
		}
		mounts = append(mounts, item)
	}
	const longestValue = 60
	for _, item := range list.Env {
		if runes := []rune(item.Value); len(runes) > longestValue {
			item.Value = string(runes[:longestValue-1]) + "…"
		}
		variables = append(variables, item)
	}
	printItems("Settings", list.Project, list.Settings)
	printItems("Mounts", list.Project, mounts)
	printItems("Network", list.Project, list.Network)
	printItems("Variables", list.Project, variables)
}

func printItems(title, project string, items []inventory.Item) {
	fmt.Printf("\n%s:\n", title)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, item := range items {
		ui.Line(table, "  %s\t%s\t%s", item.Name, item.Value, strings.TrimPrefix(item.Layer, project+"/"))
	}
	table.Flush()
}
