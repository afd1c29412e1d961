package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/config/edit"
	"paddock/internal/config/trust"
	"paddock/internal/ui"
	"paddock/profiles"
)

func init() { register("", trustCommand) }

func trustCommand() *cli.Command {
	return &cli.Command{
		Name:  "trust",
		Usage: "show what the project's paddock.toml grants, and agree to it",
		Description: "A file that only restricts needs no trust. paddock asks again if the file gains a grant.\n\n" +
			"Example:\n  paddock trust\n  paddock trust --yes",
		Flags: []cli.Flag{
			switchFlag("yes", "accept it without asking"),
			switchFlag("revoke", "forget all that was trusted for this project"),
			jsonFlag(),
		},
		Action: trustProject,
	}
}

type trustReport struct {
	File    string        `json:"file"`
	Trusted bool          `json:"trusted"`
	Grants  []trust.Grant `json:"grants"`
	Pending []trust.Grant `json:"pending"`
}

func trustProject(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return err
	}
	site, err := edit.Project()
	if err != nil {
		return err
	}
	if c.Bool("revoke") {
		return revokeTrust(site)
	}
	file, found, err := site.ProjectFile()
	if err != nil {
		return err
	} else if !found {
		return ui.Hint(fmt.Errorf("there is no %s to trust", file.Path), "`paddock init` writes one")
	}
	_, assessment, err := site.Assess(file)
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		printAssessment(file.Path, assessment)
	}
	accepted := len(assessment.Pending) == 0 || agrees(c, "yes", func() bool { return !c.Bool("json") && trust.ConfirmGrants(assessment.Pending) })
	if accepted {
		if err := trust.Accept(site.Dirs, site.Project, assessment); err != nil {
			return err
		}
	}
	if c.Bool("json") {
		if err := ui.JSON(os.Stdout, trustReport{file.Path, accepted, orEmpty(assessment.Grants), orEmpty(assessment.Pending)}); err != nil {
			return err
		}
	}
	if !accepted {
		return exit{exitFinding, ui.Hint(errors.New("the file stays untrusted"), "to accept it: paddock trust --yes")}
	}
	if len(assessment.Pending) > 0 {
		ui.Say("trusted")
	}
	return nil
}

func printAssessment(path string, assessment trust.Assessment) {
	switch {
	case len(assessment.Pending) > 0:
		trust.PrintGrants(os.Stdout, path, assessment.Pending)
		if known := len(trust.Without(trust.Settings(assessment.Grants), trust.Settings(assessment.Pending))); known > 0 {
			ui.Line(os.Stdout, "Those grants are new; you already trust %d more.", known)
		}
	case len(assessment.Grants) > 0:
		trust.PrintGrants(os.Stdout, path, assessment.Grants)
		ui.Line(os.Stdout, "You already trust all of that.")
	default:
		ui.Line(os.Stdout, "%s only tightens the sandbox, and needs no trust.", path)
	}
}

func revokeTrust(site *profiles.Site) error {
	revoked, err := trust.Revoke(site.Dirs, site.Project)
	if revoked {
		ui.Say("%s is no longer trusted", site.Project)
	} else if err == nil {
		ui.Say("nothing was trusted for %s", site.Project)
	}
	return err
}

// orEmpty makes a nil list [] in JSON.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
