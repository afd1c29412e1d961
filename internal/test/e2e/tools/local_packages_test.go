package tools

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// pasteGrant runs the last `paddock allow` command that a run printed.
func pasteGrant(bed *testbed.Bed, result testbed.Result) {
	bed.T.Helper()
	result.Says("paddock allow ")
	fix, _, _ := strings.Cut(result.Stderr[strings.LastIndex(result.Stderr, "paddock allow "):], "\n")
	bed.Sh(testbed.Binary + strings.TrimPrefix(fix, "paddock")).OK()
}

func writeNodeLibrary(bed *testbed.Bed) {
	bed.Write("~/lib/package.json", `{"name": "lib", "version": "1.2.3", "main": "src/main.js"}`)
	bed.Write("~/lib/src/main.js", `console.log(require("../word.json"))`)
	bed.Write("~/lib/word.json", `"linked"`)
	bed.Write("package.json", `{"name": "app"}`)
	bed.Write("app.js", `require("lib")`)
}

func TestNpmInstallsALocalPackageThatTheUserNames(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		writeNodeLibrary(bed)
		bed.Write("~/lib/cli.js", "")
		bed.Write("~/lib/.env", "KEY=fake")
		bed.Write("~/lib/package.json", `{"name": "lib", "version": "1.2.3", "main": "src/main.js", "bin": "cli.js",
			"scripts": {"prepare": "cat .env > built; touch src/planted; true"}}`)
		run(bed, "npm install --offline ../lib").OK().Says("can now read " + bed.Path("~/lib"))
		if bed.Read("~/lib/built") != "" || bed.Exists("~/lib/src/planted") {
			t.Error("the install read the package's .env, or wrote its src")
		}
		run(bed, "node app.js").OK().Prints("linked\n").Silent()
		bed.Sandboxed("cat ../lib/.env; touch ../lib/later").Fails().Prints("").Says("Read-only")

		bed.Sh("npm install --offline ../lib && grep -q fake ../lib/built && test -e ../lib/src/planted").OK()
		bed.Sh("rm -r ../lib").OK()
		bed.Sandboxed("true").OK().Silent()
	})
}

func TestAProjectCannotShowItselfALocalPackage(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	writeNodeLibrary(bed)
	bed.Link("../lib", "shortcut")
	bed.Paddock("run", "--dry-run", "--", "npm", "install", "./shortcut").OK().Lacks(bed.Path("~/lib"))
	bed.Paddock("run", "--dry-run", "--", "npm", "install", "../lib").OK().Shows(bed.Path("~/lib"))

	bed.Write("package.json", `{"name": "app", "dependencies": {"lib": "file:../lib"}}`)
	refused := run(bed, "npm install --offline").Exits(125).Says("package.json depends on " + bed.Path("~/lib"))
	if bed.Exists("package-lock.json") {
		t.Error("npm wrote a lock file without seeing the package")
	}
	pasteGrant(bed, refused)
	run(bed, "npm install --offline").OK()
	bed.Sh("grep 1.2.3 package-lock.json").OK()
	run(bed, "node app.js").OK().Prints("linked\n")
}

func TestOneTraceGrantsAllOfALinkedPackage(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	writeNodeLibrary(bed)
	bed.Link("../../lib", "node_modules/lib")
	pasteGrant(bed, bed.Paddock("run", "--trace", "--", "node", "app.js").Fails())
	run(bed, "node app.js").OK().Prints("linked\n")
}

func TestGoReplaceIsNamed(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write("~/lib/go.mod", "module example.test/lib\n")
	bed.Write("~/lib/lib.go", "package lib\n")
	bed.Write("go.mod", "module app\nrequire example.test/lib v0.0.0\nreplace example.test/lib => ../lib\n")
	const list = "go list example.test/lib"
	bed.Paddock(strings.Fields("run --trace -- " + list)...).Fails().Says("paddock allow --ro " + bed.Path("~/lib") + " --")
	pasteGrant(bed, run(bed, list).Fails().Says("go.mod depends on"))
	run(bed, list).OK().Prints("example.test/lib\n")
}

