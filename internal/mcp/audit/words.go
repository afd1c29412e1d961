package audit

import (
	"cmp"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"
)

// labelMark begins the words that stand for a field's exact value. No word of a record's own text contains it.
const labelMark = "#"

// everyDecision is a word of each record that is a decision.
const everyDecision = labelMark

func label(field, value string) string { return labelMark + field + hex.EncodeToString([]byte(value)) }

func serverLabel(server string) string       { return label("s", server) }
func decisionLabel(decision Decision) string { return label("d", string(decision)) }
func outcomeLabel(call string) string        { return label("o", call) }

// subject is what a record is counted under: its tool, or the method of a request that has none.
func (r *Record) subject() string { return cmp.Or(r.Tool, r.Method) }

// wordsOf returns the words by which a record is found.
func wordsOf(r *Record) string {
	if r.Decision == "" {
		return outcomeLabel(r.Call)
	}
	words := make([]byte, 0, 128+len(r.Args))
	words = append(words, everyDecision+" "+serverLabel(r.Server)+" "+decisionLabel(r.Decision)...)
	for _, text := range []string{r.Call, r.Server, r.subject(), string(r.Decision), r.Rule, r.Reason} {
		words = appendWords(words, text)
	}
	return string(appendWords(words, withoutEscapes(string(r.Args))))
}

// appendWords appends the runs of letters and digits in text, in lower case, each after a space.
func appendWords(words []byte, text string) []byte {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) }) {
		words = append(append(words, ' '), strings.ToLower(word)...)
	}
	return words
}

// withoutEscapes blanks the escapes in JSON, so that the n of \n does not join the next word. A Log escapes no letter.
func withoutEscapes(json string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(json, `\`)
		if out.WriteString(before); !found || after == "" {
			return out.String()
		}
		out.WriteByte(' ')
		if json = after[1:]; after[0] == 'u' {
			json = json[min(4, len(json)):]
		}
	}
}

// match is the filter as a full-text query. The last word of the search may be unfinished.
func (f Filter) match() string {
	var terms []string
	for word := range strings.FieldsSeq(string(appendWords(nil, f.Search))) {
		terms = append(terms, `"`+word+`"`)
	}
	if len(terms) > 0 {
		terms[len(terms)-1] += "*"
	}
	if f.Server != "" {
		terms = append(terms, strconv.Quote(serverLabel(f.Server)))
	}
	if f.Decision != "" {
		terms = append(terms, strconv.Quote(decisionLabel(f.Decision)))
	}
	return cmp.Or(strings.Join(terms, " "), strconv.Quote(everyDecision))
}
