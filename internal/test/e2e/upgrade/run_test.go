package upgrade_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

func TestShim(t *testing.T) {
	bed := testbed.New(t)
	installRelease(bed)
	bed.Write("~/tools/greet", "#!/bin/sh\necho \"hello $WHO, sandbox $PADDOCK_SANDBOX\"\n")
	const path = "export PATH=~/.local/share/paddock/shims:$HOME/tools:$PATH; "
	bed.Sh(path + "paddock wrap greet -- --env WHO=world").OK()
	sameAfterUpgrade(bed, path+"paddock wrap --list --json | sed -n '1,/^  ]/p' | tr -d ,") // new keys may follow the shims
	bed.Sh(path + "greet").OK().Prints("hello world, sandbox 1\n")
	bed.Sh(path + "paddock unwrap greet >&2 && greet").OK().Prints("hello , sandbox \n")
}

func TestPrivateHomeAndCache(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installRelease(bed)
		bed.Sh("paddock run --home work -- sh -c 'printf home > ~/note'").OK()
		bed.Sh("paddock run --profile python -- sh -c 'printf cache > ~/.cache/note'").OK()
		upgrade(bed)
		bed.Sh("paddock run --home work -- cat ~/note").OK().Prints("home")
		bed.Sh("paddock run --profile python -- cat ~/.cache/note").OK().Prints("cache")
	})
}

func TestStagedReview(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		installRelease(bed)
		for _, name := range []string{"changed", "deleted", "conflict"} {
			bed.Write(name, "old\n")
		}
		bed.Sh("paddock run --review -- sh -c 'mkdir dir; for f in changed conflict dir/added .envrc; do echo new > $f; done; rm deleted'").OK()
		bed.Write("conflict", "edited meanwhile\n")
		sameAfterUpgrade(bed, "paddock review show --json")
		bed.Sh("paddock review apply").Exits(1).Says("you changed conflict")
		bed.Sh("paddock review apply --keep-mine").OK()
		bed.Sh("cat changed dir/added conflict && test ! -e deleted").OK().Prints("new\nnew\nedited meanwhile\n")
	})
}

func TestRunLog(t *testing.T) {
	bed := testbed.New(t)
	installRelease(bed)
	bed.Sh("paddock run --ro ~/absent -- true").Exits(refused)
	// paddock's own DNS stub refuses the name, so no query leaves the sandbox.
	bed.Sh("paddock run --net allow --optional ld_so_cache -- sh -c 'getent hosts refused.example.test; echo {} > .mcp.json; exit 3'").Exits(3)
	sameAfterUpgrade(bed, "paddock log --runs 2 --json")
	bed.Sh("paddock run -- echo newer && paddock log --runs 3").OK().Shows("absent", "refused.example.test", ".mcp.json", "echo newer")
}

func TestSystemCacheAndAcceptedSecrets(t *testing.T) {
	bed := testbed.New(t)
	installRelease(bed)
	bed.Write("settings.json", `{"url": "postgres://me:`+"tulip-garden-42"+`@db.example.test/app"}`)
	bed.Sh("paddock scan secrets settings.json").Exits(1)
	bed.Sh(`paddock scan && paddock scan secrets --accept "$(paddock scan secrets settings.json | awk '{print $NF}')"`).OK()
	sameAfterUpgrade(bed, "paddock status --json", "paddock scan secrets --json settings.json")
}
