package trace

import (
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
)

// isSandboxOwn reports whether a path is one that every sandbox has its own version of, so that comparing it with the
// outside means nothing.
func isSandboxOwn(path string) bool {
	return fspath.WithinAny(path, []string{"/proc", "/sys", "/run/paddock", "/dev/fd", "/dev/pts", "/dev/shm"}) ||
		strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/tty") || path == "/dev/null"
}

// startupProbes are prefixes of the paths that C libraries, shells and runtimes try at every start, and do not need.
var startupProbes = []string{
	"/etc/ld.so.", "/etc/ld-musl", "/etc/locale", "/etc/gai.conf", "/etc/host.conf", "/etc/selinux", "/etc/timezone",
	"/etc/machine-id", "/etc/terminfo", "/etc/profile", "/etc/bash", "/etc/zsh", "/etc/python", "/etc/perl",
	"/etc/gnutls", "/etc/gcrypt", "/etc/gss", "/etc/krb5", "/etc/ldap", "/etc/pkcs11", "/etc/gitconfig",
	"/etc/debian_version", "/etc/mtab", "/etc/ssh/ssh_config", "/run/nscd", "/run/systemd", "/run/utmp", "/.dockerenv",
}

// upwardSearches are what tools look for in each directory above the project.
var upwardSearches = []string{
	"node_modules", "package.json", "pnpm-workspace.yaml", ".git", "HEAD", ".editorconfig", "pyproject.toml", "Cargo.toml", "go.work",
}

// isNoise reports whether a refusal is one that nearly every program meets.
func (r *pathRecorder) isNoise(spelled string, finding Path) bool {
	if slices.ContainsFunc(startupProbes, func(probe string) bool {
		return strings.HasPrefix(spelled, probe) || strings.HasPrefix(finding.Path, probe)
	}) {
		return finding.Want != wantWrite
	}
	if finding.Want == wantWrite {
		return strings.Contains(spelled, "/__pycache__")
	}
	if finding.Dir && finding.Want == wantLook && (slices.Contains(r.searchDirs, spelled) || r.plan.Policy.TooBroad(finding.Path)) {
		return true
	}
	// The project's own node_modules is no search upwards: a miss there went through a symlink to a local package.
	if fspath.Within(spelled, r.plan.Policy.Project) {
		return false
	}
	for path := spelled; path != "/"; path = filepath.Dir(path) {
		if slices.Contains(upwardSearches, filepath.Base(path)) && fspath.Within(r.plan.Policy.Project, filepath.Dir(path)) {
			return true
		}
	}
	return false
}

func isPackageManager(program string) bool {
	return slices.ContainsFunc([]string{"npm", "npx", "yarn", "corepack", "bun", "pip", "uv", "poetry", "cargo", "gem", "java"},
		func(name string) bool { return strings.Contains(program, name) })
}
