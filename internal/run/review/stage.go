package review

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const formatVersion = 1

// The files of a stage.
const (
	runFile      = "run.json"     // a runInfo; written last and removed first, so a stage without it is incomplete
	changesFile  = "changes.json" // the tree of nodes, written by Seal
	listingFile  = "listing"      // the paths that the project had before the run
	modesFile    = "modes"        // the modes that makeReadable replaced
	applyingFile = "applying"     // exists once an apply has begun to write
	upperDir     = "upper"        // overlayfs's upperdir; an inner layer has a number after the name
	workDir      = "work"         // overlayfs's workdir, numbered likewise
)

// ErrNothingStaged means that a project has no staged work.
var ErrNothingStaged = errors.New("nothing is staged")

// runInfo is what is known before the command starts.
type runInfo struct {
	Version  int           `json:"version"`
	Project  string        `json:"project"`
	Command  []string      `json:"command"`
	Started  time.Time     `json:"started"`
	Later    project.Later `json:"later"`
	Inner    [][]byte      `json:"inner,omitempty"`  // paths with a layer of their own, outer ones first
	Copies   map[int]stamp `json:"copies,omitempty"` // for each Inner that is a file, the stamp of its copy before the run
	TempName string        `json:"spare"`            // a random name for temporary files, which the command cannot have used
}

// Stage is one project's staged work. From Begin or Open until Close, no other process can use it.
type Stage struct {
	root, dir string
	run       runInfo
	lock      *os.File
	tree      *node
}

// New returns the stage of the project at root, a path with no symlinks. It creates nothing on disk.
func New(stateDir, root string) *Stage {
	return &Stage{root: root, dir: filepath.Join(fspath.Real(stateDir), "reviews", project.Key(root))}
}

// OtherStage is work that is staged for another directory, and that a user who finds none here may be looking for.
type OtherStage struct {
	Project, Dir string
	Gone         bool // the project was moved or deleted
}

// OtherStages lists the stages of the directories above and below this one, and of those that are gone.
func (s *Stage) OtherStages() (found []OtherStage) {
	reviews := filepath.Dir(s.dir)
	entries, _ := os.ReadDir(reviews)
	for _, entry := range entries {
		other := Stage{dir: filepath.Join(reviews, entry.Name())}
		if other.read(runFile, &other.run) != nil {
			continue
		}
		root := other.run.Project
		_, err := os.Stat(root)
		if gone := errors.Is(err, fs.ErrNotExist); gone || fspath.Within(root, s.root) || fspath.Within(s.root, root) {
			found = append(found, OtherStage{root, other.dir, gone})
		}
	}
	return found
}

// Layer returns the directories, which Begin makes, for an overlay of the project or of a path in it.
func (s *Stage) Layer(dir string) (upper, work string) {
	suffix := ""
	if dir != s.root {
		suffix = strconv.Itoa(len(s.run.Inner))
		s.run.Inner = append(s.run.Inner, []byte(dir[len(s.root)+1:]))
	}
	return s.path(upperDir + suffix), s.path(workDir + suffix)
}

func (s *Stage) path(name string) string { return filepath.Join(s.dir, name) }

// Begin readies the stage for a run. It refuses while earlier work is staged.
func (s *Stage) Begin(command []string, later project.Later) error {
	if fspath.Within(s.dir, s.root) {
		return errCannotStage(s.dir, errors.New("it is inside the project"))
	}
	earlier := &Stage{root: s.root, dir: s.dir}
	if err := earlier.Open(); err == nil {
		earlier.Close()
		return ui.Hint(fmt.Errorf("the changes of `%s` are still staged", ui.Quote(earlier.run.Command...)),
			"see them with `paddock review show`, then `paddock review apply` or `paddock review discard`")
	} else if !errors.Is(err, ErrNothingStaged) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return errCannotStage(s.dir, err)
	}
	if err := os.Mkdir(s.dir, 0o700); errors.Is(err, fs.ErrExist) {
		return errBusy()
	} else if err != nil {
		return errCannotStage(s.dir, err)
	}
	if err := s.acquire(); err != nil {
		return errBusy()
	}
	s.run = runInfo{formatVersion, s.root, command, time.Now(), later, s.run.Inner, map[int]stamp{}, ".paddock-" + rand.Text()}
	err := cmp.Or(s.makeLayers(), s.listProject())
	if err == nil {
		err = s.write(runFile, s.run)
	}
	if err != nil {
		_ = s.remove()
		s.Close()
	}
	return err
}

