package network

import (
	"crypto/tls"
	"io"
	"net"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

const password = "hunter2"

// startUpstream runs tinyproxy on port 3128, behind TLS on 3129, and returns what it has logged so far.
func startUpstream(t *testing.T, config *tls.Config) (log func() string) {
	server := testbed.New(t)
	cmd := server.Command("tinyproxy", "-d", "-c", server.Write("config",
		"Listen 127.0.0.1\nPort 3128\nBasicAuth me "+password+"\nLogFile \""+server.Path("log")+"\"\n"))
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	testbed.Eventually(t, "tinyproxy", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:3128")
		return err == nil && conn.Close() == nil
	})
	netlab.Serve(tls.NewListener(netlab.Listen(t, netlab.Address+":3129"), config), func(secured net.Conn) {
		if plain, err := net.Dial("tcp", "127.0.0.1:3128"); err == nil {
			defer plain.Close()
			go func() { _, _ = io.Copy(plain, secured) }()
			_, _ = io.Copy(secured, plain)
		}
	})
	return func() string { return server.Read("log") }
}

func TestTheUsersOwnProxy(t *testing.T) {
	testbed.Need(t, "tinyproxy")
	if !enterWithCurl(t) {
		return
	}
	site := newSite(t, sayHost)
	log := startUpstream(t, site.tls)
	site.each(t, func(t *testing.T, bed *testbed.Bed) {
		loggedBefore := len(log())
		// The wildcard would refuse this name's private address, had paddock looked it up itself.
		const fetch, rule = "curl -fsS https://" + allowed + " http://" + allowed, "*.example.test"
		// Only NODE_EXTRA_CA_CERTS is left to make paddock trust the https proxy.
		bed.Setenv("SSL_CERT_FILE", "")
		for _, proxy := range []string{"http://me:" + password + "@127.0.0.1:3128", "https://me:" + password + "@" + allowed + ":3129"} {
			bed.Setenv("HTTPS_PROXY", proxy)
			bed.Setenv("http_proxy", proxy)
			for _, prefix := range []string{"", withoutProxy} {
				bed.Sandboxed(prefix+fetch, "--domain", rule).OK().Prints(allowed + "\n" + allowed + "\n").Silent()
			}
		}
		const pry = "cat /proc/*/environ /proc/*/cmdline; curl -sv http://" + allowed + " https://" + allowed + " https://" + other
		bed.Sandboxed(pry, "--domain", allowed).Fails().Shows("HTTPS_PROXY=", allowed+"\n"+allowed+"\n").Lacks(password, "Proxy-Authorization").Says("--domain " + other)
		if logged := log()[loggedBefore:]; !strings.Contains(logged, allowed) || strings.Contains(logged, other) {
			t.Errorf("the upstream proxy logged:\n%s", logged)
		}

		bed.Setenv("HTTPS_PROXY", "http://me:wrong@127.0.0.1:3128")
		bed.Sandboxed("curl -fsS https://"+allowed, "--domain", allowed).Fails().Says("the proxy in HTTPS_PROXY").Lacks("wrong")
		bed.Setenv("NO_PROXY", ".example.test")
		bed.Sandboxed("curl -fsS https://"+allowed, "--domain", allowed).OK().Prints(allowed + "\n")
	})
}
