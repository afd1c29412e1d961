package tools

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// serveTLS starts a server whose certificate trustTestServers makes a bed trust.
func serveTLS(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

// trustTestServers writes the CA bundle that a company would hand out, and returns its path.
func trustTestServers(bed *testbed.Bed, server *httptest.Server) string {
	return bed.Write("~/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
}

// forwardTo returns a handler that passes requests on to a plain HTTP server.
func forwardTo(t *testing.T, address string) http.HandlerFunc {
	target, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: target.Host})
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}}
	return proxy.ServeHTTP
}

// behindLogin puts TLS and a login in front of a local index, and has the bed trust it. It returns the new URL.
func behindLogin(t *testing.T, bed *testbed.Bed, index string) string {
	forward := forwardTo(t, index)
	server := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != token && r.Header.Get("Authorization") != token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward(w, r)
	})
	bed.Setenv("SSL_CERT_FILE", trustTestServers(bed, server))
	address, _ := url.Parse(index)
	return server.URL + address.Path
}

// verdaccio is a real npm registry, behind TLS, that serves only those who have logged in.
type verdaccio struct {
	*httptest.Server
	t    *testing.T
	host string
}

func startVerdaccio(t *testing.T) verdaccio {
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", freePort(t))
	const config = `{storage: storage, auth: {htpasswd: {file: htpasswd}}, web: {enable: false}, log: {level: fatal},
 packages: {"**": {access: $authenticated, publish: $authenticated}}}`
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	process := exec.Command(fromNpm(t, "verdaccio@6.1.6")+"/verdaccio", "--config", dir+"/config.yaml", "--listen", address)
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Process.Kill(); _ = process.Wait() })
	forward := forwardTo(t, "http://"+address)
	server := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		// Verdaccio would pass an audit on to the public registry.
		if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/advisories/bulk") && r.Header.Get("Authorization") != "" {
			fmt.Fprint(w, `{"@acme/private": [{"id": 1, "title": "a made-up flaw", "severity": "low", "vulnerable_versions": "<1.1.0"}]}`)
			return
		}
		forward(w, r)
	})
	v := verdaccio{server, t, server.Listener.Addr().String()}
	testbed.Eventually(t, "Verdaccio", func() bool { status, _ := v.ask("GET", "/-/ping", "", ""); return status == http.StatusOK })
	return v
}

func (v verdaccio) ask(method, path, token, body string) (status int, reply []byte) {
	request, _ := http.NewRequest(method, v.URL+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := v.Client().Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	reply, _ = io.ReadAll(response.Body)
	return response.StatusCode, reply
}

// signUp makes a user, and returns their token.
func (v verdaccio) signUp(name string) string {
	var reply struct{ Token string }
	_, text := v.ask("PUT", "/-/user/org.couchdb.user:"+name, "", fmt.Sprintf(`{"name": %q, "password": "made-up"}`, name))
	if json.Unmarshal(text, &reply) != nil || reply.Token == "" {
		v.t.Fatalf("cannot sign up: %s", text)
	}
	return reply.Token
}

// has reports whether a package has been published.
func (v verdaccio) has(name, token string) bool {
	status, _ := v.ask("GET", "/"+name, token, "")
	return status == http.StatusOK
}

// use makes this the bed's only npm registry, with no login yet.
func (v verdaccio) use(bed *testbed.Bed) {
	bed.Setenv("npm_config_registry", v.URL)
	bed.Setenv("NODE_EXTRA_CA_CERTS", trustTestServers(bed, v.Server))
	bed.Setenv("npm_config_cafile", bed.Path("~/ca.pem"))
	bed.Setenv("npm_config_fetch_retries", "0")
}

// login returns the line of an npmrc that holds a token.
func (v verdaccio) login(token string) string { return "//" + v.host + "/:_authToken=" + token + "\n" }
