package secrets

import (
	"slices"
	"strings"
)

// MaskCommand masks a command line that is to be stored or shown, and is the one to use by default. It masks all that
// MaskArgs does, the password in `-u user:password`, and secrets inside an argument, such as a header or a script for
// `sh -c`. It would rather mask too much than leak.
//
// Use MaskArgs only where masking a harmless word would do damage.
func MaskCommand(command []string) []string {
	masked := MaskArgs(command)
	var previous string
	for i, argument := range masked {
		words := strings.Split(argument, " ")
		for j, word := range words {
			if bare := strings.Trim(word, `"';`); bare != "" {
				if isHeader(previous) && isAuthScheme(bare) {
					continue // the credential follows
				}
				words[j], previous = strings.Replace(word, bare, maskAfter(previous, bare), 1), bare
			}
		}
		masked[i] = strings.Join(words, " ")
	}
	return masked
}

// MaskArgs masks only the definite secrets in a command line: what Find finds, the value in NAME=VALUE, and the
// argument after a flag such as --api-key. Use it to test whether a command holds a secret, or for a command that the
// user is meant to paste. It misses some secrets, so never use it for what is stored: use MaskCommand.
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

// maskAfter masks word if the word before it announces a secret.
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

func isAuthScheme(word string) bool {
	return slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(word))
}
