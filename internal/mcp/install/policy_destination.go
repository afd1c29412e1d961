package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// Destination is where a policy will be written: a file, or "-" for stdout.
type Destination struct{ path string }

// NewDestination refuses a file that must not be written, before any server is started for it.
func NewDestination(file, home string, replace bool) (Destination, error) {
	if file == "-" {
		return Destination{file}, nil
	}
	file = fspath.Abs(file, ".", home)
	if extension := strings.ToLower(filepath.Ext(file)); extension == ".yaml" || extension == ".yml" {
		return Destination{}, ui.Hint(fmt.Errorf("a draft is TOML, and %s would be read as YAML", file), "end its name in .toml")
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		return Destination{}, ui.Hint(fmt.Errorf("%s exists, and is not a plain file", file), "name another with --policy FILE")
	case !replace:
		return Destination{}, ui.Hint(fmt.Errorf("%s exists", file), "name another with --policy FILE, print it with --policy -, or replace it with --force")
	}
	return Destination{file}, nil
}

// Write stores the policy atomically.
func (d Destination) Write(text string) error {
	if d.path == "-" {
		_, err := fmt.Print(text)
		return err
	}
	return safefile.Write(d.path, []byte(text), 0o600)
}
