package profiles

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/cmdline"
	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/registry"
)

// publishing is what a command such as `npm publish` may do at a registry, beyond downloading.
type publishing struct {
	packages   []string // those that it may upload
	identifies bool     // it may ask who the user is
}

// manifest is what paddock reads of a package.json.
type manifest struct {
	Name          string
	Private       bool
	PublishConfig struct{ Registry string }
}

// planPublishing reads the names of the packages that the command is to publish. That happens before any script runs, so
// a script that changes a manifest gains nothing. tree is nil for a run with no project.
func (m *merger) planPublishing(tree *project.Tree) {
	profile := m.builtin(m.taskProfile)
	if profile == nil || len(m.words) == 0 {
		return
	}
	matcher := m.newMatcher(profile, cmdline.Program(m.words[0]))
	arguments, publishes := matcher.matchAny("tasks.publishes")
	_, identifies := matcher.matchAny("tasks.identifies")
	if m.publishing.identifies = publishes || identifies; !publishes || tree == nil {
		return
	}
	hasManifest := func(dir string) bool { return tree.Text(m.inProject(dir, "package.json")) != "" }
	var dirs []string
	for at, word := range arguments {
		isValue := at > 0 && isOneOf(arguments[at-1], matcher.valueOptions)
		if dir := fspath.Abs(word, m.Workdir, m.Dirs.Home); !isValue && hasManifest(dir) {
			dirs = append(dirs, dir)
		}
	}
	if slices.ContainsFunc(m.words, selectsWorkspaces) {
		for _, dir := range tree.Declared() {
			dirs = append(dirs, filepath.Join(m.Project, dir))
		}
	}
	if nearest := slices.IndexFunc(m.dirsUpToRoot(), hasManifest); len(dirs) == 0 && nearest >= 0 {
		dirs = append(dirs, m.dirsUpToRoot()[nearest])
	}
	for _, dir := range dirs {
		var found manifest
		_ = json.Unmarshal([]byte(tree.Text(m.inProject(dir, "package.json"))), &found) // npm reports a mistake
		if found.Name != "" && !found.Private && !slices.Contains(m.publishing.packages, found.Name) {
			m.publishing.packages = append(m.publishing.packages, found.Name)
		}
		if endpoint, ok := registry.ParseEndpoint(found.PublishConfig.Registry); ok {
			m.endpoints.projectURLs = append(m.endpoints.projectURLs, withProtocol("npm", []registry.Endpoint{endpoint})...)
		}
	}
}

func selectsWorkspaces(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	return isOneOf(name, "workspace|-w|--workspace|-ws|--workspaces|-r|--recursive|-F|--filter")
}

// addPlaceholderLogins lets the tools believe that the user is logged in, since they would not ask the registry otherwise.
func (m *merger) addPlaceholderLogins(host registry.Host) {
	path := filepath.Join(m.Dirs.Home, ".npmrc")
	for _, e := range host.Endpoints {
		if _, isSet := m.Env[e.Variable]; e.Protocol == "cargo" && e.Variable != "" && e.Login.IsSet() && !isSet {
			m.Env[e.Variable] = Entry[string]{registry.Placeholder, systemOrigin}
		}
		if e.Protocol == "npm" && e.Login.IsSet() && host.Identifies {
			// The placeholder comes first, so that a variable which the user passes wins.
			m.Files[path] = Entry[string]{"//" + e.Host + e.Path + ":_authToken=" + registry.Placeholder + "\n" + m.Files[path].Value, systemOrigin}
			if _, isSet := m.Env["YARN_NPM_AUTH_TOKEN"]; !isSet {
				m.Env["YARN_NPM_AUTH_TOKEN"] = Entry[string]{registry.Placeholder, systemOrigin}
			}
		}
	}
}
