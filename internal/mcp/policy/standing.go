package policy

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"paddock/internal/textedit"
	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
)

// Standing is a rule with a pin, which the user's "always" adds. Wherever it stands in the file, it answers yes for
// the calls to its tool that would otherwise wait for a person. It never allows what the other rules deny.
type Standing struct {
	Tool string // SERVER.TOOL, as a glob
	Pin  string // a digest of the server and of the tool's definition
}

// StandingFor returns the rule that approves one tool of one server.
func StandingFor(server, tool, pin string) Standing {
	return Standing{Tool: server + "." + Literal(tool), Pin: pin}
}

// spellings returns the rule as an element of a list in brackets, and as whole lines. A TOML string is one in YAML too.
func (s Standing) spellings(file, newline string) (inBrackets, inLines string) {
	const comment = "# A standing approval: calls that would wait for you run at once, until the tool changes."
	tool, pin := tomledit.Of(s.Tool), tomledit.Of(s.Pin)
	if isYAML(file) {
		inBrackets = fmt.Sprintf(`{tool: %s, action: allow, pin: %s}`, tool, pin)
		return inBrackets, "- " + inBrackets + " " + comment + newline
	}
	inLines = fmt.Sprintf("[[rules]] %s\ntool = %s\naction = \"allow\"\npin = %s\n", comment, tool, pin)
	return fmt.Sprintf(`{ tool = %s, action = "allow", pin = %s }`, tool, pin), strings.ReplaceAll(inLines, "\n", newline)
}

// Add returns a policy's text with the rule in it, and the rule as it is written there. All else keeps its bytes.
//
// People lay out their lists in many ways, so Add tries each likely place, and takes the first at which the text still
// means what it did.
func (s Standing) Add(file, text string, options Options) (edited, rule string, err error) {
	before, err := Parse(file, text, options)
	if err != nil {
		return "", "", err
	}
	newline := textedit.Newline(text)
	inBrackets, inLines := s.spellings(file, newline)
	if slices.Contains(before.Standing, s) {
		return text, inLines, nil
	}
	insert := func(at int, addition string) bool {
		edited = text[:at] + addition + text[at:]
		return before.isKeptIn(edited, s, true)
	}
	const mostPlaces = 5 // a comment can look like the start of the list
	for _, place := range regexp.MustCompile(`(?i)\brules["']?\s*[:=]\s*\[`).FindAllStringIndex(text, mostPlaces) {
		if insert(place[1], inBrackets+", ") {
			return edited, inBrackets, nil
		}
	}
	for _, place := range regexp.MustCompile(`(?i)\brules["']?\s*:.*\n((?:[ \t]*(?:#.*)?\r?\n)*)( *)(-?)`).FindAllStringSubmatchIndex(text, mostPlaces) {
		if isYAML(file) && insert(place[2], text[place[4]:place[5]]+inLines) {
			return edited, inLines, nil
		}
	}
	gap := newline
	if text != "" && !strings.HasSuffix(text, "\n") {
		gap += newline
	}
	if insert(len(text), gap+inLines) || insert(len(text), gap+"rules:"+newline+"  "+inLines) {
		return edited, inLines, nil
	}
	if insert(strings.Index(text, "{")+1, "rules: ["+inBrackets+", ], ") {
		return edited, inBrackets, nil
	}
	return "", "", ui.Hint(fmt.Errorf("paddock found no place for a rule in %s", file), "add it to the rules yourself: %s", inBrackets)
}

// Remove returns a policy's text without the rule.
func (s Standing) Remove(file, text string, options Options) (string, error) {
	before, err := Parse(file, text, options)
	if err != nil || !slices.Contains(before.Standing, s) {
		return text, err
	}
	newline := textedit.Newline(text)
	inBrackets, inLines := s.spellings(file, newline)
	lines := regexp.QuoteMeta(inLines)
	for _, pattern := range []string{regexp.QuoteMeta(inBrackets + ", "), `(?m)^\r?\n` + lines, `(?m)^ *` + lines} {
		if edited := regexp.MustCompile(pattern).ReplaceAllLiteralString(text, ""); before.isKeptIn(edited, s, false) {
			return edited, nil
		}
	}
	return "", ui.Hint(fmt.Errorf("the rule in %s has been edited since paddock wrote it", file), "delete the rule with the pin %s yourself", s.Pin)
}

// isKeptIn reports whether text means what p does, but that it has the rule or lacks it.
func (p *Policy) isKeptIn(text string, rule Standing, present bool) bool {
	after, err := Parse(p.File, text, p.Options)
	if err != nil {
		return false
	}
	meaning := func(p Policy) Policy {
		p.Rules, p.Standing = slices.Clone(p.Rules), slices.DeleteFunc(append([]Standing{}, p.Standing...), func(s Standing) bool { return s == rule })
		for i := range p.Rules {
			p.Rules[i].Line = 0
		}
		return p
	}
	return slices.Contains(after.Standing, rule) == present && reflect.DeepEqual(meaning(*p), meaning(*after))
}
