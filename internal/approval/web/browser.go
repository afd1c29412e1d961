package web

import (
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"paddock/internal/safefile"
)

// OpenBrowser opens a sign-in link, if there is a desktop. The link goes through a private file, because every user
// of the machine can read a browser's command line.
func (h *Host) OpenBrowser(link string) error {
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil
	}
	path := filepath.Join(h.dir, fmt.Sprintf("%d.html", h.settings.port))
	redirect := `<!doctype html><title>paddock</title><meta http-equiv="refresh" content="0; url=` + html.EscapeString(link) + `">`
	if err := safefile.Write(path, []byte(redirect), 0o600); err != nil {
		return err
	}
	// Not from PATH as it stands: a project's own bin directory may be on it.
	for _, dir := range []string{"/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"} {
		opener := exec.Command(filepath.Join(dir, "xdg-open"), path)
		opener.Dir, opener.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
		if opener.Start() == nil {
			go func() { _ = opener.Wait() }()
			return nil
		}
	}
	return errors.New("xdg-open is not installed")
}
