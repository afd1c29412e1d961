package lock

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"

	"paddock/internal/fspath"
	"paddock/internal/run/inventory"
	"paddock/profiles"
	"paddock/sandbox"
)

// System is what a run in the project gets on this machine.
type System struct {
	Policy []string          `json:"policy"`
	Mounts map[string]string `json:"mounts"` // one digest for each read-only mount outside the project
}

// Progress hears, from several goroutines, how many files have been hashed.
type Progress func(done, total int)

// TakeSystem resolves the project's policy for no command, and hashes its read-only mounts. progress may be nil.
func TakeSystem(untrusted profiles.Untrusted, progress Progress) (*System, error) {
	policy, err := profiles.Resolve(profiles.Request{Untrusted: untrusted})
	if err != nil {
		return nil, err
	}
	plan, err := sandbox.NewPlan(policy, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	system := &System{Policy: describe(plan), Mounts: map[string]string{}}
	trees := readOnlyMounts(plan)
	var tick func()
	if progress != nil {
		var done atomic.Int64
		total := 0
		for _, tree := range trees {
			total += tree.Count()
		}
		tick = func() { progress(int(done.Add(1)), total) }
	}
	for path, tree := range trees {
		files, err := tree.Hash(tick)
		if err != nil {
			return nil, err
		}
		system.Mounts[jsonSafe(path)] = tree.Sum(files)
	}
	return system, nil
}

// isLasting leaves out the mounts that follow the project's own content, the directory that the user is in, or the session.
func isLasting(plan *sandbox.Plan, m sandbox.Mount) bool {
	isRepository := m.Origin == profiles.Core && filepath.Ext(m.Path) == ".git"
	isModule := m.Origin.Kind == profiles.ModuleLayer
	return m.Kind != sandbox.Symlink && !isRepository && !isModule && !fspath.Within(m.Path, plan.Policy.Project)
}

func describe(plan *sandbox.Plan) []string {
	list := inventory.Of(plan)
	var lines []string
	for _, name := range list.Profiles {
		lines = append(lines, "profile "+name)
	}
	for _, item := range slices.Concat(list.Settings, list.Network) {
		lines = append(lines, item.Name+" "+item.Value)
	}
	for _, item := range list.Env {
		// Built-in lists pass whatever the terminal happens to have set.
		if !plan.Env[item.Name].Origin.Builtin() && !slices.Contains(plan.Policy.Passed, item.Name) {
			lines = append(lines, "env "+item.Name+"="+item.Value)
		}
	}
	for _, m := range plan.Mounts {
		if isLasting(plan, m) {
			lines = append(lines, fmt.Sprintf("%s %s", m.Kind, jsonSafe(m.Path)))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func readOnlyMounts(plan *sandbox.Plan) map[string]Tree {
	mounted := map[string]bool{}
	for _, m := range plan.Mounts {
		mounted[m.Path] = m.Kind != sandbox.Symlink
	}
	trees := map[string]Tree{}
	for _, m := range plan.Mounts {
		if m.Kind == sandbox.ReadOnly && isLasting(plan, m) {
			trees[m.Path] = Tree{Path: fspath.Real(m.Source), Skip: func(path string) bool { return mounted[path] }}
		}
	}
	return trees
}
