package run_test

import (
	"testing"

	"paddock/internal/test/testbed"
)

const untilDone = "echo ready; until test -e done; do sleep 0.05; done"

func TestFileThatArrivesWithACheckoutIsLeftAlone(t *testing.T) {
	testbed.Need(t, "git")
	for name, flags := range map[string][]string{"git read-only": nil, "git writable": {"--dev"}} {
		t.Run(name, func(t *testing.T) {
			testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
				bed.Sh(`git init -q -b main && git commit -q --allow-empty -m first && git switch -qc other &&
					echo '{}' > .mcp.json && git add . && git commit -qm second && git switch -q main && sleep 0.02`).OK()
				cmd := bed.Command("paddock", append(append([]string{"run"}, flags...), "--", "sh", "-c", untilDone)...)
				output := startUntilReady(t, cmd)
				bed.Sh("git switch -q other && touch done").OK()
				finish(t, cmd, output, 0, "")
				if !bed.Exists(".mcp.json") {
					t.Error("the tracked file was quarantined")
				}
			})
		})
	}
}

func TestCommittingAPlantedFileDoesNotSaveIt(t *testing.T) {
	testbed.Need(t, "git")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const plant = "echo {} > .mcp.json && git add .mcp.json && git -c user.name=a -c user.email=a@example.test commit -qm planted"
		bed.Sh("git init -q && git commit -q --allow-empty -m first").OK()
		bed.Sandboxed(plant, "--dev").OK().Says(".mcp.json.quarantined")
		bed.Sandboxed("git init -q sub && cd sub && " + plant).OK().Says("sub/.mcp.json.quarantined")
	})
}

func TestQuarantineAsksOnATerminal(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, answer := range []string{"\n", "y\n"} {
			term := bed.Terminal(bed.Command("paddock", "run", "--", "sh", "-c", "echo {} > .mcp.json"))
			term.Expect("did you make .mcp.json yourself")
			term.Type(answer)
			if code := term.Wait(); code != 0 || bed.Exists(".mcp.json") != (answer == "y\n") {
				t.Errorf("after %q: exit code %d, and the file is there: %v", answer, code, bed.Exists(".mcp.json"))
			}
		}
	})
}

func TestHookUnderANamedPathIsOnlyReported(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write(".git/hooks/a.sample", "")
		bed.Sandboxed("echo x > .git/hooks/pre-commit", "--rw", ".git/hooks").OK().Says(".git/hooks/pre-commit is new or changed").Lacks("quarantined")
		bed.Sandboxed("mkdir .vscode && echo {} > .vscode/tasks.json", "--rw", ".vscode").OK().Says("tasks.json is new").Lacks("quarantined")
	})
}
