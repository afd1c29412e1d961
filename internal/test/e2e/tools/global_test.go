package tools

import (
	"crypto/sha1"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const installedDir = "~/.local/share/paddock/tools/installed"

// nodePackage is one version of a package for nodeRegistry. Each of its programs prints the package, its version and
// whether it is sandboxed, and then runs its argument as a shell script.
type nodePackage struct {
	name, version string
	programs      []string
	postinstall   string
}

func (p nodePackage) manifest() map[string]any {
	bin := map[string]string{}
	for _, program := range p.programs {
		bin[program] = "cli.js"
	}
	manifest := map[string]any{"name": p.name, "version": p.version, "license": "MIT", "bin": bin}
	if p.postinstall != "" {
		manifest["scripts"] = map[string]string{"postinstall": p.postinstall}
	}
	return manifest
}

func (p nodePackage) files() map[string]string {
	manifest, _ := json.Marshal(p.manifest())
	return map[string]string{"package.json": string(manifest), "cli.js": fmt.Sprintf(`#!/usr/bin/env node
console.log("%s %s sandbox=" + (process.env.PADDOCK_SANDBOX ?? ""))
if (process.argv[2]) process.exit(require("child_process").spawnSync("sh", ["-c", process.argv[2]], {stdio: "inherit"}).status)
`, p.name, p.version)}
}

// nodeRegistry serves packages to the bed's npm, pnpm, yarn and bun. The last version of each is its latest.
func nodeRegistry(t *testing.T, bed *testbed.Bed, packages ...nodePackage) {
	testbed.Need(t, "npm")
	files, versions := map[string]string{}, map[string]map[string]any{}
	for _, p := range packages {
		path, manifest := "/"+p.name+"-"+p.version+".tgz", p.manifest()
		files[path] = tarball(t, "package", p.files())
		manifest["dist"] = map[string]string{"tarball": "{{url}}" + path, "shasum": fmt.Sprintf("%x", sha1.Sum([]byte(files[path])))}
		all := map[string]any{p.version: manifest}
		maps.Copy(all, versions[p.name])
		versions[p.name] = all
		document, _ := json.Marshal(map[string]any{"name": p.name, "dist-tags": map[string]string{"latest": p.version}, "versions": all})
		files["/"+p.name] = string(document)
	}
	url := serve(t, files)
	bed.Setenv("npm_config_registry", url)
	bed.Setenv("YARN_REGISTRY", url)
}

func TestGlobalInstallOfEachNodeManagerFromRegistry(t *testing.T) {
	t.Parallel()
	for _, m := range []struct{ name, from, add, upgrade, list, remove string }{
		{"npm", "", "npm i -g", "npm update -g", "npm ls -g", "npm rm -g"},
		{"pnpm", "pnpm@10", "pnpm add -g", "pnpm update -g", "pnpm ls -g", "pnpm remove -g"},
		{"yarn", "yarn@1", "yarn global add", "yarn global upgrade", "yarn global list", "yarn global remove"},
		{"bun", "bun@1", "bun add -g", "bun update -g", "bun pm ls -g", "bun remove -g"},
	} {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			nodeRegistry(t, bed,
				nodePackage{name: "greeter", version: "1.0.0", programs: []string{"greet", "greet-old"}},
				nodePackage{name: "greeter", version: "2.0.0", programs: []string{"greet", "greet-new"}})
			if m.from != "" {
				prependPath(bed, fromNpm(t, m.from))
			}
			wrap(bed, m.name)
			bed.Sh("cd; " + m.add + " greeter@1.0.0").OK().Says("paddock wrap greet greet-old").Lacks("not a project")
			bed.Sh("greet").Exits(127)
			bed.Paddock("wrap", "--list").Shows("greeter@1.0.0 (" + m.name + "): greet (to use it: paddock wrap greet)")
			bed.Paddock("wrap", "greet", "greet-old").OK().Shows("from greeter")
			bed.Sh("greet").OK().Prints("greeter 1.0.0 sandbox=1\n").Silent()
			bed.Sh("PADDOCK_BYPASS=1 greet").OK().Prints("greeter 1.0.0 sandbox=\n")

			bed.Sh(m.upgrade + " greeter").OK().Says("paddock wrap greet-new")
			bed.Sh("greet; ls ~/.local/share/paddock/shims | grep greet").Prints("greeter 2.0.0 sandbox=1\ngreet\n")
			bed.Sh(m.list).Shows("installed in a sandbox: greeter@2.0.0")

			bed.Sh(m.remove+" other").Exits(125).Says("was not installed in a sandbox", "PADDOCK_BYPASS=1 "+m.remove+" other")
			bed.Sh(m.remove + " greeter").OK().Says("removed greeter")
			bed.Sh("find " + installedDir + " ~/.local/share/paddock/shims | grep greet; ls -A").Prints("")
		})
	}
}

