// Package textedit changes parts of a configuration file and leaves every other byte as its author wrote it.
package textedit

import (
	"slices"
	"strings"
)

// Edit puts Text in place of the bytes from Start up to End.
type Edit struct {
	Start, End int
	Text       string
}

// Apply makes edits, whose offsets all refer to text. Deletions may overlap.
func Apply(text string, edits ...Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	var out strings.Builder
	done := 0
	for _, edit := range edits {
		out.WriteString(text[done:max(done, edit.Start)])
		out.WriteString(edit.Text)
		done = max(done, edit.End)
	}
	out.WriteString(text[done:])
	return out.String()
}

// Newline returns the line ending that text uses.
func Newline(text string) string {
	if first := strings.IndexByte(text, '\n'); first > 0 && text[first-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// Indent returns the spaces and tabs just before offset at, and whether nothing else comes before them on the line.
func Indent(text string, at int) (indent string, beginsLine bool) {
	before := strings.TrimRight(text[:at], " \t")
	return text[len(before):at], before == "" || strings.HasSuffix(before, "\n")
}

// NextLine returns the offset of the line after at, and whether only blanks and a line comment lie between.
func NextLine(text string, at int) (next int, clear bool) {
	rest := strings.TrimLeft(text[at:], " \t\r")
	if rest != "" && rest[0] != '\n' && rest[0] != '#' && !strings.HasPrefix(rest, "//") {
		return at, false
	}
	_, rest, _ = strings.Cut(rest, "\n")
	return len(text) - len(rest), true
}
