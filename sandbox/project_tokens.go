package sandbox

import (
	"path/filepath"
	"strings"

	"paddock/internal/project"
	"paddock/profiles"
	"paddock/scanner"
)

// hideTokens replaces each settings file of one directory that holds a token with a copy that does not. The proxy adds
// a registry's token to downloads, and reconcileGit keeps git from taking the copy for a change.
func (p *planner) hideTokens(tree *project.Tree, root, dir string, defaults project.Defaults) {
	// A plan with no command is for the lock, which must not depend on who has a token today.
	if len(p.Policy.Command) == 0 || p.Policy.Dev.Value && root == p.Policy.Project {
		return
	}
	names := tree.Match(dir, defaults.Tokens)
	if !p.needsGitTokens() {
		names = append(names, tree.Match(dir, defaults.GitTokens)...)
	}
	for _, name := range names {
		p.showWithoutTokens(filepath.Join(root, name), tree.Text(name))
	}
}

// hideRepositoryTokens is hideTokens for a worktree's repository, which lies outside the project.
func (p *planner) hideRepositoryTokens(dir string, defaults project.Defaults) {
	if len(p.Policy.Command) == 0 || p.needsGitTokens() {
		return
	}
	tree, err := project.Open(dir)
	if err != nil {
		return
	}
	defer tree.Close()
	for _, pattern := range defaults.GitTokens {
		for _, name := range tree.Match(".", []string{strings.TrimPrefix(pattern, ".git/")}) {
			p.showWithoutTokens(filepath.Join(dir, name), tree.Text(name))
		}
	}
}

// needsGitTokens reports whether the user runs git, or has given the run profile git. It may then fetch or push.
func (p *planner) needsGitTokens() bool {
	return filepath.Base(p.Policy.Command[0]) == "git" || p.Policy.Lifted[".git"].Name == "git" && p.Policy.Agent.Name == ""
}

func (p *planner) showWithoutTokens(path, text string) {
	safe := scanner.WithoutTokens(text)
	for _, host := range p.Policy.Registries {
		safe = host.Mask(safe)
	}
	if safe == text {
		return
	}
	target, err := p.resolver.Resolve(path)
	at := p.At(target.Path)
	if err != nil || !at.ShowsRealFiles() || at.named && (at.Path == target.Path || filepath.Base(at.Path) == ".git") {
		return
	}
	p.add(Mount{Kind: Generated, Path: target.Path, Origin: profiles.Core, ProjectDefault: true, content: safe, guard: true, lacksTokens: true})
}
