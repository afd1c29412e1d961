package ui

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Escape replaces control characters, invisible characters and invalid UTF-8 with Go escapes such as \x1b, so that text
// cannot send commands to a terminal.
func Escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return out.String()
}

// Quote joins words into a shell command line, and quotes those that need it.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quoteWord(word)
	}
	return strings.Join(quoted, " ")
}

func quoteWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	if Escape(word) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var out strings.Builder
	for _, b := range []byte(word) {
		if b == '\n' {
			out.WriteString(`\n`)
		} else if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\x%02x`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

// Nearest returns the choice that word most likely misspells, or "" when none is close.
func Nearest(word string, choices []string) string {
	const longestTypo = 100
	if len(word) > longestTypo {
		return ""
	}
	word = strings.ToLower(word)
	nearest, least := "", max(3, len(word)/2+1)
	for _, choice := range choices {
		if distance := editDistance(word, strings.ToLower(choice)); distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest
}

// editDistance returns the Levenshtein distance between a and b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
