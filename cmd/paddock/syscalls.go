package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/ui"
	"paddock/seccomp"
)

func init() { register("", syscallsCommand) }

func syscallsCommand() *cli.Command {
	return &cli.Command{
		Name:        "syscalls",
		Usage:       "list the system calls that a seccomp preset refuses and allows",
		Description: "Example:\n  paddock syscalls --preset strict",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "preset", Value: string(seccomp.Basic), Usage: "list this `PRESET`: none, basic or strict"},
			jsonFlag(),
		},
		Action: listSyscalls,
	}
}

func listSyscalls(c *cli.Context) error {
	if err := wantArgs(c, 0, 0); err != nil {
		return ui.Hint(err, "a preset is chosen with --preset none|basic|strict")
	}
	preset, err := seccomp.ParsePreset(c.String("preset"))
	if err != nil {
		return err
	}
	table, err := seccomp.Describe(preset)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return ui.JSON(os.Stdout, table)
	}
	printSyscalls(table)
	return nil
}

func printSyscalls(table seccomp.Description) {
	fmt.Printf("Preset %s on %s\n\nRefused:\n", table.Preset, table.Architecture)
	for _, group := range table.Refused {
		fmt.Printf("  %s (%s): %s\n", group.Name, group.Errno, group.Reason)
		printCalls(group.Calls)
		if group.When != "" {
			fmt.Println("      only when", group.When)
		}
		if group.AllowedBy != "" {
			fmt.Println("      allowed by", group.AllowedBy)
		}
	}
	if table.Preset == seccomp.None {
		fmt.Println("\nEvery other call is allowed, but for those of the x32 ABI. A run with no terminal has no filter.")
		return
	}
	fmt.Println("\nAllowed:")
	for _, group := range table.Allowed {
		fmt.Printf("  %s\n", group.Name)
		printCalls(group.Calls)
	}
	fmt.Printf("\nEvery other call, and every call of a 32-bit program, gets %s.\n", table.Unlisted)
}

func printCalls(calls []string) {
	const indent, width = "   ", 80
	line := indent
	for _, call := range calls {
		if len(line)+1+len(call) > width {
			fmt.Println(line)
			line = indent
		}
		line += " " + call
	}
	fmt.Println(line)
}
