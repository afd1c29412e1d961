// Package watch keeps a sandbox's guards in place while its command runs.
//
// A mount belongs to a file, and not to its name. When a program outside replaces the file, as git does and as an editor
// does that saves by rename, the sandbox sees the new file with no guard. The Watcher hears of that from inotify
// (events.go) and mounts the guard again (guard.go). It ends the run if the command may have used the time in between
// (gap.go). It also guards .env files that appear during the run (new_files.go), and notices when the command opens a
// hidden one (opened.go). inotify does not say who caused an event, so activity.go asks what the sandbox was doing.
package watch

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// Config says what to watch. Each path is real, and the same inside the sandbox and outside.
type Config struct {
	Guards  []Guard
	Planned time.Time // when the search for Guards began

	// Trees are the directories in which a new file may need a guard. Searches reports whether that is also true of a
	// directory below one, and GuardFor returns the guard that a new file needs.
	Trees    []string
	Searches func(dir string) bool
	GuardFor func(path string) (Guard, bool)
	// RunsLater reports whether the sweep looks at a path.
	RunsLater func(path string) bool
	// Committed returns the content that a hidden file is to show.
	Committed func(path string) string
	// StopAt returns the error that ends the run when the command opens a hidden secret, or nil if the run goes on.
	StopAt func(path string) error
}

// Report is what a Watcher has seen.
type Report struct {
	Opened  []string // hidden secrets that the command opened, and whose content it did not get
	Exposed []string // run-later paths that the command may have written while they had no guard
	Err     error    // why the run had to end
}

// Watcher watches one sandbox. After Start, only its own goroutine touches its fields.
type Watcher struct {
	// Failed is closed when the run must end. Stop says why.
	Failed chan struct{}
	// SweepWanted delivers when a run-later file may have appeared.
	SweepWanted chan struct{}

	config   Config
	pid      int
	root     string // the sandbox's root directory, as seen from outside
	guards   map[string]*guard
	above    map[string]bool // the directories that lead to a guard
	dirty    map[string]bool // the guards that may have lost their mounts
	events   *events
	activity activity
	newFiles newFiles
	secrets  secrets
	runLater runLater
	report   Report

	wake    *os.File // an eventfd
	stop    chan struct{}
	stopped chan struct{} // nil before Start
}

// The Watcher looks at the sandbox's activity this often. It slows down while no file changes.
const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 2 * time.Second
)

// New starts listening for changes, which it can do while the sandbox is being built. The caller must call Stop.
func New(config Config) *Watcher {
	w := &Watcher{
		Failed: make(chan struct{}), SweepWanted: make(chan struct{}, 1), runLater: runLater{lastAsked: config.Planned},
		config: config, stop: make(chan struct{}),
		guards: map[string]*guard{}, above: map[string]bool{}, dirty: map[string]bool{},
		newFiles: newFiles{searched: map[string]bool{}, own: map[string]bool{}},
		secrets:  secrets{leases: map[int]string{}, watches: map[int32]string{}},
	}
	if len(config.Guards)+len(config.Trees) == 0 {
		return w
	}
	w.events = newEvents()
	for _, g := range config.Guards {
		w.add(g)
	}
	w.markChangedSince(config.Planned)
	return w
}

// Start watches the sandbox whose pid 1 is pid. The sandbox must be built, and its command must not have started.
func (w *Watcher) Start(pid int) error {
	if w.events == nil {
		return nil
	}
	w.pid, w.root = pid, "/proc/"+strconv.Itoa(pid)+"/root"
	w.activity.proc = w.root + "/proc"
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return cannotWatch(err)
	}
	w.wake = os.NewFile(uintptr(wake), "eventfd")
	for _, tree := range w.config.Trees {
		w.search(tree)
	}
	if err := w.respond(); err != nil {
		return err
	}
	for _, g := range w.guards {
		if g.Secret && g.standIn == "" && w.inPlace(g) {
			if err := w.noticeOpening(g, w.root+g.Path); err != nil {
				return err
			}
		}
	}
	w.stopped = make(chan struct{})
	go func() {
		defer close(w.stopped)
		if w.report.Err = w.watch(); w.report.Err != nil {
			close(w.Failed)
		}
	}()
	return nil
}

// Stop ends the watching. Every process of the sandbox must have ended, or one that waits for a secret would go on.
func (w *Watcher) Stop() Report {
	if w.stopped != nil {
		close(w.stop)
		w.wakeUp()
		<-w.stopped
	}
	if w.events != nil {
		w.secrets.close()
		w.events.close()
		w.wake.Close()
	}
	return w.report
}

func (w *Watcher) wakeUp() { _, _ = w.wake.Write([]byte{1, 0, 0, 0, 0, 0, 0, 0}) }

func (w *Watcher) watch() error {
	sources := []unix.PollFd{{Fd: int32(w.events.fd), Events: unix.POLLIN}, {Fd: int32(w.wake.Fd()), Events: unix.POLLIN}}
	pause := shortestPause
	next := time.Now().Add(pause)
	for searching := false; ; {
		wait := max(time.Until(next).Milliseconds()+1, 0)
		if searching || len(w.dirty)+len(w.newFiles.candidates) > 0 {
			wait = 0
		}
		if _, err := unix.Poll(sources, int(wait)); err != nil && !errors.Is(err, unix.EINTR) {
			return cannotWatch(err)
		}
		if sources[1].Revents != 0 {
			_, _ = w.wake.Read(make([]byte, 8))
		}
		select {
		case <-w.stop:
			return w.respond()
		default:
		}
		due := !time.Now().Before(next)
		if due {
			pause = min(2*pause, longestPause)
			stored := w.activity.sample()
			if stored || w.events.incomplete {
				pause = shortestPause
			}
			w.sweepIfDue(stored)
			next = time.Now().Add(pause)
			w.pollInstead()
		}
		if sources[0].Revents != 0 && pause > shortestPause {
			pause, next = shortestPause, time.Now().Add(shortestPause)
		}
		if err := w.respond(); err != nil {
			return err
		}
		if due {
			w.showCommitted()
		}
		// The search below the trees waits for the first pause, so that a short run does not pay for it.
		searching = (due || searching) && w.searchSome()
	}
}

// respond deals with what has happened. A guard whose file is replaced again meanwhile is left dirty.
func (w *Watcher) respond() error {
	if err := w.readEvents(); err != nil {
		return err
	}
	w.guardNewFiles()
	w.addProtected()
	if err := w.restoreGuards(); err != nil {
		return err
	}
	return w.checkLeases()
}

// ended reports whether the sandbox is gone.
func (w *Watcher) ended() bool {
	_, err := os.Stat(w.root)
	return err != nil
}

func cannotWatch(err error) error {
	return ui.Hint(fmt.Errorf("cannot tell whether the sandbox's files are still protected: %w", err),
		"start the command again; if this recurs, `paddock doctor` examines this machine")
}
