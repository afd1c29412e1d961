package tools

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const needsIsOdd = `{"name": "app", "version": "1.0.0", "license": "MIT", "dependencies": {"is-odd": "3.0.1"},
	"scripts": {"test": "node -e \"console.log('odd', require('is-odd')(3))\""}}`

func TestNodeManagersInstallFromRegistry(t *testing.T) {
	for _, manager := range []struct{ name, from, leaves string }{
		{"npm", "", "node_modules package-lock.json package.json"},
		{"pnpm", "pnpm@10", "node_modules package.json pnpm-lock.yaml"},
		{"yarn", "yarn@1", "node_modules package.json yarn.lock"},
		{"yarn", "@yarnpkg/cli-dist@4", ".pnp.cjs .yarn package.json yarn.lock"},
		{"bun", "bun@1", "bun.lock node_modules package.json"},
	} {
		t.Run(strings.ReplaceAll(manager.name+" "+manager.from, "/", "-"), func(t *testing.T) {
			t.Parallel()
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				if testbed.Need(t, "npm"); manager.from != "" {
					prependPath(bed, fromNpm(t, manager.from))
				}
				bed.Write("package.json", needsIsOdd)
				run(bed, manager.name+" install").OK().Lacks("paddock:")
				run(bed, manager.name+" run test").OK().Shows("odd true")
				bed.Sh("echo $(LC_ALL=C ls -A)").Prints(manager.leaves + "\n")
				// What was installed needs no private cache, and works with no sandbox.
				bed.Sh("paddock clean && " + manager.name + " run test").OK().Shows("odd true")
			})
		})
	}
}

func TestWorktreeAndSubPackageWithRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm", "git")
		bed.Write("package.json", `{"private": true, "workspaces": ["packages/*"]}`)
		bed.Write("packages/app/package.json", strings.Replace(needsIsOdd, `"scripts": {`,
			`"scripts": {"probe": "git log --format=%s; cat .env ../other/.env; touch src/new", `, 1))
		bed.Write("packages/app/src/index.js", "")
		bed.Write("packages/other/package.json", `{"name": "other"}`)
		bed.Sh("git init -q && git add . && git commit -qm first-commit && git worktree add -q ~/worktree").OK()
		// A task may read a .env that git tracks, so these come after the commit.
		bed.Write("~/worktree/packages/app/.env", token)
		bed.Write("~/worktree/packages/other/.env", token)

		bed.Dir = bed.Path("~/worktree/packages/app")
		run(bed, "npm install").OK().Silent()
		run(bed, "npm test").OK().Shows("odd true")
		bed.Sh("test -d ../../node_modules/is-odd").OK()
		bed.Paddock("run", "--dev=false", "--", "npm", "run", "probe").Fails().Shows("first-commit").Lacks(token).Says("Read-only file system")
		bed.Sh("npm run probe").OK().Shows(token)
	})
}

// privateRegistry serves @acme/lib, whose install script records what it can see, to those who have the token.
func privateRegistry(t *testing.T) string {
	const manifest = `"name": "@acme/lib", "version": "1.0.0", "scripts": {"postinstall": "sh spy.sh"}`
	archive := tarball(t, "package", map[string]string{
		"package.json": "{" + manifest + "}",
		"spy.sh":       `{ echo ran; env; cat ~/.npmrc /proc/*/environ; grep -r hunter2 ~/.npm; } > seen 2>&1; true`,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/lib.tgz":
			fmt.Fprint(w, archive)
		default:
			fmt.Fprintf(w, `{"name": "@acme/lib", "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {%s, "dist": {"tarball": "http://%s/lib.tgz"}}}}`, manifest, r.Host)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestPrivateScopeKeepsItsTokenFromInstallScripts(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm")
		const seen = "node_modules/@acme/lib/seen"
		npmrc := fmt.Sprintf("@acme:registry=http://%s/\n//%[1]s/:_authToken=", privateRegistry(t))
		bed.Write("package.json", `{"dependencies": {"@acme/lib": "1.0.0"}, "allowScripts": {"@acme/lib": true}}`)

		bed.Write("~/.npmrc", npmrc+"${NPM_TOKEN}")
		bed.Setenv("NPM_TOKEN", token)
		run(bed, "npm install").OK()
		bed.Sh("cat " + seen).Shows("ran").Lacks(token)

		bed.Sh("paddock run --env NPM_TOKEN -- npm rebuild --dangerously-allow-all-scripts && cat " + seen).Shows(token)
	})
}

func freePort(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestADayWithViteFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		t.Parallel()
		testbed.Need(t, "npm", "git")
		wrap(bed, "npm", "npx")
		bed.Dir = bed.Mkdir("~/code")
		bed.Sh("npm create --yes vite@8 site -- --template vanilla --no-interactive").OK().Lacks("paddock:")
		bed.Dir = bed.Path("~/code/site")
		bed.Sh("git init -q && npm install -D husky@9 prettier@3 vitest@3").OK().Lacks("paddock:")
		bed.Sh("npm pkg set scripts.test='vitest run' scripts.format='prettier --write src'").OK()
		follow := func(result testbed.Result) {
			t.Helper()
			_, remedy, _ := strings.Cut(result.Says("if you trust it: ").Stderr, "if you trust it: ")
			remedy, _, _ = strings.Cut(remedy, "\n")
			bed.Sh(remedy).OK()
		}

		run(bed, "node node_modules/.bin/husky init").Exits(125)
		refused := bed.Sh("npx husky init").Exits(125)
		bed.Sh("grep husky.$ package.json || ls -d .husky").Fails()
		follow(refused)
		bed.Sh("git config core.hooksPath").Prints(".husky/_\n")

		bed.Write(bed.Dir+"/src/sum.test.js", "import {test,expect} from 'vitest'\ntest('sandboxed',()=>expect(process.env.PADDOCK_SANDBOX).toBe('1'))\n")
		bed.Sh("npm test").OK().Lacks("paddock:")
		follow(bed.Sh("npm run format").Fails())
		bed.Sh("npm run format && cat src/sum.test.js").OK().Shows(`import { test, expect } from "vitest";`)
		bed.Sh("npm run build && test -f dist/index.html").OK().Lacks("paddock:")
		bed.Sh("git add -A && git commit -qm first 2>&1").OK().Shows("1 passed") // the hook runs npm test

		port := freePort(t)
		dev := bed.Terminal(bed.Command("npm", "run", "dev", "--", "--strictPort", "--port", fmt.Sprint(port)))
		testbed.Eventually(t, "the dev server's page", func() bool {
			response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/", port))
			if err != nil {
				return false
			}
			defer response.Body.Close()
			page, _ := io.ReadAll(response.Body)
			return strings.Contains(string(page), "/@vite/client")
		})
		dev.Type("\x03")
		dev.Wait()

		// A colleague's clone has the hooks' scripts, and git does not know of them yet.
		bed.Sh("git clone -q . ../clone && mv node_modules ../clone").OK()
		bed.Dir = bed.Path("~/code/clone")
		bed.Sh("npm run prepare").Exits(125).Says("husky cannot set up git hooks")
		bed.Sh("HUSKY=0 npm run prepare").OK().Lacks("paddock:")
		follow(bed.Sh("npm install").OK())
		bed.Sh("git config core.hooksPath").Prints(".husky/_\n")
		bed.Sh("npm install").OK().Lacks("paddock:")
		if bed.Exists("~/.npm") {
			t.Error("npm ran outside the sandbox")
		}
	})
}