// Open locks and loads the staged work, or returns ErrNothingStaged.
func (s *Stage) Open() error {
	if err := s.acquire(); err != nil {
		return err
	}
	err := s.read(runFile, &s.run)
	if errors.Is(err, fs.ErrNotExist) {
		err = s.dropEmpty()
	} else if s.run.Version > formatVersion {
		err = ui.Hint(fmt.Errorf("a newer paddock staged the work in %s (format %d)", s.dir, s.run.Version),
			"use that paddock, or drop the work with `paddock review discard`")
	} else if err == nil {
		if err = s.read(changesFile, &s.tree); errors.Is(err, fs.ErrNotExist) {
			err = s.Seal() // paddock was killed before it could seal the stage
		}
	}
	if err != nil {
		s.Close()
	}
	return err
}

// Seal records what the run changed, once none of its processes is left. If that is nothing, it removes the stage
// and returns ErrNothingStaged.
func (s *Stage) Seal() (err error) {
	if s.tree, err = s.scan(); err != nil {
		return ui.Hint(fmt.Errorf("cannot read what was staged: %w", err),
			"it is kept in %s; `paddock review discard` drops it", s.path(upperDir))
	}
	if !s.tree.differs() {
		return s.dropEmpty()
	}
	return s.write(changesFile, s.tree)
}

// Discard drops the staged work, even if it cannot be read. partly means that an apply had begun.
func (s *Stage) Discard() (partly bool, err error) {
	if s.lock == nil {
		if err := s.acquire(); err != nil {
			return false, err
		}
	}
	return s.interrupted(), s.remove()
}

// Close lets other processes use the stage.
func (s *Stage) Close() {
	if s.lock != nil {
		s.lock.Close()
		s.lock = nil
	}
}

// acquire locks the stage, without waiting. It then checks that the locked directory is still the one at s.dir, since
// the previous holder may have removed it in between.
func (s *Stage) acquire() error {
	lock, err := os.Open(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNothingStaged
	} else if err != nil {
		return errCannotStage(s.dir, err)
	}
	err = safefile.TryLock(lock)
	held, _ := lock.Stat()
	if current, _ := os.Stat(s.dir); errors.Is(err, safefile.ErrLocked) || !os.SameFile(held, current) {
		err = errBusy()
	}
	if err != nil {
		lock.Close()
		return err
	}
	s.lock = lock
	return nil
}

func errBusy() error {
	return ui.Hint(errors.New("another paddock is using this project's staged work"), "let it finish, or answer its question")
}

func (s *Stage) interrupted() bool {
	_, err := os.Lstat(s.path(applyingFile))
	return err == nil
}

func (s *Stage) dropEmpty() error {
	if err := s.remove(); err != nil {
		return err
	}
	return ErrNothingStaged
}

func (s *Stage) remove() error {
	if err := os.Remove(s.path(runFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := safefile.RemoveTrees([]string{s.dir}, false)
	return err
}

func (s *Stage) read(name string, into any) error {
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return ui.Hint(fmt.Errorf("%s is damaged: %w", s.path(name), err),
			"copy what you need from %s, then `paddock review discard`", s.path(upperDir))
	}
	return nil
}

func (s *Stage) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return safefile.Write(s.path(name), data, 0o600)
}