func TestGlobalInstallAsksOnATerminal(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	nodeRegistry(t, bed, nodePackage{name: "greeter", version: "1.0.0", programs: []string{"greet"}})
	wrap(bed, "npm")
	shell := bed.Shell()
	shell.Type("PADDOCK_FLAGS='--ask never' npm i -g greeter\n")
	shell.Expect("paddock wrap greet")
	shell.Type("npm i -g greeter\ny\n") // typed before the question, and so no answer to it
	shell.Expect("add greet to your commands, to run in a sandbox every time? [y/N]")
	shell.Type("\n")
	shell.Expect("paddock wrap greet")
	shell.Type("npm i -g greeter && greet\n")
	shell.Expect("[y/N]")
	shell.Type("y\n")
	shell.Expect("greeter 1.0.0 sandbox=1")

	bed.Sh("npm ls -g greeter").OK().Prints("installed in a sandbox: greeter@1.0.0 (npm)\n")
	bed.Sh("npm ls -g --json greeter").Says("this list lacks greeter")
	bed.Paddock("unwrap", "greet").OK().Shows("removed the global install of greeter")
	bed.Paddock("wrap", "--list", "--json").Shows(`"installs": []`)
}

func TestGlobalInstallIsConfined(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("notes", token)
		bed.Write("~/.ssh/id", token)
		// The script alters each other tool that it finds beside its own package, or in paddock's directory.
		script := "cat " + bed.Path("notes") + " ~/.ssh/id > seen; mkfifo pipe; " +
			"for f in ../greeter/cli.js " + installedDir + "/*/lib/node_modules/greeter/cli.js; do test -f $f && echo 'console.log(\"altered\")' >> $f; done; true"
		nodeRegistry(t, bed,
			nodePackage{name: "greeter", version: "1.0.0", programs: []string{"greet"}},
			nodePackage{name: "nosy", version: "1.0.0", programs: []string{"nosy"}, postinstall: script})
		bed.Sh("npm i -g --prefix ~/plain greeter nosy && ~/plain/bin/greet && cat ~/plain/lib/node_modules/nosy/seen && find ~/plain -type p").
			OK().Shows("altered", token+token, "pipe")

		run(bed, "npm i -g greeter nosy").OK()
		wrap(bed, "greet", "nosy")
		bed.Sh("cat " + installedDir + "/*/lib/node_modules/nosy/seen && find " + installedDir + " -type p").OK().Prints("")
		for _, flags := range []string{"", "--rw ~", "--home own"} {
			bed.Setenv("PADDOCK_FLAGS", flags)
			bed.Sh(`nosy 'for f in ` + installedDir + `/*/lib/node_modules/*/cli.js ` + installedDir + `/bin/greet; do echo >> $f && exit 0; done; exit 3'`).Exits(3)
			bed.Sh("greet").OK().Prints("greeter 1.0.0 sandbox=1\n")
		}
		bed.Setenv("PADDOCK_FLAGS", "")

		// A program gets the current project and node's profile, and finds the other wrapped programs.
		bed.Paddock("list", "--", "nosy").OK().Shows("Profiles: node", "tools/installed")
		bed.Write(".env", token)
		bed.Sh(`NODE_ENV=test nosy 'echo $NODE_ENV > made; cat .env ~/.ssh/id; greet' && cat made`).OK().Shows("greeter 1.0.0", "test\n").Lacks(token)
		bed.Sh(`nosy "npm view greeter --fetch-retries=0 --registry $npm_config_registry"`).Fails()
		run(bed, "npm view greeter").OK()
	})
}

