package headstart

import (
	"strconv"

	"paddock/internal/launch"
)

// A stored recipe is a line for each entry: one of these letters, and quoted strings.
const (
	program  = 'p' // the stamp of the first word
	argument = 'a' // the word
	bound    = 'b' // an input's path inside, and on the host
	copied   = 'c' // the same
	written  = 'w' // an input's path inside, and its content
	anchor   = 'h' // the path
	other    = 'o' // the path
	end      = "."
)

func (r Recipe) encode() string {
	var text []byte
	line := func(letter byte, values ...string) {
		text = append(text, letter)
		for _, value := range values {
			text = strconv.AppendQuote(text, value)
		}
		text = append(text, '\n')
	}
	line(program, r.program)
	for _, word := range r.spec.Argv {
		line(argument, word)
	}
	for _, input := range r.spec.Inputs {
		switch {
		case input.Path == "":
			line(written, input.For, input.Content)
		case input.Copied:
			line(copied, input.For, input.Path)
		default:
			line(bound, input.For, input.Path)
		}
	}
	for _, path := range r.files.Anchors {
		line(anchor, path)
	}
	for _, path := range r.files.Others {
		line(other, path)
	}
	return string(text) + end
}

// decode refuses a text that is damaged or cut short.
func decode(text string) (r Recipe, ok bool) {
	for len(text) > len(end) {
		letter := text[0]
		var values []string
		for text = text[1:]; text != "" && text[0] != '\n'; {
			quoted, err := strconv.QuotedPrefix(text)
			if err != nil {
				return Recipe{}, false
			}
			value, _ := strconv.Unquote(quoted)
			values, text = append(values, value), text[len(quoted):]
		}
		switch {
		case text == "":
			return Recipe{}, false
		case letter == program && len(values) == 1:
			r.program = values[0]
		case letter == argument && len(values) == 1:
			r.spec.Argv = append(r.spec.Argv, values[0])
		case letter == anchor && len(values) == 1:
			r.files.Anchors = append(r.files.Anchors, values[0])
		case letter == other && len(values) == 1:
			r.files.Others = append(r.files.Others, values[0])
		case letter == written && len(values) == 2:
			r.spec.Inputs = append(r.spec.Inputs, launch.Input{For: values[0], Content: values[1]})
		case (letter == bound || letter == copied) && len(values) == 2:
			r.spec.Inputs = append(r.spec.Inputs, launch.Input{For: values[0], Path: values[1], Copied: letter == copied})
		default:
			return Recipe{}, false
		}
		text = text[1:]
	}
	return r, text == end && len(r.spec.Argv) > 0
}
