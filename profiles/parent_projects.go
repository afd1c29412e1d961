package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/project"
)

// A run can plant a paddock.toml or a .git in a subdirectory, which makes that subdirectory the project of later runs
// there. So that this gains nothing, a project keeps the restrictions of each project that contains it.

// parentProjects returns the roots of the projects that contain this one, nearest first.
func (m *merger) parentProjects() []string {
	var roots []string
	for dir := filepath.Dir(m.Project); dir != "/" && !m.cannotBeProject(dir); dir = filepath.Dir(dir) {
		if exists(dir, ".git") || exists(dir, project.ConfigName) {
			roots = append(roots, dir)
		}
	}
	return roots
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// inheritDefaults keeps what the defaults of a parent project protect in this one: the source of its workspaces, and
// all of this project if that lies in a read-only directory such as src.
func (m *merger) inheritDefaults(root string) error {
	tree, err := project.Open(root)
	if err != nil {
		return fmt.Errorf("cannot read the project that contains this one: %w", err)
	}
	defer tree.Close()
	var between []string // the directories on the way down to this project, any of which may be a package
	for dir := filepath.Dir(m.Project); dir != root; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(m.Defaults.Manifests, func(name string) bool { return exists(dir, name) }) {
			between = append(between, dir[len(root)+1:])
		}
	}
	for _, dir := range tree.Declared(between...) {
		absolute := filepath.Join(root, dir)
		if relative, _ := filepath.Rel(m.Project, absolute); filepath.IsLocal(relative) {
			m.Packages = append(m.Packages, relative)
		} else if fspath.Within(m.Project, absolute) && !exists(m.Project, ".git") {
			for _, name := range tree.Match(dir, slices.Concat(m.Defaults.Source, m.Defaults.ReadOnly)) {
				m.restrictProject(m.real(filepath.Join(root, name)), Core)
			}
		}
	}
	return nil
}

// restrictProject makes read-only whatever part of the project lies within a real path.
func (m *merger) restrictProject(path string, origin Origin) {
	if fspath.Within(m.Project, path) {
		m.restrict(m.Project, origin)
	} else if fspath.Within(path, m.Project) {
		m.restrict(path, origin)
	}
}

// readParentFile returns the settings, for this run's command, of a parent project's file, and of the
// user's profiles that it names.
func (m *merger) readParentFile(root string) (*layer, error) {
	file, err := readProjectFile(root)
	outer := &layer{origin: Origin{Kind: ProjectLayer, Name: file.Path}, base: root}
	if errors.Is(err, fs.ErrNotExist) {
		return outer, nil
	} else if err != nil {
		return nil, err
	}
	schema := m.schema(nil)
	check := schema.Check
	schema.Check = func(s config.Setting) error {
		if s.Key == config.KeyProfiles {
			return nil // one that this user lacks tightens nothing
		}
		return check(s)
	}
	if outer.settings, err = file.Settings(schema); err != nil {
		return nil, err
	}
	var included []config.Setting
	for _, name := range m.expand(outer.values(config.KeyProfiles, m.spellings...)) {
		if own := m.catalog[name]; own != nil && name != defaultName {
			included = append(included, own.settings...)
		}
	}
	outer.settings = lastValues(append(included, outer.settings...), m.spellings)
	return outer, nil
}

// tightenFrom applies what a parent project's file tightens, whether or not anyone trusts it.
// firstRule is the index in m.Paths at which the rules of the project's own file start.
func (m *merger) tightenFrom(root string, before *Policy, firstRule int) error {
	outer, err := m.readParentFile(root)
	if err != nil {
		return err
	}
	assessor := m.newAssessor(outer, before)
	var readOnly []string
	for _, s := range outer.settings {
		recorded, widens := assessor.widens(s)
		if widens {
			continue
		}
		if s.Key == config.KeyReadOnly {
			readOnly = append(readOnly, recorded.Value)
			continue
		}
		if looseness := keyOf(s).looseness; looseness != nil {
			if now := looseness(&m.Policy); now < assessor.looseness(s) {
				continue
			} else if now > assessor.looseness(s) && now != looseness(before) {
				m.Notices = append(m.Notices, fmt.Sprintf("%s sets %v, which overrides this project's looser setting", outer.origin, s))
			}
		}
		if err := m.applySetting(outer, s); err != nil {
			return err
		}
	}
	m.keepReadOnly(readOnly, outer.origin, firstRule)
	return nil
}

// keepReadOnly takes write access to real paths away from the project, and from the rules from firstRule on.
func (m *merger) keepReadOnly(paths []string, origin Origin, firstRule int) {
	readOnly, writable := pathSet{}, pathSet{m.Project: true}
	for _, path := range paths {
		readOnly[path] = true
	}
	for i := range m.Paths {
		rule := &m.Paths[i]
		if rule.Access != Writable {
			continue
		}
		if real := m.real(rule.Path); i < firstRule || !readOnly.covers(real) {
			writable[real] = true
		} else {
			m.Notices = append(m.Notices, fmt.Sprintf("%s stays read-only, because %s says so", rule.Path, origin))
			rule.Access, rule.Origin = ReadOnly, origin
		}
	}
	if readOnly.covers(m.Project) {
		m.restrict(m.Project, origin)
	}
	for _, path := range paths {
		if writable.covers(path) {
			m.restrict(path, origin)
		}
	}
}

// lastValues returns the settings for a command, less each single value that a later one replaces.
func lastValues(settings []config.Setting, spellings [][]string) []config.Setting {
	var kept []config.Setting
	replaced := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if s.AppliesTo(spellings...) && !replaced[s.Key] {
			kept, replaced[s.Key] = append(kept, s), !keyOf(s).shape.IsList()
		}
	}
	slices.Reverse(kept)
	return kept
}
