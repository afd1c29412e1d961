package main

import (
	"github.com/urfave/cli/v2"

	"paddock/profiles"
)

// trustFlags are the flags of one run that decide whether the project's files apply.
func trustFlags() []cli.Flag { return nil }

// policyForRun resolves the policy for the command after the flags.
func policyForRun(c *cli.Context) (*profiles.Policy, error) {
	return profiles.Resolve(profiles.Request{Command: c.Args().Slice(), Flags: settingsFrom(c)})
}
