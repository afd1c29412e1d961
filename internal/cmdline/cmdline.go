// Package cmdline gives one spelling to command lines that mean the same.
package cmdline

import (
	"path/filepath"
	"slices"
	"strings"
)

// Name returns a program's name without its directory, and its usual name in the place of a second one.
func Name(word string) string {
	switch name := filepath.Base(word); name {
	case "pn":
		return "pnpm"
	case "pnx":
		return "pnpx"
	case "yarnpkg":
		return "yarn"
	default:
		return name
	}
}

// Program is Name without the version, so that /usr/bin/python3.12 is python.
func Program(word string) string { return strings.TrimRight(Name(word), "0123456789.") }

// Separate makes a word of each of Python's own options, so that `python3 -Impip` becomes `python3 -I -m pip`.
func Separate(words []string) []string {
	if len(words) == 0 || Program(words[0]) != "python" {
		return words
	}
	const takeValues, endOptions = "WXcm", "cm"
	separated, rest := []string{words[0]}, words[1:]
	for len(rest) > 0 && len(rest[0]) > 1 && rest[0][0] == '-' && rest[0][1] != '-' {
		option, more := rest[0][:2], rest[0][2:]
		separated, rest = append(separated, option), rest[1:]
		switch takesValue := strings.Contains(takeValues, option[1:]); {
		case takesValue && more != "":
			separated = append(separated, more)
		case takesValue && len(rest) > 0:
			separated, rest = append(separated, rest[0]), rest[1:]
		case more != "":
			rest = slices.Concat([]string{"-" + more}, rest)
		}
		if strings.Contains(endOptions, option[1:]) {
			break
		}
	}
	return append(separated, rest...)
}
