package run

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
)

// A project can depend on a package that lies outside it. The project is hostile, so its manifests never show such a
// package: they only tell which grant to suggest. The user shows one by naming it to the package manager.

// localPackage is a package outside the project that a manifest names.
type localPackage struct{ manifest, dir string }

// localPackages reads the manifests of the current directory, the project's root and its workspaces.
func (r *Run) localPackages(manifests []string) (found []localPackage) {
	policy := r.Plan.Policy
	tree, err := project.Open(policy.Project)
	if err != nil {
		return nil
	}
	defer tree.Close()
	dirs := []string{policy.Workdir}
	for _, dir := range tree.Declared() {
		dirs = append(dirs, filepath.Join(policy.Project, dir))
	}
	// The two forms are a quoted path, in package.json and TOML, and a bare one, in go.mod and requirements.txt.
	link := regexp.MustCompile(`"(?:file:|link:|portal:)([^"]+)"|\bpath *= *"([^"]+)"|(?:=>|-e) +([./]\S+)`)
	seen := map[string]bool{}
	add := func(manifest, path string) {
		target := fspath.Real(fspath.Abs(path, filepath.Dir(manifest), policy.Dirs.Home))
		if !seen[target] && !fspath.Within(target, policy.Project) && r.Plan.IsPackage(target) && !r.hides(target) {
			found = append(found, localPackage{nearby(r.Plan, manifest), target})
		}
		seen[target] = true
	}
	if slices.Contains(manifests, "go.mod") {
		for _, module := range tree.GoModules() {
			add(filepath.Join(policy.Project, "go.work"), module)
		}
	}
	for _, dir := range dirs {
		for _, manifest := range manifests {
			manifest = filepath.Join(dir, manifest)
			text, _ := safefile.ReadText(manifest)
			for _, match := range link.FindAllStringSubmatch(text, -1) {
				add(manifest, strings.Join(match[1:], ""))
			}
		}
	}
	return found
}

func (r *Run) hides(path string) bool {
	return slices.ContainsFunc(r.Plan.Policy.Paths, func(rule profiles.PathRule) bool {
		return rule.Access == profiles.Hidden && fspath.Within(path, fspath.Real(rule.Path))
	})
}

// allowReading returns the command that shows a package to all of the project's commands, which all may import it.
func (r *Run) allowReading(paths ...string) string {
	everyCommand := *r.Plan.Policy
	everyCommand.CommandName = nil
	var flags []string
	for _, path := range paths {
		flags = append(flags, "--ro", path)
	}
	return everyCommand.AllowCommand(ui.Quote(flags...))
}

// checkLocalPackages refuses an install that cannot see a package which package.json links. npm would succeed, and
// write a lock file that lacks that package's version, programs and dependencies.
func (r *Run) checkLocalPackages() error {
	if !r.Plan.Policy.Installer.Links || !slices.Contains(r.Plan.Policy.Profiles, "node") {
		return nil
	}
	unseen := slices.DeleteFunc(r.localPackages([]string{"package.json"}), func(p localPackage) bool { return r.Plan.At(p.dir).ShowsRealFiles() })
	if len(unseen) == 0 {
		return nil
	}
	err := fmt.Errorf("%s depends on %s, which is outside the project", unseen[0].manifest, unseen[0].dir)
	for _, p := range unseen[:min(mostLines, len(unseen))] {
		err = ui.Hint(err, "if this project may read that package: %s", r.allowReading(p.dir))
	}
	return ui.Hint(err, "to install without it, use --hide in place of --ro")
}

// localPackageHints names the local packages that a failed command could not see, or that an install could not build.
func (r *Run) localPackageHints() (lines []string) {
	policy := r.Plan.Policy
	if policy.Project == "" {
		return nil
	}
	for _, p := range r.localPackages(policy.Defaults.Manifests) {
		switch at := r.Plan.At(p.dir); {
		case !at.ShowsRealFiles():
			lines = append(lines, fmt.Sprintf("%s depends on %s, which the sandbox cannot see; to show it: %s", p.manifest, p.dir, r.allowReading(p.dir)))
		case at.Kind == sandbox.ReadOnly && policy.Installer.Links:
			lines = append(lines, fmt.Sprintf("%s depends on %s, which is read-only; if the install had to build it: %s",
				p.manifest, p.dir, policy.AllowCommand("--rw "+ui.Quote(p.dir))))
		}
	}
	return lines
}

// rememberNamedPackages lets the project's later commands read the packages that the user has just installed into it.
func (r *Run) rememberNamedPackages() {
	policy := r.Plan.Policy
	for _, dir := range r.Plan.NamedPackages {
		granted := func(rule profiles.PathRule) bool {
			return rule.Origin.Kind == profiles.GrantsLayer && rule.Written.Command == "" && fspath.Within(dir, fspath.Real(rule.Path))
		}
		if !policy.TakesGrants || strings.Contains(dir, "*") || slices.ContainsFunc(policy.Paths, granted) {
			continue
		}
		place := grants.ForProject(policy.Dirs, policy.Project)
		setting := config.Setting{Key: config.KeyReadOnly, Value: dir}.Portable(place.Base, policy.Dirs.Home)
		if err := profiles.StoreGrants(place, []config.Setting{setting}); err != nil {
			ui.PrintError(fmt.Errorf("cannot remember that this project may read %s: %w", dir, err))
			continue
		}
		r.notice(fmt.Sprintf("this project's commands can now read %s; to undo that: paddock allow --revoke --ro %s", dir, ui.Quote(dir)))
	}
}
