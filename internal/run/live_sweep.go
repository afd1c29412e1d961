package run

import (
	"os"
	"slices"
	"time"

	"paddock/internal/project"
)

// liveSweep sweeps while the command runs. An editor that is open would act on a planted file long before the run ends.
type liveSweep struct {
	*supervisor
	stop, stopped chan struct{}
	planted       []project.Planted
	// quarantined has each file that was renamed, by its former path.
	quarantined map[string]os.FileInfo
	restored    []string // the files to which the user has given their names back
}

const (
	// settleTime lets `git checkout` move HEAD, and a test remove its fixtures, before their files are judged.
	settleTime = time.Second
	// shortRun is how long any command but an agent is left alone. A generator may still need the files that it wrote.
	shortRun = time.Minute
)

func (s *supervisor) startLiveSweep() *liveSweep {
	l := &liveSweep{supervisor: s, stop: make(chan struct{}), stopped: make(chan struct{}), quarantined: map[string]os.FileInfo{}}
	go func() {
		defer close(l.stopped)
		if s.Plan.Policy.Agent.Name == "" && !l.sleep(shortRun) {
			return
		}
		for {
			select {
			case <-l.stop:
				return
			case <-s.guards.SweepWanted:
			}
			if !l.sleep(settleTime) {
				return
			}
			l.sweepNow()
		}
	}()
	return l
}

func (l *liveSweep) sleep(duration time.Duration) (completed bool) {
	select {
	case <-l.stop:
		return false
	case <-time.After(duration):
		return true
	}
}

// baselines leaves out the quarantined files that have their names back. Only the user can have done that, because each
// is a mount point in the sandbox, which the command cannot rename.
func (l *liveSweep) baselines() []project.Baseline {
	for path, renamed := range l.quarantined {
		if info, err := os.Lstat(path); err == nil && os.SameFile(info, renamed) {
			delete(l.quarantined, path)
			l.planted = slices.DeleteFunc(l.planted, func(p project.Planted) bool { return p.Path == path })
			l.restored = append(l.restored, path)
			l.guards.Protect(path)
		}
	}
	baselines := slices.Clone(l.Plan.Baselines)
	for i := range baselines {
		baselines[i] = baselines[i].With(project.Protected, l.restored)
	}
	return baselines
}

func (l *liveSweep) sweepNow() {
	found, _ := sweep(l.baselines(), nil) // the last sweep reports what cannot be checked
	found = slices.DeleteFunc(found, func(p project.Planted) bool {
		// An expected change can wait for the last sweep, when no full-screen program has the terminal.
		return p.Unguarded || p.Expected && p.MovedTo == "" || slices.Contains(l.planted, p)
	})
	for _, file := range found {
		if info := l.guards.Freeze(file.MovedTo); info != nil {
			l.quarantined[file.Path] = info
		}
	}
	const mostKept = 1000
	if len(l.planted) < mostKept {
		l.planted = append(l.planted, found...)
		printPlanted(found, func(path string) string { return nearby(l.Plan, path) }, l.request.Quiet)
	}
}

// finish makes the last sweep. The result repeats what was quarantined earlier, since a full-screen program may have
// drawn over the message.
func (l *liveSweep) finish() ([]project.Planted, error) {
	close(l.stop)
	<-l.stopped
	found, err := sweep(l.baselines(), l.exposed)
	earlier := slices.DeleteFunc(l.planted, func(p project.Planted) bool {
		_, gone := os.Lstat(p.MovedTo)
		return gone != nil
	})
	return append(earlier, found...), err
}
