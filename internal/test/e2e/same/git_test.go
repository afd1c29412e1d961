package same

import (
	"testing"

	"paddock/internal/test/mcptest"
)

// repository has one commit, with the tag v1.
const repository = `git init -q; mkdir src; echo one >src/a; echo one >b; git add .; git commit -qm one; git tag -am v1 v1`

const (
	withGit = "--profile git"
	commit  = "run git commit -am two"
	// report asks git in each way whether anything has changed. diff-index goes first, since it trusts the index.
	report = `run sh -c 'git diff-index --name-only HEAD; git status --short; git describe --dirty'`
	// save commits all that is there as v2. With older times git trusts the index, as it does in real work.
	save     = "; touch -d '1 minute ago' $(git ls-files -co); git add .; git commit -qm more; git tag -am v2 v2; "
	manifest = `echo '{"name":"x","version":"1.0.0","scripts":{"release":"touch built && npm version minor","dirty":"git describe --dirty"}}' >package.json`
)

func TestEverydayGit(t *testing.T) {
	compare(t, repository, []row{
		{name: "status", setup: "echo two >b; touch c", command: "run git status --short"},
		{name: "commit", setup: "echo two >src/a", flags: withGit, command: commit},
		{name: "commit with nothing to commit", flags: withGit, command: "run git commit -m two", exit: 1},
		{name: "commit without the profile", rootToo: true, setup: "echo two >b", command: commit, fails: withGit},
		{name: "checkout changes src", setup: "echo two >src/a" + save, flags: withGit, command: "run git checkout -q v1"},
		{name: "stash with --rw .git", setup: "echo two >src/a", flags: "--rw .git", command: "run git stash -q"},
		{name: "npm version", needs: []string{"npm"}, setup: manifest + save, command: "run npm version patch", fails: withGit},
		{name: "npm version in a script", needs: []string{"npm"}, setup: manifest + save, command: "run npm run release", fails: "--dev"},
		{name: "npm version with no tag", needs: []string{"npm"}, setup: manifest + save, command: "run npm version 2.0.0 --no-git-tag-version"},
	})
}

func TestHiddenFilesAreNoChangeToGit(t *testing.T) {
	const edit, secret = "echo two >b; ", "echo KEY=hush >>.env.development; "
	compare(t, repository+"; mkdir keys; echo k >keys/k; echo URL=x >.env.development; "+manifest+save, []row{
		{name: "clean", rootToo: true, command: report},
		{name: "an edit in the second of the index", command: report,
			setup: "git config core.trustctime false; touch -d @1600000000 b; git add b; echo two >b; touch -d @1600000000 b .git/index"},
		{name: "clean with the profile", flags: withGit, command: report + "; git diff-index HEAD"},
		{name: "clean in a task", needs: []string{"npm"}, command: "run npm run -s dirty"},
		{name: "clean with index version 4", setup: "git update-index --index-version 4", command: report},
		{name: "clean with SHA-256", setup: "rm -rf .git; git init -q --object-format=sha256" + save, command: report},
		{name: "clean in a worktree", setup: "git worktree add -q ~/other", command: "cd ~/other; " + report},
		{name: "an install finds it empty", command: "run cat .env.development", like: "true"},
		{name: "commit", setup: edit, flags: withGit, command: commit},
		{name: "commit with CRLF", setup: edit + `git config --global core.autocrlf true; rm .env.development; git checkout .env.development`, flags: withGit, command: commit},
		{name: "reset", rootToo: true, setup: edit, flags: withGit, command: "run git reset --hard"},
		{name: "npm version", needs: []string{"npm"}, flags: withGit, command: "run npm version patch"},
		{name: "changed", setup: secret, command: report},
		{name: "changed stays secret", setup: secret, flags: withGit, command: "run sh -c 'cat .env.development; git diff' | grep hush", like: "false", exit: 1},
		{name: "changed stops a commit", setup: edit + secret, flags: withGit, command: commit, fails: "--ro"},
		{name: "changed stops a script", setup: edit + secret, flags: withGit, command: "run sh -c 'git stash'", fails: "--ro"},
		{name: "changed and shown", setup: edit + secret, allow: "--ro .env.development -- git", flags: withGit, command: commit},
		{name: "changed and staged", setup: secret + "git add .; " + edit, flags: withGit, command: commit},
		{name: "changed and skipped", setup: edit + secret + "git update-index --skip-worktree .env.development", flags: withGit, command: commit},
		{name: "--hide", flags: "--hide keys --hide b", command: report},
		{name: "--hide stops a commit", setup: edit, flags: withGit + " --hide keys", command: commit, fails: "keys, which is hidden"},
		{name: "untracked status", setup: "echo KEY=hush >.env", command: report},
		{name: "untracked add", setup: edit + "echo KEY=hush >.env", flags: withGit, command: "run git add -A", like: "git add b"},
		{name: "untracked add by force", setup: "echo KEY=hush >.env", flags: withGit, command: "run git add -f .env", fails: "hidden-by-paddock"},
		{name: "untracked stash", setup: edit + "touch c; echo KEY=hush >.env", flags: withGit, command: "run git stash -uq", like: "mv .env ~; git stash -uq; mv ~/.env ."},
		{name: "untracked clean", setup: "touch c; echo KEY=hush >.env", flags: withGit, command: "run git clean -fd", like: "git clean -fd -e .env"},
	})
}

