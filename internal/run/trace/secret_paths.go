package trace

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// secretPaths knows where keys, credentials, tokens and browser profiles are kept.
type secretPaths struct {
	dirs     []string
	project  string
	defaults project.Defaults
}

func newSecretPaths(policy *profiles.Policy) secretPaths {
	places := secretPaths{dirs: slices.Clone(policy.Secrets), project: policy.Project, defaults: policy.Defaults}
	for _, path := range policy.Dirs.Own() {
		places.dirs = append(places.dirs, path, fspath.Real(path))
	}
	return places
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	})
}

// secretNames are files that are secret wherever they are.
var secretNames = []string{
	"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.key", "*key.pem", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.tfstate", "*.env",
	"credentials", "credentials.*", ".credentials*", "*-credentials*", "secrets", "secrets.*", ".secrets*", "token", "token.*", ".token", "*_token", "*-token",
	".netrc", ".npmrc", ".pypirc", "auth.json", "cookies", "cookies.sqlite", "login data", "logins.json", "key4.db", "wallet.dat", ".*_history",
}

// secretDirs are directories that hold secrets wherever they are: in a backup, a snap, or another user's home.
var secretDirs = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store", ".mozilla", ".thunderbird", "google-chrome", "bravesoftware",
	"secrets", ".secrets", "credentials", ".credentials",
}

// alwaysHidden reports whether a path is a secret that paddock hides even inside a granted directory.
func (s secretPaths) alwaysHidden(path string) bool {
	name := filepath.Base(path)
	return fspath.WithinAny(path, s.dirs) && !strings.HasPrefix(path, "/etc/ssh/ssh_config") ||
		matchesAny(s.defaults.Hidden, name) && !matchesAny(s.defaults.Visible, name)
}

// isSecret reports whether a path is a secret, going by its name and the directories that it is in.
func (s secretPaths) isSecret(path string) bool {
	// Directories above the project are skipped: a project in ~/secrets does not make everything next to it a secret.
	for dir := path; dir != filepath.Dir(dir) && !fspath.Within(s.project, dir); dir = filepath.Dir(dir) {
		if slices.Contains(secretDirs, strings.ToLower(filepath.Base(dir))) {
			return true
		}
	}
	return s.alwaysHidden(path) || matchesAny(secretNames, strings.ToLower(filepath.Base(path)))
}

// holdsCredential reports whether a small file has a key or a token in it.
func holdsCredential(path string) bool {
	text, err := safefile.ReadText(path)
	return err == nil && len(secrets.Find(text)) > 0
}
