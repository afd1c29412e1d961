// Package docgen writes the shell completions and the manual page from the command definitions.
package docgen

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Values is what a shell offers for a flag's value or an argument: one of these constants, or Choices.
type Values string

// The shell scripts recognise these strings, and compute the completions for each.
const (
	Profiles    Values = "<profiles>"
	files       Values = "<files>"
	directories Values = "<directories>"
	programs    Values = "<programs>"
	text        Values = "<text>"
)

// Choices offers a fixed list of words.
func Choices[Word ~string](words ...Word) Values {
	var list []string
	for _, word := range words {
		list = append(list, string(word))
	}
	return Values(strings.Join(list, " "))
}

// state is a position on the command line, such as "after `paddock mcp`". A completion script follows the typed words
// from state to state, and offers what the last state allows.
type state struct {
	name          string
	words         []word
	argument      Values // for any word that is not among words
	afterArgument string
}

// word is a command, a flag or "--".
type word struct {
	name        string
	next        string
	value       Values // empty unless it is a flag that takes one
	description string
}

// These states cover the command that is to run in a sandbox. They never use that program's own completion, which
// often works by running the program, and would do so outside any sandbox.
const (
	atProgram   = "the program"
	atArguments = "its arguments"
)

// statesOf builds the states of every command. values is as for Completion.
func statesOf(app *cli.App, values map[string]Values) []state {
	states := []state{
		{name: atProgram, argument: programs, afterArgument: atArguments},
		{name: atArguments, argument: files, afterArgument: atArguments},
	}
	root := &cli.Command{Subcommands: app.Commands, Flags: []cli.Flag{cli.VersionFlag}}
	walk(app.Name, root, func(path string, command *cli.Command) {
		here := commandState(path, command, values)
		switch before, after, hasDashes := strings.Cut(command.ArgsUsage, "-- "); {
		case strings.HasPrefix(after, "FLAGS"):
			flags := state{name: path + " --", argument: text, afterArgument: path + " --"}
			flags.words = flagWords(flags.name, app.Command("run").VisibleFlags(), values)
			states = append(states, flags)
			here.words = append(here.words, word{name: "--", next: flags.name, description: "flags for each run follow"})
		case hasDashes:
			here.words = append(here.words, word{name: "--", next: atProgram, description: "the command follows"})
			if strings.Trim(before, "[ ") == "" {
				here.argument, here.afterArgument = programs, atArguments
			}
		}
		states = append(states, here)
	})
	return states
}

// walk visits command and each visible command under it.
func walk(path string, command *cli.Command, visit func(path string, command *cli.Command)) {
	visit(path, command)
	for _, child := range command.VisibleCommands() {
		walk(path+" "+child.Name, child, visit)
	}
}

func commandState(path string, command *cli.Command, values map[string]Values) state {
	here := state{name: path, argument: values[path], afterArgument: path}
	if here.argument == "" {
		here.argument = valuesNamed(command.ArgsUsage)
	}
	for _, child := range command.VisibleCommands() {
		here.words = append(here.words, word{name: child.Name, next: path + " " + child.Name, description: child.Usage})
	}
	here.words = append(here.words, flagWords(path, append(command.VisibleFlags(), cli.HelpFlag), values)...)
	return here
}

func flagWords(state string, flags []cli.Flag, values map[string]Values) []word {
	var words []word
	for _, flag := range flags {
		name, placeholder, usage := describe(flag)
		value := values[name]
		switch {
		case placeholder == "":
			value = ""
		case value == "":
			value = valuesNamed(placeholder)
		}
		words = append(words, word{name, state, value, usage})
	}
	return words
}

// describe returns "--ro", "PATH" and the usage. The placeholder is empty for a flag that takes no value.
func describe(flag cli.Flag) (name, placeholder, usage string) {
	documented := flag.(cli.DocGenerationFlag)
	name, usage = "--"+flag.Names()[0], documented.GetUsage()
	if !documented.TakesValue() {
		return name, "", usage
	}
	if parts := strings.SplitN(usage, "`", 3); len(parts) == 3 {
		return name, parts[1], strings.Join(parts, "")
	}
	return name, "VALUE", usage
}

// valuesNamed derives the completions from a placeholder, such as "[FILE...]" or "bash|zsh|fish".
func valuesNamed(placeholder string) Values {
	words := strings.FieldsFunc(placeholder, func(r rune) bool { return strings.ContainsRune("[]|. ", r) })
	switch {
	case slices.Contains(words, "FILE"), slices.Contains(words, "PATH"):
		return files
	case slices.Contains(words, "DIR"):
		return directories
	case slices.Contains(words, "COMMAND"):
		return programs
	case len(words) > 1 && placeholder == strings.ToLower(placeholder):
		return Choices(words...)
	}
	return text
}
