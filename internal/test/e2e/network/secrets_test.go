package network

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

const (
	token    = "real-3f9a1c77e0b24d58"
	secret   = "API_TOKEN@" + allowed
	curlAuth = `curl -sS -H "Authorization: Bearer $API_TOKEN" `
)

func sayIfLoggedIn(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/echo" {
		_ = request.Header.Write(w)
	}
	fmt.Fprintln(w, request.Header.Get("Authorization") == "Bearer "+token)
}

func TestEachClientUsesASecretAtItsHostAlone(t *testing.T) {
	testbed.Need(t, "curl", "node", "python3", "go", "javac", "keytool")
	if !netlab.Enter(t) {
		return
	}
	site, bed := newSite(t, sayIfLoggedIn), testbed.New(t)
	// The company's CA is in one variable, and in Java's store.
	company := bed.Write("~/company.pem", site.bundle)
	bed.Setenv("NODE_EXTRA_CA_CERTS", company)
	bed.Setenv("API_TOKEN", token)
	if output, err := exec.Command("go", "build", "-o", bed.Path("login"), "testdata/login.go").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	source, err := os.ReadFile("testdata/Login.java")
	check(t, err)
	bed.Write("Login.java", string(source))
	bed.Write("~/jdk/lib/security/.keep", "")
	bed.Sh("keytool -importcert -noprompt -storetype JKS -storepass changeit -file ~/company.pem -keystore ~/jdk/lib/security/cacerts").OK()

	both := fmt.Sprintf(" https://%s/ https://%s/", allowed, other)
	for name, client := range map[string]string{
		"curl":         curlAuth + both,
		"curl, direct": withoutProxy + curlAuth + both,
		"Go":           "./login" + both,
		"Node":         `node -e 'for (const u of process.argv.slice(1)) process.stdout.write(await (await fetch(u, {headers: {authorization: "Bearer " + process.env.API_TOKEN}})).text())' --input-type=module` + both,
		"Python":       `python3 -c 'import os, sys, urllib.request as r; [print(r.urlopen(r.Request(u, headers={"Authorization": "Bearer " + os.environ["API_TOKEN"]})).read().decode(), end="") for u in sys.argv[1:]]'` + both,
	} {
		t.Log(name)
		bed.Sandboxed(client, "--secret", secret, "--domain", other).OK().Prints("true\nfalse\n").Silent()
	}
	bed.Sandboxed("java -XX:TieredStopAtLevel=1 Login.java https://"+allowed, "--secret", secret).OK().Prints("true\n").Silent()
	bed.Setenv("JAVA_HOME", bed.Path("~/jdk"))
	bed.Sandboxed("keytool -list -v -storepass changeit -keystore $JAVA_HOME/lib/security/cacerts", "--secret", secret).OK().
		Shows("CN=test network", "CN=paddock sandbox CA")
}

func TestASecretIsNowhereInside(t *testing.T) {
	testbed.Need(t, "curl", "node")
	if !netlab.Enter(t) {
		return
	}
	newSite(t, sayIfLoggedIn).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Setenv("API_TOKEN", token+"\r\n")
		bed.Setenv("SAME_TOKEN", token)
		url := "https://" + allowed
		look := "cat /proc/*/environ /run/paddock/*.pem 2>/dev/null; " + strings.Replace(curlAuth, "API_", "SAME_", 1) + url + "/echo"
		bed.Sandboxed(look, "--domain", allowed, "--env", "SAME_TOKEN").OK().Shows("Bearer "+token, "true")
		bed.Sandboxed(look, "--secret", secret, "--env", "API_TOKEN", "--env", "SAME_TOKEN").OK().
			Shows("API_TOKEN=paddock-secret-", "Bearer ****", "true").Lacks(token, "PRIVATE KEY")
		run := func(script string) testbed.Result { return bed.Sandboxed(script, "--secret", secret).Lacks(token) }
		run(curlAuth + "http://" + allowed).Says("only to https://")
		run("curl -s "+url+"/?key=$API_TOKEN").Says("API_TOKEN is in the URL", "--env API_TOKEN")
		run("curl -s -A $API_TOKEN " + url).Says("User-Agent")
		run("curl -s --cacert /etc/ssl/certs/ca-certificates.crt "+url).Fails().Says("paddock's certificate for "+allowed, "--env API_TOKEN")
		run(`NODE_EXTRA_CA_CERTS= node -e 'fetch("`+url+`")'`).Fails().Says("paddock's certificate for "+allowed, "--env API_TOKEN")
		run(`node -e 'require("tls").connect({host: "` + allowed + `", servername: "` + allowed + `", port: 443}, function () { this.end(); this.resume() })'`).OK().Silent()
		bed.Sh("grep -r " + token + " ~").Exits(1)

		bed.Sh("env -u SSL_CERT_FILE -u CURL_CA_BUNDLE -u NODE_EXTRA_CA_CERTS -u GIT_SSL_CAINFO paddock run --secret "+secret+" -- curl -fsS "+url).
			Fails().Says("its certificate is not valid", "unknown authority", "NODE_EXTRA_CA_CERTS")
	})
}

