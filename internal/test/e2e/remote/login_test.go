package remote_test

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/mcptest"
	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// login runs `mcp login`, plays the browser, and returns what paddock said.
func login(bed *testbed.Bed, args ...string) string {
	bed.T.Helper()
	var said strings.Builder
	cmd := bed.Command("paddock", append([]string{"mcp", "login"}, args...)...)
	cmd.Stderr = &said
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		bed.T.Fatal(err)
	}
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	if link, err := url.Parse(strings.TrimSpace(line)); err == nil && link.Host != "" {
		// A page that does not know the state cannot end the login, or finish it with a code of its own.
		for _, visit := range []string{link.Query().Get("redirect_uri") + "?code=forged&state=guessed", link.String()} {
			if response, err := http.Get(visit); err == nil {
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		bed.T.Fatalf("%v: %s", err, &said)
	}
	return said.String()
}

func storedLogin(bed *testbed.Bed) (path, text string) {
	bed.T.Helper()
	paths, _ := filepath.Glob(bed.Path(dataDir) + "/logins/docs.*/login.json")
	if len(paths) != 1 {
		bed.T.Fatalf("the logins are %q", paths)
	}
	return paths[0], bed.Read(paths[0])
}

func TestRegistryALoginFromBeginningToEnd(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := mcptest.StartRemote(t)
		address := server.URL + "/oauth"
		bed.Paddock("mcp", "login", "docs").Fails().Says("no remote server named", "--url")
		initialize(start(bed, address), `"error"`, "needs a login", "`paddock mcp login docs`")
		login(bed, "docs")
		await(t, server, "login for /oauth", 1)

		first, second := connect(bed, address), connect(bed, address)
		if seen := call(first, "get_headers", "Bearer ****"); strings.Contains(seen, "access-") {
			t.Errorf("the token came back in %s", seen)
		}
		path, text := storedLogin(bed)
		if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 || !strings.Contains(text, "refresh-") {
			t.Errorf("%v: %s", info.Mode(), text)
		}
		bed.Sandboxed("cat "+path, "--ro", bed.Home).Fails().Lacks("refresh-")

		// Both relays find the token expired, and the refresh token works only once.
		server.Control("expireAccess")
		first.Call("echo", `{"message":"hello"}`)
		call(second, "echo", "Echo: hello")
		first.Expect("Echo: hello")
		if refreshed, ran := server.Count("refresh for /oauth"), server.Count("ran echo"); refreshed != 1 || ran != 2 {
			t.Errorf("%d refreshes and %d calls", refreshed, ran)
		}

		server.Control("revoke")
		call(first, "echo", `"isError":true`, "expired", "`paddock mcp login docs`")
		login(bed, "docs")
		call(first, "echo", "Echo: hello")

		bed.Paddock("mcp", "logout", "docs").OK().Says("signed out of " + address)
		call(first, "echo", "needs a login")
		if _, text := storedLogin(bed); strings.Contains(text, "token") {
			t.Errorf("logout left %s", text)
		}
	})
}

func TestRegistryATokenGoesOnlyToItsOwnURL(t *testing.T) {
	t.Parallel()
	server, bed := mcptest.StartRemote(t), testbed.New(t)
	login(bed, "docs", "--url", server.URL+"/oauth")
	call(connect(bed, server.URL+"/oauth"), "get_headers", "authorization")
	if seen := call(connect(bed, server.URL+"/stream"), "get_headers", "host"); strings.Contains(seen, "authorization") {
		t.Errorf("another server of the same name got %s", seen)
	}
}

func TestRegistryTokensAreKeptInTheKeyring(t *testing.T) {
	testbed.Need(t, "dbus-daemon", "dbus-send", "gnome-keyring-daemon")
	mcptest.Packages(t)
	if !netlab.Enter(t) { // D-Bus wants the user to have a name
		return
	}
	server, bed := mcptest.StartRemote(t), testbed.New(t)
	bus := "unix:path=" + bed.Path("~/bus")
	bed.Setenv("DBUS_SESSION_BUS_ADDRESS", bus)
	background := func(stdin, program string, args ...string) (stop func()) {
		cmd := bed.Command(program, args...)
		cmd.Stdin = strings.NewReader(stdin)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		stop = func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		}
		t.Cleanup(stop)
		return stop
	}
	// This bus starts no service by itself.
	background("", "dbus-daemon", "--config-file", bed.Write("~/bus.conf", `<busconfig><type>session</type><listen>`+bus+`</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`))
	answers := func(request string) func() bool {
		return func() bool { return bed.Sh("dbus-send --session --print-reply "+request).Code == 0 }
	}
	testbed.Eventually(t, "the bus", answers("--dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames"))
	stopKeyring := background("password", "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets", "--control-directory", bed.Path("~/control"))
	testbed.Eventually(t, "the keyring", answers("--dest=org.freedesktop.secrets /org/freedesktop/secrets "+
		"org.freedesktop.Secret.Service.ReadAlias string:default | grep -q collection"))

	if said := login(bed, "docs", "--url", server.URL+"/oauth"); !strings.Contains(said, "in the desktop's keyring") {
		t.Fatal(said)
	}
	client := connect(bed, server.URL+"/oauth")
	server.Control("expireAccess")
	call(client, "echo", "Echo: hello")
	call(connect(bed, server.URL+"/oauth"), "echo", "Echo: hello")
	bed.Sh("grep -rlE '(access|refresh)-[0-9a-f]{8}' ~").Exits(1)

	bed.Paddock("mcp", "logout", "docs").OK()
	bed.Sh("dbus-send --session --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets " +
		"org.freedesktop.Secret.Service.SearchItems dict:string:string:application,paddock").OK().Lacks("object path")
	login(bed, "docs")
	stopKeyring()
	initialize(start(bed, server.URL+"/oauth"), `"error"`, "keyring", "`paddock mcp login docs`")
}
