package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestGrantBelongsToTheRepositoryWithItsWorktrees(t *testing.T) {
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("src/a", "")
		bed.Write("~/data/a", "data")
		bed.Sh("git init -q && git add . && git commit -qm first && git clone -q . ../other && git worktree add -q ../tree").OK()
		const script = "cat ~/data/a && touch src/new"
		bed.Sandboxed(script).Fails()
		bed.Paddock("allow", "--rw", "src", "--ro", "../data").OK()
		bed.Sandboxed(script).OK().Prints("data")
		bed.Paddock("list").OK().Shows("paddock allow")

		bed.Dir = bed.Path("~/tree")
		bed.Sandboxed(script).OK()
		bed.Dir = bed.Path("~/other")
		bed.Sandboxed(script).Fails()
		bed.Sh("cd && rm -rf project && git clone -q other project").OK()
		bed.Dir = bed.Project
		bed.Sandboxed(script).Fails()
		bed.Paddock("allow", "--list").OK().Shows("no grants")
	})
}

func TestGrantsAreALayerBelowFlagsThatTheLockLeavesOut(t *testing.T) {
	bed := testbed.New(t)
	trust(bed, `env.set = { A = "file", B = "file", C = "file", D = "file" }`)
	bed.Paddock("lock", "update").OK()
	exported := bed.Paddock("export").OK().Stdout
	bed.Paddock("allow", "--env", "A=command", "--", "sh", "-c").OK()
	bed.Paddock("allow", "--global", "--env", "A=global", "--env", "B=global", "--env", "C=global").OK()
	bed.Paddock("allow", "--env", "A=project", "--env", "B=project", "--env", "D=project").OK()
	const show = "echo $A $B $C $D"
	bed.Sandboxed(show, "--env", "D=flag").OK().Prints("command project global flag\n")
	bed.Sandboxed(show, "--locked").OK().Prints("file file file file\n")
	bed.Paddock("lock", "verify").OK()
	bed.Paddock("export").OK().Prints(exported)

	bed.Paddock("allow", "--revoke", "--", "sh", "-c").OK()
	bed.Paddock("allow", "--revoke", "--env", "B").OK()
	bed.Sandboxed(show).OK().Prints("project global global project\n")
	bed.Paddock("allow", "--revoke").OK()
	bed.Paddock("allow", "--revoke", "--global").OK()
	bed.Sandboxed(show).OK().Prints("file file file file\n")
}

func TestDamagedGrantsStopTheRunAndAreNeverOverwritten(t *testing.T) {
	bed := testbed.New(t)
	bed.Paddock("allow", "--dev").OK()
	files, _ := filepath.Glob(bed.Path("~/.local/share/paddock/grants/*.json"))
	whole := bed.Read(files[0])
	for damaged, words := range map[string]string{
		whole[:len(whole)/2]: "is damaged", "": "is damaged", "{}": "is damaged", "null": "is damaged",
		strings.Replace(whole, `"version": 1`, `"version": 2`, 1): "a newer paddock",
	} {
		bed.Write(files[0], damaged)
		bed.Sandboxed("echo ran").Exits(refused).Prints("").Says(files[0], words)
		bed.Paddock("allow", "--domain", "example.test").Exits(2).Says(words)
		bed.Paddock("allow", "--revoke").Exits(2)
		if bed.Read(files[0]) != damaged {
			t.Fatalf("%q was overwritten", damaged)
		}
	}
	bed.Write(files[0], "\ufeff"+strings.ReplaceAll(whole, "\n", "\r\n"))
	bed.Paddock("allow", "--list").OK().Shows("--dev")
}

func TestGrantsMadeAtOnceAreAllKept(t *testing.T) {
	bed := testbed.New(t)
	bed.Sh("for i in $(seq 20); do paddock allow --domain h$i.example.test >/dev/null & done; wait; paddock allow --list | grep -c example").Prints("20\n")
}

func TestSandboxCannotGrantItselfAnything(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("/run/paddock/paddock allow --dev", "--rw", "~").Fails()
		bed.Paddock("allow", "--list").OK().Shows("no grants")
	})
}

func TestMissingPathIsNamedWithItsFileAndLine(t *testing.T) {
	bed := testbed.New(t)
	trust(bed, "[filesystem]\nro = [\n  \".env\",\n]\nrw = [\"src\"]\n")
	bed.Sandboxed("echo ran").OK().Prints("ran\n").Silent()
	trust(bed, "[filesystem]\nro = [\n  \".env\",\n  \"~/datasets\",\n]\n")
	bed.Sandboxed("echo ran").Exits(refused).Says("paddock.toml:4: filesystem.ro: " + bed.Path("~/datasets") + " does not exist")
	bed.Write("paddock.toml", "")
	bed.Write(profilesFile, "# mine\n[default]\nfilesystem.rw = [\"~/out\"]\n")
	bed.Sandboxed("echo ran").Exits(refused).Says("profiles.toml:3: filesystem.rw")
}