func TestGitLogsInWithASecret(t *testing.T) {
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
	newSite(t, func(w http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != token {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, request)
	}).each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Setenv("API_TOKEN", token)
		bed.Sandboxed(clone("https://me:$API_TOKEN@"+allowed+"/repository"), "--secret", secret).OK().Prints("cloned\n")
		bed.Sandboxed(clone("https://me:$API_TOKEN@"+other+"/repository"), "--secret", secret, "--domain", other).Fails().Says("Authentication failed")
	})
}

func TestRequestRulesAndSecretsInEveryCommand(t *testing.T) {
	testbed.Need(t, "curl")
	if !netlab.Enter(t) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(t, "127.0.0.1:4000"), sayIfLoggedIn)
	newSite(t, sayIfLoggedIn).each(t, func(t *testing.T, bed *testbed.Bed) {
		url := "https://" + allowed
		file := fmt.Sprintf("[env]\nsecrets = [%q]\n[network]\n", secret)
		bed.Write("paddock.toml", file+fmt.Sprintf("requests = ['get, head %s/v1/**']\n", url))
		bed.Sandboxed("true").Exits(125).Says("connect to "+allowed+", and have your variable API_TOKEN sent there", "GET,HEAD "+url+"/v1/**")
		bed.Paddock("trust", "--yes").OK()
		bed.Sandboxed("true").Exits(125).Says("API_TOKEN, which is not set")
		bed.Paddock("lock", "update").OK()

		bed.Setenv("API_TOKEN", token)
		bed.Sandboxed(curlAuth+url+"/v1/a", "--locked").OK().Prints("true\n")
		bed.Paddock("list").OK().Shows(allowed+": gets API_TOKEN", "GET,HEAD "+url+"/v1/**").Lacks(token)
		bed.Paddock("run", "--dry-run", "--", "true").OK().Shows("# inspected: "+allowed+": gets API_TOKEN").Lacks(token, "BEGIN CERT")
		post := curlAuth + "-f -d x " + url + "/v1/a"
		bed.Sandboxed(post).Fails().Says("--request 'POST " + url + "/v1/a'")
		bed.Sandboxed(curlAuth + "-f --path-as-is " + url + "/v1/../admin").Fails()
		bed.Paddock("allow", "--request", "POST "+url+"/v1/a", "--secret", "API_TOKEN@http://localhost:4000").OK()
		bed.Sandboxed(post + "; " + curlAuth + "localhost:4000").OK().Prints("true\ntrue\n")
		bed.Sandboxed("true", "--net=full").Exits(125).Says("need paddock's proxy")
		bed.Sandboxed("true", "--secret", token+"@"+other).Exits(125).Lacks(token)

		// A command must not be able to lift the limit by deleting it.
		bed.Write("paddock.toml", file)
		bed.Sandboxed("true").Exits(125).Says("not trusted")
	})
}
