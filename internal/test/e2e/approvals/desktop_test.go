package approvals

import (
	"os"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"paddock/internal/test/testbed"
)

func TestUIOpensABrowserWithNoTokenOnItsCommandLine(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "xdg-open")
	u := newUser(t, testbed.New(t))
	u.serve()
	u.Setenv("DISPLAY", "none")
	u.Setenv("BROWSER", u.Write("~/browser", "#!/bin/sh\necho \"$1\" >~/next && mv ~/next ~/opened\n"))
	u.Write("~/.local/share/applications/test.desktop", "[Desktop Entry]\nType=Application\nName=test\nExec="+u.Path("~/browser")+" %f\n")
	u.Write("~/.config/mimeapps.list", "[Default Applications]\ntext/html=test.desktop\n")
	_, token, _ := strings.Cut(u.signInURL(), "token=")
	testbed.Eventually(t, "the browser", func() bool { return u.Exists("~/opened") })
	opened := strings.TrimSpace(u.Read("~/opened"))
	if info, err := os.Stat(opened); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(opened, token) {
		t.Fatalf("the browser was given %s: %v", opened, err)
	}
	eachBrowser(t, func(t *testing.T, open func(*testing.T, string) tab) {
		open(t, "file://"+opened).shows("#all-clear", "Nothing is waiting")
	})
}

// notifications is a desktop's notification service, which reports what it is asked to do.
type notifications chan string

func (n notifications) Notify(app string, _ uint32, _, title, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	n <- app + ": " + title + ": " + body
	return 7, nil
}

func (n notifications) CloseNotification(uint32) *dbus.Error {
	n <- "closed"
	return nil
}

func TestARelayNotifiesTheDesktopUntilItsCallEnds(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "dbus-daemon")
	u := newAuditor(t)
	daemon := u.Command("dbus-daemon", "--session", "--print-address", "--address=unix:path="+u.Path("~/bus"))
	stdout, err := daemon.StdoutPipe()
	check(t, err)
	check(t, daemon.Start())
	t.Cleanup(func() { _, _ = daemon.Process.Kill(), daemon.Wait() })
	address := strings.TrimSpace(linesUntil(t, stdout)("unix:"))
	bus, err := dbus.Connect(address)
	check(t, err)
	defer bus.Close()
	shown := make(notifications, 4)
	check(t, bus.Export(shown, "/org/freedesktop/Notifications", "org.freedesktop.Notifications"))
	_, err = bus.RequestName("org.freedesktop.Notifications", 0)
	check(t, err)
	u.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	next := func() string {
		testbed.Eventually(t, "the notification service to be called", func() bool { return len(shown) > 0 })
		return <-shown
	}

	agent := u.serve()
	for _, decision := range []string{"approve", "reject"} {
		agent.write("safe/"+decision, "private")
		const want = "paddock: A tool call waits for your approval: files: write_file\nTo decide, run: paddock mcp ui"
		if got := next(); got != want {
			t.Errorf("shown: %q", got)
		}
		u.Paddock("mcp", decision, u.pendingID("safe/"+decision)).OK()
		if got := next(); got != "closed" {
			t.Errorf("after %s: %q", decision, got)
		}
	}
}
