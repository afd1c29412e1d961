// Package headstart has bwrap build the sandbox that the same command had last time in this directory, while the rest
// of the program is initialised and the policy is resolved.
//
// It decides nothing. Each run is planned afresh, and gets the waiting sandbox only if the plan calls for exactly that
// one. Otherwise the sandbox ends with nothing having run in it.
//
// Go initialises a package once its imports are, so this one imports nothing above os.
package headstart

import (
	"os"
	"slices"
	"sync"
	"syscall"

	"paddock/internal/launch"
)

// Recipe is a sandbox whose building changes nothing on the host, so long as its anchors exist.
type Recipe struct {
	spec    launch.Spec
	files   Files
	program string // the stamp of bwrap, which was fit to run when it was found, but may not be once it has changed
}

// Files are those of the host that a sandbox is built on, by their real paths.
type Files struct {
	// Anchors must be in place before bwrap starts. It would create a missing mount point, or follow a planted link.
	Anchors []string
	Others  []string
}

// NewRecipe is the recipe for a command that is about to be started.
func NewRecipe(spec launch.Spec, files Files) Recipe {
	return Recipe{spec, files, stampAt(spec.Argv[0])}
}

// This process's own head start. Only its main goroutine runs a command in the foreground, so there is no lock.
var (
	place   slot // the zero slot if there is to be none
	waiting *sandbox
	ending  sync.WaitGroup // an abandoned one
)

type sandbox struct {
	process *launch.Process
	recipe  string   // as it was stored
	stamps  []string // of its files
}

// standard is the descriptors of a command that gets paddock's own.
var standard = []int{0, 1, 2}

// Begin starts the stored recipe, if there is one. It must be called from an init function.
func Begin() {
	place = slotFor(os.Args)
	text := place.read()
	recipe, ok := decode(text)
	if !ok || recipe.program == "" || recipe.program != stampAt(recipe.spec.Argv[0]) {
		return
	}
	anchors := stampsOf(recipe.files.Anchors)
	if slices.Contains(anchors, "") {
		return
	}
	if process, err := launch.StartFromThisThread(recipe.spec, standard, &syscall.SysProcAttr{Setpgid: true}); err == nil {
		waiting = &sandbox{process, text, append(anchors, stampsOf(recipe.files.Others)...)}
	}
}

// Claim returns the waiting sandbox if starting recipe now would give the same. If not, it ends it and returns nil.
func Claim(recipe Recipe, descriptors []int) *launch.Process {
	if waiting != nil && waiting.recipe == recipe.encode() && slices.Equal(descriptors, standard) {
		// A file can have been replaced while paddock asked a question, and a mount over it has then dropped off.
		if slices.Equal(waiting.stamps, stampsOf(slices.Concat(recipe.files.Anchors, recipe.files.Others))) {
			claimed := waiting.process
			waiting = nil
			return claimed
		}
	}
	Abandon()
	return nil
}

// Abandon has a sandbox that was not claimed end, and forgets its recipe.
func Abandon() {
	if unused := waiting; unused != nil {
		waiting = nil
		_ = os.Remove(place.path)
		ending.Go(func() { unused.process.Close() })
	}
}

// End returns when nothing is left of a head start that was not used.
func End() {
	Abandon()
	ending.Wait()
}

// Remember keeps recipe for the next run by calling write. A failure only costs that run time.
func Remember(recipe Recipe, write func(path string, content []byte) error) {
	if content := place.header + recipe.encode(); place.isOurs() && len(content) <= largestFile {
		_ = write(place.path, []byte(content))
	}
}
