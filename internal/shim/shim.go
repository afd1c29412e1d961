// Package shim makes a command's own name run it in a sandbox. A shim is a small file whose #! line is paddock
// itself, so no shell stands between the caller and the run.
package shim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// Command is the hidden command of paddock that a shim starts, with the shim's path and the caller's arguments.
const Command = "shim"

const (
	formatVersion = 1
	marker        = "\n# paddock shim "
)

var errForeign = errors.New("is not a shim that paddock made")

// Shim is one wrapped command.
type Shim struct {
	Version int      `json:"version"`
	Name    string   `json:"name"`
	Flags   []string `json:"flags"`
	Paddock string   `json:"paddock"`
	// Installed marks a shim that was made for a program of a global install, and so goes when that program does.
	Installed bool `json:"installed,omitempty"`
}

// Read reads the shim at path.
func Read(path string) (Shim, error) {
	text, err := safefile.Read(path, safefile.MaxConfigSize)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return Shim{}, err
	}
	_, rest, _ := strings.Cut(string(text), marker)
	line, _, _ := strings.Cut(rest, "\n")
	var shim Shim
	err = json.Unmarshal([]byte(line), &shim)
	if shim.Version > formatVersion {
		return Shim{}, ui.Hint(fmt.Errorf("%s was made by a newer paddock", path), "upgrade paddock, or delete that file and wrap again")
	}
	if err != nil || checkName(shim.Name) != nil {
		return Shim{}, ui.Hint(fmt.Errorf("%s %w", path, errForeign), "move it away")
	}
	return shim, nil
}

func (s Shim) text() []byte {
	const longestInterpreterLine = 127 // before Linux 5.1
	first := "#!" + s.Paddock + " " + Command
	if strings.ContainsAny(s.Paddock, " \t\n") || len(first) > longestInterpreterLine {
		first = "#!/bin/sh"
	}
	record, _ := json.Marshal(s)
	quoted := "'" + strings.ReplaceAll(s.Paddock, "'", `'\''`) + "'"
	return fmt.Appendf(nil, "%s%s%s\nexec %s %s \"$0\" \"$@\"\n", first, marker, record, quoted, Command)
}

func checkName(name string) error {
	switch {
	case strings.Contains(name, "/"):
		return ui.Hint(fmt.Errorf("%q is a path, and only a command's name can be wrapped", name), "try %s", ui.Quote(filepath.Base(name)))
	case name == "" || name[0] == '.' || name[0] == '-' || strings.Contains(name, " ") || ui.Escape(name) != name:
		return ui.Hint(fmt.Errorf("%q is not a command's name", name), "name commands one by one, as in: paddock wrap npm pip")
	case name == "paddock" || name == "bwrap":
		return ui.Hint(fmt.Errorf("%s makes the sandbox, so it cannot run in one", name), "wrap a command such as npm")
	}
	return nil
}

// owned checks every name before anything is changed.
func owned(dir string, names []string, mustExist bool) error {
	for _, name := range names {
		if err := checkName(name); err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && mustExist:
			return ui.Hint(fmt.Errorf("%s is not wrapped", name), "`paddock wrap --list` shows what is wrapped")
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && !info.Mode().IsRegular():
			err = ui.Hint(fmt.Errorf("%s %w", path, errForeign), "move it away")
		case err == nil:
			_, err = Read(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check returns the error that Wrap would give for these names and flags, and changes nothing.
func Check(dir string, names, flags []string) error {
	if !utf8.ValidString(strings.Join(flags, " ")) {
		return ui.Hint(errors.New("a flag is not valid UTF-8"), "give it in PADDOCK_FLAGS")
	}
	return owned(dir, names, false)
}

// Wrap makes or replaces a shim for each name.
func Wrap(dir string, names, flags []string) error {
	if err := Check(dir, names, flags); err != nil {
		return err
	}
	for _, name := range names {
		old, _ := Read(filepath.Join(dir, name))
		if err := write(dir, Shim{Name: name, Flags: flags, Installed: old.Installed}); err != nil {
			return err
		}
	}
	return nil
}

// WrapInstalled makes a shim for a program of a global install. A shim that is there already stays as it is.
func WrapInstalled(dir, name string) error {
	if err := Check(dir, []string{name}, nil); err != nil || Exists(dir, name) {
		return err
	}
	return write(dir, Shim{Name: name, Installed: true})
}

// UnwrapInstalled removes a shim if WrapInstalled made it.
func UnwrapInstalled(dir, name string) error {
	if shim, _ := Read(filepath.Join(dir, name)); !shim.Installed {
		return nil
	}
	return Unwrap(dir, []string{name})
}

// Exists reports whether anything in the shims' directory has that name.
func Exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil && !strings.Contains(name, "/")
}

func write(dir string, shim Shim) (err error) {
	shim.Version, shim.Flags = formatVersion, append([]string{}, shim.Flags...)
	if shim.Paddock, err = stablePath(); err != nil {
		return err
	}
	return safefile.Write(filepath.Join(dir, shim.Name), shim.text(), 0o700)
}

// stablePath prefers paddock's name on PATH, which outlives an upgrade, to the file that it leads to.
func stablePath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find paddock's own binary: %w", err)
	}
	if named, err := exec.LookPath("paddock"); err == nil && sameFile(named, self) {
		return named, nil
	}
	return self, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// Unwrap removes the shim of each name.
func Unwrap(dir string, names []string) error {
	if err := owned(dir, names, true); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
