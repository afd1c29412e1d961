package upgrade_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

// everyFlag sets each key that 0.1.0 had a flag for.
const everyFlag = "--profile python --net allow --domain api.example.test --publish 3000 --forward 5432 " +
	"--ro ~/data --rw ~/out --hide ~/data/private --home work --env PASSED --env SET=value --seccomp strict " +
	"--gui --optional ld_so_cache --mem 512M --cpu 0.5 --pids 100 --timeout 5m"

func bedWithEveryKey(t *testing.T) *testbed.Bed {
	bed := testbed.New(t)
	installRelease(bed)
	bed.Mkdir("~/data/private")
	bed.Mkdir("~/out")
	bed.Write("package.json", "{}")
	bed.Sh("paddock init && paddock profile create team " + everyFlag).OK()
	bed.Sh("paddock set --profile team " + everyFlag + " && paddock set --domain lint.example.test -- npm run lint").OK()
	return bed
}

func TestConfigurationAndProfiles(t *testing.T) {
	sameAfterUpgrade(bedWithEveryKey(t), "paddock export", "paddock profile show team", "paddock profile show team --json")
}

func TestExportImports(t *testing.T) {
	bed := bedWithEveryKey(t)
	bed.Sh("paddock export > ~/export.json").OK().Silent()
	sameAfterUpgrade(bed, "rm paddock.toml && paddock import --yes ~/export.json >&2 && cat paddock.toml")
}

func TestTrust(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installRelease(bed)
		bed.Sh("git init -q").OK()
		bed.Write("~/data/file", "granted")
		const grants = "filesystem.ro = [\"~/data\"]\nnetwork.domains = [\"api.example.test\"]\nenv.set.SET = \"value\"\n"
		bed.Write("paddock.toml", grants)
		const script = "paddock run -- cat ~/data/file"
		bed.Sh(script).Exits(refused).Says("is not trusted")
		bed.Sh("paddock trust --yes").OK()

		upgrade(bed)
		bed.Sh(script).OK().Prints("granted")
		bed.Write("paddock.toml", grants+`seccomp = "none"`)
		bed.Sh(script).Exits(refused).Says("is not trusted")
	})
}
