package policy

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"paddock/internal/fspath"
)

// pathPatterns turns a rule's paths into the patterns that calls are matched with. It runs outside the relay's sandbox,
// where symlinks outside the root can still be resolved.
func (p *Policy) pathPatterns(rule Rule) (patterns []string) {
	for _, written := range rule.Paths {
		pattern := p.absolutePattern(written)
		if rule.Action == Allow {
			patterns = append(patterns, pattern)
			continue
		}
		if !strings.HasSuffix(written, "/") && !strings.ContainsAny(filepath.Base(written), "*?[") {
			pattern = filepath.Join(pattern, "**") // to restrict a directory is to restrict what it holds
		}
		patterns = append(patterns, pattern)
		base, rest := fixedPart(pattern)
		if _, inside := under(p.RealRoot, base); filepath.IsAbs(base) && !inside {
			patterns = append(patterns, filepath.Join(Literal(fspath.Real(base)), rest))
		}
	}
	return slices.Compact(patterns)
}

// absolutePattern makes a pattern absolute. With no root, one that begins with ** stays relative, and matches anywhere.
func (p *Policy) absolutePattern(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	pattern = expandHome(pattern, Literal(p.Options.Home))
	if rest, inside := under(Literal(p.Root), pattern); inside {
		pattern = "." + rest
	}
	if p.Root == "" || filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(Literal(p.RealRoot), pattern)
}

// fixedPart splits a pattern into the path that all its matches lie in, and the rest.
func fixedPart(pattern string) (base, rest string) {
	if base, rest = doublestar.SplitPattern(pattern); strings.ContainsAny(rest, globSpecials) {
		return base, rest
	}
	return filepath.Join(base, rest), ""
}

// symlinkAliases returns the names under which deny and confirm rules know the given paths. If prod is a symlink to
// releases/v3, a rule on "prod/**" must also cover "releases/v3/x", so that path gets the alias "prod/x".
func (p *Policy) symlinkAliases(paths, sources, restrictions []string) (aliases []string) {
	for _, pattern := range restrictions {
		base, _ := fixedPart(pattern)
		target, err := p.resolve(base)
		if err != nil || !filepath.IsAbs(base) || target == base {
			continue
		}
		for _, path := range paths {
			if rest, inside := under(target, path); inside && matchesPath([]string{pattern}, base+rest) {
				aliases = append(aliases, base+rest)
			}
		}
		if slices.ContainsFunc(sources, func(source string) bool { return fspath.Within(target, source) }) {
			aliases = append(aliases, base)
		}
	}
	return aliases
}

// matchesPath compares paths in Unicode form NFC, because server-filesystem treats the forms of a name as the same
// file.
func matchesPath(patterns []string, path string) bool {
	path = norm.NFC.String(path)
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(norm.NFC.String(pattern), path) })
}

// containsAllMatches reports whether all that one of the patterns can match lies in dir.
func containsAllMatches(patterns []string, dir string) bool {
	dir = norm.NFC.String(dir)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		base, _ := fixedPart(pattern)
		_, inside := under(dir, norm.NFC.String(base))
		return inside
	})
}
