package tomledit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"paddock/internal/textedit"
)

// A section is a header and the pairs under it. The first has no header and no key.
type section struct {
	key        []string
	start, end int // from the header to the end of the last pair's line
	pairs      []*node
}

// A node is a value, with its key if it has one. An element of an array has its index as the last part of key.
type node struct {
	key                 []string
	start, valueAt, end int
	list                textedit.List // of an array or inline table
	children            []*node       // one for each element of list
	inlineTable         bool
}

// outliner finds the offsets of a document's sections and values, which the TOML decoder does not report. It terminates
// on any input, and leaves syntax errors for the decoder to find.
type outliner struct {
	text    string
	at      int
	tables  map[string]int // how many tables each [[array]] has so far
	tooDeep bool
}

func outline(text string) (sections []*section, tooDeep bool) {
	o := &outliner{text: text, tables: map[string]int{}}
	current := &section{}
	sections = append(sections, current)
	for o.skipGap(); o.at < len(text); o.skipGap() {
		if text[o.at] == '[' {
			current = o.header()
			sections = append(sections, current)
		} else {
			current.pairs = append(current.pairs, o.pair(current.key))
		}
		current.end, _ = textedit.NextLine(text, o.at)
	}
	return sections, o.tooDeep
}

func (o *outliner) accept(prefix string) bool {
	found := strings.HasPrefix(o.text[o.at:], prefix)
	if found {
		o.at += len(prefix)
	}
	return found
}

func (o *outliner) skip(set string) { o.at = len(o.text) - len(strings.TrimLeft(o.text[o.at:], set)) }

func (o *outliner) skipUntil(set string) {
	if length := strings.IndexAny(o.text[o.at:], set); length >= 0 {
		o.at += length
	} else {
		o.at = len(o.text)
	}
}

func (o *outliner) skipGap() {
	for o.skip(" \t\r\n"); o.accept("#"); o.skip(" \t\r\n") {
		o.skipUntil("\n")
	}
}

func (o *outliner) skipString() bool {
	for _, quote := range [...]string{`"""`, `'''`, `"`, `'`} {
		if !o.accept(quote) {
			continue
		}
		for o.at < len(o.text) && !o.accept(quote) {
			if quote[0] == '"' {
				o.accept(`\`)
			}
			o.at = min(o.at+1, len(o.text))
		}
		if len(quote) > 1 {
			o.skip(quote[:1]) // up to two quotes may end the content
		}
		return true
	}
	return false
}

func (o *outliner) checkDepth(key []string) {
	if len(key) > maxDepth {
		o.tooDeep, o.at = true, len(o.text)
	}
}

func (o *outliner) dottedKey() []string {
	var key []string
	for more := true; more; more = o.accept(".") {
		o.skip(" \t")
		start := o.at
		if o.skipString() {
			var decoded struct{ Part string }
			_, _ = toml.Decode("part="+o.text[start:o.at], &decoded)
			key = append(key, decoded.Part)
		} else {
			o.skipUntil(" \t\n.=]")
			key = append(key, o.text[start:o.at])
		}
		o.skip(" \t")
		o.checkDepth(key)
	}
	return key
}

func (o *outliner) header() *section {
	s := &section{start: o.at}
	array := o.accept("[[")
	o.accept("[")
	parts := o.dottedKey()
	for i, part := range parts {
		s.key = append(s.key, part)
		name := toml.Key(s.key).String()
		if array && i == len(parts)-1 {
			o.tables[name]++
		}
		if count := o.tables[name]; count > 0 {
			s.key = append(s.key, strconv.Itoa(count-1))
		}
	}
	o.skip("]")
	return s
}

func (o *outliner) pair(table []string) *node {
	start := o.at
	key := slices.Concat(table, o.dottedKey())
	o.accept("=")
	o.skip(" \t")
	pair := o.value(key)
	pair.start = start
	return pair
}

func (o *outliner) value(key []string) *node {
	o.checkDepth(key)
	n := &node{key: key, start: o.at, valueAt: o.at}
	switch {
	case o.skipString():
	case o.accept("["):
		o.elements(n, "]")
	case o.accept("{"):
		n.inlineTable = true
		o.elements(n, "}")
	default:
		o.at = min(o.at+1, len(o.text))
		o.skipUntil(",]}#\r\n")
		o.at = n.start + max(len(strings.TrimRight(o.text[n.start:o.at], " \t")), min(1, o.at-n.start))
	}
	n.end = o.at
	return n
}

func (o *outliner) elements(n *node, closing string) {
	n.list.Open = o.at
	for o.skipGap(); o.at < len(o.text) && !o.accept(closing); o.skipGap() {
		var child *node
		if n.inlineTable {
			child = o.pair(n.key)
		} else {
			child = o.value(append(slices.Clip(n.key), strconv.Itoa(len(n.children))))
		}
		element := textedit.Element{Start: child.start, End: child.end}
		if o.skipGap(); o.accept(",") {
			element.Comma = o.at - 1
		}
		n.children, n.list.Elements = append(n.children, child), append(n.list.Elements, element)
	}
}
