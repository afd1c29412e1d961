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

func TestSharedCloneAsksOnceForItsObjects(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "git")
		bed.Sh("git init -q ~/origin && git -C ~/origin commit -q --allow-empty -m first && git clone -q --shared ~/origin .").OK()
		bed.Sandboxed("ls ~/origin/.git/objects").Fails().Says("paddock allow --ro " + bed.Path("~/origin/.git/objects"))
		terminal := bed.Terminal(bed.Command("paddock", "run", "--", "git", "--no-pager", "log"))
		terminal.Expect("origin/.git/objects for this project?")
		terminal.Type("y\n")
		terminal.Expect("first")
		terminal.Wait()
		run(bed, "git log --format=%s").OK().Prints("first\n").Silent()
	})
}

func TestUserCommitsWhileARunHidesATrackedFile(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "git")
		bed.Sh("git init -q && echo A=b >.env && echo one >a && git add . && git commit -qm one").OK()
		for _, flags := range []string{"", "--profile git"} {
			bed.Sh(`paddock run ` + flags + ` -- sh -c 'touch started; until test -e done; do sleep .05; done; git diff --cached --name-only' &
				until test -e started; do sleep .05; done
				echo more >>a; git commit -qam more; touch done; wait $! && rm started done && git status --short`).OK().Prints("")
		}
	})
}
