package docgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/profiles"
)

// Reference returns the tables of keys and flags for docs/reference.md, as Markdown.
func Reference(keys []profiles.KeyDescription, run, mcpRun []cli.Flag) string {
	var out strings.Builder
	out.WriteString("\n| Flag | Key | Effect | Needs [trust](#trust) |\n|---|---|---|---|\n")
	for _, key := range keys {
		fmt.Fprintf(&out, "| %s | `%s` | %s | %s |\n", spelling(key.Flag, key.Usage), key.Key, sentence(key.Usage), key.NeedsTrust)
	}
	table := func(heading string, flags []cli.Flag) {
		fmt.Fprintf(&out, "\n| %s | Effect |\n|---|---|\n", heading)
		for _, flag := range (&cli.Command{Flags: flags}).VisibleFlags() {
			name, described := flag.Names()[0], flag.(cli.DocGenerationFlag)
			if slices.ContainsFunc(keys, func(key profiles.KeyDescription) bool { return key.Flag == name }) {
				continue
			}
			usage := described.GetUsage()
			if value := described.GetValue(); value != "" {
				usage += "; the default is " + value
			}
			fmt.Fprintf(&out, "| %s | %s |\n", spelling(name, usage), sentence(usage))
		}
	}
	table("Flag of `run` alone", run)
	table("Flag of `mcp run`", mcpRun)
	return out.String() + "\n"
}

// spelling returns a flag with its placeholder, which the usage has in backquotes.
func spelling(flag, usage string) string {
	if flag == "" {
		return ""
	}
	if placeholder := regexp.MustCompile("`([^`]*)`").FindStringSubmatch(usage); placeholder != nil {
		flag += " " + placeholder[1]
	}
	return "`--" + flag + "`"
}

func sentence(usage string) string {
	return strings.ToUpper(usage[:1]) + strings.NewReplacer("*", `\*`, "$", `\$`).Replace(usage[1:])
}
