package profiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/project"
	"paddock/internal/safefile"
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
		return file, ui.Hint(fmt.Errorf("%s is a symlink, which paddock does not follow because it could point at any of your files", file.Path),
			"put a copy in its place; projects share settings through a profile")
	}
	file.Text, err = safefile.ReadText(file.Path)
	return file, err
}

func (m *merger) decodeProjectFile(file config.File) (*layer, error) {
	settings, err := file.Settings(m.schema(m.catalog))
	return &layer{Origin{Kind: ProjectLayer, Name: file.Path}, filepath.Dir(file.Path), settings}, err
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

// applyProject applies the project's file, then what the files of its parent projects tighten.
func (m *merger) applyProject(file *projectFile, untrusted Untrusted) error {
	before := m.Policy
	assessor := m.newAssessor(file.layer, &before)
	assessment := assessor.assess(file)
	if m.Untrusted = assessment.Pending; len(m.Untrusted) > 0 && untrusted == Refuse {
		return &UntrustedError{Path: file.origin.Name, Assessment: assessment}
	}
	m.Notices = append(m.Notices, assessor.droppedRestrictionNotices(file, assessment)...)
	firstRule := len(m.Paths)
	for _, s := range file.settings {
		grant, widens := assessor.widens(s)
		if widens && untrusted == LeaveOut && !file.trusts(grant) {
			continue
		}
		if s.Key == config.KeyWritable {
			m.writable = append(m.writable, grant.Value)
		}
		if !s.AppliesTo(m.spellings...) {
			continue
		}
		if s.Key == config.KeyReadOnly && !widens {
			m.restrict(grant.Value, file.originOf(s))
		} else if err := m.applySetting(file.layer, s); err != nil {
			return err
		}
	}
	for _, root := range m.parents {
		if err := m.tightenFrom(root, &before, firstRule); err != nil {
			return err
		}
	}
	return nil
}