func TestTheUserWorksDuringARun(t *testing.T) {
	// `during A B` runs B in the sandbox, after A has run outside. The pause lets paddock hide a new file.
	const during = `during() { { until [ -e up ] || [ $((i += 1)) = 900 ]; do sleep .1; done; eval "$1" >&2; sleep 1; } | run sh -c "touch up; cat; $2"; }` + "\n"
	const (
		commitInside = `'echo two >b; git commit -qam inside'`
		onceClean    = `'for i in $(seq 300); do git diff --quiet && break; sleep .1; done; git status --short; git describe --dirty'`
		oneSecond    = "touch -d @1600000000 .env.development"
	)
	compare(t, repository+"; echo up >.git/info/exclude; echo URL=x >.env.development"+save, []row{
		{name: "commits a hidden file", flags: withGit, command: during + `during 'echo URL=y >.env.development; git commit -qam y' ` + commitInside},
		{name: "commits a new hidden file", rootToo: true, flags: withGit, command: during + `during 'echo A=b >.env.test; git add .; git commit -qm new' ` + commitInside},
		{name: "switches branches", setup: "echo URL=longer >.env.development; git commit -qam longer", flags: withGit, command: during + `during 'git checkout -q v2' ` + onceClean},
		{name: "commits while git only reads", rootToo: true, command: during + `during 'echo two >b; git commit -qam two; touch b; git status' ` + onceClean},
		{name: "edits a hidden file in the second in which it was staged", flags: withGit,
			setup:   "git config core.trustctime false; " + oneSecond + "; git add .; " + oneSecond + " .git/index",
			command: during + `during 'echo URL=y >.env.development; ` + oneSecond + `' 'echo two >b; git add b'`},
	})
}

func TestGitCannotChangeAProtectedFile(t *testing.T) {
	// finished runs a command, and then the commands that paddock printed for it.
	const finished = `finished() { run "$@" 2>&1 | sed -n 's/.*\(then run\|could not remove\): \(git\|rm\)/\2/p' | sh; }` + "\n"
	const other, back = "git checkout -qb other; echo two >b; ", "; git add -A; git commit -qm other; git checkout -q main"
	compare(t, repository+"; mkdir -p .github/workflows; echo one | tee .env.development .github/workflows/x.yml"+save, []row{
		{name: "exit code", setup: other + "echo two >.env.development" + back, flags: withGit,
			command: "run sh -c 'git checkout -q other'; code=$?; git restore .; exit $code", like: "git checkout -q other; exit 125", exit: 125},
		{name: "read-only file", setup: other + "echo two | tee .github/workflows/x.yml .github/workflows/new.yml" + back, flags: withGit, command: finished + "finished sh -c 'git checkout -q other'"},
		{name: "deleted file", setup: other + "rm .env.development" + back, flags: withGit, command: finished + "finished sh -c 'git merge -q other'"},
		{name: "checkout is refused", setup: other + "echo two >.env.development" + back, flags: withGit, command: "run git checkout other", fails: "would stop halfway"},
		{name: "merge is refused", setup: other + "echo two >.github/workflows/new.yml" + back, flags: withGit, command: "run git merge -m text other", fails: "would stop halfway"},
		{name: "stash is refused", setup: "echo two | tee b .github/workflows/x.yml", flags: withGit, command: "run git stash", fails: "x.yml is read-only"},
		{name: "a merge that leaves our protected file", setup: other + "true" + back + "; echo two >.env.development; git commit -qam ours", flags: withGit, command: "run git merge -m text other"},
		{name: "no protected file changes", setup: other + "true" + back, flags: withGit, command: "run git checkout -q other"},
		{name: "a reset that keeps the files", flags: withGit, command: "run git reset -q v1"},
		{name: "a file is no longer tracked", flags: withGit, command: "run sh -c 'git rm -q --cached .env.development; git commit -qm less; git checkout -qb new'"},
	})
}

