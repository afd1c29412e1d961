package edit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/textedit/tomledit"
	"paddock/internal/ui"
)

// Header starts a new paddock.toml.
const Header = `# The sandbox of this project. "paddock list" shows its effect, and "paddock trust" what it widens.
version = 1
`

const examples = `
[filesystem]
# ro = ["~/datasets"]       # show a path, read-only
# rw = ["../shared-lib"]    # show one, writable
# hide = ["secrets"]

[network]
# domains = ["api.example.com", "*.cdn.example.com"]
# publish = [3000]          # a server inside, reachable on 127.0.0.1

[env]
# pass = ["API_URL"]

# [commands."npm run format"]    # the same keys, for commands that begin with these words
# filesystem.rw = ["src"]
`

// Init writes a short, commented file with the profiles that the project's manifests call for.
func Init() (Result, error) {
	return changeProject(func(e *edit) (string, error) {
		if e.found {
			return "", ui.Hint(fmt.Errorf("%s already exists", e.file.Path), "change it with `paddock set`, `paddock add` or `paddock edit`")
		}
		names, manifests := detectProfiles(e.Project, e.Workdir)
		if len(names) == 0 {
			return Header + "# profiles = [\"node\"]    # \"paddock profile list\" shows them\n" + examples, nil
		}
		e.notes = append(e.notes, fmt.Sprintf("found %s: every run here gets the profile %s", strings.Join(manifests, ", "), strings.Join(names, ", ")))
		return fmt.Sprintf("%sprofiles = %s    # toolchain, caches and registry, for every command\n%s", Header, tomledit.Of(names), examples), nil
	})
}

func detectProfiles(dirs ...string) (names, manifests []string) {
	for _, kind := range []struct{ manifest, profile string }{
		{"package.json", "node"}, {"pyproject.toml", "python"}, {"requirements.txt", "python"}, {"Cargo.toml", "rust"},
		{"go.mod", "go"}, {"pom.xml", "java"}, {"build.gradle", "java"}, {"build.gradle.kts", "java"}, {"Gemfile", "ruby"},
	} {
		if slices.ContainsFunc(dirs, func(dir string) bool { _, err := os.Lstat(filepath.Join(dir, kind.manifest)); return err == nil }) {
			names, manifests = append(names, kind.profile), append(manifests, kind.manifest)
		}
	}
	return slices.Compact(names), manifests
}
