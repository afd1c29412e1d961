package approval

import (
	"context"
	"fmt"
	"html"
	"time"

	"github.com/godbus/dbus/v5"

	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const notifications = "org.freedesktop.Notifications"

// notify shows a desktop notification until dismiss is called. It does nothing if there is no D-Bus session bus or no
// notification service.
func notify(request Request) (dismiss func()) {
	address := xdg.SessionBus()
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
