package trace

import (
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/profiles"
)

// Proposal holds the smallest grants that would allow what a record lists, and what was left out of them.
type Proposal struct {
	Grants   []profiles.FlagValue
	Withheld []Withheld
}

// Withheld is something that the command wanted and that paddock will not propose. The user can still grant it by hand.
type Withheld struct{ What, Why string }

// Propose works out the grants for a record. The record may be old or forged, so each path is checked again as it is
// now.
func Propose(record *Record, policy *profiles.Policy) Proposal {
	p := proposer{
		policy: policy, secrets: newSecretPaths(policy), home: fspath.Real(policy.Dirs.Home),
		granted: map[string]Want{}, wanted: map[string]bool{}, packages: map[string]bool{},
	}
	for _, secret := range record.Secrets {
		p.withhold(Tilde(secret.Path, p.home), "a secret")
	}
	paths := slices.Clone(record.Paths)
	for i, path := range paths {
		p.wanted[path.Path] = true
		if path.Unlinks { // a file that is granted alone can be written, but not removed or replaced
			paths[i] = Path{Path: filepath.Dir(path.Path), Want: wantWrite}
		}
	}
	slices.SortFunc(paths, func(a, b Path) int { return strings.Compare(a.Path, b.Path) })
	for _, path := range slices.CompactFunc(paths, func(a, b Path) bool { return a.Path == b.Path && a.As == b.As && a.Want == b.Want }) {
		p.proposePath(path)
	}
	for _, host := range record.Hosts {
		p.proposeHost(host)
	}
	for _, call := range record.Calls {
		p.withhold(call.Call, "a system call, which only a looser preset allows")
	}
	p.Withheld = slices.Compact(p.Withheld)
	return p.Proposal
}

type proposer struct {
	Proposal
	policy   *profiles.Policy
	secrets  secretPaths
	home     string
	granted  map[string]Want
	wanted   map[string]bool
	packages map[string]bool // for each linked package that was checked, whether it can be proposed
}

func (p *proposer) withhold(what, why string) { p.Withheld = append(p.Withheld, Withheld{what, why}) }

func (p *proposer) proposePath(wanted Path) {
	target, err := new(fspath.Resolver).Resolve(wanted.Path)
	if err != nil || !filepath.IsAbs(wanted.Path) {
		p.withhold(Tilde(wanted.Path, p.home), "it is no longer there")
		return
	}
	want, flag := wantRead, "ro"
	if wanted.Want == wantWrite {
		want, flag = wantWrite, "rw"
	}
	if pkg, found := p.linkedPackage(wanted, target.Path); found && want == wantRead {
		wanted.As, target = "", pkg
	}
	if why := p.reasonToWithhold(target, want); why != "" {
		p.withhold(Tilde(target.Path, p.home), why)
		return
	}
	// The program also needs the symlinks that it went through, so the grant uses its spelling. The exception is a
	// symlink in the project: that is visible already, and a command could repoint it to move the grant.
	name := target.Path
	if via, err := new(fspath.Resolver).Resolve(wanted.As); err == nil && via.Path == name && !via.Touches([]string{p.policy.Project}) {
		name = filepath.Clean(wanted.As)
	}
	if strings.Contains(name, "*") {
		p.withhold(Tilde(name, p.home), "paddock.toml cannot name a path with * in it; give it as a flag of each run")
		return
	}
	for dir := name; dir != "/"; dir = filepath.Dir(dir) {
		if has, covered := p.granted[dir]; covered && !want.exceeds(has) {
			return
		}
	}
	p.granted[name] = want
	p.Grants = slices.DeleteFunc(p.Grants, func(weaker profiles.FlagValue) bool { return weaker.Value == name })
	p.Grants = append(p.Grants, profiles.FlagValue{Name: flag, Value: name})
}

// linkedPackage returns the package outside the project that the program was loading, if all of it can be proposed. One
// file of a package is of no use, and a program that stops at its first miss would need a trace for each. The signs of
// a package are a symlink in the project, as in node_modules, or a file with which loading one begins.
func (p *proposer) linkedPackage(wanted Path, real string) (pkg fspath.Resolved, found bool) {
	dir, name, manifests := wanted.As, filepath.Base(real), p.policy.Defaults.Manifests
	if !fspath.Within(dir, p.policy.Project) {
		if name != "__init__.py" && !slices.Contains(manifests, name) {
			return pkg, false
		}
		dir = real
	}
	for ; dir != "/" && dir != p.policy.Project; dir = filepath.Dir(dir) {
		pkg, err := new(fspath.Resolver).Resolve(dir)
		isThere := func(manifest string) bool { _, err := os.Lstat(filepath.Join(pkg.Path, manifest)); return err == nil }
		if err != nil || fspath.Within(pkg.Path, p.policy.Project) || !fspath.Within(real, pkg.Path) || !slices.ContainsFunc(manifests, isThere) {
			continue
		}
		if _, checked := p.packages[pkg.Path]; !checked {
			p.packages[pkg.Path] = p.reasonToWithhold(pkg, wantRead) == ""
		}
		return pkg, p.packages[pkg.Path]
	}
	return pkg, false
}

