package sandbox

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/gitfile"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// gitCommand splits `git VERB ARGS`. verb is "" for any other command.
func gitCommand(command []string) (verb string, flags, names []string) {
	if len(command) < 2 || filepath.Base(command[0]) != "git" {
		return "", nil, nil
	}
	for i, arg := range command[2:] {
		if strings.HasPrefix(arg, "-") {
			flags = append(flags, arg)
		} else if before := command[i+1]; before != "-m" && before != "--message" {
			names = append(names, arg)
		}
	}
	return command[1], flags, names
}

// checkCheckout refuses a git command that would have to change a protected file. git would find that out only after it
// has changed the others. A script's git commands are not known in advance, so verify looks at what they have done.
func (p *planner) checkCheckout(tree *workTree) error {
	verb, flags, names := gitCommand(p.Policy.Command)
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(wanted, flag) })
	}
	if len(names) != 1 || !p.writesGit(tree) {
		return nil
	}
	var compared []string
	switch commit := names[0]; {
	case (verb == "checkout" || verb == "switch") && !has("--", "-b", "-B", "-c", "-C", "--orphan", "-p", "--patch"), verb == "reset" && has("--hard"):
		compared = []string{"HEAD", commit}
	case verb == "merge" || verb == "rebase":
		compared = []string{"--merge-base", "HEAD", commit}
	case verb == "cherry-pick" || verb == "revert":
		compared = []string{commit + "^", commit}
	default:
		return nil
	}
	repository, inRepository := project.RepositoryOf(tree.top+"/.git", p.home)
	git, hasGit := p.Policy.Search().Find("git")
	if !inRepository || !hasGit {
		return nil
	}
	// A submodule's directory is left as it is.
	path := repository.FindChange(git, append([]string{"--ignore-submodules"}, compared...), func(path string) bool { return p.At(path).Kind != Writable })
	if path == "" {
		return nil
	}
	return ui.Hint(fmt.Errorf("git would have to change %s, which the sandbox protects, and would stop halfway", ui.Quote(tree.relative(path))),
		"nothing was changed; run this command outside the sandbox")
}

// checkout is a writable repository as it was when the command started. A `git checkout` that cannot replace a file,
// and a merge that cannot delete one, warn and exit 0. The old file then passes for the user's change, and the next
// commit would undo the other branch's work.
type checkout struct {
	tree      *workTree
	index     *os.File // git replaces the index by rename, so this keeps the old one at no cost
	logLength int64
}

func (w *workTree) reflog() string { return w.Own + "/logs/HEAD" }

func (c gitChores) noteCheckouts() (checkouts []checkout) {
	for _, tree := range c.writable {
		log, err := os.Stat(tree.reflog())
		if err != nil {
			continue
		}
		if index, err := safefile.Open(tree.index); err == nil {
			checkouts = append(checkouts, checkout{tree, index, log.Size()})
		}
	}
	return checkouts
}

// verify fails if git has moved to another commit, and left a protected file as it was in the old one.
func (c checkout) verify(plan *Plan) error {
	defer c.index.Close()
	if !c.moved() {
		return nil
	}
	top := c.tree.top
	guards := slices.DeleteFunc(slices.Clone(plan.Mounts), func(m Mount) bool {
		return m.Kind == Writable && !m.replacesProjectDir() || m.Path == top || !fspath.Within(m.Path, top)
	})
	data, _ := io.ReadAll(io.LimitReader(c.index, largestIndex))
	before, beforeErr := c.tree.parseIndex(data, guards)
	after, afterErr := c.tree.readIndex(guards)
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil //nolint:nilerr // with no evidence, the run has not failed
	}
	defer root.Close()
	if beforeErr != nil || afterErr != nil || before.Split || after.Split {
		return nil //nolint:nilerr // as above
	}
	stale, left := unfinished(root, before, after)
	if len(stale)+len(left) == 0 {
		return nil
	}
	var fixes []string
	if git := ui.Quote("git", "-C", top, "--literal-pathspecs"); len(stale) > 0 {
		fixes = append(fixes, fmt.Sprintf("read `%s diff -R`, and then run: %[1]s restore -- %s", git, ui.Quote(stale...)))
	}
	if len(left) > 0 {
		paths := slices.Clone(left)
		for i, name := range paths {
			paths[i] = filepath.Join(top, name)
		}
		fixes = append(fixes, "remove the files that git could not remove: rm "+ui.Quote(paths...))
	}
	return ui.Hint(fmt.Errorf("git moved to another commit, but could not update what the sandbox protects: %s", ui.Quote(slices.Concat(stale, left)...)),
		"before you commit, finish that outside the sandbox: %s", strings.Join(fixes, " ; "))
}

// moved reports whether the reflog has gained a line of a command that updates the files. `git reset` may mean to
// leave them, and a commit takes them as they are.
func (c checkout) moved() bool {
	log, err := safefile.Open(c.tree.reflog())
	if err != nil {
		return false
	}
	defer log.Close()
	added, _ := io.ReadAll(io.NewSectionReader(log, c.logLength, safefile.MaxConfigSize))
	for line := range strings.Lines(string(added)) {
		head, message, _ := strings.Cut(line, "\t")
		ids := strings.Fields(head)
		if len(ids) > 1 && ids[0] != ids[1] && !strings.HasPrefix(message, "commit") && !strings.HasPrefix(message, "reset") {
			return true
		}
	}
	return false
}

// unfinished returns the files that are still as the old index has them: those that git should have written, and
// those that it should have deleted.
func unfinished(root *os.Root, before, after *gitfile.Index) (stale, left []string) {
	old := map[string]gitfile.Entry{}
	for _, entry := range before.Entries {
		old[entry.Name] = entry
	}
	for _, entry := range after.Entries {
		was, existed := old[entry.Name]
		delete(old, entry.Name)
		_, err := root.Lstat(entry.Name)
		if !entry.Ignored() && (!existed && err != nil || existed && !entry.SameBlob(was) && inspect(root, was).stored) {
			stale = append(stale, entry.Name)
		}
	}
	for _, entry := range before.Entries {
		if _, gone := old[entry.Name]; gone && inspect(root, entry).stored {
			left = append(left, entry.Name)
		}
	}
	return stale, left
}
