package clientconfig

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// SplitCommand splits a command whose first word is a whole command line, as Cursor accepts. Quotes keep words
// together. It returns any other command as it is: one that names a file relative to dir, and one that needs a shell.
func SplitCommand(command []string, dir string) []string {
	if len(command) == 0 || !strings.ContainsFunc(command[0], unicode.IsSpace) {
		return command
	}
	path := command[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if _, err := os.Stat(path); err == nil {
		return command
	}
	var words []string
	var word strings.Builder
	quote, inWord := rune(0), false
	for _, r := range command[0] + " " {
		switch {
		case r == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(r)
		case r == '"' || r == '\'':
			quote, inWord = r, true
		case r == '&' && strings.Contains(word.String(), "?"): // it joins the parameters of a URL
			word.WriteRune(r)
		case strings.ContainsRune("|&;<>`(\\", r):
			return command
		case !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 || len(words) == 0 || strings.Contains(words[0], "=") {
		return command
	}
	return append(words, command[1:]...)
}
