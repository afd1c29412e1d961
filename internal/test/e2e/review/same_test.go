package review_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// randomScript draws from few names, so that operations often hit the same path. One that fails does so with and without the overlay.
func randomScript(random *rand.Rand, steps int, operations []string) string {
	name := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = []string{"a", "b", "c d"}[random.IntN(3)]
		}
		return "'" + path.Join(parts...) + "'"
	}
	var script strings.Builder
	for range steps {
		fill := strings.NewReplacer("A", name(), "B", name(), "N", fmt.Sprint(random.IntN(1000)))
		script.WriteString(fill.Replace(operations[random.IntN(len(operations))]) + "\n")
	}
	return script.String() + "true\n"
}

func TestRandomOperationsGiveTheSameTreeAsWithNoSandbox(t *testing.T) {
	making := []string{"mkdir -p A", "mkdir -p A", "echo N > A", "echo N > A", "ln -sT B A"}
	changing := append([]string{
		"echo N >> A", "true > A", "rm A", "rmdir A", "rm -r A", "rm -r A; mkdir A", "rm -r A; echo N > A",
		"rm -r A; ln -s B A", "chmod 750 A", "chmod 1777 A", "chmod 700 A", "touch A", "test -f A && mv -T A B", "cp -T A B",
	}, making...)
	// Deepest first, and last of all: root with no sandbox would pass where anyone else is refused.
	const locking = `find . -depth -name b -type f -exec chmod 0 {} + ; find . -depth -name a ! -type l -exec chmod 555 {} +
		find . -depth -name 'c d' -type d -exec chmod 0 {} +`
	each(t, func(t *testing.T, bed *testbed.Bed) {
		const seeds = 16
		for seed := range uint64(seeds) {
			if seed == seeds/2 {
				stageElsewhere(t, bed)
			}
			random := rand.New(rand.NewPCG(seed, uint64(bed.UID)))
			// Never both: a file that is staged loses its hard links in the project.
			extra := []string{"ln -T A B", "mv -T A B"}[seed%2]
			script := randomScript(random, 40, append([]string{extra, extra, extra}, changing...)) + "echo done > done\n"
			if seed%4 < 2 {
				script += locking
			}
			wantSameAsPlain(t, bed, fmt.Sprint("seed", seed), randomScript(random, 30, making), script)
		}
	})
}

func TestAwkwardFilesGiveTheSameTreeAsWithNoSandbox(t *testing.T) {
	const prepare = `set -e; chmod 750 .; mkdir -p sealed/deep shut/in gone/shut swap/in opaque/sub
		for f in sealed/deep/f shut/in/f gone/shut/f swap/in/f opaque/sub/f opaque/same file frozen twin1 old; do echo old > $f; done
		ln twin1 twin2; ln -s opaque link; chmod 555 sealed/deep sealed; chmod 444 frozen; chmod 500 shut gone/shut`
	const script = `set -e; test $(stat -c %a .) = 750
		chmod u+w sealed/deep; echo new > sealed/deep/g; rm sealed/deep/f; chmod u-w sealed/deep
		chmod 700 shut; echo new > shut/in/f; chmod 0 shut
		chmod 700 gone/shut; rm -r gone twin1 twin2 swap file link opaque
		ln -s /etc swap; mkdir -p file/x link/sub opaque/sub; echo old > opaque/same; echo new > link/sub/f
		chmod u+w frozen; echo new > frozen; chmod 444 frozen; ln frozen frozen2; ln old old2
		echo new > unreadable; ln unreadable unreadable2; chmod 0 unreadable
		mkfifo pipe; truncate -s 3M sparse; echo end >> sparse; truncate -s 5M sparse
		echo new > "$(printf 'bad\377\nname')"; echo new > "$(printf %0255d 0)"; chmod 711 .`
	each(t, func(t *testing.T, bed *testbed.Bed) {
		wantSameAsPlain(t, bed, "linked", prepare, script)
		stageElsewhere(t, bed)
		wantSameAsPlain(t, bed, "copied", prepare, script)
		bed.AddManyMounts()
		spy := bed.SpyOnBwrap()
		wantSameAsPlain(t, bed, "among-many-mounts", prepare, script)
		spy.Want("pt")
	})
}

