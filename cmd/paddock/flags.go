package main

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/profiles"
)

// values collects each use of a flag as typed. The library's own slice flags trim and reinterpret their values.
type values []string

func (v *values) Set(value string) error { *v = append(*v, value); return nil }
func (v *values) String() string         { return strings.Join(*v, " ") }

// policyFlags are the flags that set policy, which every command that describes a run takes.
func policyFlags() []cli.Flag {
	var flags []cli.Flag
	for _, flag := range profiles.Flags() {
		if flag.Toggle {
			flags = append(flags, switchFlag(flag.Name, flag.Usage))
			continue
		}
		takesPath := slices.Contains([]string{"ro", "rw", "hide"}, flag.Name)
		flags = append(flags, valueFlag{&cli.GenericFlag{Name: flag.Name, Usage: flag.Usage, Value: &values{}, TakesFile: takesPath}})
	}
	return flags
}

// settingsFrom returns the policy flags that were given.
func settingsFrom(c *cli.Context) []profiles.FlagValue {
	var given []profiles.FlagValue
	for _, flag := range profiles.Flags() {
		if uses, takesValue := c.Generic(flag.Name).(*values); takesValue {
			given = slices.Grow(given, len(*uses))
			for _, value := range *uses {
				given = append(given, profiles.FlagValue{Name: flag.Name, Value: value})
			}
		} else if c.IsSet(flag.Name) {
			given = append(given, profiles.FlagValue{Name: flag.Name, Value: strconv.FormatBool(c.Bool(flag.Name))})
		}
	}
	return given
}

func switchFlag(name, usage string) cli.Flag {
	return toggleFlag{&cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}}
}

// The library asks each flag for its names once for every other flag, and its own answer runs a regular expression.
type (
	valueFlag  struct{ *cli.GenericFlag }
	toggleFlag struct{ *cli.BoolFlag }
)

func (f valueFlag) Names() []string  { return []string{f.Name} }
func (f toggleFlag) Names() []string { return []string{f.Name} }
