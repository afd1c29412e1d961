// Package optional holds what --gui and --optional add to a sandbox, and finds it on this machine.
package optional

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/BurntSushi/toml"

	"paddock/internal/ui"
)

// GUI is the module behind --gui.
const GUI = "gui"

//go:embed modules.toml
var definitions string

// Module is one table of modules.toml.
type Module struct {
	Name     string
	Exposes  string
	Needs    string   // if set, the module is of no use without one of its sockets or devices
	Includes []string // other modules

	ReadOnly []string          `toml:"ro"` // paths or globs
	Devices  []string          // paths or globs
	Pass     []string          // environment variables to pass through
	Set      map[string]string // environment variables to set
	Socket   socketRule
	X11      bool     // the display in DISPLAY, and its cookie
	Bus      []string // xdg-dbus-proxy's rules for the session bus

	UserNamespaces bool `toml:"user_namespaces"` // the command may create user namespaces
	WaitForAll     bool `toml:"wait_for_all"`    // the run lasts until its last process has ended
}

// socketRule finds a server's socket. A relative path is under XDG_RUNTIME_DIR.
type socketRule struct {
	Variable, Prefix string            // the environment variable that holds the path, perhaps after Prefix
	Default          string            // the path if Variable is not set
	Name             string            // the socket's name in the sandbox's runtime directory
	Set              map[string]string // environment variables to set if the socket exists
}

var (
	parsed    []Module
	parseOnce sync.Once
)

// All lists the modules, with GUI first.
func All() []Module {
	parseOnce.Do(func() {
		var file struct{ Module []Module }
		if meta, err := toml.Decode(definitions, &file); err != nil || len(meta.Undecoded()) > 0 {
			panic(fmt.Sprint("modules.toml: ", err, meta.Undecoded()))
		}
		parsed = file.Module
	})
	return parsed
}

// Flag is how a user asks for the module.
func (m Module) Flag() string {
	if m.Name == GUI {
		return "--gui"
	}
	return "--optional " + m.Name
}

// Check refuses a name that --optional does not take.
func Check(name string) error {
	var names []string
	for _, module := range All() {
		if module.Name != GUI {
			names = append(names, module.Name)
		}
	}
	if slices.Contains(names, name) {
		return nil
	}
	err := fmt.Errorf("unknown module %q", name)
	if slices.Contains([]string{GUI, "x11", "wayland"}, name) {
		err = ui.Hint(err, "for windows, use --gui, or gui = true in a file")
	} else if nearest := ui.Nearest(name, names); nearest != "" {
		err = ui.Hint(err, "did you mean %s?", nearest)
	}
	return ui.Hint(err, "the modules are %s", strings.Join(names, ", "))
}

// Select returns the named modules and those that they include, each once and in the order of All.
func Select(names []string) []Module {
	wanted := slices.Clone(names)
	for _, module := range All() {
		if slices.Contains(names, module.Name) {
			wanted = append(wanted, module.Includes...)
		}
	}
	return slices.DeleteFunc(slices.Clone(All()), func(module Module) bool { return !slices.Contains(wanted, module.Name) })
}
