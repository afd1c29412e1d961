package approval

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"paddock/internal/test/testbed"
	"paddock/internal/xdg"
)

// desktop is a notification server that reports what it is asked.
type desktop chan string

func (d desktop) Notify(_ string, _ uint32, _, _, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	d <- body
	return 7, nil
}

func (d desktop) CloseNotification(id uint32) *dbus.Error {
	d <- fmt.Sprint("closed ", id)
	return nil
}

func TestANotificationComesAndGoes(t *testing.T) {
	testbed.Need(t, "dbus-daemon")
	dir := t.TempDir()
	daemon := exec.CommandContext(t.Context(), "dbus-daemon", "--session", "--print-address", "--address=unix:path="+dir+"/bus")
	stdout, _ := daemon.StdoutPipe()
	check(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	address, _ := bufio.NewReader(stdout).ReadString('\n')
	bus, err := dbus.Connect(strings.TrimSpace(address))
	check(t, err)
	defer bus.Close()
	shown := make(desktop, 2)
	check(t, bus.Export(shown, "/org/freedesktop/Notifications", notifications))
	_, err = bus.RequestName(notifications, 0)
	check(t, err)
	t.Setenv("XDG_RUNTIME_DIR", dir)

	_, ticket := hold(t, open(t, dir), Call{Server: "files", Tool: "<a href='x'>\u202e", Args: []byte(`"private"`)})
	go func() { _, _ = ticket.Wait(t.Context()) }()
	if body := <-shown; !strings.HasPrefix(body, `files: &lt;a href=&#39;x&#39;&gt;\u202e`) || strings.Contains(body, "private") {
		t.Errorf("shown: %q", body)
	}
	check(t, ticket.Cancel())
	if got := <-shown; got != "closed 7" {
		t.Error(got)
	}
}

func TestTheBusIsFoundInAnEnvironmentThatAClientEmptied(t *testing.T) {
	t.Setenv("XDG_RUNTIME_DIR", "")
	if got, want := xdg.SessionBus(), fmt.Sprintf("unix:path=/run/user/%d/bus", os.Getuid()); got != want {
		t.Fatalf("%s, want %s", got, want)
	}
}
