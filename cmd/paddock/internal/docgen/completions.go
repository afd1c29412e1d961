package docgen

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

var (
	//go:embed walk.bash
	bashWalk string
	//go:embed walk.zsh
	zshWalk string
	//go:embed walk.fish
	fishWalk string
)

const generated = "Generated from paddock's command definitions by `go generate ./...`; do not edit."

// Completion returns the completion script for bash, zsh or fish: a generated table of states, and fixed code that
// walks it. values gives completions that the command definitions do not imply. Its keys are "--flag" for a flag's
// value, and "paddock COMMAND" for a command's arguments.
func Completion(shell string, app *cli.App, values map[string]Values) (script string, known bool) {
	states := statesOf(app, values)
	switch shell {
	case "bash":
		return "# " + generated + "\n\n" + bourneTable(states) + "\n" + bashWalk, true
	case "zsh":
		return "#compdef paddock\n# " + generated + "\n\n" + bourneTable(states) + "\n" + zshWalk, true
	case "fish":
		return "# " + generated + "\n\n" + fishTable(states) + "\n" + fishWalk, true
	}
	return "", false
}

const tableComment = "# Describes a place on the command line. Each word has four fields: itself, the next place, its value, a description.\n"

// bourneTable writes the states as a function that both bash and zsh can run.
func bourneTable(states []state) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	var out strings.Builder
	out.WriteString(tableComment + "_paddock_place() {\n\tcase $1 in\n")
	for _, s := range states {
		fmt.Fprintf(&out, "\t%s) argument=%s after_argument=%s known=(\n", quote(s.name), quote(string(s.argument)), quote(s.afterArgument))
		for _, w := range s.words {
			fmt.Fprintf(&out, "\t\t%s\n", w.fields(quote))
		}
		out.WriteString("\t) ;;\n")
	}
	return out.String() + "\tesac\n}\n"
}

func fishTable(states []state) string {
	escape := strings.NewReplacer(`\`, `\\`, "'", `\'`)
	quote := func(text string) string { return "'" + escape.Replace(text) + "'" }
	var out strings.Builder
	out.WriteString(tableComment + "function __paddock_place --no-scope-shadowing\n\tswitch $argv[1]\n")
	for _, s := range states {
		fmt.Fprintf(&out, "\tcase %s\n\t\tset argument %s\n\t\tset after_argument %s\n\t\tset known", quote(s.name), quote(string(s.argument)), quote(s.afterArgument))
		for _, w := range s.words {
			fmt.Fprintf(&out, " \\\n\t\t\t%s", w.fields(quote))
		}
		out.WriteString("\n")
	}
	return out.String() + "\tend\nend\n"
}

func (w word) fields(quote func(string) string) string {
	return w.name + " " + quote(w.next) + " " + quote(string(w.value)) + " " + quote(w.description)
}
