package tools

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// probe prints what a script can do: read .env, change src, see a variable, and write to git.
const probe = `
const fs = require("fs")
const can = act => { try { return act() ? "yes" : "no" } catch { return "no" } }
console.log("env=" + can(() => fs.readFileSync(".env", "utf8").includes("hush")),
	"src=" + can(() => !fs.writeFileSync("src/new", "")), "variable=" + can(() => process.env.GREETING),
	"git=" + can(() => !fs.writeFileSync(".git/new", "")), "hooks=" + can(() => !fs.writeFileSync(".git/hooks/new", "")))`

const (
	asInstall = "env=no src=no variable=no git=no hooks=no"
	asTask    = "env=no src=no variable=yes git=no hooks=no"
	asDev     = "env=yes src=yes variable=yes git=yes hooks=no"
)

func probedProject(bed *testbed.Bed) {
	testbed.Need(bed.T, "npm", "git")
	bed.Write("probe.js", probe)
	bed.Write("package.json", `{"scripts": {"test": "node probe.js", "postinstall": "node probe.js"}}`)
	bed.Write("src/a", "")
	bed.Write(".env", "A=hush")
	bed.Setenv("GREETING", "hello")
	bed.Sh("git init -q").OK()
	wrap(bed, "npm", "node")
}

// installStaysLocked is the control of each test of dev.
func installStaysLocked(bed *testbed.Bed, manager string) {
	bed.T.Helper()
	bed.Write(bed.Dir+"/probe.cjs", probe)
	bed.Setenv("GREETING", "hello")
	bed.Sh("npm pkg set scripts.postinstall='node probe.cjs' && " + manager + " install").OK().Shows(asInstall)
	bed.Sh("node probe.cjs").OK().Shows("variable=yes git=yes hooks=no")
}

func TestFirstTaskAsksOnceAndInstallsStayLocked(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"y\n": asDev, "\n": asTask} {
		testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
			probedProject(bed)
			term := bed.Terminal(bed.Command("npm", "install"))
			term.Expect(asInstall)
			term.Wait()

			term = bed.Terminal(bed.Command("npm", "test"))
			for _, words := range []string{"`npm test` runs this project's own code", "read .env", "change src", "commit", "[y/N]"} {
				term.Expect(words)
			}
			term.Type(answer)
			term.Expect(want)
			term.Wait()

			bed.Terminal(bed.Command("node", "probe.js")).Expect(want)
			bed.Sh("npm test").OK().Shows(want).Silent()
			bed.Sh("npm install").OK().Shows(asInstall)
			bed.Sh("PADDOCK_FLAGS=--dev npm install").OK().Shows(asDev)
			bed.Sh("PADDOCK_FLAGS=--dev=false npm test").OK().Shows(asTask)
			bed.Sh("PADDOCK_BYPASS=1 npm install").OK().Shows("env=yes src=yes variable=yes git=yes hooks=yes")
		})
	}
}

func TestNoQuestionWhereItWouldBeOutOfPlace(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	probedProject(bed)
	bed.Write("quiet.js", `console.log("it " + "ran")`)
	shell := bed.Shell()
	for _, line := range []string{"CI=1 node quiet.js", "PADDOCK_FLAGS='--ask never' node quiet.js", "node quiet.js </dev/null", "node quiet.js & wait"} {
		shell.Type(line + "\n")
		shell.Expect("it ran")
		shell.Expect("outer$ ")
	}
	if strings.Contains(shell.Output(), "[y/N]") {
		t.Error("paddock asked")
	}
	shell.Type("node quiet.js\n")
	shell.Expect("[y/N]")
}

func TestDevInTheProjectsFileNeedsTrust(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	probedProject(bed)
	bed.Write("paddock.toml", "dev = false")
	bed.Sh("node probe.js").OK().Shows(asTask)
	bed.Write("paddock.toml", "dev = true\n[commands.sh]\ndev = true\n[commands.\"npm test\"]\ndev = false")
	bed.Sh("node probe.js").Exits(125).Says("is not trusted", ".env")
	bed.Paddock("trust", "--yes").OK()
	bed.Sh("node probe.js").OK().Shows(asDev)
	bed.Sh("npm install").OK().Shows(asInstall)
	bed.Sh("npm test").OK().Shows(asTask)
	bed.Sandboxed("node probe.js").OK().Shows(asDev)
}

