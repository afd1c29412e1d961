package install

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"paddock/internal/mcp/policy"
	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
)

// StarterPolicy is a commented policy that suits no server in particular.
//
//go:embed starter.toml
var StarterPolicy string

// Tool is what a server says of one of its tools. None of it is trusted.
type Tool struct {
	Name        string
	Description string
	ReadOnly    *bool // nil if the server does not say
	Parameters  []string
}

// onlyReads guesses from the server's readOnlyHint, or from the tool's name if there is none. A verb such as "delete"
// in the name overrules the hint, since a server can lie.
func (t Tool) onlyReads() bool {
	words := wordsOf(t.Name)
	hasAny := func(verbs string) bool {
		return slices.ContainsFunc(strings.Fields(verbs), func(verb string) bool { return slices.Contains(words, verb) })
	}
	if hasAny("add append apply create delete drop edit eval evaluate exec execute insert install kill merge modify move " +
		"patch post publish push put remove rename replace reset run save send set update upload write") {
		return false
	}
	if t.ReadOnly != nil {
		return *t.ReadOnly
	}
	return hasAny("describe find get list read search show view")
}

func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// Summary says how many of the tools DraftPolicy allows, and how many it has a person confirm.
func Summary(tools []Tool) string {
	allowed := 0
	for _, tool := range tools {
		if tool.onlyReads() {
			allowed++
		}
	}
	return fmt.Sprintf("tools: %d allowed, %d to confirm", allowed, len(tools)-allowed)
}

// DraftPolicy returns a policy that allows the tools that only read, and has a person confirm the others and any that
// appear later. A qualifier such as "github." keeps the rules from applying to other servers.
func DraftPolicy(server, qualifier string, tools []Tool) string {
	var reading, others strings.Builder
	for _, tool := range tools {
		if tool.Name == "" || ui.Escape(tool.Name) != tool.Name {
			continue // a person could not check such a name, so no rule allows it
		}
		list := &others
		if tool.onlyReads() {
			list = &reading
		}
		fmt.Fprintf(list, "  %s,%s\n", tomledit.Of(qualifier+policy.Literal(tool.Name)), comment(tool.Description))
	}
	text := "# Drafted from the tools of the MCP server " + server + ". The comments beside them are the server's own words.\n" +
		"# The first rule that matches decides. To deny a tool, move it to a rule with action = \"deny\".\n\n"
	if qualifier == "" {
		text += "# For a tool that no rule names, such as one that the server adds later.\ndefault = \"confirm\"\n"
	} else {
		text += "default = \"deny\"\n"
	}
	rule := func(heading, list string, action policy.Action) {
		if list != "" {
			text += fmt.Sprintf("\n# %s\n[[rules]]\naction = %q\ntool = [\n%s]\n", heading, action, list)
		}
	}
	// First, so that a tool that the server lists twice gets the stricter action.
	rule("These may change something. Answer with `paddock mcp ui` or `paddock mcp pending`.", others.String(), policy.Confirm)
	rule("These only read, by their names and by what the server says.", reading.String(), policy.Allow)
	if qualifier != "" {
		rule("Any other tool of this server, such as one that it adds later.", fmt.Sprintf("  %s,\n", tomledit.Of(qualifier+"*")), policy.Confirm)
	}
	return text
}

// hiddenBy returns the names of the tools that a policy file leaves out of tools/list.
func hiddenBy(file, server, home string, tools []Tool) (names []string, err error) {
	loaded, err := policy.Load(file, policy.Options{Home: home})
	if err != nil {
		return nil, err
	}
	judge, err := policy.NewJudge(loaded, server)
	if err != nil {
		return nil, err
	}
	for _, tool := range tools {
		if !judge.CouldPass(tool.Name) {
			names = append(names, tool.Name)
		}
	}
	return names, nil
}

func comment(description string) string {
	const longest = 70
	sentence, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
	sentence, _, _ = strings.Cut(sentence, ". ")
	if runes := []rune(sentence); len(runes) > longest {
		sentence = string(runes[:longest]) + "…"
	}
	if sentence == "" {
		return ""
	}
	return "  # " + ui.Escape(strings.TrimSpace(sentence))
}
