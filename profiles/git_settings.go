package profiles

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/gitfile"
	"paddock/internal/project"
)

// addGitSettings gives the user's git settings to a run that sees a repository. Without them git inside would report
// other changes than git outside, and would commit files that the user's filters never saw.
func (m *merger) addGitSettings() error {
	var local []gitfile.Setting
	sees, writes := m.Lifted[".git"].Name == "git", m.ProjectDefaults.OpensGit()
	if git, found := m.GitDirs(); found && len(m.Command) > 0 {
		sees, local = true, git.Config()
	}
	for _, rule := range m.Paths {
		if rule.Access == Writable && !rule.Origin.Builtin() && len(m.Command) > 0 {
			writes = writes || filepath.Base(rule.Path) == ".git"
			sees = sees || writes && project.HoldsRepository(rule.Path)
		}
	}
	if !sees {
		return nil
	}
	settings, err := m.System.GitSettings(writes, local, m.Defaults.Hidden)
	system := Origin{Kind: SystemLayer}
	for name, value := range m.Environ {
		if _, isSet := m.Env[name]; writes && !isSet && matchesName(name, []string{"GIT_AUTHOR_*", "GIT_COMMITTER_*", "EMAIL"}) {
			m.Env[name] = Entry[string]{value, system}
		}
	}
	for path, content := range settings.Files {
		m.Files[path] = Entry[string]{content, system}
	}
	for _, path := range settings.Reads {
		m.showFound(path, system)
	}
	for _, program := range slices.Compact(settings.Programs) {
		m.Tools = append(m.Tools, Entry[string]{program, system})
	}
	return err
}

// GitDirs returns where git would look for the project's repository. The project may have chosen that place.
func (p *Policy) GitDirs() (dirs project.GitDirs, found bool) {
	if p.Project == "" {
		return dirs, false
	}
	gitDir := filepath.Join(p.Project, ".git")
	if named := p.Environ["GIT_DIR"]; filepath.IsAbs(named) {
		gitDir = named
	} else if named != "" {
		gitDir = filepath.Join(p.Workdir, named)
	}
	if _, err := os.Lstat(gitDir); err != nil {
		return dirs, false
	}
	return project.FollowGit(gitDir), true
}
