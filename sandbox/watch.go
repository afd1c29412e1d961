package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/launch/mount"
	"paddock/internal/launch/watch"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// searchedTree is a directory to which the planner applied the project's defaults.
type searchedTree struct {
	root   string
	search project.Search
	deep   bool // at every depth, and not only in the repositories directly below it
}

// Watcher returns what keeps the plan's guards in place. stopAt is watch.Config.StopAt.
func (s *Sandbox) Watcher(stopAt func(path string) error) *watch.Watcher {
	p := s.plan
	config := watch.Config{Planned: p.planned, Searches: p.searches, GuardFor: p.guardFor, Committed: p.committed, StopAt: stopAt}
	config.RunsLater = p.Policy.Defaults.RunsLater
	for _, m := range p.Mounts {
		if g, watched := p.watched(m); watched {
			config.Guards = append(config.Guards, g)
		}
	}
	for _, file := range p.PrivateFiles {
		text, _ := safefile.ReadText(file.Path)
		if masked := secrets.Mask(text); masked != text { // for when the real directory takes the private one's place
			config.Guards = append(config.Guards, watch.Guard{
				Path: file.Path, Top: filepath.Dir(file.Path), Access: watch.Hidden, Beneath: watch.ReadOnly, Content: masked, Replaced: true,
			})
		}
	}
	for _, tree := range p.git.readOnly {
		_, mounted := p.mounts[tree.index]
		config.Guards = append(config.Guards, watch.Guard{
			Path: tree.index, Top: filepath.Dir(tree.index), Unmounted: !mounted,
			Renew:  func() (string, error) { return tree.copyIndex(p.planned) },
			Access: watch.Hidden, Beneath: watch.Hidden, // the real index is no secret
		})
	}
	for _, tree := range p.searched {
		config.Trees = append(config.Trees, tree.root)
	}
	return watch.New(config)
}

// watched reports whether a change outside can undo a mount, and describes the mount for the watcher.
func (p *Plan) watched(m Mount) (watch.Guard, bool) {
	above := p.mounts.above(m.Path)
	if m.guard && above.replacesProjectDir() { // the real directory can come to cover the private one
		above = Mount{Kind: ReadOnly, Path: above.Path, Source: above.Path}
	}
	g := watch.Guard{
		Path: m.Path, Access: accessOf(m), Content: m.content, Top: filepath.Dir(m.Path), Beneath: accessOf(above),
		Secret: m.ProjectDefault && accessOf(m) == watch.Hidden && !m.dir && !m.lacksTokens, Swept: p.Policy.Defaults.RunsLater(m.Path),
	}
	if m.replacesProjectDir() { // if it comes off, the real directory is at least read-only
		g.Access, g.Replaced = watch.ReadOnly, true
	}
	if !above.ShowsRealFiles() {
		info, err := os.Lstat(m.Path)
		return g, m.named && g.Access != watch.Hidden && !above.private && err == nil && info.Mode().IsRegular()
	}
	for outer := above; outer.ShowsRealFiles(); outer = p.mounts.above(outer.Path) {
		g.Top = outer.Path
	}
	return g, m.guard || m.ShowsRealFiles() && (m.Kind == ReadOnly || m.Kind == Writable) && (m.named || m.Kind != above.Kind)
}

// accessOf returns what a mount lets the command do to the real files.
func accessOf(m Mount) watch.Access {
	switch {
	case !m.ShowsRealFiles():
		return watch.Hidden
	case m.Kind == ReadOnly || m.Kind == Staged:
		return watch.ReadOnly
	}
	return watch.Writable
}

// treeOf returns the innermost searched tree that holds path.
func (p *Plan) treeOf(path string) (found searchedTree) {
	for _, tree := range p.searched {
		if path != tree.root && fspath.Within(path, tree.root) && len(tree.root) > len(found.root) {
			found = tree
		}
	}
	return found
}

// searches reports whether a .env that appears in dir needs a guard. The directory above it must be one that does.
func (p *Plan) searches(dir string) bool {
	tree := p.treeOf(dir)
	relative := strings.TrimPrefix(dir[len(tree.root):], "/")
	if tree.search.Defaults.IsGenerated(relative) || slices.Contains(tree.search.Skip, relative) || !p.At(dir).ShowsRealFiles() {
		return false
	}
	return tree.deep || filepath.Dir(dir) != tree.root || exists(dir+"/.git")
}

// guardFor returns the guard that the planner would have given to a .env file, had it existed.
func (p *Plan) guardFor(path string) (watch.Guard, bool) {
	m := Mount{Path: path, ProjectDefault: true, guard: true}
	switch defaults := p.treeOf(path).search.Defaults; {
	case defaults.Hides(path):
		m.Kind = Hidden
	case defaults.ShowsReadOnly(path) && p.At(path).Kind == Writable:
		m.Kind, m.Source = ReadOnly, path
	default:
		return watch.Guard{}, false
	}
	granted := slices.ContainsFunc(p.Policy.Paths, func(rule profiles.PathRule) bool {
		return rule.Access != profiles.Hidden && !rule.Restricts && fspath.Real(rule.Path) == path
	})
	g, watched := p.watched(m)
	return g, watched && !granted && p.At(path).Path != path
}

// committed returns what copyTracked or showAsCommitted would show at path now.
func (p *Plan) committed(path string) string {
	if content, found := p.git.asStaged(path); found {
		return content
	}
	repository, inRepository := project.RepositoryOf(path, fspath.Real(p.Policy.Dirs.Home))
	git, hasGit := p.Policy.Search().Find("git")
	if !p.treeOf(path).search.Defaults.AsCommitted || !inRepository || !hasGit || !repository.MayTrack(path) {
		return ""
	}
	commit, _ := repository.ReadHead(git, []string{path})
	return string(commit.Files[path])
}

// prepareRetry reports whether a failed start is worth another try, because a file was replaced while it was being
// mounted. A guard whose file is gone, or keeps changing, is left to the watcher, which mounts it before the command starts.
func (s *Sandbox) prepareRetry() bool {
	const plainRetries, mostRetries = 2, 8
	changed := false
	s.ops = slices.DeleteFunc(s.ops, func(op mount.Op) bool {
		m, planned := s.plan.mounts[op.Path]
		if !planned {
			return false
		}
		if _, watched := s.plan.watched(m); !watched || !fspath.ChangedSince(filepath.Dir(m.Path), s.plan.planned) {
			return false
		}
		gone := !exists(m.Path)
		replaced := gone || fspath.ChangedSince(m.Path, s.plan.planned)
		changed = changed || replaced
		return replaced && s.plan.mounts.above(m.Path).ShowsRealFiles() && (gone || !m.dir && s.retries >= plainRetries)
	})
	for i, op := range s.ops {
		s.ops[i].Anchors = slices.DeleteFunc(op.Anchors, func(dir string) bool { return !exists(dir) })
	}
	s.retries++
	return changed && s.retries <= mostRetries
}
