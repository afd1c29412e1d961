package lock

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/profiles"
	"paddock/sandbox"
)

// describeLegacySystem describes a plan for comparison with a lock that paddock 0.1.0 wrote. It leaves out the
// differences that the upgrade itself causes, so that they are not reported as drift:
//
//   - paddock now guards more files and secrets in granted directories. A guard that the lock does not list is ignored, and the
//     file under it is hashed with the rest of its read-only grant, as 0.1.0 hashed it.
//   - paddock now hides its own directories before they exist. Their content was never hashed, and still is not.
//   - Profile git now shows the files that the user's git settings name, and a run gets more of its tools' settings files.
//   - paddock's own binary has changed.
func describeLegacySystem(plan *sandbox.Plan, locked *System, progress Progress) (*System, error) {
	listed := asSet(locked.Policy)
	isNew := func(m sandbox.Mount) bool {
		_, found := listed[mountLine(m)]
		return !found
	}
	mounts := slices.DeleteFunc(slices.Clone(plan.MountsWithoutCA()), func(m sandbox.Mount) bool {
		// With profile git, a guarded repository also gets mounts that let its worktrees commit.
		isWorktreeMount := m.Origin.Builtin() && strings.Contains(m.Path, "/.git/") &&
			slices.ContainsFunc(plan.Mounts, func(guard sandbox.Mount) bool {
				return guard.ProjectDefault && isNew(guard) && fspath.Within(m.Path, guard.Path)
			})
		isGitSetting := m.Origin.Kind == profiles.SystemLayer && slices.Contains(plan.Policy.Profiles, "git")
		isSecret := m.Kind == sandbox.Hidden && slices.Contains(plan.Policy.Secrets, m.Path)
		isToolSetting := m.Origin.Kind == profiles.SystemLayer && m.Kind == sandbox.Generated || m.Origin == profiles.Core && filepath.Base(m.Path) == ".asdfrc"
		return isNew(m) && (isGitSetting || isToolSetting || m.ProjectDefault || isWorktreeMount || isSecret)
	})
	system, err := describeSystem(plan, mounts, progress)
	if err != nil {
		return nil, err
	}
	var ownDirs []string
	for _, dir := range plan.Policy.Dirs.Own() {
		ownDirs = append(ownDirs, fspath.Real(dir))
	}
	binary := plan.At(sandbox.SelfPath).Source
	for _, m := range mounts {
		if m.Kind == sandbox.Hidden && slices.Contains(ownDirs, m.Path) && isNew(m) {
			system.Policy = slices.DeleteFunc(system.Policy, func(line string) bool { return line == mountLine(m) })
		}
		if m.Source == binary {
			system.Mounts[jsonSafe(m.Path)] = locked.Mounts[jsonSafe(m.Path)]
		}
	}
	return system, nil
}
