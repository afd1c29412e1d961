package optional

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"

	"paddock/internal/environ"
	"paddock/internal/fspath"
)

// Paths inside the sandbox. They are not under /run/user, where a directory that the user grants could cover them.
const (
	RuntimeDir = "/run/paddock/user"
	BusPath    = RuntimeDir + "/bus"
	CookiePath = RuntimeDir + "/Xauthority"
)

// Grant is what a module adds to a sandbox on this machine.
type Grant struct {
	ReadOnly []string
	Devices  []string
	Sockets  map[string]string // maps each socket's path inside the sandbox to its path outside
	Env      map[string]string
	Display  Display
	Bus      string // the address of the user's session bus
	Lacks    string // what the module needs and this machine does not have
}

// Find looks for the module's files, devices and sockets. It connects to none of them.
func (m Module) Find(home string, env environ.Map) Grant {
	grant := Grant{
		ReadOnly: matches(m.ReadOnly, home), Devices: matches(m.Devices, home),
		Sockets: map[string]string{}, Env: map[string]string{},
	}
	for _, name := range m.Pass {
		if value, isSet := env[name]; isSet {
			grant.Env[name] = value
		}
	}
	grant.set(m.Set)
	if path := m.Socket.find(env); path != "" {
		grant.Sockets[RuntimeDir+"/"+m.Socket.Name] = path
		grant.set(m.Socket.Set)
	}
	if m.X11 {
		grant.addDisplay(env["DISPLAY"])
	}
	if len(m.Bus) > 0 {
		if grant.Bus = sessionBus(env); grant.Bus != "" {
			grant.Env["DBUS_SESSION_BUS_ADDRESS"] = "unix:path=" + BusPath
		}
	}
	if len(grant.Sockets)+len(grant.Devices) == 0 && grant.Bus == "" && grant.Display == (Display{}) {
		grant.Lacks = m.Needs
	}
	return grant
}

func (g *Grant) set(variables map[string]string) {
	for name, value := range variables {
		g.Env[name] = strings.ReplaceAll(value, "$RUNTIME", RuntimeDir)
	}
}

func matches(patterns []string, home string) []string {
	var paths []string
	for _, pattern := range patterns {
		if strings.Contains(pattern, "*") {
			found, _ := filepath.Glob(pattern)
			paths = append(paths, found...)
		} else if _, err := os.Stat(fspath.Abs(pattern, "/", home)); err == nil {
			paths = append(paths, fspath.Abs(pattern, "/", home))
		}
	}
	return paths
}

func (r socketRule) find(env environ.Map) string {
	path := cmp.Or(env[r.Variable], r.Default)
	if _, rest, found := strings.Cut(path, r.Prefix); found {
		path = rest
	}
	if path = fspath.Abs(path, outsideRuntimeDir(env), ""); !isSocket(path) {
		return ""
	}
	return path
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeSocket
}

func outsideRuntimeDir(env environ.Map) string {
	if dir := env["XDG_RUNTIME_DIR"]; filepath.IsAbs(dir) {
		return dir
	}
	return "/run/user/" + strconv.Itoa(os.Getuid())
}

func sessionBus(env environ.Map) string {
	if address := env["DBUS_SESSION_BUS_ADDRESS"]; strings.HasPrefix(address, "unix:") {
		return address
	} else if path := outsideRuntimeDir(env) + "/bus"; address == "" && isSocket(path) {
		return "unix:path=" + dbus.EscapeBusAddressValue(path)
	}
	return ""
}
