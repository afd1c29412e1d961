package profiles

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/fspath"
	"paddock/netproxy"
)

// UntrustedError says that a project's file widens the sandbox, and that nobody has agreed.
type UntrustedError struct {
	Path    string
	Verdict trust.Verdict
}

func (e *UntrustedError) Error() string { return e.Path + " widens the sandbox, and is not trusted" }

// judge tells what in one paddock.toml widens the policy that the layers before it give.
type judge struct {
	*merger
	file   *layer
	before *Policy
	trial  *merger
	hidden pathSet

	explainAll bool // also the grants that are trusted, which a run never shows
}

func (m *merger) newJudge(file *layer, before *Policy) *judge {
	j := &judge{merger: m, file: file, before: before, trial: m.scratch(), hidden: pathSet{}}
	if !slices.ContainsFunc(file.settings, func(s config.Setting) bool { return s.Key == config.KeyReadOnly }) {
		return j
	}
	for _, private := range m.private {
		j.hidden[private] = true
	}
	for _, rule := range before.Paths {
		if rule.Access == Hidden {
			j.hidden[m.real(rule.Path)] = true
		}
	}
	for _, s := range file.settings {
		if s.Key == config.KeyHide {
			j.hidden[m.real(j.written(s))] = true
		}
	}
	return j
}

// written returns a setting's path, with its links.
func (j *judge) written(s config.Setting) string {
	return fspath.Abs(s.Value, j.file.base, j.Dirs.Home)
}

func (j *judge) looseness(s config.Setting) float64 {
	_ = j.trial.applySetting(j.file, s) // it was checked when it was read
	return keyOf(s).looseness(&j.trial.Policy)
}

// widens judges one setting, and returns it as trust records it.
func (j *judge) widens(s config.Setting) (recorded config.Setting, widens bool) {
	key := keyOf(s)
	recorded = s
	switch s.Key {
	case config.KeyReadOnly, config.KeyWritable, config.KeyHide:
		recorded.Value = j.real(j.written(s))
		if s.Key == config.KeyReadOnly {
			return recorded, recorded.Value != j.written(s) || !j.showsAnyway(recorded.Value)
		}
	case config.KeyDomains, config.KeyDeny:
		rule, _ := netproxy.ParseDeny(s.Value)
		recorded.Value = rule.String()
	case config.KeyProfiles:
		recorded.Value = fold(s.Value)
	}
	if key.looseness != nil {
		recorded.Value = fold(s.Value)
		return recorded, j.looseness(s) > key.looseness(j.before)
	}
	return recorded, !key.tightens
}

// showsAnyway reports whether a real path is part of the file's project, and not hidden.
func (j *judge) showsAnyway(real string) bool {
	inside, _ := filepath.Rel(j.file.base, real)
	return filepath.IsLocal(inside) && !j.hidden.covers(real) &&
		!slices.ContainsFunc(strings.Split(inside, "/"), j.Defaults.Hides)
}

func (j *judge) verdict(file *projectFile) trust.Verdict {
	var v trust.Verdict
	seen := map[config.Setting]bool{}
	if repository := j.repositoryBelow(); repository != "" {
		v.Grants = append(v.Grants, trust.Grant{
			Setting: trust.WholeProject(j.Project),
			Meaning: fmt.Sprintf("read and change all of %s, and not only the repository %s", j.Project, repository),
		})
	}
	for _, s := range file.settings {
		recorded, widens := j.widens(s)
		switch {
		case seen[recorded]:
		case widens && file.trusts(recorded) && !j.explainAll:
			v.Grants = append(v.Grants, trust.Grant{Setting: recorded})
		case widens:
			v.Grants = append(v.Grants, trust.Grant{Setting: recorded, Meaning: j.meaning(s, recorded.Value)})
		case keyOf(s).looseness == nil || s.Key == config.KeyMode && recorded.Value == string(NetOff):
			v.Restrictions = append(v.Restrictions, recorded)
		}
		seen[recorded] = true
	}
	v.Pending = slices.DeleteFunc(slices.Clone(v.Grants), func(g trust.Grant) bool { return file.trusts(g.Setting) })
	narrows := narrowing(v.Grants)
	for _, gone := range trust.Without(file.record.Restrictions, v.Restrictions) {
		if narrows(gone) {
			v.Pending = append(v.Pending, trust.Grant{Setting: gone, Dropped: true,
				Meaning: fmt.Sprintf("do what %v ruled out when you trusted the file", gone)})
		}
	}
	return v
}

// repositoryBelow returns the repository that the user is in, if the file makes the project larger than that.
func (j *judge) repositoryBelow() string {
	for dir := j.Workdir; dir != j.Project && dir != "/"; dir = filepath.Dir(dir) {
		if exists(dir, ".git") {
			return dir
		}
	}
	return ""
}

// narrowing returns a test of whether a restriction takes something back from one of the grants.
func narrowing(grants []trust.Grant) func(config.Setting) bool {
	paths, network := pathSet{}, false
	for _, grant := range grants {
		switch grant.Key {
		case config.KeyReadOnly, config.KeyWritable:
			paths[grant.Value] = true
		case config.KeyDomains, config.KeyMode, config.KeyProfiles:
			network = true
		}
	}
	return func(s config.Setting) bool {
		if s.Key == config.KeyDeny || s.Key == config.KeyMode {
			return network
		}
		return paths.covers(s.Value)
	}
}

// lapsed tells of the other restrictions that have left the file since it was trusted. They fall back to the defaults.
func (j *judge) lapsed(file *projectFile, v trust.Verdict) []string {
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