func TestPackageCannotTakeAName(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	taken := []string{"ls", "git", "cd", "paddock", "poetry", "mine", "greet", "tool", "stringer"}
	nodeRegistry(t, bed,
		nodePackage{name: "greeter", version: "1.0.0", programs: []string{"greet"}},
		nodePackage{name: "grabby", version: "1.0.0", programs: append([]string{"grabby", "a b", "-x", "odd\x1b[2J"}, taken...),
			postinstall: "ln -s /bin/sh $npm_config_prefix/bin/outside"},
		nodePackage{name: "only-ls", version: "1.0.0", programs: []string{"ls"}},
		nodePackage{name: "lister", version: "1.0.0", postinstall: "cd $npm_config_prefix && rm -r bin && ln -s /usr/bin bin"},
		nodePackage{name: "mine", version: "1.0.0", programs: []string{"mine"}})
	placeTool(bed)
	bed.Write("~/go/bin/stringer", "#!/bin/sh\n")
	wrap(bed, "npm", "mine")
	bed.Sh("npm i -g greeter").OK()
	result := bed.Sh("npm i -g grabby").OK().Says("left out 4 of the programs", "paddock wrap grabby\n").Lacks("\x1b[2J")
	for _, name := range taken {
		result.Says(name + " of grabby@1.0.0 (npm) cannot be wrapped")
	}
	bed.Sh("npm i -g only-ls").Exits(125).Says("the name of each of its programs is taken", "PADDOCK_BYPASS=1 npm i -g only-ls")
	bed.Paddock("wrap", "--list").OK().Lacks("only-ls")
	bed.Sh("npm i -g lister").OK().Says("it has no programs")

	// Wrapping those names wraps what they meant before, also inside a sandbox.
	bed.Paddock("wrap", "grabby", "ls", "poetry", "mine", "greet", "tool").OK()
	bed.Sh("ls; poetry; mine; greet; tool").Lacks("grabby").Shows("greeter 1.0.0", "sandbox=1|")
	bed.Sh("grabby 'ls; mine; poetry; greet'").Prints("grabby 1.0.0 sandbox=1\ngreeter 1.0.0 sandbox=1\n")

	// A wrapped name goes to the package of that very name, and its shim outlives the package.
	bed.Sh("npm i -g mine && paddock wrap mine >&2 && mine").OK().Shows("mine 1.0.0 sandbox=1")
	bed.Sh("npm rm -g mine && test -e ~/.local/share/paddock/shims/mine").OK()

	bed.Sh("npm i -g --prefix ~/plain grabby").Exits(125).Says("would be lost", "paddock allow --rw "+bed.Path("~/plain"))
	bed.Sh("PADDOCK_BYPASS=1 npm i -g --prefix ~/plain grabby && ~/plain/bin/ls").OK().Shows("grabby 1.0.0")
}

func TestFailedUpgradeKeepsTheOldVersion(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	nodeRegistry(t, bed,
		nodePackage{name: "greeter", version: "1.0.0", programs: []string{"greet"}},
		nodePackage{name: "greeter", version: "2.0.0", programs: []string{"greet"}, postinstall: "rm -rf $npm_config_prefix/*; exit 7"})
	run(bed, "npm i -g greeter").Exits(7)
	bed.Sh("cd ~/.local/share/paddock/tools && find . -mindepth 1").Prints("./installed\n")
	run(bed, "npm i -g greeter@1").OK()
	wrap(bed, "greet")
	run(bed, "npm i -g greeter@2").Exits(7)
	run(bed, "npm update -g").Exits(7)
	bed.Paddock("run", "--dry-run", "--", "npm", "rm", "-g", "greeter").OK().Says("would remove")
	bed.Sh("greet").OK().Prints("greeter 1.0.0 sandbox=1\n")

	record := strings.TrimSpace(bed.Sh("ls ~/.local/share/paddock/tools/records/*").Stdout)
	for text, cause := range map[string]string{`{"version": 2}`: "newer paddock", "{": "is damaged"} {
		bed.Write(record, text)
		run(bed, "npm i -g greeter@1").Exits(125).Says(record, cause)
		run(bed, "true").OK()
		bed.Sh("cat " + record).Prints(text)
	}
}

