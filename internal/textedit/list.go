package textedit

import "strings"

// List records where the elements of a bracketed, comma-separated list are in a text: an array, an object or an inline
// table.
type List struct {
	Open     int // just after the opening bracket
	Elements []Element
}

// Element is one member of a List.
type Element struct {
	Start, End int
	Comma      int // offset of the comma that follows it, or 0
}

func (e Element) endWithComma() int { return max(e.End, e.Comma+1) }

// Insert returns the edits that put sources before the element at index, or at the end if index is the length of the
// list. Each new element gets its own line if its neighbour has one.
func (l List) Insert(text string, index int, sources ...string) []Edit {
	if len(sources) == 0 {
		return nil
	}
	inline := strings.Join(sources, ", ")
	if len(l.Elements) == 0 {
		return []Edit{{l.Open, l.Open, inline}}
	}
	after, neighbour := l.Open, l.Elements[min(index, len(l.Elements)-1)]
	if index > 0 {
		after = l.Elements[index-1].endWithComma()
	}
	appending := index == len(l.Elements)
	indent, beginsLine := Indent(text, neighbour.Start)
	next, clear := NextLine(text, after)
	newline := Newline(text)
	lines := indent + strings.Join(sources, ","+newline+indent)
	switch {
	case beginsLine && clear && appending && neighbour.Comma == 0:
		return []Edit{{after, after, ","}, {next, next, lines + newline}}
	case beginsLine && clear:
		return []Edit{{next, next, lines + "," + newline}}
	case appending:
		return []Edit{{neighbour.End, neighbour.End, ", " + inline}}
	}
	return []Edit{{neighbour.Start, neighbour.Start, inline + ", "}}
}

// Remove returns the edits that delete the elements that drop selects. An element that has a line to itself is deleted
// with its line.
func (l List) Remove(text string, drop func(index int) bool) []Edit {
	var edits []Edit
	lastKept := -1
	for i := range l.Elements {
		if !drop(i) {
			lastKept = i
		}
	}
	for i, element := range l.Elements {
		if !drop(i) {
			continue
		}
		start, end := element.Start, element.endWithComma()
		indent, beginsLine := Indent(text, start)
		next, clear := NextLine(text, end)
		switch {
		case beginsLine && clear:
			start, end = start-len(indent), next
		case !beginsLine && (clear || lastKept >= 0 && i > lastKept):
			start -= len(indent)
		default:
			end = len(text) - len(strings.TrimLeft(text[end:], " \t"))
		}
		edits = append(edits, Edit{Start: start, End: end})
	}
	// A list with no trailing comma must not gain one.
	if last := len(l.Elements) - 1; lastKept >= 0 && lastKept < last && l.Elements[last].Comma == 0 {
		comma := l.Elements[lastKept].Comma
		edits = append(edits, Edit{Start: comma, End: comma + 1})
	}
	return edits
}
