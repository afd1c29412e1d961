package optional

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"paddock/internal/fspath"
	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
)

// BusProxy runs xdg-dbus-proxy, which lets a sandbox make only the listed calls on the D-Bus session bus.
type BusProxy struct {
	Program string
	address string
	rules   []string
}

// NewBusProxy finds xdg-dbus-proxy. There is no fallback without it, because a command with an unfiltered bus can start
// any program outside the sandbox.
func NewBusProxy(search fspath.Search, address string, rules []string) (*BusProxy, error) {
	program, found := search.Find("xdg-dbus-proxy")
	if !found {
		return nil, ui.Hint(errors.New("xdg-dbus-proxy, which filters the bus, is not installed, or not on PATH"),
			"%s", hostinfo.This().InstallHint("xdg-dbus-proxy"))
	}
	return &BusProxy{program, address, rules}, nil
}

// Start returns once the proxy listens on a new socket in dir.
func (b *BusProxy) Start(dir string) (socket string, stop func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	// The proxy writes a byte to this pipe when it is ready, and exits when our end closes, however paddock ends.
	ours, theirs, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	// The name is relative because a socket's path may have only 107 bytes.
	name := "bus-" + rand.Text()
	var said bytes.Buffer
	cmd := exec.Command(b.Program, append([]string{"--fd=3", b.address, name, "--filter"}, b.rules...)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles, cmd.Stderr = dir, []string{}, []*os.File{theirs}, &firstBytes{&said}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		ours.Close()
		return "", nil, err
	}
	socket = filepath.Join(dir, name)
	stop = func() {
		ours.Close()
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), os.Remove(socket)
	}
	if _, err := ours.Read(make([]byte, 1)); err != nil {
		stop()
		return "", nil, fmt.Errorf("xdg-dbus-proxy did not start: %s", cmp.Or(strings.TrimSpace(said.String()), cmd.ProcessState.String()))
	}
	return socket, stop, nil
}

// firstBytes keeps only the start of the proxy's stderr. A sandbox could otherwise fill our memory by provoking errors.
type firstBytes struct{ kept *bytes.Buffer }

func (f *firstBytes) Write(data []byte) (int, error) {
	const enough = 1024
	f.kept.Write(data[:min(len(data), enough-f.kept.Len())])
	return len(data), nil
}