func TestGitSettings(t *testing.T) {
	const (
		set    = "git config --global "
		addAll = "run sh -c 'git add -A && git commit -m two'"
		filter = "echo '*.big filter=big' >.gitattributes; echo raw >x.big; "
		script = `mkdir ~/.tools; printf '#!/bin/sh\ntr a-z A-Z\n' >~/.tools/upper; chmod +x ~/.tools/upper; `
		lfs    = "git lfs install; git lfs track '*.bin'; seq 1000 >x.bin"
	)
	compare(t, repository, []row{
		{name: "filter", setup: filter + script + set + "filter.big.clean '~/.tools/upper'; " + set + "filter.big.required true", flags: withGit, command: addAll},
		{name: "filter that lacks its key", setup: filter + "echo k >~/.key; " + set + "filter.big.clean 'cat ~/.key -'", flags: withGit, command: addAll, fails: "filter 'big' failed"},
		{name: "repository's filter", setup: filter + script + "git config filter.big.clean ~/.tools/upper", flags: withGit, command: addAll, fails: "filter 'big' failed"},
		{name: "git-lfs", needs: []string{"git-lfs"}, setup: lfs, flags: withGit, command: addAll + " && run sh -c 'rm x.bin; git checkout x.bin'"},
		{name: "git-lfs status", needs: []string{"git-lfs"}, setup: lfs + save + "touch x.bin", command: "run git status --short"},
		{name: "ignore file", setup: "echo c >~/.ignore; touch c d; " + set + "core.excludesFile '~/.ignore'", command: report},
		{name: "XDG files", setup: "mkdir -p ~/.x/git; echo c >~/.x/git/ignore; echo 'd text' >~/.x/git/attributes; printf 'x\\r\\n' | tee c >d", flags: withGit, command: "export XDG_CONFIG_HOME=~/.x; " + addAll + " && rm d"},
		{name: "includes", setup: `echo two >b; git config -f ~/.work user.email work@example.test; git config -f ~/.other user.name Other
			` + set + "includeIf.gitdir:./project/.path .work; " + set + "includeIf.gitdir:~/other/.path .other", flags: withGit, command: commit + "; git log -1"},
		{name: "hooks", setup: `echo two >b; mkdir ~/.hooks; printf '#!/bin/sh\necho hooked >>$1\n' >~/.hooks/commit-msg; chmod +x ~/.hooks/*; ` + set + "core.hooksPath '~/.hooks'", flags: withGit, command: commit},
		{name: "template", setup: "echo two >b; echo subject >~/.message; " + set + "commit.template '~/.message'; " + set + "core.editor 'sed -i 1s/s/S/'", flags: withGit, command: "run git commit -a"},
		{name: "signing", needs: []string{"gpg", "gpg-agent"}, flags: withGit, command: commit, fails: "failed to write commit",
			setup: "echo two >b; gpg --batch --passphrase '' --quick-gen-key 'Ann <ann@example.test>' ed25519 sign; " + set + "commit.gpgSign true"},
		{name: "credentials", setup: `for key in http.extraHeader credential.helper github.oauth sendemail.smtpPass url.https://me:hush@example.test.insteadOf; do ` + set + "$key hush; done; " +
			set + "lfs.url https://me:hush@example.test; " + set + "alias.up '!echo hush'", flags: withGit, command: "run git config --list | grep hush", like: "false", exit: 1},
		{name: "an install gets no name and no command", setup: set + "filter.big.clean 'crypt Ann'", command: "run git config --list | grep Ann", like: "false", exit: 1},
	})
}

