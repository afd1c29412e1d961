package tools

import (
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// placeNode lays out a Node.js installation under home, with a token in its own npmrc. Its node prints its prefix.
func placeNode(bed *testbed.Bed, prefix string) string {
	testbed.Need(bed.T, "node")
	node, _ := exec.LookPath("node")
	prefix = bed.Path(prefix)
	bed.Write(prefix+"/bin/node", "#!/bin/sh\nFROM="+prefix+" exec "+node+` "$@"`+"\n")
	bed.Write(prefix+"/etc/npmrc", "//example.test/:_authToken="+token+"\n")
	return prefix
}

// usesNode checks that the toolchain serves as the command and below it, and cannot be changed.
func usesNode(bed *testbed.Bed, prefix string) {
	bed.T.Helper()
	run(bed, "node -p process.env.FROM").OK().Prints(prefix + "\n").Silent()
	bed.Sandboxed("node -p process.env.FROM").OK().Prints(prefix + "\n").Silent()
	bed.Sandboxed("touch " + prefix + "/bin/new").Fails().Says("Read-only")
	keepsOut(bed)
}

func TestLayoutsOfNodeManagers(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]func(bed *testbed.Bed) (prefix string){
		"nvm": func(bed *testbed.Bed) string {
			prefix := placeNode(bed, "~/.config/nvm/versions/node/v20.0.0")
			bed.Setenv("NVM_DIR", bed.Path("~/.config/nvm"))
			prependPath(bed, prefix+"/bin")
			return prefix
		},
		"volta": func(bed *testbed.Bed) string {
			bed.Write("~/.volta/bin/volta-shim", "#!/bin/sh\nexec ~/.volta/tools/image/node/20.0.0/bin/\"${0##*/}\" \"$@\"\n")
			bed.Link("volta-shim", "~/.volta/bin/node")
			prependPath(bed, bed.Path("~/.volta/bin"))
			return placeNode(bed, "~/.volta/tools/image/node/20.0.0")
		},
		"asdf": func(bed *testbed.Bed) string {
			bed.Write("~/.tool-versions", "nodejs 18.0.0\n")
			bed.Setenv("ASDF_NODEJS_VERSION", "20.0.0")
			bed.Write("~/.local/bin/asdf", "#!/bin/sh\nread tool version < ~/.tool-versions; shift; exec ~/.asdf/installs/$tool/${ASDF_NODEJS_VERSION:-$version}/bin/\"$@\"\n")
			bed.Write("~/.asdf/shims/node", "#!/bin/sh\nexec asdf exec node \"$@\"\n")
			prependPath(bed, bed.Path("~/.asdf/shims"), bed.Path("~/.local/bin"))
			return placeNode(bed, "~/.asdf/installs/nodejs/20.0.0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) { usesNode(bed, layout(bed)) })
		})
	}
}

func TestMiseFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Link(fromConda(t, "mise")+"/mise", "~/.local/bin/mise")
		prefix := placeNode(bed, "~/.local/share/mise/installs/node/20.0.0")
		bed.Write("~/.config/mise/config.toml", "[tools]\nnode = '20.0.0'\n[env]\nWORK = '"+token+"'\n")
		bed.Sh("MISE_OFFLINE=1 ~/.local/bin/mise reshim").OK()
		prependPath(bed, bed.Path("~/.local/share/mise/shims"))
		usesNode(bed, prefix)

		prefix = placeNode(bed, "~/.local/share/mise/installs/node/22.0.0")
		bed.Write("mise.toml", "[tools]\nnode = '22.0.0'\n[env]\nSTAGE = 'test'\n")
		usesNode(bed, prefix)

		bed.Setenv("MISE_NODE_VERSION", "20.0.0")
		run(bed, "node -p process.env.FROM").OK().Shows("node/20.0.0")
	})
}

func TestFnmFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prefix := placeNode(bed, "~/.local/share/fnm/node-versions/v20.0.0/installation")
		bed.Setenv("XDG_RUNTIME_DIR", bed.Mkdir(bed.Root+"/run"))
		fnm := fromConda(t, "fnm") + "/fnm"
		bin := bed.Sh(fnm + ` default 20.0.0 && eval "$(` + fnm + ` env --shell bash)" && printf %s "${PATH%%:*}"`).OK().Stdout
		prependPath(bed, bin)
		usesNode(bed, prefix)
	})
}

// copyFromMachine gives the bed's user files that may lie under root's home.
func copyFromMachine(bed *testbed.Bed, script, to string) {
	bed.T.Helper()
	archive, err := exec.Command("sh", "-ec", script).Output()
	if err != nil {
		bed.T.Fatal(script, err)
	}
	unpack := bed.Command("tar", "-x", "-C", bed.Mkdir(to))
	unpack.Stdin = strings.NewReader(string(archive))
	bed.Run(unpack).OK()
}

func TestPyenv(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "pyenv")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pip3 --version", "python3-pip")
		copyFromMachine(bed, `tar -c -C "$(pyenv root)" bin libexec pyenv.d`, "~/.pyenv")
		prependPath(bed, bed.Path("~/.pyenv/shims"), bed.Path("~/.pyenv/bin"))
		const version = "~/.pyenv/versions/3.99"
		bed.Sh("python3 -m venv --without-pip --system-site-packages " + version).OK()
		bed.Write(version+"/bin/pip", "#!/bin/sh\nexec "+version+"/bin/python -m pip \"$@\"\n")
		bed.Write(version+"/pip.conf", "[global]\nproxy-password = "+token+"\n")
		bed.Sh("pyenv rehash && pyenv global 3.99").OK()
		keepsOut(bed)

		bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
		run(bed, "pip install greet").OK().Lacks("paddock:")
		run(bed, "python -c", greets+"; import sys; print(sys.prefix)").OK().Prints("hello\n" + bed.Path(version) + "\n")
	})
}

func TestRustup(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "rustup")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "test -x /usr/bin/cargo", "cargo in /usr/bin")
		copyFromMachine(bed, `tar -ch -C "$(dirname "$(command -v rustup)")" rustup`, "~/.cargo/bin")
		for _, proxy := range []string{"cargo", "rustc"} {
			bed.Link("rustup", "~/.cargo/bin/"+proxy)
		}
		prependPath(bed, bed.Path("~/.cargo/bin"))
		bed.Sh("rustup toolchain link mine /usr && rustup default mine").OK()
		bed.Write("~/.cargo/credentials.toml", "[registry]\ntoken = '"+token+"'\n")
		keepsOut(bed)
		keepsOut(bed, "--profile", "rust")

		cargoProject(bed, "", `println!(env!("RUSTUP_TOOLCHAIN"))`)
		run(bed, "cargo run --quiet").OK().Prints("mine\n").Silent()
		bed.Sandboxed("touch ~/.cargo/bin/new", "--profile", "rust").Fails()
	})
}

func TestGoUnderHome(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "go version", "go")
		bed.Sh(`root=$(go env GOROOT); mkdir -p ~/sdk/go/bin ~/sdk/go/src ~/sdk/go/pkg/tool; cd ~/sdk/go
			cp "$root/bin/go" bin && cp "$root/go.env" "$root/VERSION" . && cp -R "$root/src/unsafe" src`).OK()
		prependPath(bed, bed.Path("~/sdk/go/bin"))
		run(bed, "go list -f {{.Dir}} unsafe").OK().Prints(bed.Path("~/sdk/go/src/unsafe") + "\n")
	})
}

func TestAScriptAmongProjectsShowsNoneOfThem(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		script := bed.Write("~/work/peek.sh", "#!/bin/sh\ncat ~/work/client/notes\n")
		bed.Write("~/work/client/notes", token)
		run(bed, script).OK().Prints(token)
		bed.Mkdir("~/work/client/.git")
		run(bed, script).Fails().Says("No such file")
	})
}
