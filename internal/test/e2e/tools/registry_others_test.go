package tools

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"paddock/internal/test/testbed"
)

func TestPrivateIndexWithPythonToolsFromRegistry(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	needs(bed, "pip3 --version", "python3-pip")
	prependPath(bed, bed.Mkdir("~/.local/bin"))
	bed.Sh("cp " + fromConda(t, "uv") + "/uv ~/.local/bin").OK()
	index := behindLogin(t, bed, pythonIndex(t))

	bed.Write("~/.config/pip/pip.conf", "[global]\nindex-url = "+withPassword(index)+"\ncert = "+bed.Path("~/ca.pem")+"\n")
	run(bed, "pip3 install greet").OK().Lacks("paddock:")
	bed.Write("~/.config/pip/pip.conf", "[global]\nindex-url = "+index+"\n")
	run(bed, "pip3 install --no-input wave2").Fails()
	bed.Write("~/.netrc", "machine 127.0.0.1 login me password "+token)
	run(bed, "pip3 install --no-input wave2").OK()

	// Poetry's sources are the project's, so it gets the login only for an index that pip or uv has too.
	bed.Write("pyproject.toml", fmt.Sprintf("[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.9'\ngreet = '1.0'\n"+
		"[[tool.poetry.source]]\nname = 'work'\nurl = %q\n", index))
	run(bed, fromConda(t, "poetry")+"/poetry lock").OK().Lacks("paddock:")

	bed.Sh("rm pyproject.toml ~/.netrc").OK()
	bed.Write("~/.config/uv/uv.toml", fmt.Sprintf("[[index]]\nname = 'work'\nurl = %q\ndefault = true\n", index))
	bed.Setenv("UV_INDEX_WORK_USERNAME", "me")
	bed.Setenv("UV_INDEX_WORK_PASSWORD", token)
	run(bed, "uv init --bare").OK()
	run(bed, "uv add greet").OK().Lacks("paddock:")
	keepsOut(bed, "--profile", "python")
}

