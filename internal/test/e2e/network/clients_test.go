package network

import (
	"fmt"
	"net"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

const withoutProxy = "unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY; "

// reachesOnlyTheAllowedName runs a client that prints the body of each URL in "$@", or "failed".
func reachesOnlyTheAllowedName(t *testing.T, program, source, client string) {
	testbed.Need(t, program)
	if !netlab.Enter(t) {
		return
	}
	newSite(t, sayHost).each(t, func(t *testing.T, bed *testbed.Bed) {
		if source != "" {
			content, err := os.ReadFile("testdata/" + source)
			check(t, err)
			bed.Write(source, string(content))
		}
		script := fmt.Sprintf("set -- https://%s/ http://%[1]s/ https://%s/ http://%[2]s/; %s", allowed, other, client)
		reached := strings.Repeat(allowed+"\n", 2)
		bed.Sh(script).OK().Prints(reached + strings.Repeat(other+"\n", 2))
		bed.Sandboxed(script, "--domain", allowed).OK().Prints(reached + "failed\nfailed\n").Says("--domain " + other)
	})
}

const curlEach = `for url; do curl -fsS "$url" || echo failed; done`

func TestCurl(t *testing.T) { reachesOnlyTheAllowedName(t, "curl", "", curlEach) }

func TestCurlWithoutTheProxy(t *testing.T) {
	reachesOnlyTheAllowedName(t, "curl", "", withoutProxy+curlEach)
}

func TestNodeFetch(t *testing.T) {
	reachesOnlyTheAllowedName(t, "node", "fetch.mjs", `node fetch.mjs "$@"`)
}

func TestPython(t *testing.T) {
	reachesOnlyTheAllowedName(t, "python3", "fetch.py", `python3 fetch.py "$@"`)
}

func TestPythonWithoutTheProxy(t *testing.T) {
	reachesOnlyTheAllowedName(t, "python3", "fetch.py", withoutProxy+`python3 fetch.py "$@"`)
}

func TestJava(t *testing.T) {
	reachesOnlyTheAllowedName(t, "javac", "Fetch.java", `java -XX:TieredStopAtLevel=1 Fetch.java "$@"`)
}

// gitServer makes a repository, and returns the bed of the user who serves it.
func gitServer(t *testing.T) *testbed.Bed {
	server := testbed.New(t)
	server.Write("repository/file", "cloned\n")
	server.Sh("cd repository && git init -q && git add file && git commit -qm first").OK()
	return server
}

func clone(url string) string {
	return `cd "$(mktemp -d -p .)" && git clone -q ` + url + " . && cat file"
}

func TestGitOverHTTPS(t *testing.T) {
	testbed.Need(t, "git")
	if !netlab.Enter(t) {
		return
	}
	git, _ := exec.LookPath("git")
	server := gitServer(t)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + server.Project, "GIT_HTTP_EXPORT_ALL=1",
		"GIT_CONFIG_GLOBAL=" + server.Write("~/config", "[safe]\ndirectory = *\n"),
	}}
	newSite(t, backend.ServeHTTP).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sh(clone("https://" + other + "/repository")).OK().Prints("cloned\n")
		for _, prefix := range []string{"", withoutProxy} {
			bed.Sandboxed(prefix+clone("https://"+allowed+"/repository"), "--domain", allowed).OK().Prints("cloned\n")
			bed.Sandboxed(prefix+clone("https://"+other+"/repository"), "--domain", allowed).Fails().Says("--domain " + other)
		}
	})
}

func TestGitOverSSH(t *testing.T) {
	const sshd = "/usr/sbin/sshd"
	testbed.Need(t, "git", "ssh", "ssh-keygen", sshd)
	if !netlab.Enter(t) {
		return
	}
	server := gitServer(t)
	server.Sh("ssh-keygen -q -t ed25519 -N '' -f host && ssh-keygen -q -t ed25519 -N '' -f user").OK()
	config := server.Write("sshd_config", fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\n", server.Project))
	netlab.Serve(netlab.Listen(t, netlab.Address+":22"), func(conn net.Conn) {
		if socket, err := conn.(*net.TCPConn).File(); err == nil {
			defer socket.Close()
			cmd := server.Command(sshd, "-i", "-f", config)
			cmd.Stdin, cmd.Stdout = socket, socket
			_ = cmd.Run()
		}
	})
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		check(t, os.Chmod(bed.Write("key", server.Read("user")), 0o600))
		bed.Write("known_hosts", "* "+server.Read("host.pub"))
		remote := func(host string) string { return netlab.Account + "@" + host + ":" + server.Path("repository") }
		script := func(host, options string) string {
			return `export GIT_SSH_COMMAND="ssh ` + options + ` -i $PWD/key -o UserKnownHostsFile=$PWD/known_hosts"; ` + clone(remote(host))
		}
		bed.Sh(script(other, "-F none")).OK().Prints("cloned\n")
		bed.Sandboxed(script(allowed, ""), "--domain", remote(allowed)).OK().Prints("cloned\n")
		bed.Sandboxed(script(other, ""), "--domain", allowed+":22").Fails().Says("--domain " + other)
		bed.Sandboxed(script(allowed, ""), "--domain", allowed).Fails().Says("--domain " + allowed + ":22")
	})
}
