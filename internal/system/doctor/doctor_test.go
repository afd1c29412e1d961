package doctor

import (
	"net"
	"strings"
	"testing"

	"paddock/internal/test/hosttest"
)

func TestSystemNotes(t *testing.T) {
	for want, machine := range map[string]hosttest.Files{
		"NixOS 25.11; Linux 6.12.1; a sandbox sees /nix/store": {
			"/etc/os-release": "ID=nixos\nPRETTY_NAME=\"NixOS 25.11\"", "/proc/sys/kernel/osrelease": "6.12.1",
		},
		"rpm-ostree": {"/run/ostree-booted": ""},
		"WSL2: keep": {"/proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2"},
		"in Docker":  {"/.dockerenv": ""},
		"in Podman":  {"/run/.containerenv": ""},
	} {
		var report Report
		report.checkSystem(hosttest.New(t, 1000, machine))
		if got := report.Findings[0].Detail; !strings.Contains(got, want) || strings.Count(got, "; ") != 2 {
			t.Errorf("got %q, want one note with %q", got, want)
		}
	}
}

// Outside a sandbox there is no protection, and each probe must say so.
func TestProbesFailOutsideASandbox(t *testing.T) {
	t.Chdir(hosttest.New(t, 0, hosttest.Files{"src/old": ""}).Root)
	server := listen(t)
	request := probeRequest{Namespaces: ownNamespaces(), Other: server, Sockets: []string{"none"}}
	hosttest.Says(t, request.namespaces(), "namespace of its own")
	hosttest.Says(t, request.files(), "src can be written")
	hosttest.Says(t, request.seccomp(), "let a forbidden call through")
	hosttest.Says(t, request.proxy(), "past the proxy")
	hosttest.Says(t, request.module(), "no such file")
}

func listen(t *testing.T) string {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return server.Addr().String()
}
