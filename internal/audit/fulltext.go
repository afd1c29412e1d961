package audit

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
)

// A label is a made-up word that stands for the exact value of one field, so that the full-text index can also filter
// by server or decision. Each begins with labelPrefix, which no word of a record's own text contains.
const labelPrefix = "#"

// everyDecision is a label that all decisions have, and outcomes lack.
const everyDecision = labelPrefix

func label(field, value string) string {
	return labelPrefix + field + hex.EncodeToString([]byte(value))
}

func serverLabel(server string) string       { return label("s", server) }
func decisionLabel(decision Decision) string { return label("d", string(decision)) }
func instanceLabel(instance string) string   { return label("i", instance) }
func outcomeLabel(call string) string        { return label("o", call) }

// toolOrMethod is the name that a record is counted under.
func (r *Record) toolOrMethod() string { return cmp.Or(r.Tool, r.Method) }

// words returns the words by which every decision with this heading is found, each after a space.
func (h heading) words() []byte {
	words := []byte(" " + everyDecision + " " + serverLabel(h.server) + " " + instanceLabel(h.instance) + " " + decisionLabel(h.decision))
	for _, text := range []string{h.server, h.tool, string(h.decision), h.decision.chartName(), h.rule, h.reason} {
		words = appendWords(words, text)
	}
	return words
}

// appendOwnWords appends the other words by which a decision is found: those of its id and its arguments.
func appendOwnWords(words []byte, r *Record) []byte {
	for run := range runs(r.Call) {
		words = appendWord(words, run) // an id has no parts that anyone would search for
	}
	return appendWords(words, withoutEscapes(string(r.Args)))
}

// chartName is the name under which the page's chart counts a decision, if that is not its own.
func (d Decision) chartName() string {
	switch d {
	case Allow:
		return "allowed"
	case Deny, Refused, Blocked:
		return "denied"
	case Confirm:
		return "asked"
	case Cancelled, Expired, Orphaned:
		return "lapsed"
	}
	return ""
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

// term is a condition of a search. A line matches it if it has a word from first to last.
type term struct {
	first, last string
	only        map[string]bool // if set, the word must also be one of these
}

func (t term) matches(word string) bool {
	return t.first <= word && word <= t.last && (t.only == nil || t.only[word])
}

func exactly(word string) term { return term{first: word, last: word} }

// beginningWith relies on the byte 0xff, which sorts last and is never part of UTF-8.
func beginningWith(prefix string) term { return term{first: prefix, last: prefix + "\xff"} }

// anyOf needs at least one word.
func anyOf(words map[string]bool) term {
	sorted := slices.Sorted(maps.Keys(words))
	return term{sorted[0], sorted[len(sorted)-1], words}
}

// terms returns what a decision must match to pass the filter. The search's last word is a prefix, as the user may
// still be typing it.
func (f Filter) terms() (terms []term) {
	words := searchWords(f.Search)
	for i, word := range words {
		if i == len(words)-1 {
			terms = append(terms, beginningWith(word))
		} else {
			terms = append(terms, exactly(word))
		}
	}
	if f.Server != "" {
		terms = append(terms, exactly(serverLabel(f.Server)))
	}
	if f.Instance != "" {
		terms = append(terms, exactly(instanceLabel(f.Instance)))
	}
	if f.Decision != "" {
		terms = append(terms, exactly(decisionLabel(f.Decision)))
	}
	if len(terms) == 0 {
		terms = append(terms, exactly(everyDecision))
	}
	return terms
}
