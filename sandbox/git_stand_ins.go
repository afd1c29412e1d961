package sandbox

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/gitfile"
	"paddock/internal/safefile"
	"paddock/profiles"
	"paddock/scanner"
)

// git must never take a hidden file's stand-in for the user's change. What prevents that depends on the repository:
//
//	            tracked file                                        untracked file
//	read-only   a copy of the index says whether it has changed     git reports its name, as it does outside
//	writable    the stand-in has the content that the index has;    git ignores it, and refuses to stage it
//	            if it cannot, the repository becomes read-only
//
// The user may create, edit or commit a hidden file during the run. scanner.HiddenFileFilter keeps git from staging a
// stand-in that has fallen behind.

const largestIndex = 256 << 20

// reconcileStandIns applies that table to one working tree.
func (p *planner) reconcileStandIns(tree *workTree) {
	if len(tree.standIns) == 0 {
		return
	}
	root, err := os.OpenRoot(tree.top)
	if err != nil {
		return
	}
	defer root.Close()
	index, err := tree.readIndex(tree.standIns)
	if p.writesGit(tree) {
		if err == nil && index.Split {
			err = errors.New("it is split, which `git update-index --no-split-index` undoes")
		}
		if err != nil {
			p.closeGit(tree, GitObstacle{
				Why:   fmt.Sprintf("git could record the hidden %s as changed, because paddock cannot read the index: %v", tree.standIns[0].Path, err),
				Grant: profiles.FlagValue{Name: "ro", Value: tree.standIns[0].Path},
			})
		} else if p.copyTracked(tree, root, index) {
			p.excludeUntracked(tree, index)
		}
	}
	if p.writesGit(tree) || err != nil || len(index.Entries) == 0 || !p.canMountAt(tree.index, 0) {
		return
	}
	if p.At(tree.index).Kind == ReadOnly { // so the command cannot choose what the watcher reads there
		p.git.readOnly = append(p.git.readOnly, tree)
		// git reads each file that is as new as the index, since its times cannot show an edit. For that the copy must
		// be as old as the index, and only the watcher can mount such a one.
		if info, err := os.Stat(tree.index); err == nil && index.Newest >= info.ModTime().Unix() {
			return
		}
	}
	p.add(Mount{Kind: Generated, Path: tree.index, Origin: profiles.Core, content: withVerdicts(root, index, func(string) bool { return true })})
}

// withVerdicts returns an index that tells git whether each of the entries' files has changed, so that it need not look.
func withVerdicts(root *os.Root, index *gitfile.Index, mayOpen func(path string) bool) string {
	for _, entry := range index.Entries {
		if isFresh(root, entry) || mayOpen(filepath.Join(root.Name(), entry.Name)) && !inspect(root, entry).changed {
			entry.AssumeUnchanged()
		} else {
			entry.AssumeChanged()
		}
	}
	return string(index.Bytes())
}

// isFresh reports whether a file's stat data are still those in its entry.
func isFresh(root *os.Root, entry gitfile.Entry) bool {
	info, err := root.Lstat(entry.Name)
	return err == nil && entry.StatOf(info) == entry.Stat()
}

