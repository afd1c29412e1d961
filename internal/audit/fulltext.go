package audit

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"paddock/internal/audit/auditdb"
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

// wordsOf returns the words by which a decision is found.
func wordsOf(r *Record) string {
	words := make([]byte, 0, 128+len(r.Args))
	words = append(words, everyDecision+" "+serverLabel(r.Server)+" "+instanceLabel(r.Instance)+" "+decisionLabel(r.Decision)...)
	for run := range runs(r.Call) {
		words = appendWord(words, run) // an id has no parts that anyone would search for
	}
	for _, text := range []string{r.Server, r.toolOrMethod(), string(r.Decision), r.Decision.chartName(), r.Rule, r.Reason} {
		words = appendWords(words, text)
	}
	return string(appendWords(words, withoutEscapes(string(r.Args))))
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

// query is a full-text query.
type query struct {
	terms  string // in FTS5's syntax, and never empty
	prefix string // if set, some word must also begin with it
}

// query turns the filter into a full-text query. The search's last word is a prefix, as the user may still be typing
// it.
func (f Filter) query() (q query) {
	words := searchWords(f.Search)
	if len(words) > 0 {
		words, q.prefix = words[:len(words)-1], words[len(words)-1]
	}
	if f.Server != "" {
		words = append(words, serverLabel(f.Server))
	}
	if f.Instance != "" {
		words = append(words, instanceLabel(f.Instance))
	}
	if f.Decision != "" {
		words = append(words, decisionLabel(f.Decision))
	}
	if len(words) == 0 {
		words = append(words, everyDecision)
	}
	q.terms = joinTerms(words, "AND")
	return q
}

// joinTerms joins words with an FTS5 operator. It needs no escaping, since no word holds a quote.
func joinTerms(words []string, operator string) string {
	return `("` + strings.Join(words, `" `+operator+` "`) + `")`
}

// match returns q as an FTS5 expression for one file, or "" if nothing there can match. FTS5 streams the rows of a
// whole word, but loads all the rows of a prefix before it returns one. So if few words have the prefix, match lists
// them in its place.
func (v snapshot) match(file *logFile, q query) (string, error) {
	if q.prefix == "" {
		return q.terms, nil
	}
	const fewWords = 32
	var words []string
	for from := q.prefix; len(words) <= fewWords; from = words[len(words)-1] + "!" {
		next, err := auditdb.Select(v.ctx, v.tx, auditdb.Single[string],
			fmt.Sprintf(`SELECT term FROM audit_vocabulary_%d WHERE term >= ? LIMIT 1`, file.id), from)
		if err != nil {
			return "", err
		}
		if len(next) == 0 || !strings.HasPrefix(next[0], q.prefix) {
			break
		}
		words = append(words, next[0])
	}
	switch {
	case len(words) == 0:
		return "", nil
	case len(words) <= fewWords:
		return q.terms + " AND " + joinTerms(words, "OR"), nil
	}
	rest, err := auditdb.Select(v.ctx, v.tx, auditdb.Single[int64], fmt.Sprintf(`SELECT rowid FROM audit_words_%d(?) LIMIT 1`, file.id), q.terms)
	if len(rest) == 0 {
		return "", err
	}
	return q.terms + ` AND "` + q.prefix + `"*`, nil
}