func TestEveryWritableGrantInTheProjectIsStaged(t *testing.T) {
	const prepare = "mkdir -p src/a/gen/ro/out src/a/gen2 && echo old > src/a/gen/old && echo old > src/main && chmod 750 src/a"
	const inGen = "echo new > src/a/gen/new && rm src/a/gen/old"
	each(t, func(t *testing.T, bed *testbed.Bed) {
		wantSameAsPlain(t, bed, "src", prepare, inGen+" && echo new > src/main", "--rw", "src")
		wantSameAsPlain(t, bed, "parent", prepare, "echo new > top", "--rw", "~")
		wantSameAsPlain(t, bed, "readonly", prepare, inGen, "--ro", ".", "--rw", "src/a/gen")
		wantSameAsPlain(t, bed, "nested", prepare, inGen+" && touch top src/a/gen2/x src/a/gen/ro/out/x && chmod 500 src/a/gen2",
			"--ro", "src", "--rw", "src/a/gen", "--rw", "src/a/gen2", "--ro", "src/a/gen/ro", "--rw", "src/a/gen/ro/out")
		wantSameAsPlain(t, bed, "files", prepare, "echo new >> src/main && chmod 700 src/main && touch src/a/gen2/x",
			"--ro", "src", "--rw", "src/main", "--rw", "src/a/gen/old", "--rw", "src/a/gen2")
		bed.Sandboxed("echo new > src/a/gen/old", "--review", "--ro", "src", "--rw", "src/main").Fails().Says("Read-only", "changed nothing")

		outside := bed.Mkdir("~/outside")
		bed.Sandboxed("touch ~/outside/x", "--review", "--rw", outside).OK().Says(outside + " take effect at once")
		bed.Sh("test -e ~/outside/x").OK()
	})
}

func TestInstallAndUpgradeFromTheRegistryGiveTheSameTreeAsWithNoSandbox(t *testing.T) {
	testbed.Need(t, "npm")
	each(t, func(t *testing.T, bed *testbed.Bed) {
		plain := bed.Mkdir("~/plain/project")
		for _, dir := range []string{plain, bed.Project} {
			bed.Write(dir+"/package.json", "{}")
		}
		for _, packages := range []string{"express@4.17.1 semver@6.3.1", "express@5.1.0 semver@7.6.3"} {
			install := strings.Fields("npm install --prefer-offline " + packages)
			bed.Dir = plain
			bed.Run(bed.Command(install[0], install[1:]...)).OK()
			bed.Dir = bed.Project
			before := snapshot(t, bed.Project)
			bed.Paddock(append([]string{"run", "--review", "--"}, install...)...).OK().
				Says("node_modules/ (", "changed  package.json").Lacks("node_modules/express/index.js")
			wantTree(t, "the run changed the project", before, bed.Project)
			bed.Paddock("review", "apply").OK()
			wantTree(t, packages, snapshot(t, plain), bed.Project)
		}
		bed.Sh(`node -p 'require("express/package.json").version' && node_modules/.bin/semver 1.0.0`).Prints("5.1.0\n1.0.0\n")
	})
}

func TestADirectoryOfTheProjectCanBeRenamed(t *testing.T) {
	testbed.Need(t, "python3")
	// mv would hide a failure by copying.
	const rename = `rename() { /usr/bin/python3 -c 'import os, sys; os.rename(*sys.argv[1:])' "$@"; }; `
	const prepare = `set -e; mkdir -p old/sealed/deep old/empty other/in vacant; echo a > old/a; echo b > old/sealed/deep/b; echo c > other/in/c
		ln -s a old/link; ln -s other via; mkfifo old/pipe; chmod 555 old/sealed; chmod 750 old; touch -d @1000 old/empty`
	const script = rename + `set -e; mkdir old/made; echo new > old/made/f; rename old/ new; rename new newer
		test $(stat -c %Y newer/empty) = 1000; rename via/in vacant; rename other newer 2>/dev/null || cd other; rename ../newer/sealed ../newer/opened`
	each(t, func(t *testing.T, bed *testbed.Bed) {
		wantSameAsPlain(t, bed, "renamed", prepare, script)

		bed.Dir = bed.Mkdir("~/guarded")
		bed.Sh("mkdir -p plain app/a app/config; echo text > app/a/f; echo SECRET=1 > app/config/.env").OK()
		before := snapshot(t, bed.Dir)
		bed.Sandboxed(rename+"rename app moved; cat */config/.env */a/f; ls -A", "--review").Prints("text\napp\nplain\n").Says("cross-device", "changed nothing")
		wantTree(t, "a refused rename", before, bed.Dir)
		bed.Sandboxed(rename+"rename plain moved", "--review", "--trace").OK().Says("moved")
		bed.Sh(rename + "rename app moved").OK()
	})
}
