package optional

import (
	"encoding/binary"
	"net"
	"os"
	"strings"
	"testing"

	"paddock/internal/environ"
)

func TestEachModuleIsComplete(t *testing.T) {
	for _, module := range All() {
		reachesOut := module.Socket.Name != "" || len(module.Devices)+len(module.Bus) > 0
		if module.Exposes == "" || reachesOut != (module.Needs != "") {
			t.Errorf("%s must say what it exposes, and what it needs if it has a socket or a device", module.Name)
		}
		for _, name := range module.Includes {
			if included := Select([]string{name}); len(included) != 1 {
				t.Errorf("%s includes %s, which is unknown or includes another", module.Name, name)
			}
		}
	}
}

func TestSocketSpellings(t *testing.T) {
	dir := t.TempDir()
	server, err := net.Listen("unix", dir+"/s")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Setenv("XDG_RUNTIME_DIR", dir)
	for value, found := range map[string]bool{
		"": true, "s": true, dir + "/s": true, "unix:" + dir + "/s": true, "{id}unix:" + dir + "/s": true,
		dir: false, "tcp:localhost": false, "gone": false,
	} {
		t.Setenv("SERVER", value)
		if got := (socketRule{Variable: "SERVER", Prefix: "unix:", Default: "s"}).find(environ.Parse(os.Environ())); (got == dir+"/s") != found {
			t.Errorf("%q leads to %q", value, got)
		}
	}
}

func TestDisplayThatNamesNoLocalServerGivesNothing(t *testing.T) {
	for _, name := range []string{"", ":", ":x", ":-1", ":0/../../etc", "remote:0", "localhost:99999"} {
		grant := Grant{Sockets: map[string]string{}, Env: map[string]string{}}
		if grant.addDisplay(name); len(grant.Env)+len(grant.Sockets) > 0 {
			t.Errorf("%q gives %+v", name, grant)
		}
	}
}

func TestCookiesOfATruncatedFile(t *testing.T) {
	record := func(family uint16, fields ...string) string {
		data := binary.BigEndian.AppendUint16(nil, family)
		for _, field := range fields {
			data = append(binary.BigEndian.AppendUint16(data, uint16(len(field))), field...)
		}
		return string(data)
	}
	local, wild := record(256, "here", "1", "MIT", "a"), record(0xffff, "", "", "MIT", "b")
	file := record(256, "here", "10", "MIT", "c") + local + record(256, "there", "1", "MIT", "d") + record(0, "here", "1", "MIT", "e") + wild
	for end := range len(file) + 1 {
		var want string
		for _, kept := range []string{local, wild} {
			if strings.Contains(file[:end], kept) {
				want += kept
			}
		}
		if got := cookiesFor([]byte(file[:end]), "here", "1"); got != want {
			t.Fatalf("of %d bytes: got %q, want %q", end, got, want)
		}
	}
}
