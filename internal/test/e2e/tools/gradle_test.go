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

// installGradle returns a directory with Gradle in env/bin, and a project with its wrapper in app.
func installGradle(bed *testbed.Bed) string {
	testbed.Need(bed.T, "micromamba")
	needs(bed, "command -v java", "java")
	return testbed.Installed(bed.T, `micromamba create -y -q -p "$PWD/env" -c conda-forge --no-deps gradle; mkdir -p app; cd app; touch settings.gradle
		../env/bin/gradle -g ../home -q --offline --no-daemon wrapper --no-validate-url`)
}

// Gradle takes long to start, so this runs for one user only.
func TestGradleFromRegistryBuildsWithTheUsersMirror(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	prependPath(bed, installGradle(bed)+"/env/bin")
	var jar bytes.Buffer
	zip.NewWriter(&jar).Close()
	mirror := serve(t, map[string]string{
		"/test/lib/1/lib-1.pom": "<project><groupId>test</groupId><artifactId>lib</artifactId><version>1</version></project>",
		"/test/lib/1/lib-1.jar": jar.String(),
	})
	bed.Write("~/.gradle/init.d/mirror.gradle", "allprojects { repositories { maven { url = '"+mirror+"' } } }\n")
	bed.Write("~/.gradle/gradle.properties", "greeting=hello\nsigning.password="+token+"\n")
	bed.Setenv("GRADLE_OPTS", "-Dorg.gradle.project.who=ann")
	keepsOut(bed, "--profile", "java")

	bed.Write("settings.gradle", "")
	bed.Write("build.gradle", "plugins { id 'java' }\ndependencies { implementation 'test:lib:1' }\nprintln \"$greeting $who\"\n")
	bed.Write("src/main/java/App.java", "class App {}\n")
	run(bed, "gradle jar").OK().Shows("hello ann").Lacks("paddock:")
	bed.Sh("test -e build/classes/java/main/App.class && test ! -e ~/.gradle/caches").OK()
}

func TestGradlesWrapperFromRegistryFollowsItsRedirects(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Sh("cp -r " + installGradle(bed) + "/app/gradle* .").OK()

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
