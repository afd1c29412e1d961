// Package servername names an MCP server by its command line, and never by what the server says of itself.
package servername

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

const maxLength = 48

// Check refuses a name that cannot stand in NAME.TOOL or in a file name.
func Check(name string) error {
	if name == "" || Clean(name) != name {
		return ui.Hint(fmt.Errorf("%q cannot name a server", name),
			"use up to %d letters, digits, - and _, as in %s", maxLength, Clean(name))
	}
	return nil
}

// Clean turns any text into a name that Check accepts.
func Clean(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	name := strings.Join(words, "-")
	if name = strings.TrimRight(name[:min(len(name), maxLength)], "-"); name == "" {
		return "server"
	}
	return name
}

// Default is the name of a server that has no --name.
func Default(command []string) string {
	subject, _ := identify(command)
	// A name is written in many places, and a script given with -c, or a flag's value, may hold a secret.
	if strings.ContainsAny(subject, " \t\n") && !exists(subject) || secrets.Mask(subject) != subject {
		subject = filepath.Base(command[0])
	}
	parts := strings.Split(strings.ToLower(subject), "/")
	last := len(parts) - 1
	for _, extension := range []string{".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".sh", ".jar", ".git"} {
		parts[last] = strings.TrimSuffix(parts[last], extension)
	}
	for _, part := range slices.Backward(parts) {
		words := slices.DeleteFunc(strings.FieldsFunc(part, isSeparator), func(word string) bool { return word == "mcp" || word == "server" })
		name := strings.Join(words, "-")
		if !slices.Contains([]string{"", "index", "main", "cli", "dist", "build", "src", "bin", "lib"}, name) {
			return Clean(name)
		}
	}
	return "server"
}

func isSeparator(r rune) bool { return r == '-' || r == '_' || r == '.' || r == '@' }

// Key names a server's private home and its pins, so a change to it would cut users off from both. It is the given name
// or, with none, the default name and a digest of what the command runs, so that two packages with one default name
// share nothing.
func Key(given string, command []string) string {
	if given != "" {
		return given
	}
	_, identity := identify(command)
	return fmt.Sprintf("%s.%.8x", Default(command), sha256.Sum256([]byte(strings.Join(identity, "\x00"))))
}

// launcher is a program that runs a package or a script.
type launcher struct {
	words    string
	packages bool
}

func launchers() []launcher {
	return []launcher{
		{"npx", true}, {"bunx", true}, {"pnpx", true}, {"npm exec", true}, {"pnpm dlx", true}, {"yarn dlx", true}, {"bun x", true},
		{"uvx", true}, {"uv tool run", true}, {"pipx run", true}, {"python -m", true},
		{"node", false}, {"python", false}, {"ruby", false}, {"sh", false}, {"bash", false}, {"java -jar", false},
		{"bun run", false}, {"bun", false}, {"deno run", false}, {"uv run", false}, {"go run", false},
	}
}

// identify returns the word that names the server, and the words that tell it from any other. For a plain use of a
// known launcher, those are the launcher and the package or script. Otherwise they are the whole command.
func identify(command []string) (subject string, identity []string) {
	if len(command) == 0 {
		return "", nil
	}
	whole := make([]string, len(command))
	for i, word := range command {
		if whole[i] = word; strings.HasPrefix(word, ".") || strings.Contains(word, "/") && exists(word) {
			whole[i], _ = filepath.Abs(word)
		}
	}
	program := strings.TrimRight(filepath.Base(command[0]), "0123456789.")
	for _, l := range launchers() {
		words := strings.Fields(l.words)
		if words[0] != program || len(command) <= len(words) || !slices.Equal(words[1:], command[1:len(words)]) {
			continue
		}
		subject, plain := firstOperand(command[len(words):])
		if l.packages && !strings.HasPrefix(subject, ".") {
			subject = withoutVersion(subject)
		} else if exists(subject) {
			subject, _ = filepath.Abs(subject)
		} else {
			subject, plain = withoutVersion(subject), false
		}
		if !plain {
			return subject, whole
		}
		return subject, []string{l.words, subject}
	}
	return filepath.Base(command[0]), whole
}

func exists(path string) bool {
	_, err := filepath.EvalSymlinks(path)
	return err == nil && path != ""
}

// firstOperand skips flags. It is plain if none of them could change what runs.
func firstOperand(args []string) (operand string, plain bool) {
	plain = true
	for i := 0; i < len(args); i++ {
		switch args[i] {
		case "-y", "--yes", "-q", "--quiet", "--silent", "-u", "--":
		case "-p", "--package", "--from", "--with", "--python", "--spec", "--registry", "--index", "--directory", "-r", "--require", "--import":
			plain = false
			i++
		default:
			if !strings.HasPrefix(args[i], "-") {
				return args[i], plain
			}
			plain = false
		}
	}
	return "", false
}

// withoutVersion removes the version from a package spec. It leaves an alias such as "name@npm:other" whole, since that
// installs another package.
func withoutVersion(spec string) string {
	if len(spec) > 1 {
		if at := 1 + strings.IndexAny(spec[1:], "@=<>~"); at > 0 && !strings.ContainsAny(spec[at:], ":/ \t\n") && !strings.Contains(spec, ":") {
			return spec[:at]
		}
	}
	return spec
}