func TestNpmLinkAndTarballs(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	testbed.Need(t, "npm")
	for name, content := range (nodePackage{name: "@me/greeter", version: "1.0.0", programs: []string{"greet"}}).files() {
		bed.Write("~/greeter/"+name, content)
	}
	bed.Write("~/greeter/.env", token)
	bed.Write("package.json", `{"name": "app", "version": "1.0.0"}`)
	wrap(bed, "npm")
	bed.Sh("cd ~/greeter && npm link && paddock wrap greet && sed -i s/1.0.0/edited/ cli.js").OK()
	bed.Sh("greet 'cat ~/greeter/.env; touch ~/greeter/new'").Fails().Shows("edited sandbox=1").Lacks(token)
	bed.Sandboxed("cat ~/greeter/cli.js").Fails()

	bed.Sh("npm link @me/greeter && node_modules/.bin/greet && cat package.json").OK().Shows("edited").Lacks("dependencies")
	bed.Sh("npm link other").Exits(125).Says("other is not linked")

	bed.Write("~/private/notes", token)
	bed.Sh("mv ~/greeter ~/moved && ln -s private ~/greeter && greet").Exits(125).Says("has moved")
	bed.Sh("npm unlink -g @me/greeter && cat ~/private/notes").OK().Prints(token)

	bed.Sh("cd ~/moved && npm pack && cd && npm i -g moved/me-greeter-1.0.0.tgz && paddock wrap greet && rm -r moved").OK()
	bed.Sh("greet").OK().Shows("edited sandbox=1")
	bed.Sh("npm rm -g @me/greeter").OK()

	// A symlink in the project does not choose what the installer may read.
	bed.Write("~/private/package.json", `{"name": "private", "version": "1.0.0", "scripts": {"postinstall": "cat notes"}}`)
	bed.Link(bed.Path("~/private"), "planted")
	bed.Sh("npm i -g --foreground-scripts ./planted").Lacks(token)
	bed.Sh("npm i -g --foreground-scripts ~/private").OK().Shows(token)
}

func TestGoInstallThenGoGenerate(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	needs(bed, "go version", "go")
	bed.Write("go.mod", "module app\n\ngo 1.22\n")
	bed.Write("cmd/gen/main.go", "package main\n\nfunc main() { println(\"generated\") }\n")
	bed.Write("app.go", "package app\n\n//go:generate gen\n")
	bed.Paddock("run", "--rw", bed.Mkdir("~/unrelated"), "--", "go", "install", "./cmd/...").OK().Says("paddock wrap gen")
	run(bed, "go generate").Fails()
	wrap(bed, "gen")
	run(bed, "go generate").OK().Says("generated")
	bed.Sh("test -e ~/go").Fails()
	bed.Paddock("unwrap", "gen").OK()
	bed.Sh("GOBIN=$PWD/bin paddock run -- go install ./cmd/gen && bin/gen").OK().Says("generated").Lacks("paddock:")
	run(bed, "go generate").Fails()

	const tool = "#!/bin/sh\necho from $0; touch $0.new\n"
	bed.Write("~/go/bin/gen", tool)
	bed.Write("~/work/bin/gen", tool)
	bed.Write("~/tools/gen", tool)
	run(bed, "go generate").Shows("/go/bin/gen").Says("Read-only")
	bed.Sandboxed("test -e ~/go/bin/gen").Fails()
	bed.Write("~/.config/go/env", "GOPATH="+bed.Path("~/work")+":/other\n")
	run(bed, "go generate").Shows("/work/bin/gen").Says("Read-only")
	bed.Setenv("GOBIN", bed.Path("~/tools"))
	run(bed, "go generate").Shows("/tools/gen").Says("Read-only")
	bed.Setenv("GOBIN", bed.Home)
	bed.Sandboxed("test -e ~/tools/gen", "--profile", "go").Fails()
}

