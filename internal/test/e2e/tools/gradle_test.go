package tools

import (
	"archive/zip"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// standInForTheWeb is an upstream proxy that answers for the named sites itself, so that none of them is reached.
func standInForTheWeb(t *testing.T, bed *testbed.Bed, handler http.HandlerFunc, sites ...string) {
	config, bundle := netlab.Certificate(t, sites...)
	listener := netlab.Listen(t, "127.0.0.1:0")
	netlab.ServeHTTP(tls.NewListener(listener, config), handler)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
	t.Cleanup(proxy.Close)
	bed.Setenv("HTTPS_PROXY", proxy.URL)
	bed.Setenv("SSL_CERT_FILE", bed.Write("~/ca.pem", bundle))
}

func TestGradlesWrapperFromRegistryFollowsItsRedirects(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	testbed.Need(t, "micromamba")
	needs(bed, "command -v java", "java")
	wrapper := testbed.Installed(t, `micromamba create -y -q -p "$PWD/env" -c conda-forge --no-deps gradle; mkdir -p app; cd app; touch settings.gradle
		../env/bin/gradle -g ../home -q --offline --no-daemon wrapper --no-validate-url`)
	bed.Sh("cp -r " + wrapper + "/app/gradle* .").OK()

	var distribution bytes.Buffer
	archive := zip.NewWriter(&distribution)
	for _, name := range []string{"gradle-0/", "gradle-0/lib/"} {
		_, _ = archive.Create(name)
	}
	archive.Close()
	const assets = "release-assets.githubusercontent.com"
	standInForTheWeb(t, bed, func(w http.ResponseWriter, r *http.Request) {
		if next := map[string]string{"services.gradle.org": "github.com", "github.com": assets}[r.Host]; next != "" {
			http.Redirect(w, r, "https://"+next+"/gradle.zip?signature=a%2Bb", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, distribution.String())
	}, "services.gradle.org", "github.com", assets)

	run(bed, "./gradlew --version").Shows("100%").Lacks("blocked") // it then finds no Gradle in the made-up archive
	bed.Sh("ls -d ~/.cache/paddock/projects/*/gradle/wrapper/dists/*/*/gradle-0/lib").OK()
	bed.Sandboxed("curl -s https://github.com/gradle.zip", "--profile", "java").Fails().Says("blocked github.com")
}