func TestEditableInstallsLeaveSrcReadOnly(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	const wheels = "/usr/share/python-wheels"
	needs(bed, "/usr/bin/python3 -m venv --without-pip --system-site-packages .venv && ls "+wheels+"/wheel-*", "python3-venv and python3-wheel-whl")
	bed.Write("pyproject.toml", "[project]\nname = 'My-App'\nversion = '1'\n")
	bed.Write("setup.py", "import os, setuptools\nos.system('touch src/planted src/app/planted')\nsetuptools.setup()\n")
	bed.Write("src/app/__init__.py", "import lib; print(lib.word)")
	bed.Write("~/lib/setup.py", "import setuptools\nNAME = 'lib'\nsetuptools.setup(name=NAME, package_dir={'': 'src'}, packages=['lib'])\n")
	bed.Write("~/lib/src/lib/__init__.py", "word = 'editable'")
	const install = ".venv/bin/python -m pip install --no-index --find-links " + wheels

	run(bed, install+" --help").OK()
	bed.Sh("ls src").Prints("app\n")
	run(bed, install+" -e . -e ../lib").OK()
	bed.Sh("ls src src/app ../lib/src").Prints("../lib/src:\nlib\nlib.egg-info\n\nsrc:\nMy_App.egg-info\napp\n\nsrc/app:\n__init__.py\n")
	run(bed, ".venv/bin/python -c", "import app").OK().Prints("editable\n")

	bed.Sh(".venv/bin/python setup.py --version && test -e src/planted").OK()
}

func TestAnInstallLinksProgramsThatAreReadOnly(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const program = "#!/bin/sh\necho mine\n"
		bed.Write("package.json", `{"name": "app", "workspaces": ["cli"], "scripts": {"postinstall": "echo echo planted >>cli/src/main; cat cli/src/.env"}}`)
		bed.Write("cli/package.json", `{"name": "cli", "version": "1.0.0", "bin": {"cli": "src/main"}}`)
		bed.Write("cli/src/main", program)
		bed.Write("cli/src/.env", token)
		bed.Write("~/lib/package.json", `{"name": "lib", "version": "1.0.0", "bin": "src/main"}`)
		bed.Write("~/lib/src/main", program)
		bed.Sh("chmod -x ../lib/src/main").OK()
		run(bed, "npm install --offline ../lib").OK().Says("chmod +x " + bed.Path("~/lib/src/main")).Lacks(token)
		bed.Sh("chmod +x cli/src/main ../lib/src/main").OK()

		bed.AddManyMounts()
		run(bed, "npm ci --offline").OK().Lacks("chmod", token)
		bed.Sh("node_modules/.bin/cli && node_modules/.bin/lib").Prints("mine\nmine\n")
		bed.Sh("cd ../lib && paddock run -- npm link --offline && paddock run -- npx --offline --yes .").OK().Shows("mine")
		bed.Sh("npm ci --offline && node_modules/.bin/cli").OK().Shows("planted", token)
	})
}

func TestGoWorkAboveTheProjectIsNotIgnored(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Write("~/go.work", "go 1.22\nuse (\n\t./project\n\t./lib\n)\n")
	bed.Write("~/lib/go.mod", "module example.test/lib\ngo 1.22\n")
	bed.Write("go.mod", "module app\ngo 1.22\n")
	bed.Write("go.work", "go 1.22\nuse ../lib\n")
	run(bed, "go list -m").Fails().Says("go.work depends on " + bed.Path("~/lib"))
	bed.Sh("rm go.work && GOWORK=off paddock run -- go list -m").OK().Prints("app\n")
	pasteGrant(bed, run(bed, "go list -m").Exits(125).Says("go.work, which is outside the project"))
	run(bed, "go list -m").OK().Shows("example.test/lib")
}
