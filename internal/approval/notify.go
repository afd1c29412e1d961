package approval

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"time"

	"github.com/godbus/dbus/v5"

	"paddock/internal/ui"
)

const notifications = "org.freedesktop.Notifications"

// notify shows a desktop notification until dismiss is called. It does nothing if there is no D-Bus session bus or no
// notification service.
func notify(request Request) (dismiss func()) {
	address := sessionBus()
	decided := make(chan struct{})
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), lifetime+time.Minute)
		defer cancel()
		bus, err := dbus.Connect(address, dbus.WithContext(ctx))
		if err != nil {
			return
		}
		defer bus.Close()
		const replaces, icon, defaultTimeout = uint32(0), "dialog-question", int32(-1)
		desktop := bus.Object(notifications, "/org/freedesktop/Notifications")
		var shown uint32
		if desktop.Call(notifications+".Notify", 0, "paddock", replaces, icon, notificationTitle(request),
			notificationBody(request), []string{}, map[string]dbus.Variant{}, defaultTimeout).Store(&shown) == nil {
			<-decided
			desktop.Call(notifications+".CloseNotification", 0, shown)
		}
	}()
	return func() { close(decided) }
}

func notificationTitle(request Request) string {
	if request.Server == RunServer {
		return "A connection waits for your answer"
	}
	return "A tool call waits for your approval"
}

// notificationBody leaves the arguments out, since a locked screen may show it. It is HTML-escaped because desktops
// read it as markup.
func notificationBody(request Request) string {
	if request.Server == RunServer {
		return html.EscapeString(request.Tool) + "\nTo answer, run: paddock allow --waiting"
	}
	call := fmt.Sprintf("%.140s", request.Title())
	return html.EscapeString(ui.Escape(call)) + "\nTo decide, run: paddock mcp ui"
}

// sessionBus returns the address of the D-Bus session bus. The library's own lookup would start a bus where there is
// none.
func sessionBus() string {
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" {
		return address
	}
	dir := os.Getenv("XDG_RUNTIME_DIR")
	if !filepath.IsAbs(dir) {
		dir = fmt.Sprintf("/run/user/%d", os.Getuid()) // the official SDKs start a server with neither variable
	}
	return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus"))
}
