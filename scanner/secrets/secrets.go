// Package secrets finds credentials in text and masks them.
//
// [Find] makes two searches. One looks for the token formats of known issuers, such as GitHub's ghp_ (formats.go,
// known.go). The other looks for values that are assigned to a name such as API_KEY (named.go). Neither uses regular
// expressions, so the time is linear in the text and nothing is compiled at start-up.
//
// To mask text, use [Mask], or [MaskValues] if the text may echo the environment. To mask a command line, use
// [MaskCommand], unless its comment sends you to [MaskArgs].
package secrets

import (
	"slices"
	"strings"
)

// Match is one secret, at text[Start:End].
type Match struct {
	Kind         string // such as "github-token"
	Start, End   int
	prefixLength int // length of the prefix that every secret of this kind shares
}

// Masked returns what may be shown of the secret that m found in text: the prefix that names its issuer, and no more.
func (m Match) Masked(text string) string { return text[m.Start:m.Start+m.prefixLength] + Masked }

// Find returns the secrets in text, in order and without overlap. References and placeholders are not secrets.
func Find(text string) []Match {
	known, named := findKnownAndNamed(text)
	if len(named) == 0 {
		return known
	}
	all := append(known, named...)
	slices.SortStableFunc(all, func(a, b Match) int { return a.Start - b.Start })
	merged := all[:1]
	for _, next := range all[1:] {
		if last := &merged[len(merged)-1]; next.Start < last.End {
			last.End = max(last.End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

// findKnownAndNamed makes both searches, in parallel if the text is large. BenchmarkScanSecrets measures that case.
func findKnownAndNamed(text string) (known, named []Match) {
	const parallelThreshold = 256 << 10
	if len(text) < parallelThreshold {
		return findKnown(text), findNamed(text)
	}
	found := make(chan []Match)
	go func() { found <- findKnown(text) }()
	named = findNamed(text)
	return <-found, named
}

// isPlaceholder reports whether value only refers to a secret, as ${TOKEN} does, or is an example such as
// your_key_here.
func isPlaceholder(value string) bool {
	if value == "" || strings.ContainsAny(value[:1], "$<%{*[") || strings.Contains(value, "${") {
		return true
	}
	lower := strings.ToLower(value)
	// A long random token may contain a short word by chance, so short words count only next to a separator.
	for _, word := range [...]string{
		"your_", "your-", "_here", "-here", "example", "placeholder", "changeme", "change_me", "change-me", "replace",
		"redacted", "xxxxxx", "000000000", "****", "...", "…", "{{", Masked,
	} {
		if strings.Contains(lower, word) {
			return true
		}
	}
	switch lower {
	case "password", "passwd", "pass", "pwd", "secret", "token", "mypassword", "yourpassword":
		return true
	}
	return false
}
