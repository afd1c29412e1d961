package sandbox

import (
	"path/filepath"

	"paddock/internal/project"
)

// hideEnvFiles hides the .env files of one directory, and returns the paths of the mounts that it added.
func (p *planner) hideEnvFiles(tree *project.Tree, root, dir string, defaults project.Defaults) (hidden []string) {
	for _, name := range tree.Match(dir, defaults.Hidden) {
		if path := filepath.Join(root, name); defaults.Hides(name) && !isVirtualenv(path) {
			if added := p.guardByDefault(Hidden, path); added.Kind != "" && !added.dir {
				hidden = append(hidden, added.Path)
			}
		}
	}
	return hidden
}

// protectEnvFiles makes the .env files of one directory read-only, where a profile has made them readable.
func (p *planner) protectEnvFiles(tree *project.Tree, root, dir string, defaults project.Defaults) {
	for _, name := range tree.Match(dir, defaults.Readable) {
		if path := filepath.Join(root, name); defaults.ShowsReadOnly(name) && !isVirtualenv(path) {
			p.guardByDefault(ReadOnly, path)
		}
	}
}

// isVirtualenv matters because a Python virtualenv is often called .env.
func isVirtualenv(path string) bool { return exists(path + "/pyvenv.cfg") }

// showAsCommitted gives each hidden file that git tracks the content of its commit. An empty .env.production would
// make a build succeed with a wrong result.
func (p *planner) showAsCommitted(hidden []string) {
	tracked := map[project.Repository][]string{}
	for _, path := range hidden {
		if repository, found := project.RepositoryOf(path, p.home); found && repository.MayTrack(path) {
			tracked[repository] = append(tracked[repository], path)
		}
	}
	for repository, paths := range tracked {
		git, found := p.Policy.Search().Find("git")
		if !found {
			return
		}
		commit, _ := repository.ReadHead(git, paths) // a file that cannot be read from the commit stays hidden
		for path, content := range commit.Files {
			m := p.mounts[path]
			m.Kind, m.content = Generated, string(content)
			p.add(m)
		}
	}
}
