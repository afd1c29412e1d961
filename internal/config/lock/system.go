package lock

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"paddock/internal/fspath"
	"paddock/internal/run/inventory"
	"paddock/profiles"
	"paddock/sandbox"
)

// systemRevision is written to each new System. paddock 0.1.0 wrote none; see system_legacy.go.
const systemRevision = 1

// System is the part of a lock that --system adds: what a run in the project gets on this machine.
type System struct {
	Revision int               `json:"revision"`
	Policy   []string          `json:"policy"` // one line for each profile, setting, host, variable and mount
	Mounts   map[string]string `json:"mounts"` // one digest for each read-only mount outside the project
}

// SnapshotSystem plans a run with no command in the site's directory, and hashes its read-only mounts. progress may be nil.
//
// The project's file must be trusted. The lock gets committed, so a hostile file could otherwise mount the user's
// private files to have their hashes published.
func SnapshotSystem(site *profiles.Site, progress Progress) (*System, error) {
	plan, err := planRun(site, profiles.Refuse)
	if err != nil {
		return nil, err
	}
	return describeSystem(plan, plan.MountsWithoutCA(), progress)
}

// verifySystem compares this machine with the lock. It needs no trust, because it runs nothing and stores no hash.
func verifySystem(site *profiles.Site, locked *System, progress Progress) ([]Drift, error) {
	plan, err := planRun(site, profiles.AcceptOnce)
	if err != nil {
		return nil, err
	}
	var now *System
	if locked.Revision == 0 {
		now, err = describeLegacySystem(plan, locked, progress)
	} else {
		now, err = describeSystem(plan, plan.MountsWithoutCA(), progress)
	}
	if err != nil {
		return nil, err
	}
	// A mount that was added or removed is already reported through its line in Policy.
	changed := slices.DeleteFunc(compare("mount", locked.Mounts, now.Mounts), func(d Drift) bool { return d.Change != "changed" })
	return append(compare("system", asSet(locked.Policy), asSet(now.Policy)), changed...), nil
}

func planRun(site *profiles.Site, untrusted profiles.Untrusted) (*sandbox.Plan, error) {
	policy, err := profiles.Resolve(profiles.Request{Dir: site.Workdir, Environ: site.Environ.Pairs(), Untrusted: untrusted, NoGrants: true})
	if err != nil {
		return nil, err
	}
	return sandbox.NewPlan(policy, sandbox.Options{})
}

// describeSystem describes a plan as if it had only the given mounts.
func describeSystem(plan *sandbox.Plan, mounts []sandbox.Mount, progress Progress) (*System, error) {
	system := &System{Revision: systemRevision, Policy: policyLines(plan, mounts), Mounts: map[string]string{}}
	trees := readOnlyMountTrees(plan, mounts)
	var fileDone func()
	if progress != nil {
		var done atomic.Int64
		total := 0
		for _, tree := range trees {
			total += tree.count()
		}
		fileDone = func() { progress(int(done.Add(1)), total) }
	}
	for path, tree := range trees {
		files, err := tree.hash(fileDone)
		if err != nil {
			return nil, err
		}
		system.Mounts[jsonSafe(path)] = tree.sum(files)
	}
	return system, nil
}

// isRecorded reports whether a mount belongs in the lock. Ordinary work changes the others: the project's own files,
// git's data, the symlinks that lead to the current directory, the sockets of a desktop session, the state of
// the processors, and the description of whichever terminal is in use.
func isRecorded(plan *sandbox.Plan, m sandbox.Mount) bool {
	isRepository := m.Origin == profiles.Core && filepath.Ext(m.Path) == ".git"
	isModule := m.Origin.Kind == profiles.ModuleLayer
	isState := m.Origin.Builtin() && (fspath.Within(m.Path, "/sys") || strings.Contains(m.Path, "terminfo"))
	return m.Kind != sandbox.Symlink && !isState && !isRepository && !isModule && !fspath.Within(m.Path, plan.Policy.Project)
}

func mountLine(m sandbox.Mount) string { return fmt.Sprintf("%s %s", m.Kind, jsonSafe(m.Path)) }

func policyLines(plan *sandbox.Plan, mounts []sandbox.Mount) []string {
	list := inventory.Of(plan)
	var lines []string
	for _, name := range list.Profiles {
		lines = append(lines, "profile "+name)
	}
	for _, item := range slices.Concat(list.Settings, list.Network) {
		// Secrets and request rules are recorded. Which registries are inspected may change with paddock's version.
		if item.Name != "inspect" {
			lines = append(lines, item.Name+" "+item.Value)
		}
	}
	for _, item := range list.Env {
		// Only variables that a file sets are recorded. Those that are passed through differ from one shell to the next.
		if !plan.Env[item.Name].Origin.Builtin() && !slices.Contains(plan.Policy.Passed, item.Name) {
			lines = append(lines, "env "+item.Name+"="+item.Value)
		}
	}
	for _, m := range mounts {
		if isRecorded(plan, m) {
			lines = append(lines, mountLine(m))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// readOnlyMountTrees returns the tree to hash for each read-only mount. A tree leaves out what another mount covers.
func readOnlyMountTrees(plan *sandbox.Plan, mounts []sandbox.Mount) map[string]fileTree {
	mounted := map[string]bool{}
	for _, m := range mounts {
		mounted[m.Path] = m.Kind != sandbox.Symlink
	}
	trees := map[string]fileTree{}
	for _, m := range mounts {
		if m.Kind == sandbox.ReadOnly && isRecorded(plan, m) {
			trees[m.Path] = fileTree{Path: fspath.Real(m.Source), Skip: func(path string) bool { return mounted[path] }}
		}
	}
	return trees
}