// copyIndex makes the copy again. git outside replaces the index often, even for an editor's `git status`.
func (w *workTree) copyIndex(planned time.Time) (string, error) {
	root, err := os.OpenRoot(w.top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	index, err := w.readIndex(w.standIns)
	if err != nil || len(index.Entries) == 0 {
		return "", cmp.Or(err, fs.ErrNotExist)
	}
	// A new file may be without its guard for a moment, and the watcher would take the reading for the command's.
	return withVerdicts(root, index, func(path string) bool { return !fspath.ChangedSince(path, planned) }), nil
}

// asStaged returns what copyTracked would give the stand-in at path now.
func (c gitChores) asStaged(path string) (content string, found bool) {
	for _, tree := range c.writable {
		index, err := tree.readIndex([]Mount{{Path: path}})
		if err != nil || len(index.Entries) == 0 || index.Entries[0].Ignored() {
			continue
		}
		if root, err := os.OpenRoot(tree.top); err == nil {
			var file trackedFile
			if isFresh(root, index.Entries[0]) { // so a file that is being edited is not opened
				file = inspect(root, index.Entries[0])
			}
			if root.Close(); file.stored {
				return string(file.content), true
			}
		}
	}
	return "", false
}

// readIndex returns the index, with the entries at or below some mounts. A new repository has an empty one.
func (w *workTree) readIndex(mounts []Mount) (*gitfile.Index, error) {
	data, err := safefile.Read(w.index, largestIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return &gitfile.Index{}, nil
	} else if err != nil {
		return nil, err
	}
	return w.parseIndex(data, mounts)
}

func (w *workTree) parseIndex(data []byte, mounts []Mount) (*gitfile.Index, error) {
	names := map[string]bool{}
	for _, m := range mounts {
		names[w.relative(m.Path)] = true
	}
	hasDirs := slices.ContainsFunc(mounts, func(m Mount) bool { return m.dir })
	return gitfile.ParseIndex(data, w.ObjectFormat(), func(name []byte) bool {
		for end := len(name); end > 0; end = bytes.LastIndexByte(name[:end], '/') {
			if found := names[string(name[:end])]; found || !hasDirs {
				return found
			}
		}
		return false
	})
}

func (w *workTree) relative(path string) string { return strings.TrimPrefix(path, w.top+"/") }

// trackedFile is how a file outside the sandbox compares with its entry in the index.
type trackedFile struct {
	changed bool
	stored  bool // the repository holds content as it is, so showing that gives nothing away
	content []byte
	stat    gitfile.Stat
}

func inspect(root *os.Root, entry gitfile.Entry) (file trackedFile) {
	info, err := root.Lstat(entry.Name)
	if err != nil {
		return trackedFile{changed: true}
	}
	if info.Mode().IsRegular() {
		file.content, err = safefile.Read(filepath.Join(root.Name(), entry.Name), safefile.MaxConfigSize)
		file.stored = err == nil && entry.Holds(file.content)
	}
	// The content of a symlink, or of a file that a filter encrypts, differs from its blob although nothing has changed.
	file.stat = entry.StatOf(info)
	file.changed = !file.stored && !info.IsDir() && file.stat != entry.Stat()
	return file
}

// copyTracked gives each tracked stand-in the content that the index has, and reports whether all could have it.
func (p *planner) copyTracked(tree *workTree, root *os.Root, index *gitfile.Index) bool {
	var copies []Mount
	refresh := indexRefresh{tree: tree, files: map[string]trackedFile{}}
	for _, entry := range index.Entries {
		m := p.At(filepath.Join(tree.top, entry.Name))
		// An agent's private directory, such as .claude, has the real directory's entries mounted in it.
		isReal := (m.ShowsRealFiles() || m.Kind == Symlink) && slices.ContainsFunc(p.PrivateFiles, func(private PrivateFile) bool {
			return fspath.Within(m.Path, filepath.Dir(private.Path))
		})
		if entry.Ignored() || isReal {
			continue
		}
		file := inspect(root, entry)
		if !m.ProjectDefault || m.dir || !file.stored || !entry.IsPlainFile() {
			obstacle := GitObstacle{
				Why:   fmt.Sprintf("git tracks %s, which is hidden, and would record that as a change", tree.relative(m.Path)),
				Grant: profiles.FlagValue{Name: "ro", Value: m.Path},
			}
			if m.ProjectDefault && file.changed {
				obstacle.Why = fmt.Sprintf("%s is hidden and has unstaged changes, which git would miss", entry.Name)
				obstacle.Otherwise = "stage or undo them outside the sandbox"
			}
			p.closeGit(tree, obstacle)
			return false
		}
		m.Kind, m.content = Generated, string(file.content)
		copies, refresh.files[entry.Name] = append(copies, m), file
	}
	for _, m := range copies {
		p.add(m)
	}
	if refresh.copies = copies; len(copies) > 0 && p.options.StageIn == nil {
		p.git.refreshes = append(p.git.refreshes, refresh)
	}
	return true
}

// excludeUntracked makes `git add -A`, `git stash -u` and `git clean` pass over the untracked stand-ins. `git add -f`
// and a "!" line in .gitignore override that, so they also get a filter that fails.
func (p *planner) excludeUntracked(tree *workTree, index *gitfile.Index) {
	var exclude, attributes string
	// An attributes file splits its lines at blanks, which "?" matches too.
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", "?", "\t", "?", "\r", "?", "\n", "?").Replace
	for _, m := range tree.standIns {
		name := tree.relative(m.Path)
		if !m.dir && !slices.ContainsFunc(index.Entries, func(entry gitfile.Entry) bool { return entry.Name == name }) {
			exclude += "/" + escape(name) + "\n"
			attributes += "/" + escape(name) + " filter=" + scanner.HiddenFileFilter + "\n"
		}
	}
	for name, lines := range map[string]string{"info/exclude": exclude, "info/attributes": attributes} {
		path := filepath.Join(tree.Common, name)
		if lines == "" || fspath.Real(path) != path || !p.At(path).ShowsRealFiles() {
			continue
		}
		own, err := safefile.ReadText(path)
		if errors.Is(err, fs.ErrNotExist) && canWrite(filepath.Dir(path)) {
			p.git.mountPoints = append(p.git.mountPoints, path)
		} else if err != nil {
			continue
		}
		p.add(Mount{Kind: Generated, Path: path, Origin: profiles.Core, content: own + "\n" + lines})
	}
}
