package watch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// gap is what has happened to a path between the arrival of a new file there and the return of its guard.
type gap struct {
	since   time.Time // the new file is no older than this; zero while there is none
	vacated bool      // the path was empty before, so the command could have put the file there
	created bool      // the file was created in place, and not renamed or linked there

	creatorOpens, creatorCloses bool // the events that the file's creator still has to cause

	read, written bool // by someone other than its creator
	suspect       bool // events were lost, so anything may have happened
}

func (g *gap) isOpen() bool { return !g.since.IsZero() }

func (g *gap) record(mask uint32, since time.Time) {
	switch {
	case mask&departures != 0:
		g.vacated = true
	case mask&arrivals != 0:
		if g.isOpen() {
			g.vacated = true // with no guard on it, the command could replace the first new file
		} else {
			g.since = since
		}
		g.created, g.creatorOpens, g.creatorCloses = false, mask&unix.IN_CREATE != 0, mask&unix.IN_CREATE != 0
	case !g.isOpen(): // the guard is in place, so this was done outside
	case mask&unix.IN_OPEN != 0 && g.creatorOpens:
		g.creatorOpens = false
	case mask&unix.IN_CLOSE_WRITE != 0 && g.creatorCloses:
		g.created, g.creatorCloses = true, false
	case mask&unix.IN_CLOSE_WRITE != 0:
		g.written = true
	case mask&reads != 0:
		g.read = true
	}
}

// judgeGaps closes the gaps of guards that are in place again. It fails if the command may have used one.
func (w *Watcher) judgeGaps(guards []*guard) error {
	guards = slices.DeleteFunc(guards, func(g *guard) bool { return !g.gap.isOpen() })
	if len(guards) == 0 || w.stopped == nil {
		for _, g := range guards {
			g.gap = gap{} // the command has not started
		}
		return nil
	}
	w.activity.sample()
	var unproven []*guard
	for _, g := range guards {
		ran := w.activity.ranSince(g.gap.since)
		if ran {
			if err := w.judge(g); err != nil {
				return err
			}
		}
		if w.dirty[g.Path] {
			continue // the file has been replaced again, and its gap goes on
		}
		if ran {
			unproven = append(unproven, g)
		}
		g.gap = gap{vacated: !exists(g.Path)}
	}
	if held := w.heldOpen(unproven); held != nil {
		return usedGap(held, "opened")
	}
	return nil
}

// judge looks at the gap of one guard, during which the sandbox was not idle.
func (w *Watcher) judge(g *guard) error {
	info, err := os.Lstat(g.Path)
	isDir := err == nil && info.IsDir()
	if g.Access == Hidden {
		// What happens inside a new directory causes no events.
		if g.gap.read || g.gap.written || g.gap.suspect || isDir && hasEntries(g.Path) {
			return usedGap(g, "read")
		}
		return nil
	}
	wrote := w.activity.wroteSince(g.gap.since, filepath.Dir(g.Path))
	if g.Swept && (g.gap.written || g.gap.vacated && (wrote || !g.gap.created)) && !slices.Contains(w.report.Exposed, g.Path) {
		w.report.Exposed = append(w.report.Exposed, g.Path)
	}
	if wrote && (g.gap.written || !g.Swept && (isDir || g.gap.suspect)) {
		return usedGap(g, "changed")
	}
	return nil
}

func hasEntries(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err != nil || len(entries) > 0
}

// heldOpen returns a guard that a process of the sandbox gets around, with a file descriptor or a working directory
// from the gap. A program that only looked at the new file is given a moment to close it.
func (w *Watcher) heldOpen(guards []*guard) (held *guard) {
	const tries, pause = 25, 20 * time.Millisecond
	for try := 0; try < tries && len(guards) > 0; try++ {
		handles, complete := w.activity.handles()
		if held = w.bypassed(guards, handles); held == nil && complete {
			return nil
		} else if held == nil {
			held = guards[0]
		}
		time.Sleep(pause)
	}
	return held
}

func (w *Watcher) bypassed(guards []*guard, handles []handle) *guard {
	for _, h := range handles {
		path := h.path
		for w.guards[path] == nil && path != "/" {
			path = filepath.Dir(path)
		}
		var through unix.Statfs_t
		if g := w.guards[path]; slices.Contains(guards, g) && unix.Statfs(h.link, &through) == nil {
			opened, _ := os.Stat(h.link)
			real, _ := os.Lstat(h.path)
			if os.SameFile(opened, real) && (g.Access == Hidden || through.Flags&unix.ST_RDONLY == 0) {
				return g
			}
		}
	}
	return nil
}

func usedGap(g *guard, verb string) error {
	err := fmt.Errorf("ended the run: %s was replaced from outside, and the command may have %s it before it was protected again", g.Path, verb)
	if g.Access == Hidden {
		return ui.Hint(err, "start the command again; if you do not trust it, assume that it has read the content")
	}
	return ui.Hint(err, "check that it is as you left it, and start the command again")
}