// reasonToWithhold says why a path must not be proposed, or returns "".
func (p *proposer) reasonToWithhold(target fspath.Resolved, want Want) string {
	path, kind := target.Path, target.Info.Mode().Type()
	// A run can already read all of the project except its hidden files, so a name such as src/token.js is no secret.
	outside := !fspath.Within(path, p.policy.Project)
	switch {
	case p.secrets.alwaysHidden(path), outside && (p.secrets.isSecret(path) || kind.IsRegular() && holdsCredential(path)):
		return "a secret"
	case kind != fs.ModeDir && !kind.IsRegular():
		return "a socket or a device, which leads out of the sandbox"
	case p.policy.TooBroad(path) || fspath.Within(p.policy.Project, path):
		return "too broad"
	case p.hiddenByUser(path):
		return "your own configuration hides it"
	case want == wantWrite && p.runsLater(path):
		return "what is written there would run outside the sandbox"
	case kind == fs.ModeDir && outside:
		return p.reasonToWithholdDir(path, want)
	}
	return ""
}

func (p *proposer) hiddenByUser(path string) bool {
	return slices.ContainsFunc(p.policy.Paths, func(rule profiles.PathRule) bool {
		return rule.Access == profiles.Hidden && fspath.Within(path, fspath.Real(rule.Path))
	})
}

// reasonToWithholdDir checks what else a grant of dir would expose. It checks the name of every entry. It reads the
// files that the command wanted, and the small ones nearest the top.
func (p *proposer) reasonToWithholdDir(dir string, want Want) string {
	const maxEntries, maxFilesRead, small = 200_000, 2000, 64 << 10
	seen := 0
	for queue := []string{dir}; len(queue) > 0; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // what cannot be listed here cannot be listed inside
		for _, entry := range entries {
			if seen++; seen > maxEntries {
				return "it is too large to search for secrets"
			}
			path := filepath.Join(queue[0], entry.Name())
			read := p.wanted[path]
			if !read && seen <= maxFilesRead {
				info, err := entry.Info()
				read = err == nil && info.Size() <= small
			}
			switch {
			case p.secrets.isSecret(path) || read && entry.Type().IsRegular() && holdsCredential(path):
				return "it holds a secret, " + Tilde(path, p.home)
			case want == wantWrite && p.namesRunLater(path):
				return "it holds " + Tilde(path, p.home) + ", which runs outside the sandbox"
			case entry.IsDir() && entry.Name() != "node_modules":
				queue = append(queue, path)
			}
		}
	}
	return ""
}

func (p *proposer) namesRunLater(path string) bool {
	return slices.ContainsFunc(p.policy.Defaults.RunLater, func(pattern string) bool {
		top, _, _ := strings.Cut(pattern, "/")
		return strings.Contains(path+"/", "/"+top+"/")
	})
}

// runsLater reports whether something outside the sandbox executes, or obeys, what is at path.
func (p *proposer) runsLater(path string) bool {
	if named := p.namesRunLater(path); named || fspath.Within(path, p.policy.Project) {
		return named
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = fspath.Real(dir); fspath.Within(path, dir) || fspath.Within(dir, path) {
			return true
		}
	}
	// Start-up files, settings and toolchains are dotfiles. Only caches and state are known to be mere data.
	inert := []string{p.home + "/.cache", p.home + "/.local/state"}
	return strings.HasPrefix(path, p.home+"/.") && !fspath.WithinAny(path, inert) ||
		fspath.WithinAny(path, []string{"/etc", "/usr", "/opt", "/boot", "/var/spool"})
}

func (p *proposer) proposeHost(host Host) {
	flag, value, _ := strings.Cut(host.Fix, " ")
	grant := profiles.FlagValue{Name: strings.TrimPrefix(flag, "--"), Value: strings.Trim(value, "'")}
	address, _ := netip.ParseAddr(strings.Trim(grant.Value, "[]"))
	if withPort, err := netip.ParseAddrPort(grant.Value); err == nil {
		address = withPort.Addr()
	}
	switch {
	case grant.Name == "request":
		p.withhold(host.name(), "a request rule refused it; to allow that request: paddock set "+host.Fix)
	case grant.Name != "domain" && grant.Name != "forward" || strings.Contains(value, "*"):
		p.withhold(host.name(), "no grant for this one host would allow it")
	case strings.HasSuffix(value, ":PORT"):
		p.withhold(host.name(), "its port is not known; add it yourself: paddock set "+host.Fix)
	case address.IsLinkLocalUnicast():
		p.withhold(host.name(), "a link-local address, where clouds serve credentials")
	case !slices.Contains(p.Grants, grant):
		p.Grants = append(p.Grants, grant)
	}
}
