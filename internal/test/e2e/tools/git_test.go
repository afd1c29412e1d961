package tools

import (
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestProfileGitCommitsAndPlantsNothing(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "git")
		bed.Env = slices.DeleteFunc(bed.Env, func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
		bed.Write("~/.gitconfig", "[user]\nname = \"A \\\"B\\\" C\"\nemail = a@example.test\n[http]\nextraHeader = Authorization: "+token+"\n")
		bed.Sh("git init -q && git commit -q --allow-empty -m first && git worktree add -q ~/worktree").OK()
		keepsOut(bed, "--profile", "git")

		for _, dir := range []string{"~/project", "~/worktree"} {
			bed.Dir = bed.Path(dir)
			const commit = "touch new && git add new && git commit -qm second"
			bed.Sandboxed(commit).Fails()
			run(bed, "git add new").Fails().Says("--profile git")
			bed.Sandboxed(commit, "--profile", "git").OK().Silent()
			bed.Sh("git log -1 --format='%s by %an'").Prints("second by A \"B\" C\n")

			for _, plant := range []string{"git config core.fsmonitor evil", `touch "$(git rev-parse --git-path hooks)/pre-push"`} {
				bed.Sandboxed(plant, "--profile", "git").Fails()
			}
		}
		bed.Sh(`git config core.fsmonitor evil && touch "$(git rev-parse --git-path hooks)/pre-push"`).OK()
	})
}