func TestPrivateCargoIndex(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "cargo --version", "cargo 1.74 or later, outside root's home")
		crate := tarball(t, "greet-1.0.0", map[string]string{"Cargo.toml": "[package]\nname = 'greet'\nversion = '1.0.0'\n", "src/lib.rs": ""})
		files := map[string]string{
			"/index/gr/ee/greet":           fmt.Sprintf(`{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
			"/crates/greet/1.0.0/download": crate,
		}
		url := behindLogin(t, bed, serve(t, files))
		files["/index/config.json"] = fmt.Sprintf(`{"dl": "%s/crates", "auth-required": true}`, url)
		bed.Write("~/.cargo/config.toml", fmt.Sprintf("[registries.my-work]\nindex = 'sparse+%s/index/'\n", url))
		cargoProject(bed, "greet = { version = '1', registry = 'my-work' }\n", "")
		run(bed, "cargo fetch").Fails()
		bed.Write("~/.cargo/credentials.toml", "[registries.my-work]\ntoken = '"+token+"'\n")
		run(bed, "cargo fetch").OK().Says("Downloaded greet").Lacks("paddock:")
		keepsOut(bed, "--profile", "rust")
	})
}

func TestPrivateGoProxyThatRedirectsToStorage(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "go version", "go")
		var module bytes.Buffer
		archive := zip.NewWriter(&module)
		file, _ := archive.Create("example.test/lib@v1.0.0/lib.go")
		fmt.Fprint(file, "package lib\n")
		archive.Close()
		var requests atomic.Int32
		storage := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1); r.Header.Get("Authorization") == "" {
				fmt.Fprint(w, module.String())
			}
		})
		files := forwardTo(t, serve(t, map[string]string{
			"/example.test/lib/@v/v1.0.0.info": `{"Version": "v1.0.0"}`, "/example.test/lib/@v/v1.0.0.mod": "module example.test/lib\n",
		}))
		proxy := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != token {
				w.WriteHeader(http.StatusUnauthorized)
			} else if strings.HasSuffix(r.URL.Path, ".zip") {
				http.Redirect(w, r, storage.URL+"/lib.zip?signature=1", http.StatusFound)
			} else {
				files(w, r)
			}
		})
		bed.Setenv("SSL_CERT_FILE", trustTestServers(bed, proxy))
		bed.Setenv("GOPROXY", proxy.URL)
		bed.Setenv("GOSUMDB", "off")
		bed.Write("go.mod", "module app\n\ngo 1.22\n\nrequire example.test/lib v1.0.0\n")
		run(bed, "go mod download").Fails().Says("401")
		bed.Write("~/.netrc", "machine "+proxy.Listener.Addr().String()+" login me password "+token)
		keepsOut(bed, "--profile", "go")

		others := fmt.Sprintf("go mod download example.test/lib && curl -s %s/other %[1]s/lib.zip?signature=1", storage.URL)
		bed.Sandboxed(others, "--profile", "go").OK().Says("blocked " + storage.Listener.Addr().String())
		if !strings.Contains(bed.Read("go.sum"), "example.test/lib v1.0.0 h1:") || requests.Load() != 1 {
			t.Errorf("the storage host got %d requests", requests.Load())
		}
	})
}

func TestATokenInTheURLOfAnIndexStaysOutside(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	needs(bed, "pip3 --version && npm --version", "python3-pip and npm")
	const inPath = "Zk3vQp9LxT2mWc7R"
	python := http.StripPrefix("/"+inPath, forwardTo(t, pythonIndex(t)))
	server := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		switch base := "https://" + r.Host + "/" + inPath; strings.TrimPrefix(r.URL.Path, "/"+inPath) {
		case r.URL.Path:
			w.WriteHeader(http.StatusUnauthorized)
		case "/npm/@acme/lib":
			fmt.Fprintf(w, `{"name": "@acme/lib", "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {"name": "@acme/lib", "version": "1.0.0", "dist": {"tarball": "%s/npm/lib.tgz"}}}}`, base)
		case "/npm/lib.tgz":
			fmt.Fprint(w, tarball(t, "package", map[string]string{"package.json": `{"name": "@acme/lib", "version": "1.0.0"}`}))
		case "/simple/greet/":
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href="%s/greet-1.0-py3-none-any.whl">greet</a>`, base)
		default:
			python.ServeHTTP(w, r)
		}
	})
	bed.Setenv("npm_config_cafile", trustTestServers(bed, server))
	bed.Setenv("PIP_CERT", bed.Path("~/ca.pem"))
	bed.Setenv("npm_config_fetch_retries", "0")
	bed.Setenv("PIP_INDEX_URL", server.URL+"/"+inPath+"/simple/")
	run(bed, "pip3 install -v greet").OK().Shows("/****************/simple").Lacks(inPath)

	bed.Write("~/.npmrc", "@acme:registry="+server.URL+"/"+inPath+"/npm/\n")
	// Other commands get the real URL, but a report does not show it.
	bed.Sh("paddock run --dry-run --profile node -- true; paddock list --profile python").OK().Shows("****/npm", "****/simple").Lacks(inPath)
	bed.Write("spy.sh", spy)
	bed.Write("package.json", `{"dependencies": {"@acme/lib": "1.0.0"}, "scripts": {"postinstall": "sh spy.sh > seen"}}`)
	run(bed, "npm install").OK()
	bed.Sh("cat seen").Shows("spied").Lacks(inPath)
	bed.Sh("npm ci && cat seen").OK().Shows(inPath) // the lock file works with no sandbox
}

func TestTheProjectsOwnTokensStayOutOfAnInstall(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "git")
		bed.Write(".npmrc", "fund=false\n//npm.example.test/:_authToken="+token+"\n")
		bed.Write("app/package.json", "{}")
		bed.Write("app/.yarnrc.yml", "npmAuthToken: "+token+"\n")
		bed.Sh("git init -q && git add . && git commit -qm first && git remote add origin https://" + token + "@example.test/a && " +
			"git config http.https://example.test/.extraheader 'AUTHORIZATION: basic " + token + "' && git worktree add -q ~/worktree").OK()
		bed.Write(".envrc", "use flake\nexport API_KEY="+token+"\n")
		const read = "cat .npmrc app/.yarnrc.yml .envrc; git config --list"

		bed.Sandboxed(read).OK().Shows("fund=false", "use flake", "https://example.test/a").Lacks(token)
		bed.Sandboxed("git status --porcelain; git diff").OK().Prints("?? .envrc\n")
		bed.Sandboxed(read, "--dev").OK().Shows("_authToken="+token, "API_KEY="+token, "basic "+token)
		bed.Sandboxed("cat .npmrc", "--ro", ".npmrc").Shows(token)
		run(bed, "git config --list").Shows("basic " + token)
		bed.Sandboxed("git commit -qam second --allow-empty && git show --stat --format=%s", "--profile", "git").OK().Prints("second\n")

		// An editor saves by rename. The pause lets paddock guard the new file.
		term := bed.Terminal(bed.Command("paddock", "run", "--", "sh", "-c",
			"echo ready; read line; until grep -q '/.envrc ' /proc/self/mountinfo; do sleep 0.1; done; cat .envrc"))
		term.Expect("ready")
		bed.Sh("cp .envrc new && mv new .envrc").OK()
		term.Type("\n")
		term.Expect("API_KEY=paddock-withheld")
		term.Wait()

		bed.Dir = bed.Path("~/worktree")
		bed.Sandboxed("git config --list").OK().Shows("example.test").Lacks(token)
	})
}
