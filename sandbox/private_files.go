package sandbox

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/profiles"
)

// PrivateFile is a file of the project of which the command has its own copy.
type PrivateFile struct {
	Path string // in the project
	Dir  string // where the copy is kept, under the same name
}

// addPrivateFiles lets an agent save its settings for the project, such as .claude/settings.local.json, where an agent
// outside does not find them. Agents save by renaming, so the file's whole directory is a private one, and the other
// entries of the real directory are mounted in it, read-only.
func (p *planner) addPrivateFiles() error {
	policy := p.Policy
	if policy.Project == "" || p.options.StageIn != nil {
		return nil
	}
	for _, base := range slices.Compact([]string{policy.Project, policy.Workdir}) {
		for _, name := range policy.Agent.PrivateFiles {
			if path := filepath.Join(base, name); p.canKeepPrivate(path) {
				p.keepPrivate(path)
			}
		}
	}
	return nil
}

// canKeepPrivate is false for a file that git tracks, where git would commit the copy in the place of the real one.
func (p *planner) canKeepPrivate(path string) bool {
	dir := filepath.Dir(path)
	info, err := os.Lstat(dir)
	repository, inRepository := project.RepositoryOf(path, p.home)
	return (err == nil && info.IsDir() || os.IsNotExist(err) && canWrite(dir)) && fspath.Real(path) == path &&
		p.At(filepath.Dir(dir)).Kind == Writable && p.At(dir).ShowsRealFiles() && !p.mounts[dir].named && !p.mounts[path].named &&
		(!inRepository || !exists(path) || !repository.MayTrack(path))
}

func (p *planner) keepPrivate(path string) {
	dir, origin := filepath.Dir(path), p.Policy.Home.Origin
	relative, _ := filepath.Rel(p.Policy.Project, dir)
	source := filepath.Join(p.Policy.AgentDir(), "project", url.PathEscape(relative))
	p.PrivateFiles = append(p.PrivateFiles, PrivateFile{path, source})
	// git does not see the empty directory that stays in the project. Removing it would undo the mount of another run.
	p.add(Mount{Kind: Writable, Path: dir, Source: source, Origin: origin, ProjectDefault: true, dir: true, private: true, guard: true})
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		real := filepath.Join(dir, entry.Name())
		if _, taken := p.mounts[real]; taken || real == path {
			continue
		}
		m := Mount{Kind: ReadOnly, Path: real, Source: real, Origin: origin, ProjectDefault: true, dir: entry.IsDir()}
		if entry.Type() == fs.ModeSymlink {
			m.Kind = Symlink
			m.Source, _ = os.Readlink(real)
		}
		p.add(m)
	}
	if ignore := filepath.Join(dir, ".gitignore"); !exists(ignore) {
		content := "/.gitignore\n/" + filepath.Base(path) + "\n"
		p.add(Mount{Kind: Generated, Path: ignore, Origin: profiles.Core, ProjectDefault: true, content: content})
	}
}

// preparePrivateFiles creates the mount point of each private directory in the project, and removes from it the mount
// points of entries that the real directory no longer has.
func (p *Plan) preparePrivateFiles(alone bool) error {
	for _, file := range p.PrivateFiles {
		dir := filepath.Dir(file.Path)
		if err := createAsParentsOwner(dir, 0o755); err != nil {
			return err
		}
		entries, _ := os.ReadDir(file.Dir)
		for _, entry := range entries {
			_, needed := p.mounts[filepath.Join(dir, entry.Name())]
			if info, err := entry.Info(); alone && !needed && err == nil && (info.Mode().Perm() == 0 || info.Mode().Type() == fs.ModeSymlink) {
				_ = os.Remove(filepath.Join(file.Dir, entry.Name()))
			}
		}
	}
	return nil
}
