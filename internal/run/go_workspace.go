package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/ui"
)

// checkGoWorkspace refuses a Go command that cannot see the go.work above its project. Go would succeed, and use the
// published versions of the workspace's other modules in place of the user's own.
func (r *Run) checkGoWorkspace() error {
	policy := r.Plan.Policy
	if policy.Project == "" || len(policy.CommandName) < 2 || policy.CommandName[0] != "go" || policy.Env["GOWORK"].Value != "" ||
		slices.Contains([]string{"version", "help", "env"}, policy.CommandName[1]) {
		return nil
	}
	file := findUp(policy.Workdir, "go.work")
	if file == "" || r.Plan.At(file).ShowsRealFiles() || r.hides(file) {
		return nil
	}
	top := filepath.Dir(file)
	tree, err := project.Open(top)
	if err != nil {
		return nil
	}
	defer tree.Close()
	isMember, needed := false, []string{file}
	if sum := file + ".sum"; findUp(top, "go.work.sum") == sum {
		needed = append(needed, sum)
	}
	for _, dir := range tree.GoModules() {
		if dir = fspath.Real(filepath.Join(top, dir)); fspath.Within(dir, policy.Project) {
			isMember = true
		} else if r.Plan.IsPackage(dir) {
			needed = append(needed, dir)
		}
	}
	if !isMember {
		return nil
	}
	err = fmt.Errorf("this module belongs to %s, which is outside the project", file)
	err = ui.Hint(err, "if this project may read that workspace: %s", r.allowReading(needed...))
	return ui.Hint(err, "to build without it, set GOWORK=off")
}

// findUp returns the nearest file of that name in dir or above it, or "".
func findUp(dir, name string) string {
	for ; dir != "/" && dir != "."; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
