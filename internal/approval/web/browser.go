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

// OpenBrowser opens a sign-in URL, if there is a desktop. It passes the URL in a private file, because every user of
// the machine could read the token in a browser's command line.
func (s *Server) OpenBrowser(signInURL string) error {
	if os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "" {
		return nil
	}
	path := filepath.Join(s.dir, fmt.Sprintf("%d.html", s.settings.port))
	redirect := `<!doctype html><title>paddock</title><meta http-equiv="refresh" content="0; url=` + html.EscapeString(signInURL) + `">`
	if err := safefile.Write(path, []byte(redirect), 0o600); err != nil {
		return err
	}
	return Open(path)
}

// HasBrowser reports whether the user has a desktop, or has named a program that opens links.
func HasBrowser() bool {
	return os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") != ""
}

// Open shows a file or a link in the user's browser.
func Open(target string) error {
	// PATH is not searched, because it may name a project's bin directory, where a sandboxed command can plant an xdg-open.
	for _, dir := range []string{"/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"} {
		opener := exec.Command(filepath.Join(dir, "xdg-open"), target)
		opener.Dir, opener.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
		if opener.Start() == nil {
			go func() { _ = opener.Wait() }()
			return nil
		}
	}
	return errors.New("xdg-open is not installed")
}
