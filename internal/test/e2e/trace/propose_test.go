package trace_test

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestNoSecretOrHookComesWithItsDirectory(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		token := "token = ghp_" + strings.Repeat("a1B2c3", 6) + "\n"
		bed.Write("~/notes/login", token)
		bed.Write("~/logs/long", strings.Repeat("a line\n", 20_000)+token)
		bed.Write("~/work/secrets/db.txt", "fake")
		bed.Write("~/backup/.ssh/deploy", "fake")
		bed.Write("~/snap/firefox/common/.mozilla/places.sqlite", "fake")
		bed.Write("~/lib/.git/hooks/pre-commit", "")
		bed.Sandboxed(`for f in notes logs logs/long work/secrets/db.txt backup/.ssh/deploy snap/firefox/common/.mozilla/places.sqlite
			do cat ~/$f; done; echo x > ~/lib/new`, "--trace").Fails().Says("tried to reach secrets")
		bed.Paddock("add", "--from-trace", "--yes").OK().Says("nothing to grant", "~/notes: it holds a secret, ~/notes/login",
			"~/logs: it holds a secret", "db.txt: a secret", "deploy: a secret", "places.sqlite: a secret", "~/lib: it holds ~/lib/.git")
	})
}

func TestGrantsServeRemovalAndSourcesNamedLikeSecrets(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, name := range []string{"src/token.js", "src/gen/a", "src/gen/b", "src/lib/from", "src/main"} {
			bed.Write(name, "")
		}
		const script = "echo x > src/token.js; rm -f src/gen/a src/gen/b; mv src/lib/from src/lib/to"
		bed.Sandboxed(script, "--trace").Fails().Says("Read-only")
		bed.Paddock("add", "--from-trace", "--yes").OK().Lacks("not proposed", "project/src/gen/", "project/src/lib/")
		bed.Sandboxed("set -e; " + script).OK()
		bed.Sandboxed("echo x > src/main").Fails().Says("Read-only")
	})
}

func TestPathThatNoFileCanNameDoesNotStopTheRest(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("~/data/a*", "")
	bed.Write("~/data/b", "text")
	bed.Sandboxed("cat ~/data/'a*' ~/data/b", "--trace").Fails().Says("No such file")
	bed.Paddock("add", "--from-trace", "--yes").OK().Says("not proposed: ~/data/a*")
	bed.Sandboxed("cat ~/data/b").OK().Prints("text")
}

func TestHostIsCheckedByWhatWouldBeGranted(t *testing.T) {
	bed := testbed.New(t)
	edited := bed.Write("~/edited.log", `{"version": 1, "hosts": [
		{"host": "a.example.test", "fix": "--domain 169.254.7.7:80"}, {"host": "b.example.test", "fix": "--domain '[fe80::7]'"}]}`)
	bed.Paddock("add", "--from-trace", edited, "--yes").OK().Says("link-local", "nothing to grant")
}
