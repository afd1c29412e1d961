// This file prepares a command line to be stored or shown.

package secrets

import (
	"slices"
	"strings"
)

// MaskCommand masks what follows a word that announces a secret, whatever it looks like, and also inside an argument,
// where a header or a script has it. Unlike secrets.MaskArgs, it would rather mask too much.
func MaskCommand(command []string) []string {
	masked := MaskArgs(command)
	var previous string
	for i, argument := range masked {
		words := strings.Split(argument, " ")
		for j, word := range words {
			if bare := strings.Trim(word, `"';`); bare != "" {
				if isHeader(previous) && isScheme(bare) {
					continue // the credential follows
				}
				words[j], previous = strings.Replace(word, bare, maskAfter(previous, bare), 1), bare
			}
		}
		masked[i] = strings.Join(words, " ")
	}
	return masked
}

func maskAfter(previous, word string) string {
	isFlag := strings.HasPrefix(previous, "-") && !strings.Contains(previous, "=")
	user, _, hasPassword := strings.Cut(word, ":")
	switch {
	case strings.HasPrefix(word, "-") || strings.Contains(word, Masked):
		return word
	case (isFlag || isHeader(previous)) && IsSecretName(previous):
		return Masked
	case hasPassword && slices.Contains([]string{"-u", "--user", "--proxy-user"}, previous):
		return user + ":" + Masked
	}
	return word
}

func isHeader(word string) bool { return strings.HasSuffix(word, ":") }

func isScheme(word string) bool {
	return slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(word))
}
