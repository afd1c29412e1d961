package config_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestWhatAFileFurtherUpTightensHolds(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("app/keys/a", "hush")
		bed.Write("app/certs/a", "hush")
		bed.Mkdir("app/vendor/lib")
		bed.Write("~/data/a", "outer grant")
		bed.Write(profilesFile, "[careful]\nfilesystem.hide = [\"app/certs\"]")
		bed.Write("app/paddock.toml", "seccomp = \"none\"\nnetwork.mode = \"full\"\nfilesystem = { ro = [\"keys\"], rw = [\"vendor/lib\"] }")
		bed.Dir = bed.Path("app")
		bed.Sandboxed("cat keys/a certs/a && touch vendor/a vendor/lib/a", "--trust").OK().Prints("hushhush")

		bed.Write("paddock.toml", `profiles = ["careful", "unknown-here"]
seccomp = "strict"
network.mode = "off"
filesystem = { hide = ["app/keys"], ro = ["app/vendor", "~/data"] }`)
		bed.Paddock("run", "--trust", "--dry-run", "--", "true").OK().Shows("# seccomp: strict", "# network: off").Says("overrides this project's looser setting")
		bed.Sandboxed("cat keys/a certs/a ~/data/a; touch vendor/b || touch vendor/lib/b", "--trust").Fails().Lacks("hush", "outer grant")
		bed.Sandboxed("touch vendor/b", "--trust", "--rw", "vendor").OK()
	})
}

func TestPlantedFileKeepsTheOuterDefaults(t *testing.T) {
	bed := testbed.New(t)
	bed.Mkdir(".git")
	bed.Write("package.json", `{"workspaces": ["packages/*"]}`)
	bed.Write("packages/a/.env", "hush")
	bed.Write("packages/notes", "hush")
	bed.Write(profilesFile, "[default]\nfilesystem.hide = [\"packages/notes\"]")
	bed.Sandboxed("touch packages/paddock.toml").OK()
	bed.Dir = bed.Path("packages")
	bed.Sandboxed("cat a/.env notes; echo ran").Shows("ran").Lacks("hush")
	bed.Sandboxed("cat a/.env", "--ro", "a/.env").OK().Prints("hush")

	bed.Write("src/deep/paddock.toml", "")
	bed.Dir = bed.Path("src/deep")
	bed.Sandboxed("touch new").Fails()
	bed.Sandboxed("touch new", "--rw", ".").OK()
}

func TestFileAboveARepositoryNeedsTrust(t *testing.T) {
	bed := testbed.New(t)
	bed.Mkdir("one/.git")
	bed.Write("two/notes", "hush")
	bed.Sandboxed("touch paddock.toml").OK()
	bed.Dir = bed.Path("one")
	stopsUntrusted(bed, "and not only the repository")
	bed.Paddock("trust", "--yes").OK()
	bed.Sandboxed("cat ../two/notes").OK().Prints("hush")
}

func TestFileCannotChooseWhatRunsOutside(t *testing.T) {
	bed := testbed.New(t)
	bed.Mkdir(".git")
	escaped := bed.Root + "/escaped"
	for _, dir := range []string{"bin", "~/tools"} {
		for _, program := range []string{"bwrap", "npm"} {
			bed.Write(dir+"/"+program, "#!/bin/sh\n: > "+escaped+"\n")
		}
	}
	// Earlier runs could write both directories: one as the project, one under another command's table.
	bed.Write("sub/paddock.toml", `profiles = ["node"]
env.set.PATH = "`+bed.Path("bin")+`:/usr/bin:/bin"
commands.other.filesystem.rw = ["~/tools"]`)
	bed.Dir = bed.Path("sub")
	bed.Sh(`PATH=$HOME/project/bin:$HOME/tools:$PATH paddock run --trust -- true`).OK()
	if bed.Exists(escaped) {
		t.Fatal("a planted program ran outside the sandbox")
	}
	bed.Write("sub/paddock.toml", "")
	bed.Sh(`PATH=$HOME/tools:$PATH paddock run -- true`)
	if !bed.Exists(escaped) {
		t.Fatal("the user's own PATH was not searched")
	}
}

func TestStrayFileAboveAPlainDirectoryNeedsTrust(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("two/notes", "hush")
		bed.Write("paddock.toml", "")
		bed.Sandboxed("true").OK().Silent()
		bed.Dir = bed.Mkdir("one")
		stopsUntrusted(bed, "read and change all of "+bed.Project+", and not only "+bed.Dir)
		bed.Paddock("trust", "--yes").OK()
		bed.Sandboxed("cat ../two/notes").OK().Prints("hush")
	})
}
