package secrets

import (
	"slices"
	"strconv"
	"strings"
)

// Masked replaces a secret. It needs no escaping in JSON.
const Masked = "[masked]"

// Mask returns text with each secret masked. JSON stays valid JSON.
func Mask(text string) string {
	matches := Find(text)
	if len(matches) == 0 {
		return text
	}
	var out strings.Builder
	from := 0
	for _, match := range matches {
		out.WriteString(text[from:match.Start])
		out.WriteString(match.Masked(text))
		from = match.End
	}
	out.WriteString(text[from:])
	return out.String()
}

// MaskValues is Mask for text that may echo env, a list of NAME=VALUE. It also masks each value whose name suggests a
// secret, even if the value does not look like one.
func MaskValues(text string, env []string) string {
	const shortest = 4 // masking "1" would ruin the text and hide nothing
	var values []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortest && IsSecretName(name) && !isPlaceholder(value) {
			quoted := strconv.Quote(value)
			values = append(values, value, quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // longest first: one may be a prefix of another
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, Masked)
	}
	return strings.NewReplacer(pairs...).Replace(Mask(text))
}
