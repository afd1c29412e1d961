package docgen

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

//go:embed page.roff
var pageFrame string

// Page returns the manual page, in roff. The flags in shared are described once, for all the commands that take them.
func Page(app *cli.App, shared []cli.Flag) string {
	var commands, flags strings.Builder
	for _, top := range app.VisibleCommands() {
		walk(app.Name+" "+top.Name, top, func(path string, command *cli.Command) {
			writeCommand(&commands, path, command, shared)
		})
	}
	writeFlags(&flags, shared)
	return `.\" ` + generated + "\n" +
		strings.NewReplacer("@USAGE@", roff(app.Usage), "@COMMANDS@\n", commands.String(), "@FLAGS@\n", flags.String()).Replace(pageFrame)
}

func writeCommand(out *strings.Builder, path string, command *cli.Command, shared []cli.Flag) {
	own := slices.DeleteFunc(command.VisibleFlags(), func(flag cli.Flag) bool {
		return slices.ContainsFunc(shared, func(other cli.Flag) bool { return other.String() == flag.String() })
	})
	if len(own) < len(command.VisibleFlags()) {
		path += " [POLICY FLAGS]"
	}
	fmt.Fprintf(out, ".SS %s\n%s.\n", roff(strings.TrimSpace(path+" "+command.ArgsUsage)), roff(strings.ToUpper(command.Usage[:1])+command.Usage[1:]))
	prose, example, _ := strings.Cut(command.Description, "Example:\n")
	for paragraph := range strings.SplitSeq(prose, "\n\n") {
		if paragraph = strings.TrimSpace(paragraph); paragraph != "" {
			fmt.Fprintf(out, ".PP\n%s\n", roff(paragraph))
		}
	}
	writeFlags(out, own)
	fmt.Fprintf(out, ".PP\n.EX\n%s\n.EE\n", roff(example))
}

func writeFlags(out *strings.Builder, flags []cli.Flag) {
	for _, flag := range flags {
		name, placeholder, usage := describe(flag)
		if fallback := flag.(cli.DocGenerationFlag).GetDefaultText(); placeholder != "" && fallback != "" {
			usage += " (default: " + strings.Trim(fallback, `"`) + ")"
		}
		fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(name), roff(placeholder), roff(usage))
	}
}

// roff keeps text literal, so that what is copied from the page works in a shell.
func roff(text string) string {
	return `\&` + strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n", "\n\\&",
	).Replace(text)
}
