// Package gitfile reads git's configuration and index without starting git, which would cost every run a process and
// would obey a hostile repository's settings.
package gitfile

import (
	"fmt"
	"strings"
)

// Setting is one line of a git configuration. Section and Name are in lower case.
type Setting struct {
	Section, Subsection, Name, Value string
}

// Key returns "section.name", without the subsection.
func (s Setting) Key() string { return s.Section + "." + s.Name }

// IsInclude reports whether the value names another configuration file.
func (s Setting) IsInclude() bool { return s.Key() == "include.path" || s.Key() == "includeif.path" }

// String returns the setting as git reads it, with its section header.
func (s Setting) String() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	header := s.Section
	if s.Subsection != "" {
		header += ` "` + escape(s.Subsection) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", header, s.Name, escape(s.Value))
}

// ParseConfig reads the syntax of git-config(1). An error names the line, but quotes nothing: it may hold a token.
func ParseConfig(text string) ([]Setting, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n") + "\n"
	var settings []Setting
	var current Setting
	for rest := text; ; {
		if rest = strings.TrimLeft(rest, " \t\r\n"); rest == "" {
			return settings, nil
		}
		before, ok := len(rest), true
		switch rest[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case '[':
			current.Section, current.Subsection, rest, ok = cutHeader(rest[1:])
		default:
			current.Name, current.Value, rest, ok = cutAssignment(rest)
			settings = append(settings, current)
		}
		if !ok {
			return nil, fmt.Errorf("a syntax error in line %d", 1+strings.Count(text[:len(text)-before], "\n"))
		}
	}
}

func cutName(text string) (name, rest string) {
	rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.")
	return strings.ToLower(text[:len(text)-len(rest)]), strings.TrimLeft(rest, " \t")
}

// cutHeader reads `section]`, `section "subsection"]` or the older `section.subsection]`.
func cutHeader(text string) (section, subsection, rest string, ok bool) {
	section, rest = cutName(text)
	section, subsection, _ = strings.Cut(section, ".")
	if quoted, found := strings.CutPrefix(rest, `"`); found {
		var name strings.Builder
		at := 0
		for ; quoted[at] != '"' && quoted[at] != '\n'; at++ {
			if quoted[at] == '\\' && quoted[at+1] != '\n' {
				at++
			}
			name.WriteByte(quoted[at])
		}
		subsection, rest = name.String(), strings.TrimPrefix(quoted[at:], `"`)
	}
	rest, ok = strings.CutPrefix(rest, "]")
	return section, subsection, rest, ok && section != ""
}

// cutAssignment reads `name = value`. A name alone means true.
func cutAssignment(text string) (name, value, rest string, ok bool) {
	name, rest = cutName(text)
	rest, assigned := strings.CutPrefix(rest, "=")
	if !assigned {
		return name, "true", rest, name != "" && strings.IndexByte("\n#;", rest[0]) >= 0
	}
	var read []byte
	kept, quoted := 0, false // kept is the length without trailing blanks
	for at := 0; at < len(rest); at++ {
		switch c := rest[at]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return name, string(read[:kept]), rest[at:], name != "" && !quoted
		case !quoted && (c == ' ' || c == '\t'):
			if len(read) > 0 {
				read = append(read, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			at++
			if escaped := strings.IndexByte(`ntb\"`, rest[at]); escaped >= 0 {
				read = append(read, "\n\t\b\\\""[escaped])
			} else if rest[at] != '\n' {
				return "", "", "", false
			}
		default:
			read = append(read, c)
		}
		kept = len(read)
	}
	return name, string(read[:kept]), "", !quoted
}
