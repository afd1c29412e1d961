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
	"paddock/internal/store"
	"paddock/internal/trust"
	"paddock/internal/ui"
)

// readProjectFile reads the paddock.toml of a directory. A missing one is fs.ErrNotExist.
func readProjectFile(dir string) (config.File, error) {
	file := config.File{Path: filepath.Join(dir, project.ConfigName)}
	info, err := os.Lstat(file.Path)
	if err != nil {
		return file, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		return file, ui.Hint(fmt.Errorf("%s is a link, which could be aimed at any file", file.Path),
			"put a copy in its place; projects share settings through a profile")
	}
	file.Text, err = store.ReadText(file.Path)
	return file, err
}

func (m *merger) decodeProjectFile(file config.File) (*layer, error) {
	settings, err := file.Settings(m.schema(m.catalog))
	return &layer{Origin{Layer: file.Path}, filepath.Dir(file.Path), settings}, err
}

// projectFile is a project's paddock.toml, and what its user has trusted.
type projectFile struct {
	*layer
	record  *trust.Record
	trusted map[config.Setting]bool
}

// loadProjectFile returns nil if there is none.
func (m *merger) loadProjectFile() (*projectFile, error) {
	if m.Project == "" {
		return nil, nil
	}
	file, err := readProjectFile(m.Project)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return m.withTrust(file)
}

func (m *merger) withTrust(file config.File) (*projectFile, error) {
	decoded, err := m.decodeProjectFile(file)
	if err != nil {
		return nil, err
	}
	record, err := trust.Load(m.Dirs, m.Project)
	if err != nil {
		return nil, err
	}
	return &projectFile{decoded, record, trust.Set(record.Grants)}, nil
}

// trusts reports whether a grant is trusted for its own command, or for all.
func (f *projectFile) trusts(grant config.Setting) bool {
	return f.trusted[grant] || f.trusted[config.Setting{Key: grant.Key, Value: grant.Value}]
}

// applyProject applies the project's file, between what the projects around it protect and what their files tighten.
func (m *merger) applyProject(file *projectFile, untrusted Untrusted) error {
	before := m.Policy
	judge := m.newJudge(file.layer, &before)
	verdict := judge.verdict(file)
	if m.Untrusted = verdict.Pending; len(m.Untrusted) > 0 && untrusted == Refuse {
		return &UntrustedError{Path: file.Layer, Verdict: verdict}
	}
	m.Notices = append(m.Notices, judge.lapsed(file, verdict)...)
	around := m.projectsAround()
	for _, root := range around {
		if err := m.inheritDefaults(root); err != nil {
			return err
		}
	}
	firstRule, words := len(m.Paths), m.words()
	for _, s := range file.settings {
		grant, widens := judge.widens(s)
		if widens && untrusted == LeaveOut && !file.trusts(grant) {
			continue
		}
		if s.Key == keyWritable {
			m.writable = append(m.writable, grant.Value)
		}
		if !s.AppliesTo(words) {
			continue
		}
		if s.Key == keyReadOnly && !widens {
			m.restrict(grant.Value, file.originOf(s))
		} else if err := m.applySetting(file.layer, s); err != nil {
			return err
		}
	}
	for _, root := range around {
		if err := m.tightenFrom(root, &before, firstRule); err != nil {
			return err
		}
	}
	return nil
}

// projectsAround returns the directories that would be the project if a paddock.toml further down were not there.
func (m *merger) projectsAround() []string {
	var roots []string
	inRepository := exists(m.Project, ".git")
	for dir := filepath.Dir(m.Project); dir != "/" && !m.unfit(dir); dir = filepath.Dir(dir) {
		isTop := !inRepository && exists(dir, ".git")
		if inRepository = inRepository || isTop; isTop || exists(dir, project.ConfigName) {
			roots = append(roots, dir)
		}
	}
	return roots
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// inheritDefaults keeps what a project around this one protects, since any run there can write a paddock.toml here.
func (m *merger) inheritDefaults(root string) error {
	m.writable = append(m.writable, root)
	tree, err := project.Open(root)
	if err != nil {
		return fmt.Errorf("cannot read the project around this one: %w", err)
	}
	defer tree.Close()
	for _, dir := range tree.Guarded(".") {
		absolute := filepath.Join(root, dir)
		if relative, _ := filepath.Rel(m.Project, absolute); filepath.IsLocal(relative) {
			m.Guarded = append(m.Guarded, relative)
		} else if fspath.Within(m.Project, absolute) && !exists(m.Project, ".git") {
			for _, name := range tree.Match(dir, slices.Concat(m.Defaults.ReadOnly, m.Defaults.RunLater)) {
				m.restrictProject(m.real(filepath.Join(root, name)), Origin{Layer: coreName})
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

// tightenFrom applies what the file of a project around this one tightens, whether or not anyone trusts it.
// The rules of the project's own file start at firstRule.
func (m *merger) tightenFrom(root string, before *Policy, firstRule int) error {
	file, err := readProjectFile(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Its profiles play no part here, so this user need not have them.
	schema := m.schema(nil)
	check := schema.Check
	schema.Check = func(s config.Setting) error {
		if s.Key == keyProfiles {
			return nil
		}
		return check(s)
	}
	outer := &layer{Origin: Origin{Layer: file.Path}, base: root}
	if outer.settings, err = file.Settings(schema); err != nil {
		return err
	}
	judge, words, readOnly := m.newJudge(outer, before), m.words(), pathSet{}
	for _, s := range lastValues(outer.settings, words) {
		grant, widens := judge.widens(s)
		switch key := keysByName()[s.Key]; {
		case widens:
		case s.Key == keyReadOnly:
			readOnly[grant.Value] = true
			m.restrictProject(grant.Value, outer.originOf(s))
			m.restrict(grant.Value, outer.originOf(s))
		case key.looseness == nil || judge.looseness(s) <= key.looseness(&m.Policy):
			if key.looseness != nil && judge.looseness(s) < key.looseness(&m.Policy) && key.looseness(&m.Policy) > key.looseness(before) {
				m.Notices = append(m.Notices, fmt.Sprintf("%s holds %v, over this project's own setting", file.Path, s))
			}
			if err := m.applySetting(outer, s); err != nil {
				return err
			}
		}
	}
	for i := firstRule; i < len(m.Paths); i++ {
		if rule := &m.Paths[i]; rule.Access == Writable && readOnly.covers(m.real(rule.Path)) {
			m.Notices = append(m.Notices, fmt.Sprintf("%s stays read-only, because %s says so", rule.Path, file.Path))
			rule.Access, rule.Origin = ReadOnly, outer.Origin
		}
	}
	return nil
}

// lastValues returns the settings for a command, less each single value that a later one replaces.
func lastValues(settings []config.Setting, command []string) []config.Setting {
	var kept []config.Setting
	replaced := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if s.AppliesTo(command) && !replaced[s.Key] {
			kept, replaced[s.Key] = append(kept, s), !keysByName()[s.Key].shape.IsList()
		}
	}
	slices.Reverse(kept)
	return kept
}
