package policy

import (
	"errors"
	"regexp"
	"strings"
)

const globSpecials = `\*?[]{}`

// Literal returns the glob that matches only text.
func Literal(text string) string {
	var glob strings.Builder
	for _, r := range text {
		if r == ',' || strings.ContainsRune(globSpecials, r) {
			glob.WriteByte('\\')
		}
		glob.WriteRune(r)
	}
	return glob.String()
}

// glob matches names and argument values. Unlike in a path, its * crosses slashes and lines.
type glob struct {
	pattern    string
	ignoreCase bool
	wild       *regexp.Regexp // nil for a pattern with no special character
}

func compileGlob(pattern string, ignoreCase bool) (glob, error) {
	g := glob{pattern: pattern, ignoreCase: ignoreCase}
	if !strings.ContainsAny(pattern, globSpecials) {
		return g, nil
	}
	expression, err := translate(pattern)
	if err != nil {
		return g, err
	}
	flags := "(?s)"
	if ignoreCase {
		flags = "(?si)"
	}
	g.wild, err = regexp.Compile(flags + "^(?:" + expression + ")$")
	return g, err
}

func translate(pattern string) (string, error) {
	var out strings.Builder
	braces := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '*':
			out.WriteString(".*")
		case c == '?':
			out.WriteString(".")
		case c == '{':
			braces++
			out.WriteString("(?:")
		case c == ',' && braces > 0:
			out.WriteString("|")
		case c == '}' && braces > 0:
			braces--
			out.WriteString(")")
		case c == '[':
			class, _, closed := strings.Cut(pattern[i+1:], "]")
			if !closed || strings.Trim(class, "!^") == "" {
				return "", errors.New("unclosed [")
			}
			i += len(class) + 1
			if class[0] == '!' {
				class = "^" + class[1:]
			}
			out.WriteString("[" + strings.NewReplacer(`\`, `\\`, "[", `\[`).Replace(class) + "]")
		case c == '\\' && i+1 < len(pattern):
			i++
			fallthrough
		default:
			out.WriteString(regexp.QuoteMeta(pattern[i : i+1]))
		}
	}
	return out.String(), nil
}

func (g glob) matches(text string) bool {
	if g.wild != nil {
		return g.wild.MatchString(text)
	}
	return text == g.pattern || g.ignoreCase && strings.EqualFold(text, g.pattern)
}
