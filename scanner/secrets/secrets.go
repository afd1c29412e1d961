// Package secrets finds credentials in text and masks them. Its cost is linear in the text, and it has no start-up cost.
package secrets

import (
	"slices"
	"strconv"
	"strings"
)

// Masked stands in for a secret. It needs no escaping in JSON.
const Masked = "[masked]"

// Match is one secret, at text[Start:End].
type Match struct {
	Kind       string // such as "github-token"
	Start, End int
	public     int // length of the prefix that every secret of this kind shares
}

// Masked returns what may be shown of the secret that m found in text: the prefix that names its issuer, and no more.
func (m Match) Masked(text string) string { return text[m.Start:m.Start+m.public] + Masked }

// Find returns the secrets in text, in order and without overlap. References and placeholders are not secrets.
func Find(text string) []Match {
	known, named := findBoth(text)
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

func findBoth(text string) (known, named []Match) {
	const worthAThread = 256 << 10
	if len(text) < worthAThread {
		return findKnown(text), findNamed(text)
	}
	found := make(chan []Match)
	go func() { found <- findKnown(text) }()
	named = findNamed(text)
	return <-found, named
}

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

// MaskValues is Mask for text that may repeat the values of env, a list of NAME=VALUE, whatever they look like.
func MaskValues(text string, env []string) string {
	const shortest = 4 // masking "1" would ruin the text and hide nothing
	var values []string
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); len(value) >= shortest && IsSecretName(name) && !isPlaceholder(value) {
			quoted := strconv.Quote(value)
			values = append(values, value, quoted[1:len(quoted)-1])
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one may begin another
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, Masked)
	}
	return strings.NewReplacer(pairs...).Replace(Mask(text))
}

// MaskArgs masks a command line, also where the secret is the word after a flag such as --api-key.
func MaskArgs(args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range args {
		name, value, assigned := strings.Cut(arg, "=")
		switch {
		case assigned && value != "" && IsSecretName(name):
			masked[i] = Mask(name) + "=" + Masked
		case i > 0 && isSecretFlag(args[i-1]) && !strings.HasPrefix(arg, "-"):
			masked[i] = Masked
		default:
			masked[i] = Mask(arg)
		}
	}
	return masked
}

func isSecretFlag(arg string) bool {
	return strings.HasPrefix(arg, "-") && !strings.Contains(arg, "=") && IsSecretName(arg)
}

// isPlaceholder recognises references to a secret that is kept elsewhere, and what manuals write in its place.
func isPlaceholder(value string) bool {
	if value == "" || strings.ContainsAny(value[:1], "$<%{*[") || strings.Contains(value, "${") {
		return true
	}
	lower := strings.ToLower(value)
	// A chance hit in a long random token must not hide it, so short words count only with a separator.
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
