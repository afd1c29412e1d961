package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
)

// addGrants mounts what the layers show. Of two rules for one path the later layer wins, and within a layer the tighter.
func (p *planner) addGrants() error {
	for _, rule := range p.Policy.Paths {
		if target, err := p.resolver.Resolve(rule.Path); rule.Access == profiles.Writable && err == nil && !p.Policy.TooBroad(target.Path) {
			p.hostile = append(p.hostile, target.Path)
		}
	}
	for _, rule := range p.Policy.Paths {
		target, err := p.resolver.Resolve(rule.Path)
		if err == nil && rule.Access != profiles.Hidden {
			err = p.checkGrant(rule, target)
		}
		if err != nil {
			if err := p.explainUnusable(rule, err); err != nil {
				return err
			}
			continue
		}
		kind := [...]Kind{profiles.Writable: Writable, profiles.ReadOnly: ReadOnly, profiles.Hidden: Hidden}[rule.Access]
		earlier := p.mounts[target.Path]
		tightenedBySameLayer := p.hides[target.Path].Origin == rule.Origin ||
			kind == Writable && (earlier.named && earlier.Origin == rule.Origin || p.restricts[target.Path].Origin == rule.Origin)
		switch {
		case rule.Restricts:
			p.restricts[target.Path] = readOnlyGuard(target, rule.Origin)
		case kind == Hidden:
			p.hides[target.Path] = hiddenMount(target, rule.Origin)
		case tightenedBySameLayer:
		case rule.Origin.Builtin() && fspath.Within(target.Path, p.Policy.Project):
			p.addSymlinks(target.Symlinks, rule.Origin) // it is there already, and the project's own
		default:
			if !rule.Origin.Builtin() {
				delete(p.hides, target.Path)
				delete(p.restricts, target.Path)
			}
			p.show(kind, target, rule.Origin)
		}
	}
	return nil
}

// checkGrant refuses what no flag may open. It also refuses a path through a symlink that an earlier sandbox can have
// planted, which would let that sandbox choose what this one gets.
func (p *planner) checkGrant(rule profiles.PathRule, target fspath.Resolved) error {
	for _, link := range target.Symlinks {
		for _, dir := range p.hostile {
			// Even a symlink that stays in its own directory could pick .env or .git, so only paddock's own read-only paths may.
			harmless := rule.Access == profiles.ReadOnly && rule.Origin.Builtin() && fspath.Within(target.Path, dir)
			if fspath.Within(link.Path, dir) && !harmless {
				return ui.Hint(fmt.Errorf("%s is a symlink in a place that sandboxed code can write, so it may have been planted", link.Path),
					"if you mean %s, name that path", ui.Quote(target.Path))
			}
		}
	}
	if rule.Origin.Builtin() {
		return nil
	}
	if fspath.Within(target.Path, "/proc") || fspath.Within(SelfPath, target.Path) && target.Path != "/" {
		return ui.Hint(errors.New("the sandbox needs its own /proc and /run"), "name the one file or socket that the command needs")
	}
	for _, own := range p.Policy.Dirs.Own() {
		closed := rule.Access == profiles.Writable || own == p.Policy.Dirs.Data
		if resolved, _ := p.resolver.Resolve(own); closed && fspath.Within(target.Path, resolved.Path) {
			return ui.Hint(errors.New("it is paddock's own: no sandbox may change paddock's files, or read its data directory"),
				"copy what the command needs to another place")
		}
	}
	return nil
}

// explainUnusable decides whether a rule whose path cannot be mounted stops the run.
func (p *planner) explainUnusable(rule profiles.PathRule, err error) error {
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case rule.Optional:
	case missing && rule.Access == profiles.ReadOnly && rule.Origin.Kind == profiles.GrantsLayer:
		// paddock stores such a grant for a local package, and removing that package must not stop every command.
	case missing && rule.Access == profiles.Hidden:
		p.notice("%s does not exist, so there is nothing to hide", rule.Path)
	case missing && p.Policy.Defaults.Protects(rule.Path) && p.liesInAGrant(rule.Path):
		// The rule only lifts or repeats a default, as ro = [".env"] does, and a fresh clone lacks that file.
		if rule.Access == profiles.Writable {
			p.absentGrants = append(p.absentGrants, fspath.Real(rule.Path))
		}
	default:
		return p.pathError(rule, err)
	}
	return nil
}

// liesInAGrant reports whether path is in the project, or below a directory that the user granted.
func (p *planner) liesInAGrant(path string) bool {
	path = fspath.Real(path)
	return fspath.WithinAny(path, p.hostile) || slices.ContainsFunc(p.Policy.Paths, func(rule profiles.PathRule) bool {
		dir := fspath.Real(rule.Path)
		return rule.Access == profiles.ReadOnly && !rule.Origin.Builtin() && dir != path && fspath.Within(path, dir)
	})
}

func (p *planner) pathError(rule profiles.PathRule, err error) error {
	where := p.Policy.Source(rule)
	switch {
	case errors.Is(err, fs.ErrNotExist) && rule.Origin.Kind == profiles.GrantsLayer:
		return ui.Hint(fmt.Errorf("%s: %s does not exist", where, rule.Path),
			"create it first, or remove the grant: find it with `paddock allow --list`, and give its flags to `paddock allow --revoke`")
	case errors.Is(err, fs.ErrNotExist):
		return ui.Hint(fmt.Errorf("%s: %s does not exist", where, rule.Path), "create it first, or correct the path")
	case errors.Is(err, fs.ErrPermission):
		return ui.Hint(fmt.Errorf("%s: %w", where, err), "a sandbox can only be given what you can reach yourself")
	}
	return fmt.Errorf("%s %s: %w", where, rule.Path, err)
}

// addRestrictions applies the read-only rules that needed no trust. They take write access away, and show nothing new.
func (p *planner) addRestrictions() error {
	for _, m := range p.restricts.ordered() {
		if at := p.At(m.Path); at.ShowsRealFiles() && at.Kind == Writable {
			p.add(m)
		}
	}
	return nil
}

// addHides applies the user's own hide rules, which cover everything under them, grants included.
func (p *planner) addHides() error {
	if len(p.hides) == 0 {
		return nil
	}
	if _, everything := p.hides["/"]; everything {
		return ui.Hint(errors.New("hiding / leaves nothing to run"), "hide the directories that matter")
	}
	for _, m := range p.mounts.ordered() {
		hide := p.hides.covering(m.Path)
		if hide.Kind == "" || !m.ShowsRealFiles() && !m.guard && m.Kind != Generated {
			continue
		}
		if m.named || m.Path == p.Policy.Project {
			p.notice("%s stays hidden, because %s is hidden (%s)", m.Path, hide.Path, hide.Origin)
		}
		delete(p.mounts, m.Path)
	}
	for path, hide := range p.hides {
		if p.At(path).ShowsRealFiles() {
			p.add(hide)
		}
	}
	return nil
}