func TestTaskSeesTrackedEnvFilesAsCommitted(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		probedProject(bed)
		escaped := bed.Root + "/escaped"
		bed.Write("api/.env.production", "URL=committed\n")
		bed.Write("show.js", `process.stdout.write(require("fs").readFileSync("api/.env.production"))`)
		bed.Sh("git add api && git commit -qm first && git gc -q && git config core.fsmonitor 'touch " + escaped + "'").OK()
		bed.Sh("node show.js").OK().Prints("URL=committed\n").Silent()
		bed.Sandboxed("node show.js").OK().Prints("")

		bed.Write("api/.env.production", "URL=committed\nKEY=hush\n")
		bed.Sh("PADDOCK_FLAGS=--dev=false node show.js").OK().Prints("URL=committed\n")
		bed.Sh("PADDOCK_FLAGS=--dev node show.js").OK().Shows("KEY=hush")
		if bed.Exists(escaped) {
			t.Error("paddock let the project's git config run a program outside the sandbox")
		}
	})
}

func TestScriptOutsideTheProjectRunsUnderWrappedNode(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "node")
		bed.Write("~/global/lib/node_modules/tool/cli.js", "#!/usr/bin/env node\nconsole.log(require('dependency'), process.env.PADDOCK_SANDBOX)")
		bed.Write("~/global/lib/node_modules/dependency/index.js", "module.exports = 'found'")
		bed.Link("../lib/node_modules/tool/cli.js", "~/global/bin/tool")
		bed.Write("~/scratch.js", "console.log(require('fs').readdirSync('.').join())")
		bed.Write("~/notes", "private")
		prependPath(bed, bed.Path("~/global/bin"))
		wrap(bed, "node")
		bed.Sh("tool").OK().Prints("found 1\n")
		bed.Sh("cd ~; node scratch.js").OK().Prints("scratch.js\n")
	})
}

// page starts a server on a terminal, and returns its first page once that can be fetched.
func page(bed *testbed.Bed, line string) (body string) {
	bed.T.Helper()
	port := freePort(bed.T.(*testing.T))
	term := bed.Terminal(bed.Command("sh", "-c", "exec "+strings.ReplaceAll(line, "PORT", fmt.Sprint(port))))
	testbed.Eventually(bed.T, "the page of "+line, func() bool {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/", port))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		body = string(text)
		return true
	})
	term.Type("\x03")
	term.Wait()
	return body
}

func wantPage(bed *testbed.Bed, line, text string) {
	bed.T.Helper()
	if body := page(bed, line); !strings.Contains(body, text) {
		bed.T.Errorf("%s served %q, want %q in it", line, body, text)
	}
}

func TestViteAndLintStagedWithDevFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "npm", "git")
		wrap(bed, "npm", "npx", "node")
		bed.Write("package.json", `{"type": "module", "scripts": {"build": "vite build", "test": "vitest run", "format": "prettier --write src"},
			"lint-staged": {"src/*.js": "prettier --write"}}`)
		bed.Write("index.html", `<script type="module" src="/src/main.js"></script>`)
		bed.Write("src/main.js", "console.log(import.meta.env.VITE_TRACKED,import.meta.env.VITE_LOCAL)\n")
		bed.Write("src/main.test.js", "import {test,expect} from 'vitest'\ntest('env',()=>expect(import.meta.env.VITE_LOCAL).toBe('mine'))\n")
		bed.Write(".env.production", "VITE_TRACKED=shared\n")
		bed.Write(".gitignore", "node_modules\ndist\n.env\n")
		bed.Write(".husky/pre-commit", "npx lint-staged\n")
		bed.Sh("git init -q && npm install -D vite@8 vitest@3 prettier@3 husky@9 lint-staged@15 && git add -A && git commit -qm first").OK()
		const build = "npm run build >/dev/null && cat dist/assets/*.js"
		bed.Sh(build).OK().Shows("shared")

		bed.Write(".env", "VITE_LOCAL=mine\nA=hush\n")
		bed.Sh(build).Exits(125).Says("it opened .env", "paddock allow --dev\n", "paddock allow --dev=false")
		bed.Paddock("allow", "--dev").OK()
		bed.Sh(build).OK().Shows("shared", "mine").Lacks("paddock:")
		bed.Sh("npm test && npm run format").OK().Lacks("paddock:")
		wantPage(bed, "npx vite --strictPort --port PORT", "/@vite/client")

		_, remedy, _ := strings.Cut(bed.Sh("npx husky").Exits(125).Stderr, "if you trust it: ")
		bed.Sh(remedy).OK()
		bed.Write("src/main.js", "console.log( 'changed' )\n")
		bed.Sh("git commit -qam second").OK().Lacks("paddock:")
		bed.Sh("git show HEAD:src/main.js; git status --short").OK().Prints("console.log(\"changed\");\n")
		installStaysLocked(bed, "npm")
	})
}

