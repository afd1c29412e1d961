package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"

	"paddock/internal/system/hostinfo"
	"paddock/internal/ui"
)

// Manager is the systemd instance that creates a user's scopes: the user's own, or for root the system's.
type Manager struct {
	hostinfo.Machine
	RuntimeDir string
}

// ThisManager returns the current user's manager. It does not rely on XDG_RUNTIME_DIR, which MCP clients and cron omit.
func ThisManager() Manager {
	m := Manager{hostinfo.This(), os.Getenv("XDG_RUNTIME_DIR")}
	if !filepath.IsAbs(m.RuntimeDir) || !m.Has(m.RuntimeDir+"/systemd") {
		m.RuntimeDir = "/run/user/" + strconv.Itoa(m.UID)
	}
	return m
}

// sockets returns the two ways to reach the manager. DBUS_SESSION_BUS_ADDRESS is not used: its bus may have no systemd.
func (m Manager) sockets() (bus, direct string) {
	if m.UID == 0 {
		return "/run/dbus/system_bus_socket", "/run/systemd/private"
	}
	return m.RuntimeDir + "/bus", m.RuntimeDir + "/systemd/private"
}

// Usable returns the reason why this machine cannot create scopes, as far as its files show one.
func (m Manager) Usable() error {
	_, direct := m.sockets()
	var err error
	switch {
	case !m.Has("/run/systemd/system"):
		err = errors.New("this machine does not run systemd")
		if m.InContainer() {
			err = ui.Hint(err, "limit the container instead, with its --memory, --cpus and --pids-limit")
		} else if m.Is(hostinfo.WSL2) {
			err = ui.Hint(err, "put systemd=true under [boot] in /etc/wsl.conf, then run `wsl --shutdown` in Windows")
		}
	case !m.Has(cgroupRoot+"/cgroup.controllers") && m.Is(hostinfo.WSL2):
		err = ui.Hint(errors.New("this machine uses cgroup v1"), "in Windows, put kernelCommandLine=cgroup_no_v1=all under [wsl2] in .wslconfig")
	case !m.Has(cgroupRoot + "/cgroup.controllers"):
		err = ui.Hint(errors.New("this machine uses cgroup v1"), "boot with the kernel option systemd.unified_cgroup_hierarchy=1")
	case !m.Has(direct):
		err = ui.Hint(fmt.Errorf("no systemd manager runs for user %d", m.UID),
			"log in as that user and not through su, or start one: sudo loginctl enable-linger %d", m.UID)
	}
	return err
}

// notInForce is the error for a controller that systemd accepted a limit for, and did not apply.
func (m Manager) notInForce(controller string) error {
	if m.UID == 0 {
		return ui.Hint(fmt.Errorf("the kernel's %s controller is not available", controller),
			"boot with the kernel option cgroup_enable=%s, and no cgroup_disable", controller)
	}
	err := ui.Hint(fmt.Errorf("the %s controller is not delegated to your systemd manager", controller),
		`run: sudo mkdir -p /etc/systemd/system/user@.service.d && printf '[Service]\nDelegate=cpu memory pids\n' | `+
			"sudo tee /etc/systemd/system/user@.service.d/delegate.conf && sudo systemctl daemon-reload")
	return ui.Hint(err, "then log out of every session, and in again")
}

// connect dials by itself, since the library's own user connection may start dbus-launch.
func (m Manager) connect(ctx context.Context) (*systemd.Conn, error) {
	socket, direct := m.sockets()
	if !m.Has(socket) {
		socket = direct
	}
	conn, err := systemd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := dbus.Dial("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(m.UID))}); err == nil && socket != direct {
			err = conn.Hello()
		}
		if err != nil {
			conn.Close()
		}
		return conn, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot reach systemd at %s: %w", socket, err)
	}
	return conn, nil
}
