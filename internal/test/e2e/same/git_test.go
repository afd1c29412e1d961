package same

import "testing"

// repository has one commit, with the tag v1.
const repository = `git init -q; mkdir src; echo one >src/a; echo one >b; git add .; git commit -qm one; git tag -am v1 v1`

const withGit = "--profile git"

func TestEverydayGit(t *testing.T) {
	compare(t, repository, []row{
		{name: "status", setup: "echo two >b; touch c", command: "run git status --short"},
		{name: "commit", setup: "echo two >src/a", flags: withGit, command: "run git commit -am two"},
		{name: "commit with nothing to commit", flags: withGit, command: "run git commit -m two", exit: 1},
		{name: "commit without the profile", setup: "echo two >b", command: "run git commit -am two", fails: withGit},
	})
}
