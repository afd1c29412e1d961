package approval

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"paddock/internal/ui"
)

// Describe cuts a long value to this size, unless it is asked for the whole.
const (
	summaryLines = 12
	summaryBytes = 1500
)

// symbols are the Greek letters that units and formulas put next to Latin ones.
const symbols = "μΩΔδθλπσφω"

// Title names a call in a few words.
func (c Call) Title() string { return c.Server + ": " + cmp.Or(c.Tool, c.Method) }

// Describe writes a request for a terminal. Unless whole is set, long values are cut, with a line that says so.
func (r Request) Describe(w io.Writer, whole bool) {
	status := string(r.State)
	if r.State == Pending {
		status = max(0, time.Until(r.Expires).Round(time.Second)).String() + " left"
	}
	ui.Line(w, "%s  %s  (%s)", r.ID, escapeDeceptive(r.Title(), true), status)
	for _, fact := range [][2]string{{"server", r.Command}, {"rule", r.Rule}, {"note", r.Note}} {
		if fact[1] != "" {
			ui.Line(w, "  %-7s%s", fact[0], fact[1])
		}
	}
	for _, field := range r.Fields() {
		switch value := escapeDeceptive(field.Value, field.Exact); {
		case field.Long:
			ui.Line(w, "  > %s:", field.Name)
			r.describeLong(w, value, whole)
		case field.Text:
			ui.Line(w, `  > %s: "%s"`, field.Name, value)
		default:
			ui.Line(w, "  > %s: %s", field.Name, value)
		}
	}
}

func (r Request) describeLong(w io.Writer, text string, whole bool) {
	shown := text
	if !whole {
		lines := strings.SplitAfterN(text[:min(len(text), summaryBytes)], "\n", summaryLines+1)
		shown = strings.ToValidUTF8(strings.Join(lines[:min(len(lines), summaryLines)], ""), "")
	}
	for line := range strings.Lines(shown) {
		ui.Line(w, "    | %s", strings.TrimSuffix(line, "\n"))
	}
	if len(shown) < len(text) {
		ui.Line(w, "    %d more bytes: paddock mcp pending %s", len(text)-len(shown), r.ID)
	}
}

// escapeDeceptive writes as \u escapes the characters that Unicode counts as printable but that a reader would miss or
// take for others. An agent could use them to make a harmful call look harmless. Unless the text is exact, a symbol as
// in "5 μs" is left alone.
func escapeDeceptive(text string, exact bool) string {
	var out strings.Builder
	for i, r := range text {
		if r > unicode.MaxASCII && (isInvisible(r) || passesForLatin(r, text, i) && (exact || !strings.ContainsRune(symbols, r))) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isInvisible(r rune) bool {
	return r == '\u2800' || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// passesForLatin reports whether r, at that place in text, is a Cyrillic or Greek letter next to a Latin one.
func passesForLatin(r rune, text string, at int) bool {
	latin := func(i int) bool {
		return i >= 0 && i < len(text) && text[i] < utf8.RuneSelf && unicode.IsLetter(rune(text[i]))
	}
	return (latin(at-1) || latin(at+utf8.RuneLen(r))) && unicode.In(r, unicode.Cyrillic, unicode.Greek)
}