func TestGitLayouts(t *testing.T) {
	const (
		shared   = "cd; mv project .origin; git clone -q --shared .origin project; echo two >project/b"
		separate = "git init -q --separate-git-dir ~/.store; echo two >b"
		log      = "run git log --oneline"
	)
	compare(t, repository, []row{
		{name: "shared clone", setup: shared, command: log, fails: "/.origin/.git/objects, which is outside"},
		{name: "shared clone allowed", setup: shared, allow: "--ro ~/.origin/.git/objects", flags: withGit, command: commit},
		{name: "separate directory", setup: separate, flags: withGit, command: commit, fails: "paddock allow --rw"},
		{name: "separate directory allowed", setup: separate, allow: "--rw ~/.store", flags: withGit, command: commit},
		{name: "separate directory keeps its hooks", setup: separate, allow: "--rw ~/.store", flags: withGit, command: "run touch ~/.store/hooks/pre-push", fails: "Read-only"},
		{name: "separate directory needs the profile", setup: separate, allow: "--rw ~/.store", command: commit, fails: "Read-only"},
		{name: "symlink", setup: "mv .git ~/.store; ln -s ~/.store .git", allow: "--ro ~/.store", command: log},
		{name: "GIT_DIR", setup: "echo A=b >.env" + save + "mv .git ~/.store; echo two >b", allow: "--rw ~/.store", flags: withGit, command: "export GIT_DIR=~/.store; " + commit},
		{name: "repository's include", setup: "echo two >b; git config -f ~/.work user.name Work; git config include.path ~/.work", flags: withGit, command: commit, fails: "/.work, which is outside"},
		{name: "worktree", setup: "git worktree add -q ~/other; echo two >~/other/b; echo KEY=hush >~/other/.env", flags: withGit, command: "cd ~/other; " + commit},
		{name: "submodule", setup: "git clone -q . ~/.lib; (cd ~/.lib; echo A=b >.env" + save + "); git -c protocol.file.allow=always submodule -q add ~/.lib lib" + save + "echo two >lib/b",
			flags: withGit, command: report + "; cd lib; " + commit},
	})
}

// partlyStaged leaves src/a with one staged and one unstaged change.
const partlyStaged = "seq 20 >src/a" + save + "sed -i 1s/1/staged/ src/a; git add src/a; echo unstaged >>src/a; "

func TestPreCommitPutsEditsBack(t *testing.T) {
	const config = `echo 'repos: [{repo: local, hooks: [{id: x, name: x, language: system, entry: grep -c staged}]}]' >.pre-commit-config.yaml
		pre-commit install; echo a=1 >.npmrc; echo A=b >.env.development; `
	const quietly = " 2>&1 | grep -v patch"
	needs := []string{"pre-commit"}
	compare(t, repository+"; "+config+partlyStaged, []row{
		{name: "as a hook", needs: needs, flags: withGit, command: "run git commit -m two"},
		{name: "by itself", needs: needs, flags: withGit, command: "run pre-commit run" + quietly},
		{name: "without the profile", needs: needs, command: "run pre-commit run", fails: withGit},
		{name: "with an edit in a read-only file", needs: needs, setup: "echo b=2 >>.npmrc", flags: withGit, command: "run git commit -m two", fails: ".npmrc is read-only"},
	})
}

func TestLintStagedFromRegistryPutsEditsBack(t *testing.T) {
	install := "cp -a " + mcptest.Install(t, "lint-staged@15.5.2") + "/node_modules .; echo node_modules >.git/info/exclude; echo A=b >.env.development; "
	task := func(command string) string { return `echo '{"a": "` + command + `"}' >.lintstagedrc` }
	compare(t, repository+"; "+install+manifest+"; "+partlyStaged, []row{
		{name: "formats", setup: task("sed -i s/staged/STAGED/"), flags: withGit, command: "run npx lint-staged -q"},
		{name: "fails", setup: task("false"), flags: withGit, command: "run npx lint-staged -q", exit: 1},
		{name: "without the profile", setup: task("true"), command: "run npx lint-staged", fails: "--dev"},
	})
}
