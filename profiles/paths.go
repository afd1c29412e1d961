package profiles

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// pathRule returns the function that applies one value of filesystem.ro, filesystem.rw or filesystem.hide.
func pathRule(access Access) func(*merger, string) error {
	return func(m *merger, value string) error {
		if err := checkPath(value); err != nil {
			return err
		}
		if err := checkLiteral(value); err != nil && !m.origin.Builtin() && m.origin.Kind != FlagsLayer {
			return err
		}
		inProject := m.layer.base == "" && !filepath.IsAbs(value) && value != "~" && !strings.HasPrefix(value, "~/")
		if inProject && m.Project == "" {
			return nil
		}
		paths := []string{m.abs(value)}
		if m.origin.Builtin() && strings.Contains(value, "*") {
			paths, _ = filepath.Glob(paths[0])
		}
		if inProject && access == Hidden {
			for _, root := range m.parents {
				paths = append(paths, filepath.Join(root, value))
			}
		}
		// A profile serves many projects, and a shared file may hide what only some checkouts have.
		optional := m.origin.Builtin() || inProject || access == Hidden && m.origin.Kind != FlagsLayer
		for _, path := range paths {
			m.Paths = append(m.Paths, PathRule{Path: path, Access: access, Optional: optional, Origin: m.origin, Written: m.setting})
		}
		return nil
	}
}

func (m *merger) addDependencies(dir string) error {
	m.Dependencies = append(m.Dependencies, m.abs(dir))
	return cmp.Or(checkPath(dir), checkLiteral("./"+dir))
}

// restrict makes a path read-only, if it exists and the run could write it.
func (m *merger) restrict(path string, origin Origin) {
	m.Paths = append(m.Paths, PathRule{Path: path, Access: ReadOnly, Optional: true, Restricts: true, Origin: origin})
}

func (m *merger) addShared(dir string) { m.Shared = append(m.Shared, m.real(m.abs(dir))) }

func (m *merger) abs(path string) string {
	return fspath.Abs(path, cmp.Or(m.layer.base, m.Project, m.Workdir), m.Dirs.Home)
}

// real returns where an absolute path leads, or would lead if it existed.
func (m *merger) real(path string) string {
	resolved, _ := m.resolver.Resolve(path)
	return resolved.Path
}

// pathSet is a set of real paths. A lookup costs one step for each component of the path, however large the set is.
type pathSet map[string]bool

// covers reports whether path is in the set, or under something that is.
func (set pathSet) covers(path string) bool {
	for ; !set[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// Source says where a rule was written: the flag, or the file, the line and the key.
func (p *Policy) Source(rule PathRule) string {
	file, keyPath := config.File{Path: rule.Origin.Name}, rule.Written.KeyPath()
	switch rule.Origin.Kind {
	case FlagsLayer:
		return "--" + keyOf(rule.Written).flag
	case GrantsLayer:
		return rule.Origin.String() + ": --" + keyOf(rule.Written).flag
	case UserProfileLayer:
		file.Path, keyPath = filepath.Join(p.Dirs.Config, profilesFile), rule.Written.KeyPath(rule.Origin.Name)
	case ProjectLayer:
	default:
		return rule.Origin.String()
	}
	file.Text, _ = safefile.ReadText(file.Path)
	line := file.Line(keyPath, "")
	// A list can run over several lines.
	line += max(0, slices.IndexFunc(strings.Split(file.Text, "\n")[line-1:], func(text string) bool {
		return strings.Contains(text, `"`+rule.Written.Value+`"`) || strings.Contains(text, "'"+rule.Written.Value+"'")
	}))
	return fmt.Sprintf("%s:%d: %s", file.Path, line, rule.Written.Key)
}
