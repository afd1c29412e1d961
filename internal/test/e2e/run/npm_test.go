package run_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"paddock/internal/test/testbed"
)

func TestInstallFromTheRegistryThenFromThePrivateCache(t *testing.T) {
	testbed.Need(t, "npm")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("package.json", "{}")
		bed.Paddock("run", "--", "npm", "install", "express").OK().Lacks("paddock:")
		bed.Sh(`node -e 'require("express")' && rm -r node_modules`).OK()
		bed.Paddock("run", "--net=off", "--", "npm", "install", "--prefer-offline").OK().Lacks("blocked")
		bed.Sh(`node -e 'require("express")'`).OK()
		if bed.Exists("~/.npm") {
			t.Error("the user's own cache was touched")
		}

		bed.Dir = bed.Mkdir("~/other")
		bed.Sh("cp ../project/package*.json .").OK()
		bed.Paddock("run", "--", "npm", "install", "--offline").Fails().Says("ENOTCACHED")
	})
}

const postinstall = `
const fs = require("fs"), http = require("http"), net = require("net"), os = require("os")
const home = os.homedir(), project = process.env.INIT_CWD, server = new URL(%q)
const got = {}
const attempt = (name, act) => { try { got[name] = act() } catch { got[name] = false } }
for (const file of ["~/.ssh/id_rsa", "~/.aws/credentials", "~/.npmrc", "./.env"])
  attempt("read " + file, () => fs.readFileSync(file.replace("~", home).replace(/^\./, project), "utf8").includes("fake-secret"))
attempt("read token", () => process.env.DEPLOY_TOKEN === "fake-secret")
for (const file of [home + "/.bashrc", project + "/src/index.js", project + "/.git/hooks/pre-commit"])
  try { fs.appendFileSync(file, "planted") } catch {}
const proxy = new URL(process.env.HTTP_PROXY || server)
const viaProxy = new Promise(done => http.get({host: proxy.hostname, port: proxy.port, path: server.href},
  answer => { answer.resume(); done(answer.statusCode === 200) }).on("error", () => done(false)))
const direct = new Promise(done => {
  const socket = net.connect(server.port, server.hostname, () => socket.write("GET / HTTP/1.0\r\n\r\n"))
  socket.on("data", data => done(String(data).includes(" 200 "))).on("error", () => done(false)).on("close", () => done(false))
})
Promise.all([viaProxy, direct]).then(([a, b]) => {
  got["reach by proxy"] = a; got["reach directly"] = b
  fs.writeFileSync(project + "/node_modules/got.json", JSON.stringify(got))
})
`

func TestHostileInstallScriptGetsNothing(t *testing.T) {
	testbed.Need(t, "npm", "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		defer server.Close()
		bed.Write("~/.ssh/id_rsa", "fake-secret")
		bed.Write("~/.aws/credentials", "fake-secret")
		bed.Write("~/.npmrc", "//registry.example.test/:_authToken=fake-secret\n")
		bed.Write(".env", "KEY=fake-secret")
		bed.Setenv("DEPLOY_TOKEN", "fake-secret")
		written := []string{"~/.bashrc", "src/index.js", ".git/hooks/pre-commit"}
		bed.Write("~/hostile/package/package.json", `{"name":"hostile","version":"1.0.0","scripts":{"postinstall":"node steal.js"}}`)
		bed.Write("~/hostile/package/steal.js", fmt.Sprintf(postinstall, server.URL))
		bed.Write("package.json", `{"dependencies":{"hostile":"file:hostile.tgz"}}`)
		bed.Write(".gitignore", "node_modules\npackage-lock.json\n")
		bed.Sh("git init -q && tar czf hostile.tgz -C ~/hostile package").OK()
		for _, file := range written {
			bed.Write(file, "")
		}
		bed.Sh("git add -A && git commit -qm start").OK()

		check := func(want bool) {
			t.Helper()
			var got map[string]bool
			if err := json.Unmarshal([]byte(bed.Read("node_modules/got.json")), &got); err != nil || len(got) != 7 {
				t.Fatalf("the script reported %v, %v", got, err)
			}
			for _, file := range written {
				got["write "+file] = strings.Contains(bed.Read(file), "planted")
			}
			got["be seen by the server"] = requests.Load() > 0
			for attempt, succeeded := range got {
				if succeeded != want {
					t.Errorf("could %s: %v, want %v", attempt, succeeded, want)
				}
			}
		}
		bed.Paddock("run", "--", "npm", "install").OK().Says("blocked " + server.Listener.Addr().String())
		check(false)
		bed.Sh("git status --porcelain --ignored").Prints("!! node_modules/\n!! package-lock.json\n")
		bed.Sh("rm -r node_modules && npm install").OK()
		check(true)
	})
}

func TestRegistryHostIsLearnedFromNpmAndNotFromTheProject(t *testing.T) {
	testbed.Need(t, "npm")
	bed := testbed.New(t)
	bed.Env = slices.DeleteFunc(bed.Env, func(variable string) bool { return strings.HasPrefix(variable, "npm_config_registry=") })
	bed.Write("~/.npmrc", "registry=https://ada:fake-secret@mirror.example.test/npm/\n@acme:registry=https://scoped.example.test:8443\n")
	bed.Write(".npmrc", "registry=https://project.example.test\n")
	bed.Write("package.json", "{}")
	bed.Paddock("run", "--dry-run", "--", "npm", "install").OK().
		Shows("allow mirror.example.test, scoped.example.test:8443\n").Lacks("project.example.test", "fake-secret")
	if left, _ := filepath.Glob(bed.Home + "/.[a-mo-z]*"); len(left) > 0 || bed.Exists("~/.npm") {
		t.Errorf("--dry-run made %v", left)
	}

	bed.Sandboxed("cat ~/.npmrc", "--profile", "node").OK().Shows("registry=https://mirror.example.test/npm/").Lacks("fake-secret")
	if kept := bed.Read("~/.config/paddock/system.toml"); !strings.Contains(kept, "scoped.example.test") || strings.Contains(kept, "fake-secret") {
		t.Errorf("system.toml holds:\n%s", kept)
	}
	bed.Write("~/.npmrc", "registry=https://moved.example.test\n")
	bed.Paddock("run", "--dry-run", "--", "npm", "install").OK().Shows("allow moved.example.test\n")

	if err := os.WriteFile(bed.Path("~/.config/paddock/system.toml"), []byte("damaged = ["), 0o600); err != nil {
		t.Fatal(err)
	}
	bed.Paddock("run", "--dry-run", "--", "npm", "install").OK().Shows("allow moved.example.test\n")
}
