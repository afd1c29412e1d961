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
	"syscall"

	"paddock/internal/launch"
)

// Recipe is a sandbox whose building changes nothing on the host, so long as its anchors exist.
type Recipe struct {
	spec    launch.Spec
	anchors []string
	program string // the stamp of bwrap, which was fit to run when it was found, but may not be once it has changed
}

// NewRecipe takes the host's files that spec mounts, or mounts over. bwrap would create a missing one of the latter.
func NewRecipe(spec launch.Spec, anchors []string) Recipe {
	return Recipe{spec, anchors, stampAt(spec.Argv[0])}
}

// This process's own head start. Only its main goroutine runs a command in the foreground, so there is no lock.
var (
	place   slot // the zero slot if there is to be none
	waiting *sandbox
)

type sandbox struct {
	process *launch.Process
	recipe  string   // as it was stored
	anchors []string // their stamps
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
	anchors, ok := stampsOf(recipe.anchors)
	if !ok {
		return
	}
	if process, err := launch.StartFromMainThread(recipe.spec, standard, &syscall.SysProcAttr{Setpgid: true}); err == nil {
		waiting = &sandbox{process, text, anchors}
	}
}

// Claim returns the waiting sandbox if starting recipe now would give the same. If not, it ends it and returns nil.
func Claim(recipe Recipe, descriptors []int) *launch.Process {
	if waiting != nil && waiting.recipe == recipe.encode() && slices.Equal(descriptors, standard) {
		// The mount over a file drops off when that is replaced, as it can have been while paddock asked a question.
		if anchors, ok := stampsOf(recipe.anchors); ok && slices.Equal(anchors, waiting.anchors) {
			claimed := waiting.process
			waiting = nil
			return claimed
		}
	}
	Abandon()
	return nil
}

// Abandon ends a sandbox that was not claimed, and forgets its recipe.
func Abandon() {
	if waiting != nil {
		_ = os.Remove(place.path)
		waiting.process.Close()
		waiting = nil
	}
}

// Remember keeps recipe for the next run by calling write. A failure only costs that run time.
func Remember(recipe Recipe, write func(path string, content []byte) error) {
	if content := place.header + recipe.encode(); place.path != "" && len(content) <= largestFile {
		_ = write(place.path, []byte(content))
	}
}