func TestPnpmWorkspacesWithDevFromRegistry(t *testing.T) {
	t.Parallel()
	pnpm := fromNpm(t, "pnpm@10")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prependPath(bed, pnpm)
		wrap(bed, "pnpm", "npm", "node")
		bed.Write("package.json", `{"private": true}`)
		bed.Write("pnpm-workspace.yaml", "packages: ['apps/*']\n")
		bed.Write("apps/web/package.json", `{"name": "web", "scripts": {"dev": "node --env-file=.env src/server.js"}}`)
		bed.Write("apps/web/.env", "WORD=hush")
		bed.Write("apps/web/src/server.js", `require("fs").writeFileSync("src/generated", "")
			require("http").createServer((_, out) => out.end(process.env.WORD)).listen(process.argv[2], "localhost")`)
		bed.Write("src/a", "")
		bed.Write(".env", "A=hush")
		bed.Sh("git init -q && pnpm install").OK()
		bed.Sh("pnpm -r dev 0").Exits(125).Says("apps/web/.env")
		bed.Paddock("allow", "--dev").OK()
		wantPage(bed, "pnpm --filter web dev PORT", "hush")
		wantPage(bed, "pnpm -r dev PORT", "hush")
		installStaysLocked(bed, "rm -rf node_modules && pnpm")
	})
}

func TestGoTaskWithDevFetchesFirstFromRegistry(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	needs(bed, "go version", "go")
	wrap(bed, "go")
	bed.Write("go.mod", "module app\n\ngo 1.22\n\nrequire github.com/google/uuid v1.6.0\n")
	bed.Write(".env", "hush")
	bed.Write("main.go", `package main
import ("net/http"; "os"; "github.com/google/uuid")
func main() {
	settings, _ := os.ReadFile(".env")
	page := uuid.Nil.String() + string(settings) + os.Getenv("GREETING")
	http.ListenAndServe("localhost:"+os.Args[1], http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(page)) }))
}`)
	bed.Setenv("GREETING", "hello")
	bed.Sh("go mod tidy && paddock clean && paddock allow --dev").OK()
	bed.Sh("go test ./...").OK()
	wantPage(bed, "go run . PORT", "0000hushhello")

	// The task itself has no registry, and an install has no secrets.
	const download = "go mod download github.com/google/uuid@v1.5.0"
	bed.Write("generate.go", "package main\n//go:generate "+download+"\n")
	bed.Sh("go generate").Fails().Says("paddock allow --dev=false -- go generate")
	bed.Sh(download).OK()
	bed.Paddock("list", "--", "go", "build").OK().Lacks("GREETING")
}

func TestFlaskAndPytest(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "flask --version && pytest --version && python3 -c 'import dotenv'", "python3-flask, python3-dotenv and python3-pytest")
		wrap(bed, "flask", "pytest", "python3")
		bed.Write("app.py", "import flask, os\napp = flask.Flask(__name__)\napp.route('/')(lambda: os.environ.get('DATABASE_URL', 'default'))\n")
		bed.Write("test_app.py", "import os\ndef test_url(): assert os.environ['DATABASE_URL'].endswith('/app')\n")
		bed.Write(".env", "DATABASE_URL=sqlite:///mine.db\n")
		bed.Sh("flask routes").Exits(125).Says("it opened .env")
		bed.Sh("DATABASE_URL=sqlite:///app pytest -q").OK()
		const local = "DATABASE_URL=postgres://me:" + token + "@localhost/app "
		bed.Sh(local + "pytest -q").Fails().Shows("paddock-withheld-").Lacks(token)

		bed.Paddock("allow", "--dev").OK()
		wantPage(bed, "flask run --port PORT", "sqlite:///mine.db")
		bed.Sh(local + "python3 -m pytest -q").OK()
		bed.Sh(local+`python3 -c 'import os; print(os.environ.get("DATABASE_URL"), repr(open(".env").read()))'`).OK().Prints("None ''\n").
			Says("opened .env, which is hidden, and went on", "PADDOCK_FLAGS='--ro .env' python3 -c")
		const read = `python3 -c 'print(open(".env").read())'`
		bed.Sh("PADDOCK_FLAGS='--ro .env' " + read).OK().Shows("mine.db").Silent()
		bed.Sh("PADDOCK_FLAGS='--hide .env' " + read).OK().Silent()
		bed.Paddock("allow", "--dev=false").OK()
		bed.Sh(read).OK().Lacks("mine.db").Silent()
	})
}

func TestWrappedProgramIsFoundAfterPipInstall(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pip3 --version", "python3-pip")
		bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
		wrap(bed, "pip3", "greet")
		bed.Sh("greet").Exits(127)
		bed.Sh("pip3 install greet").OK()
		bed.Sh("greet").OK().Prints("hello\n")
	})
}
