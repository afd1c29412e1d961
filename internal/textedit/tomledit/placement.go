package tomledit

import (
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit"
)

func hasPrefix(key, prefix []string) bool {
	return len(key) >= len(prefix) && slices.Equal(key[:len(prefix)], prefix)
}

// search returns the first node that matches, looking inside those nodes that lie on the way to key.
func search(nodes []*node, key []string, matches func(*node) bool) *node {
	for _, n := range nodes {
		if matches(n) {
			return n
		}
		if hasPrefix(key, n.key) {
			return search(n.children, key, matches)
		}
	}
	return nil
}

func (d *Document) find(key []string) *node {
	for _, s := range d.sections {
		if n := search(s.pairs, key, func(n *node) bool { return slices.Equal(n.key, key) }); n != nil {
			return n
		}
	}
	return nil
}

// inlineTableAround returns the innermost inline table that key belongs in, or nil.
func (d *Document) inlineTableAround(key []string) *node {
	for length := len(key) - 1; length > 0; length-- {
		if n := d.find(key[:length]); n != nil && n.inlineTable {
			return n
		}
	}
	return nil
}

// addPair writes a new key the way its neighbours are written: in their inline table, dotted, or under a header.
func (d *Document) addPair(key []string, value Value) []textedit.Edit {
	pairIn := func(table []string) string { return toml.Key(key[len(table):]).String() + " = " + value.source }
	if n := d.inlineTableAround(key); n != nil {
		return n.list.Insert(d.text, len(n.children), pairIn(n.key))
	}
	parent, home := key[:len(key)-1], d.sections[0]
	for _, s := range d.sections {
		if hasPrefix(parent, s.key) && len(s.key) > len(home.key) {
			home = s
		}
	}
	for _, pair := range slices.Backward(home.pairs) {
		if len(home.key) == len(parent) || hasPrefix(pair.key, key[:len(home.key)+1]) {
			indent, _ := textedit.Indent(d.text, pair.start)
			next, _ := textedit.NextLine(d.text, pair.end)
			return []textedit.Edit{d.addLine(next, indent+pairIn(home.key))}
		}
	}
	switch {
	case len(home.key) < len(parent):
		return []textedit.Edit{d.addSection(parent, pairIn(parent))}
	case len(parent) > 0:
		return []textedit.Edit{d.addLine(home.end, pairIn(parent))}
	case len(d.sections) > 1:
		return []textedit.Edit{d.addLine(d.commentsAbove(d.sections[1].start), pairIn(nil)+textedit.Newline(d.text))}
	}
	return []textedit.Edit{d.addLine(len(d.text), pairIn(nil))}
}

// addLine inserts a line at the start of another, or at the end of a file that may lack its last line ending.
func (d *Document) addLine(at int, line string) textedit.Edit {
	newline := textedit.Newline(d.text)
	if at > 0 && d.text[at-1] != '\n' {
		return textedit.Edit{Start: at, End: at, Text: newline + line}
	}
	return textedit.Edit{Start: at, End: at, Text: line + newline}
}

func (d *Document) addSection(key []string, pair string) textedit.Edit {
	newline := textedit.Newline(d.text)
	lines := strings.TrimSuffix("["+toml.Key(key).String()+"]"+newline+pair, newline)
	if d.text != "" && !strings.HasSuffix(d.text, newline+newline) {
		lines = newline + lines
	}
	return d.addLine(len(d.text), lines)
}

func (d *Document) lineStart(at int) int { return strings.LastIndexByte(d.text[:at], '\n') + 1 }

// commentsAbove returns the start of the comment lines directly above the line that contains offset at.
func (d *Document) commentsAbove(at int) int {
	for at = d.lineStart(at); at > 0; {
		above := d.lineStart(at - 1)
		if !strings.HasPrefix(strings.TrimSpace(d.text[above:at]), "#") {
			break
		}
		at = above
	}
	return at
}

func (d *Document) removeAll(key []string) []textedit.Edit {
	if n := d.inlineTableAround(key); n != nil {
		return n.list.Remove(d.text, func(i int) bool { return hasPrefix(n.children[i].key, key) })
	}
	var edits []textedit.Edit
	for _, s := range d.sections {
		if hasPrefix(s.key, key) {
			start := d.lineStart(s.start)
			if start > 0 && strings.TrimSpace(d.text[d.lineStart(start-1):start]) == "" {
				start = d.lineStart(start - 1)
			}
			edits = append(edits, textedit.Edit{Start: start, End: s.end})
			continue
		}
		for _, pair := range s.pairs {
			if hasPrefix(pair.key, key) {
				next, _ := textedit.NextLine(d.text, pair.end)
				edits = append(edits, textedit.Edit{Start: d.lineStart(pair.start), End: next})
			}
		}
	}
	return edits
}
