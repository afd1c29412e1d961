package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"paddock/internal/config"
	"paddock/internal/config/edit"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

func init() {
	register("", profileCommand)
	register("profile", profileCreateCommand, profileListCommand, profileShowCommand, profileDeleteCommand)
}

func profileCommand() *cli.Command {
	return &cli.Command{
		Name:        "profile",
		Usage:       "make, show and delete named sets of flags",
		Description: "Example:\n  paddock profile create data --ro ~/datasets\n  paddock run --profile data -- python3 train.py",
	}
}

func profileCreateCommand() *cli.Command {
	return &cli.Command{
		Name:        "create",
		Usage:       "keep flags under a name; the profile named default applies to every run",
		ArgsUsage:   "NAME",
		Description: "Example:\n  paddock profile create work --profile node --domain '*.corp.example.com' --env NPM_TOKEN",
		Flags:       policyFlags(),
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			return reportEdit(edit.CreateProfile(profileName(c), settingsFrom(c)))
		},
	}
}

func profileDeleteCommand() *cli.Command {
	return &cli.Command{
		Name:        "delete",
		Usage:       "delete one of your profiles",
		ArgsUsage:   "NAME",
		Description: "Example:\n  paddock profile delete work",
		Action: func(c *cli.Context) error {
			if err := wantArgs(c, 1, 1); err != nil {
				return err
			}
			return reportEdit(edit.DeleteProfile(profileName(c)))
		},
	}
}

func profileListCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the built-in profiles and your own",
		Description: "Example:\n  paddock profile list",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      listProfiles,
	}
}

func profileShowCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "print a profile as TOML, with secrets masked",
		ArgsUsage:   "NAME",
		Description: "Example:\n  paddock profile show node",
		Flags:       []cli.Flag{jsonFlag()},
		Action:      showProfile,
	}
}

func profileName(c *cli.Context) string { return strings.ToLower(c.Args().First()) }

// profileReport describes one profile. Builtin and User are both set when the user's profiles.toml adds to a built-in one.
type profileReport struct {
	Name    string `json:"name"`
	Builtin bool   `json:"builtin"`
	User    bool   `json:"user"`
	TOML    string `json:"toml,omitempty"`
}

// readProfiles returns the built-in profiles and the user's, by name, with secrets masked.
func readProfiles() (map[string]profileReport, error) {
	site, err := profiles.Locate()
	if err != nil {
		return nil, err
	}
	file, err := site.ProfilesFile()
	if err != nil {
		return nil, err
	}
	own, err := site.Profiles(file)
	if err != nil {
		return nil, err
	}
	schema, err := site.Schema()
	reports := map[string]profileReport{}
	for name, text := range profiles.Builtin() {
		reports[name] = profileReport{Name: name, Builtin: true, TOML: text}
	}
	for name, settings := range own {
		for i, s := range settings {
			if variable, _, _ := strings.Cut(s.Value, "="); s.Key == config.KeyEnvSet && secrets.IsSecretName(variable) {
				s.Value = variable + "=" + secrets.Masked
			}
			settings[i].Value = secrets.Mask(s.Value)
		}
		text := strings.TrimLeft(reports[name].TOML+"\n"+schema.Encode(settings, name), "\n")
		reports[name] = profileReport{name, reports[name].Builtin, true, text}
	}
	return reports, err
}

func listProfiles(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return err
	}
	reports, err := readProfiles()
	if err != nil {
		return err
	}
	var list []profileReport
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		list = append(list, profileReport{Name: name, Builtin: reports[name].Builtin, User: reports[name].User})
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, map[string][]profileReport{"profiles": list})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, profile := range list {
		ui.Line(table, "%s\t%s", profile.Name, profile.source())
	}
	return table.Flush()
}

func (p profileReport) source() string {
	switch {
	case p.Builtin && p.User:
		return "built in, with your additions"
	case p.Builtin:
		return "built in"
	case p.Name == "default":
		return "yours, for every run"
	}
	return "yours"
}

func showProfile(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	reports, err := readProfiles()
	if err != nil {
		return err
	}
	report, found := reports[profileName(c)]
	if !found {
		err := fmt.Errorf("%w %q", profiles.ErrUnknownProfile, c.Args().First())
		if nearest := ui.Nearest(c.Args().First(), slices.Sorted(maps.Keys(reports))); nearest != "" {
			err = ui.Hint(err, "did you mean %s?", nearest)
		}
		return ui.Hint(err, "`paddock profile list` shows them")
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, report)
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(report.TOML, "\n"), "\n") {
		ui.Line(os.Stdout, "%s", line)
	}
	return nil
}
