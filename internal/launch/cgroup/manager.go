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

// Host is where a user's limits come from.
type Host struct {
	hostinfo.Machine
	RuntimeDir string
}

// ThisHost describes the running process. MCP clients and cron leave XDG_RUNTIME_DIR out.
func ThisHost() Host {
	h := Host{hostinfo.This(), os.Getenv("XDG_RUNTIME_DIR")}
	if !filepath.IsAbs(h.RuntimeDir) || !h.Has(h.RuntimeDir+"/systemd") {
		h.RuntimeDir = "/run/user/" + strconv.Itoa(h.UID)
	}
	return h
}

// sockets lead to the user's manager, or for root the system's. DBUS_SESSION_BUS_ADDRESS may be a bus without one.
func (h Host) sockets() (bus, direct string) {
	if h.UID == 0 {
		return "/run/dbus/system_bus_socket", "/run/systemd/private"
	}
	return h.RuntimeDir + "/bus", h.RuntimeDir + "/systemd/private"
}

// Usable says what keeps this host from making scopes, as far as its files tell.
func (h Host) Usable() error {
	_, direct := h.sockets()
	var err error
	switch {
	case !h.Has("/run/systemd/system"):
		err = errors.New("this machine does not run systemd")
		if h.InContainer() {
			err = ui.Hint(err, "limit the container instead, with its --memory, --cpus and --pids-limit")
		} else if h.Is(hostinfo.WSL2) {
			err = ui.Hint(err, "put systemd=true under [boot] in /etc/wsl.conf, then run `wsl --shutdown` in Windows")
		}
	case !h.Has(cgroupRoot+"/cgroup.controllers") && h.Is(hostinfo.WSL2):
		err = ui.Hint(errors.New("this machine uses cgroup v1"), "in Windows, put kernelCommandLine=cgroup_no_v1=all under [wsl2] in .wslconfig")
	case !h.Has(cgroupRoot + "/cgroup.controllers"):
		err = ui.Hint(errors.New("this machine uses cgroup v1"), "boot with the kernel option systemd.unified_cgroup_hierarchy=1")
	case !h.Has(direct):
		err = ui.Hint(fmt.Errorf("no systemd manager runs for user %d", h.UID),
			"log in as that user and not through su, or start one: sudo loginctl enable-linger %d", h.UID)
	}
	return err
}

// notInForce is the error for a controller that systemd accepted a limit for, and did not apply.
func (h Host) notInForce(controller string) error {
	if h.UID == 0 {
		return ui.Hint(fmt.Errorf("the kernel's %s controller is not available", controller),
			"boot with the kernel option cgroup_enable=%s, and no cgroup_disable", controller)
	}
	err := ui.Hint(fmt.Errorf("the %s controller is not delegated to your systemd manager", controller),
		`run: sudo mkdir -p /etc/systemd/system/user@.service.d && printf '[Service]\nDelegate=cpu memory pids\n' | `+
			"sudo tee /etc/systemd/system/user@.service.d/delegate.conf && sudo systemctl daemon-reload")
	return ui.Hint(err, "then log out of every session, and in again")
}

// connect dials by itself, since the library's own user connection may start dbus-launch.
func (h Host) connect(ctx context.Context) (*systemd.Conn, error) {
	socket, direct := h.sockets()
	if !h.Has(socket) {
		socket = direct
	}
	manager, err := systemd.NewConnection(func() (*dbus.Conn, error) {
		conn, err := dbus.Dial("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
		if err != nil {
			return nil, err
		}
		if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(strconv.Itoa(h.UID))}); err == nil && socket != direct {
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
	return manager, nil
}
