package shim

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

//go:embed hooks
var hooks embed.FS

// shellVariable is exported by the hook, so that paddock can tell that the user's shell has it.
const shellVariable = "PADDOCK_SHELL"

// Hook returns the script that keeps dir first on PATH in a shell.
func Hook(shell, dir string) (string, error) {
	script, err := hooks.ReadFile("hooks/hook." + shell)
	if err != nil {
		return "", ui.Hint(fmt.Errorf("there is no hook for %q", shell), "choose bash, zsh or fish")
	}
	if strings.Contains(dir, ":") {
		return "", ui.Hint(fmt.Errorf("%s has a colon in it, so it cannot be on PATH", dir), "set XDG_DATA_HOME to another directory")
	}
	return strings.Replace(string(script), "@SHIMS@", quoteFor(shell, dir), 1), nil
}

// quoteFor quotes a word for a shell. Unlike the others, fish reads backslashes between single quotes.
func quoteFor(shell, word string) string {
	switch {
	case ui.Quote(word) == word:
		return word
	case shell == "fish":
		return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word) + "'"
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Setup is how the user's shell comes to have the shims first on its PATH.
type Setup struct {
	Line   string // what the shell must run
	File   string // the start-up file that Line belongs in; it may begin with ~
	IsHook bool   // Line loads the hook. For a shell that has none, it only sets PATH
}

// SetupFor returns the set-up of the shims in dir, for the shell that $SHELL names.
func SetupFor(dir string) Setup {
	shell := filepath.Base(os.Getenv("SHELL"))
	// The line has paddock's full path, because Debian's ~/.profile adds ~/.local/bin to PATH only after ~/.bashrc has run.
	self, _ := stablePath()
	activate := quoteFor(shell, cmp.Or(self, "paddock")) + " activate " + shell
	under := func(variable, fallback string) string {
		if base := os.Getenv(variable); filepath.IsAbs(base) {
			return base
		}
		return fallback
	}
	switch shell {
	case "bash":
		return Setup{`eval "$(` + activate + `)"`, "~/.bashrc", true}
	case "zsh":
		return Setup{`eval "$(` + activate + `)"`, under("ZDOTDIR", "~") + "/.zshrc", true}
	case "fish":
		return Setup{activate + " | source", under("XDG_CONFIG_HOME", "~/.config") + "/fish/config.fish", true}
	case "csh", "tcsh":
		return Setup{fmt.Sprintf(`setenv PATH %s:"$PATH"`, ui.Quote(dir)), "~/.cshrc", false}
	}
	return Setup{fmt.Sprintf(`export PATH=%s:"$PATH"`, ui.Quote(dir)), "~/.profile", false}
}

// PathLine returns the line that puts dir first on PATH in the user's shell, and the file that it belongs in.
func PathLine(dir string) (line, file string) {
	setup := SetupFor(dir)
	return setup.Line, setup.File
}

// Activated reports whether paddock was started from a shell that has the hook.
func Activated() bool { return os.Getenv(shellVariable) != "" }

// Saved reports whether the start-up file already loads the hook.
func (s Setup) Saved(home string) bool {
	text, _ := safefile.Read(fspath.Abs(s.File, home, home), safefile.MaxConfigSize)
	return regexp.MustCompile(`(?m)^[^#\n]*paddock['"]? activate `).Match(text) || strings.Contains("\n"+string(text), "\n"+s.Line+"\n")
}

// Save adds the line to the end of the start-up file, unless it is there.
func (s Setup) Save(home string) error {
	// A dotfile manager makes the file a symlink into a repository. Replacing the symlink would detach it.
	path := fspath.Real(fspath.Abs(s.File, home, home))
	unlock, err := safefile.LockDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	if s.Saved(home) {
		return nil
	}
	text, err := safefile.Read(path, safefile.MaxConfigSize)
	if err == nil {
		err = unix.Access(path, unix.W_OK) // a rename would replace even a file that the user made read-only
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot change %s: %w", path, err)
	}
	if len(text) > 0 {
		text = []byte(strings.TrimSuffix(string(text), "\n") + "\n\n")
	}
	return safefile.Write(path, fmt.Appendf(text, "# Keeps the commands that paddock wraps first on PATH.\n%s\n", s.Line), 0o644)
}
