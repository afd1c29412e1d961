package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", allowCommand) }

func allowCommand() *cli.Command {
	return &cli.Command{
		Name:      "allow",
		Usage:     "allow something from now on, for you alone",
		ArgsUsage: "[-- COMMAND...]",
		Description: "A grant holds in this repository and all its worktrees, and is stored outside it. With a command, it holds only for " +
			"commands that begin with its words.\n\n" +
			"Example:\n  paddock allow --dev\n  paddock allow --forward 5432 -- npm run migrate\n  paddock allow --list\n  paddock allow --waiting\n  paddock allow --revoke --dev",
		Flags: append(policyFlags(),
			switchFlag("global", "for every project, and not only this one"),
			switchFlag("list", "show your grants for this project and for all"),
			switchFlag("waiting", "show the connections that wait for your answer, and the approval page's link"),
			switchFlag("revoke", "remove the grants that the flags name; with no flag, all of them"),
			jsonFlag()),
		Action: allow,
	}
}

func allow(c *cli.Context) error {
	site, err := profiles.Locate()
	if err != nil {
		return err
	}
	flags := settingsFrom(c)
	switch {
	case c.Bool("waiting") && (len(flags) > 0 || c.Bool("revoke") || c.Bool("list") || c.Args().Present()):
		return ui.Hint(errors.New("--waiting changes nothing, and takes only --json"), "usage: paddock allow --waiting [--json]")
	case c.Bool("waiting"):
		return listWaiting(c.Bool("json"))
	case c.Bool("list") && (len(flags) > 0 || c.Bool("revoke") || c.Args().Present()):
		return ui.Hint(errors.New("--list changes nothing, and takes only --global and --json"), "usage: paddock allow --list [--json]")
	case c.Bool("list"):
		return listGrants(site, c.Bool("global"), c.Bool("json"))
	case len(flags) == 0 && !c.Bool("revoke"):
		return ui.Hint(errors.New("allow needs a flag"), "it takes the flags of `paddock run`, as in: paddock allow --dev; `paddock allow --list` shows your grants")
	case c.Args().Present() && !slices.Contains(os.Args, "--"):
		return ui.Hint(fmt.Errorf("unexpected argument %q", c.Args().First()), "repeat a flag for each value; a command goes after --")
	case site.Project == "" && !c.Bool("global"):
		return ui.Hint(fmt.Errorf("%s is not a project", site.Workdir), "change into one, or add --global for every project")
	}
	place := grants.Global(site.Dirs)
	if !c.Bool("global") {
		place = grants.ForProject(site.Dirs, site.Project)
	}
	command := ""
	if c.Args().Present() {
		if command, err = config.CommandName(strings.Join(c.Args().Slice(), " ")); err != nil {
			return err
		}
	}
	settings, err := site.Grants(place, flags, command, !c.Bool("revoke"))
	if err != nil {
		return err
	}
	if c.Bool("revoke") {
		return revokeGrants(place, settings, command)
	}
	if err := profiles.StoreGrants(place, settings); err != nil {
		return err
	}
	for _, grant := range settings {
		printLine("stored for %s: %s", describePlace(place), profiles.SpellGrant(grant))
	}
	warnOfLimits(flags, "`paddock allow --revoke` takes it out again")
	if place.IsGlobal() {
		return answerServers(site, settings)
	}
	return nil
}

// revokeGrants removes the named grants. With none named, it removes all of a command's, or all that there are.
func revokeGrants(place grants.Place, named []config.Setting, command string) error {
	var removed []config.Setting
	err := place.Change(func(store *grants.Store) {
		removed = store.Remove(func(grant config.Setting) bool {
			if len(named) == 0 {
				return command == "" || grant.Command == command
			}
			return slices.ContainsFunc(named, func(other config.Setting) bool { return profiles.SameGrant(grant, other) })
		})
	})
	if err != nil {
		return err
	}
	for _, grant := range removed {
		printLine("revoked for %s: %s", describePlace(place), profiles.SpellGrant(grant))
	}
	if len(removed) == 0 && (len(named) > 0 || command != "") {
		return ui.Hint(fmt.Errorf("there is no such grant for %s", describePlace(place)), "`paddock allow --list` shows each grant; give its flags to --revoke")
	} else if len(removed) == 0 {
		printLine("there were no grants for %s", describePlace(place))
	}
	return nil
}

// grantReport is one grant in `allow --list --json`.
type grantReport struct {
	config.Setting
	Global bool `json:"global"`
}

func listGrants(site *profiles.Site, onlyGlobal, asJSON bool) error {
	places := []grants.Place{grants.Global(site.Dirs)}
	if site.Project != "" && !onlyGlobal {
		places = append(places, grants.ForProject(site.Dirs, site.Project))
	}
	reports := []grantReport{}
	var lines []string
	for _, place := range places {
		store, err := place.Load()
		if err != nil {
			return err
		}
		if len(store.Settings) > 0 {
			lines = append(lines, "For "+describePlace(place)+":")
		}
		for _, grant := range store.Settings {
			reports, lines = append(reports, grantReport{profiles.MaskGrant(grant), place.IsGlobal()}), append(lines, "  "+profiles.SpellGrant(grant))
		}
	}
	if asJSON {
		return ui.JSON(os.Stdout, struct {
			Project string        `json:"project"`
			Grants  []grantReport `json:"grants"`
		}{site.Project, reports})
	}
	if len(lines) == 0 {
		lines = []string{"You have no grants here."}
	}
	for _, line := range lines {
		printLine("%s", line)
	}
	return nil
}

func describePlace(place grants.Place) string {
	if place.IsGlobal() {
		return "every project"
	}
	return place.Base
}