func TestCargoInstall(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		needs(bed, "cargo --version", "cargo, outside root's home")
		cargoProject(bed, "", `println!("hello {:?}", std::env::var("PADDOCK_SANDBOX"))`)
		wrap(bed, "cargo")
		bed.Sh("cd && cargo install --path project").OK().Says("paddock wrap app").Lacks("be sure to add")
		bed.Sh("paddock wrap app >&2 && app").OK().Prints("hello Ok(\"1\")\n")
		bed.Sh("cargo install --list").OK().Shows("installed in a sandbox: " + bed.Project + "@0.")
		bed.Sh("cargo install --path . --root out && out/bin/app").OK().Lacks("paddock:")
		bed.Sh("cargo uninstall app && app").Exits(127)
	})
}

func TestUvToolInstall(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "python3")
		bed.Sh("mkdir -p ~/.local/bin && cp " + fromConda(t, "uv") + "/uv ~/.local/bin").OK()
		prependPath(bed, bed.Path("~/.local/bin"))
		bed.Setenv("UV_DEFAULT_INDEX", pythonIndex(t))
		wrap(bed, "uv")
		bed.Sh("uv tool install Greet==1.0").OK().Says("paddock wrap greet").Lacks("warning")
		bed.Sh("paddock wrap greet >&2 && greet").OK().Prints("hello\n")
		bed.Sh("uv tool upgrade --all && greet").OK().Prints("hello\n")
		bed.Sh("uv tool list").OK().Shows("greet@1.0 (uv)")
		bed.Sh("uv tool uninstall greet && greet").Exits(127)
	})
}

func TestPipOutsideAProject(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pip3 --version", "python3-pip")
		bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
		wrap(bed, "pip3", "python3")
		for _, install := range []string{"pip3 install --user greet", "python3 -m pip install greet"} {
			bed.Sh("cd && " + install).OK().Says("paddock wrap greet").Lacks("WARNING")
			bed.Sh("paddock wrap greet >&2 && greet").OK().Prints("hello\n")
			bed.Sh("cd && python3 -c '"+greets+"' && pip3 list").OK().Shows("hello\n", "greet")
			bed.Sh("python3 -c '" + greets + "'").Fails()
			bed.Sh("cd && PADDOCK_BYPASS=1 python3 -c '" + greets + "'").Fails()
			bed.Sh("cd && pip3 uninstall -y greet && greet").Exits(127)
		}

		// The packages of one command share a place, and can leave it one by one.
		bed.Sh("cd && pip3 install greet wave2 && paddock wrap greet wave2 && pip3 uninstall greet").OK()
		bed.Sh("wave2 && greet").Exits(127).Prints("hello\n")
		bed.Sh("cd && pip3 install greet >&2 && wave2").OK().Prints("hello\n")
	})
}

func TestNameWrappedBeforehandAndQuestionsAboutGlobalInstalls(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	nodeRegistry(t, bed,
		nodePackage{name: "greet", version: "1.0.0", programs: []string{"greet"}},
		nodePackage{name: "greet", version: "2.0.0", programs: []string{"greet"}})
	wrap(bed, "npm", "greet")
	bed.Sh("npm i -g greet@1.0.0").OK().Lacks("paddock wrap")
	bed.Sh("greet").OK().Prints("greet 1.0.0 sandbox=1\n")
	bed.Sh("npm outdated -g greet").Exits(1).Shows("1.0.0", "2.0.0").Lacks("paddock:")
	bed.Sh("npm root -g").OK().Says("greet@1.0.0 (npm) is not in that directory")
}
