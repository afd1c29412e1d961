package run

import (
	"crypto/rand"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/environ"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

// A paddock that gets SIGKILL cannot sweep. So each run stores its baselines before the command starts, in a file that
// it keeps locked, and removes that file after its sweep. A file that nobody has locked is a sweep that was missed.
// The files are in gob, which unlike JSON keeps a path byte for byte.
const (
	sweepsDir   = "sweeps"
	sweepSuffix = ".v1" // the version of the format
)

// sweep finds, in each tree that the command could write, what it left that would run later.
func sweep(baselines []project.Baseline, exposed []string) (planted []project.Planted, err error) {
	for _, baseline := range baselines {
		found, sweepErr := baseline.With(project.Exposed, exposed).Sweep()
		planted = append(planted, found...)
		if sweepErr != nil {
			err = ui.Hint(fmt.Errorf("cannot check what the command left behind: %w", sweepErr),
				"look for new hooks and editor tasks before you open the project")
		}
	}
	return planted, err
}

// promiseSweep stores the run's baselines until done is called. Like the run log, this is left out where paddock's
// state directory cannot be written, as in a container with a read-only home.
func (r *Run) promiseSweep() (done func()) {
	done = func() {}
	dir := filepath.Join(r.Plan.Policy.Dirs.State, sweepsDir)
	if len(r.Plan.Baselines) == 0 || os.MkdirAll(dir, 0o700) != nil {
		return done
	}
	// The file gets its suffix only when it is locked and whole, so that no other run takes it for a missed sweep.
	draft := filepath.Join(dir, rand.Text())
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return done
	}
	name := draft
	if safefile.TryLock(file) == nil && gob.NewEncoder(file).Encode(r.Plan.Baselines) == nil && os.Rename(draft, draft+sweepSuffix) == nil {
		name += sweepSuffix
	}
	return func() {
		_ = os.Remove(name)
		file.Close()
	}
}

// finishMissedSweeps sweeps after each earlier run whose paddock was killed, in whichever project that was.
func (r *Run) finishMissedSweeps() {
	dirs, err := r.dirs()
	if err != nil {
		return // resolving the policy reports this
	}
	entries, _ := os.ReadDir(filepath.Join(dirs.State, sweepsDir))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), sweepSuffix) {
			finishMissedSweep(filepath.Join(dirs.State, sweepsDir, entry.Name()))
		}
	}
}

func finishMissedSweep(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	if safefile.TryLock(file) != nil {
		return // its run is still going
	}
	if _, err := os.Lstat(path); err != nil {
		return // its run ended, and swept, just before we took the lock
	}
	defer os.Remove(path)
	var baselines []project.Baseline
	if err := gob.NewDecoder(file).Decode(&baselines); err != nil {
		ui.Say("warning: an earlier run ended before paddock could check what it left behind, and its record is damaged; " +
			"look for new hooks and editor tasks in the project that you last worked in")
		return
	}
	planted, err := sweep(baselines, nil)
	if len(planted) > 0 {
		ui.Say("an earlier paddock was killed before it could check what its command left behind:")
		printPlanted(planted, func(path string) string { return path }, false)
	}
	if err != nil {
		ui.PrintError(err)
	}
}

// offerToRestore asks about each quarantined file. paddock cannot tell the command's files from those that the user
// made during the run. They are renamed before the question, so that no editor acts on one while it is open.
func offerToRestore(planted []project.Planted, spell func(path string) string) {
	asked := 0
	for i, file := range planted {
		if file.MovedTo == "" || asked == mostLines {
			continue
		}
		asked++
		ui.DiscardTypeahead()
		if !ui.Confirm("did you make " + spell(file.Path) + " yourself, and want to keep it?") {
			continue
		}
		if err := file.Restore(); err != nil {
			ui.PrintError(err)
		} else {
			planted[i].MovedTo = ""
		}
	}
}

func (r *Run) dirs() (xdg.Dirs, error) {
	return xdg.FindFor(environ.Parse(r.request.Policy.Environ), r.workdir())
}
