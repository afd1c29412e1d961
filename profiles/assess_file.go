package profiles

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/fspath"
)

// UntrustedError says that a project's file widens the sandbox, and that nobody has agreed.
type UntrustedError struct {
	Path       string
	Assessment trust.Assessment
}

func (e *UntrustedError) Error() string { return e.Path + " widens the sandbox, and is not trusted" }

// assessor finds the settings of one paddock.toml that widen the sandbox, and so need the user's trust.
type assessor struct {
	*merger
	file   *layer
	before *Policy // the policy that the layers before the file give
	trial  *merger // where a setting is applied to see how loose it is
	hidden pathSet // real paths that the run would not see without the file

	explainAll bool // describe the trusted grants too; a run shows only the pending ones
}

func (m *merger) newAssessor(file *layer, before *Policy) *assessor {
	a := &assessor{merger: m, file: file, before: before, trial: m.scratch(), hidden: pathSet{}}
	if !slices.ContainsFunc(file.settings, func(s config.Setting) bool { return s.Key == config.KeyReadOnly }) {
		return a
	}
	for _, private := range m.private {
		a.hidden[private] = true
	}
	for _, rule := range before.Paths {
		if rule.Access == Hidden {
			a.hidden[m.real(rule.Path)] = true
		}
	}
	for _, s := range file.settings {
		if s.Key == config.KeyHide {
			a.hidden[m.real(a.pathAsWritten(s))] = true
		}
	}
	return a
}

// pathAsWritten makes a setting's path absolute, and keeps its symlinks.
func (a *assessor) pathAsWritten(s config.Setting) string {
	return fspath.Abs(s.Value, a.file.base, a.Dirs.Home)
}

// looseness ranks the value of a key that has one value at a time. A greater number allows more.
func (a *assessor) looseness(s config.Setting) float64 {
	_ = a.trial.applySetting(a.file, s) // it was checked when it was read
	return keyOf(s).looseness(&a.trial.Policy)
}

// widens reports whether a setting needs trust. It also returns the setting in the spelling that a trust record has:
// a real path, or a canonical host.
func (a *assessor) widens(s config.Setting) (recorded config.Setting, widens bool) {
	key := keyOf(s)
	recorded = s
	switch s.Key {
	case config.KeyReadOnly, config.KeyWritable, config.KeyHide:
		recorded.Value = a.real(a.pathAsWritten(s))
		if s.Key == config.KeyReadOnly {
			return recorded, recorded.Value != a.pathAsWritten(s) || !a.isVisibleByDefault(recorded.Value)
		}
	case config.KeyDomains, config.KeyDeny, config.KeySecrets, config.KeyRequests:
		recorded = s.Portable("", "")
	case config.KeyProfiles:
		recorded.Value = fold(s.Value)
	}
	if key.looseness != nil {
		recorded.Value = fold(s.Value)
		return recorded, a.looseness(s) > key.looseness(a.before)
	}
	return recorded, !key.tightens
}

// isVisibleByDefault reports whether a real path is part of the file's project, and not hidden.
func (a *assessor) isVisibleByDefault(real string) bool {
	inside, _ := filepath.Rel(a.file.base, real)
	return filepath.IsLocal(inside) && !a.hidden.covers(real) &&
		!slices.ContainsFunc(strings.Split(inside, "/"), a.Defaults.Hides)
}

// assess sorts the file's settings into grants and restrictions, and finds the grants that are not trusted yet.
func (a *assessor) assess(file *projectFile) trust.Assessment {
	var v trust.Assessment
	seen := map[config.Setting]bool{}
	if smaller := a.projectWithoutFile(file); smaller != "" {
		v.Grants = append(v.Grants, trust.Grant{
			Setting: trust.WholeProject(a.Project),
			Meaning: fmt.Sprintf("read and change all of %s, and not only %s", a.Project, smaller),
		})
	}
	for _, s := range file.settings {
		recorded, widens := a.widens(s)
		switch {
		case seen[recorded]:
		case widens && file.trusts(recorded) && !a.explainAll:
			v.Grants = append(v.Grants, trust.Grant{Setting: recorded})
		case widens:
			v.Grants = append(v.Grants, trust.Grant{Setting: recorded, Meaning: a.describeGrant(s, recorded.Value)})
		case keyOf(s).looseness == nil || s.Key == config.KeyMode && recorded.Value == string(NetOff):
			v.Restrictions = append(v.Restrictions, recorded)
		}
		// These two also take something back: from a host that is allowed whole, and from a variable that is passed.
		if !seen[recorded] && (s.Key == config.KeyRequests || s.Key == config.KeySecrets) {
			v.Restrictions = append(v.Restrictions, recorded)
		}
		seen[recorded] = true
	}
	v.Pending = slices.DeleteFunc(slices.Clone(v.Grants), func(g trust.Grant) bool { return file.trusts(g.Setting) })
	// A command could widen a trusted grant by deleting the restriction that narrowed it, such as a hide below it.
	narrows := narrowing(v.Grants)
	for _, gone := range trust.Without(file.record.Restrictions, v.Restrictions) {
		if narrows(gone) {
			v.Pending = append(v.Pending, trust.Grant{Setting: gone, Dropped: true,
				Meaning: fmt.Sprintf("do what %v ruled out when you trusted the file", gone)})
		}
	}
	return v
}

// projectWithoutFile names what would be the project if the file were not there, if the file makes it larger than
// that. A stray or planted paddock.toml in ~/code would otherwise give each run below it all of the user's projects.
func (a *assessor) projectWithoutFile(file *projectFile) string {
	for dir := a.Workdir; dir != a.Project && dir != "/"; dir = filepath.Dir(dir) {
		if exists(dir, ".git") {
			return "the repository " + dir
		}
	}
	inRepository := slices.ContainsFunc(append([]string{a.Project}, a.parents...), func(dir string) bool { return exists(dir, ".git") })
	// Whoever has trusted the file before knows it as the root of a project.
	if a.Workdir == a.Project || inRepository || file.record.Stored {
		return ""
	}
	return a.Workdir
}

// narrowing returns a test of whether a restriction takes something back from one of the grants.
func narrowing(grants []trust.Grant) func(config.Setting) bool {
	paths, network, variables := pathSet{}, false, false
	for _, grant := range grants {
		switch grant.Key {
		case config.KeyReadOnly, config.KeyWritable:
			paths[grant.Value] = true
		case config.KeyDomains, config.KeyMode, config.KeyProfiles, config.KeySecrets, config.KeyRequests:
			network = true
		case config.KeyEnvPass:
			variables = true
		}
	}
	return func(s config.Setting) bool {
		switch s.Key {
		case config.KeyDeny, config.KeyMode, config.KeyRequests:
			return network
		case config.KeySecrets:
			return variables
		}
		return paths.covers(s.Value)
	}
}

// droppedRestrictionNotices tells the user of restrictions that have left the file since it was trusted, and that
// narrowed no grant. Without them the run has the defaults, so they need no new trust.
func (a *assessor) droppedRestrictionNotices(file *projectFile, v trust.Assessment) []string {
	gone := trust.Without(file.record.Restrictions, v.Restrictions)
	if len(gone) == 0 || len(v.Pending) > 0 {
		return nil
	}
	what := gone[0].String()
	if len(gone) > 1 {
		what += fmt.Sprintf(" and %d more", len(gone)-1)
	}
	return []string{fmt.Sprintf("%s no longer has %s; if that is meant, `paddock trust` ends this notice", file.origin, what)}
}
