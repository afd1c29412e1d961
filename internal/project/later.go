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
	Exact       []string // like Quarantined, but paths from the root
}

// Planted is a file of the run-later kind that a run made or changed.
type Planted struct {
	Path    string `json:"path"`
	MovedTo string `json:"moved_to,omitempty"`
	Error   string `json:"error,omitempty"` // why it could not be quarantined
	// Unguarded marks a directory that the run struck from a manifest, so that the next run would not protect it.
	Unguarded bool `json:"unguarded,omitempty"`
}

// Baseline is the run-later files of a project before a run.
type Baseline struct {
	root          string
	alwaysGuarded []string
	later         Later
	guarded       []string
	stamps        map[string]stamp
	taken         unix.Timespec
}

type stamp struct {
	inode   uint64
	changed syscall.Timespec
}

// Root returns the directory that the baseline is of.
func (b *Baseline) Root() string { return b.root }

// Later returns what runs later in that directory, by pattern and by path.
func (b *Baseline) Later() Later { return b.later }

// Baseline notes the run-later files under the guarded directories.
func (t *Tree) Baseline(alwaysGuarded, guarded []string, later Later) *Baseline {
	b := &Baseline{root: t.root.Name(), alwaysGuarded: alwaysGuarded, later: later, guarded: guarded, stamps: map[string]stamp{}}
	// File times come from the coarse clock.
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &b.taken)
	for _, dir := range guarded {
		for _, name := range t.Match(dir, slices.Concat(later.Reported, later.Quarantined)) {
			b.stamps[name], _ = t.stamp(name)
		}
	}
	for _, name := range later.Exact {
		b.stamps[name], _ = t.stamp(name)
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
	sweep := sweep{Baseline: b, tree: tree, exposure: exposure}
	now := tree.Guarded(b.alwaysGuarded...)
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(now, b.guarded)))) {
		_, wasGuarded := slices.BinarySearch(b.guarded, dir)
		if _, isGuarded := slices.BinarySearch(now, dir); !isGuarded && len(tree.list(dir)) > 0 {
			sweep.planted = append(sweep.planted, Planted{Path: filepath.Join(b.root, dir), Unguarded: true})
		}
		urgent := tree.Match(dir, b.later.Quarantined)
		for _, name := range tree.Match(dir, slices.Concat(b.later.Reported, b.later.Quarantined)) {
			sweep.check(name, wasGuarded, slices.Contains(urgent, name))
		}
	}
	for _, name := range b.later.Exact {
		sweep.check(name, true, true)
	}
	return sweep.planted, nil
}

type sweep struct {
	*Baseline
	tree     *Tree
	exposure func(absolute string) Exposure
	planted  []Planted
}

// check judges one file. Where the baseline has no stamps, its time says whether it is new.
func (s *sweep) check(name string, stamped, urgent bool) {
	found := Planted{Path: filepath.Join(s.root, name)}
	access := s.exposure(found.Path)
	if access == Protected {
		return
	}
	now, info := s.tree.stamp(name)
	switch {
	case info == nil, stamped && s.stamps[name] == now:
		return
	case !stamped && info.Sys().(*syscall.Stat_t).Ctim.Nano() < s.taken.Nano():
		return
	case info.IsDir() && path.Base(name) == ".git": // judged by what is in it
		return
	case info.Mode().IsRegular() && s.tree.inert(name):
		return
	case access == Exposed && urgent:
		if suffix, err := s.tree.quarantine(name); err != nil {
			found.Error = err.Error()
		} else {
			found.MovedTo = found.Path + suffix
		}
	}
	s.planted = append(s.planted, found)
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
