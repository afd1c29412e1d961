package project

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Later says which files run later, outside the sandbox, by patterns under each guarded directory.
type Later struct {
	Reported    []string
	Quarantined []string // an editor, agent or git would act on these unasked
}

// Planted is a file of the run-later kind that a run made or changed.
type Planted struct {
	Path    string `json:"path"`
	MovedTo string `json:"moved_to,omitempty"`
	Error   string `json:"error,omitempty"` // why it could not be quarantined
}

// Baseline is the run-later files of a project before a run.
type Baseline struct {
	root, workdir string
	later         Later
	guarded       []string
	stamps        map[string]stamp
	taken         unix.Timespec
}

type stamp struct {
	inode   uint64
	changed syscall.Timespec
}

// Baseline notes the run-later files under the guarded directories.
func (t *Tree) Baseline(workdir string, guarded []string, later Later) *Baseline {
	b := &Baseline{root: t.root.Name(), workdir: workdir, later: later, guarded: guarded, stamps: map[string]stamp{}}
	// File times come from the coarse clock.
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &b.taken)
	for _, dir := range guarded {
		for _, name := range t.Match(dir, slices.Concat(later.Reported, later.Quarantined)) {
			b.stamps[name], _ = t.stamp(name)
		}
	}
	return b
}

func (t *Tree) stamp(name string) (stamp, fs.FileInfo) {
	info, err := t.root.Lstat(name)
	if err != nil {
		return stamp{}, nil
	}
	stat := info.Sys().(*syscall.Stat_t)
	if info.IsDir() {
		return stamp{inode: stat.Ino}, info
	}
	return stamp{stat.Ino, stat.Ctim}, info
}

// Exposure is what a run could do to a path.
type Exposure int

// The exposures of a path.
const (
	Protected Exposure = iota // not writable inside, so a change is the user's own
	Exposed                   // writable
	Granted                   // writable because the user named it: reported, but left in place
)

// Sweep finds what the run planted, and quarantines what would run unasked. Every process of the run has ended.
func (b *Baseline) Sweep(exposure func(absolute string) Exposure) ([]Planted, error) {
	tree, err := Open(b.root)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(b.root, 0o700) == nil {
		tree, err = Open(b.root)
	}
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	tree.unlock = true
	var planted []Planted
	dirs := append(tree.Guarded(b.workdir), b.guarded...) // a run can strike a workspace from its manifest
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		urgent := tree.Match(dir, b.later.Quarantined)
		for _, name := range tree.Match(dir, slices.Concat(b.later.Reported, b.later.Quarantined)) {
			absolute := filepath.Join(b.root, name)
			access := exposure(absolute)
			now, info := tree.stamp(name)
			if access == Protected || info == nil || !b.isNew(dir, name, now, info) {
				continue
			}
			// A directory that holds quarantined kinds is judged by what is in it.
			if info.IsDir() && path.Base(name) == ".git" || info.Mode().IsRegular() && tree.inert(name) {
				continue
			}
			found := Planted{Path: absolute}
			if access == Exposed && slices.Contains(urgent, name) {
				if suffix, err := tree.quarantine(name); err != nil {
					found.Error = err.Error()
				} else {
					found.MovedTo = absolute + suffix
				}
			}
			planted = append(planted, found)
		}
	}
	return planted, nil
}

func (b *Baseline) isNew(dir, name string, now stamp, info fs.FileInfo) bool {
	if _, wasGuarded := slices.BinarySearch(b.guarded, dir); wasGuarded {
		return b.stamps[name] != now
	}
	return info.Sys().(*syscall.Stat_t).Ctim.Nano() >= b.taken.Nano()
}

// quarantine renames a file without replacing another, and returns what it added to the name.
func (t *Tree) quarantine(name string) (suffix string, err error) {
	t.grant(path.Dir(name), 0o700)
	suffix = ".quarantined"
	if _, err := t.root.Lstat(name + suffix); err == nil {
		suffix = "." + rand.Text()[:6] + suffix
	}
	return suffix, t.root.Rename(name, name+suffix)
}
