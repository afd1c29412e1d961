package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// IsPathArg reports whether an argument of that name is taken to hold paths.
func IsPathArg(name string) bool {
	name = strings.ToLower(strings.ToUpper(name)) // also folds the letters that a server's JSON library may fold
	for _, suffix := range []string{"content", "contents", "text", "type", "encoding"} {
		if strings.HasSuffix(name, suffix) {
			return false
		}
	}
	for _, lookalike := range []string{"profile", "direction", "directive", "redirect"} {
		name = strings.ReplaceAll(name, lookalike, " ")
	}
	return name == "source" || name == "destination" ||
		strings.Contains(name, "path") || strings.Contains(name, "file") || strings.Contains(name, "dir")
}

// pathsIn returns every file that a server could understand the call to name.
func (p *Policy) pathsIn(arguments any, pathArgs, restrictions []string) ([]value, error) {
	written := writtenPaths(nil, arguments, false, pathArgs)
	if len(written) > maxReadings {
		return nil, fmt.Errorf("it names over %d paths", maxReadings)
	}
	var paths []string
	for _, path := range written {
		meanings, err := p.meanings(path)
		if err != nil {
			return nil, fmt.Errorf("the path %.200q %w", path, err)
		}
		paths = append(paths, meanings...)
	}
	paths = append(paths, p.aliases(paths, restrictions)...)
	slices.Sort(paths)
	var values []value
	for _, path := range slices.Compact(paths) {
		values = append(values, value{path, true})
	}
	return values, nil
}

func writtenPaths(found []string, tree any, isPath bool, pathArgs []string) []string {
	switch tree := tree.(type) {
	case string:
		if isPath || isFileURL(tree) {
			found = append(found, tree)
		}
	case []any:
		for _, item := range tree {
			found = writtenPaths(found, item, isPath, pathArgs)
		}
	case map[string]any:
		for key, item := range tree {
			named := slices.ContainsFunc(pathArgs, func(name string) bool { return strings.EqualFold(name, key) })
			found = writtenPaths(found, item, named || IsPathArg(key), pathArgs)
		}
	}
	return found
}

func isFileURL(text string) bool {
	const prefix = "file:/"
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// meanings lists the path as written and with its links followed, both ways that servers treat "..".
func (p *Policy) meanings(written string) ([]string, error) {
	spellings, err := p.spellings(written)
	if err != nil {
		return nil, err
	}
	var meanings []string
	for _, path := range spellings {
		if !filepath.IsAbs(path) && p.Root == "" {
			if slices.ContainsFunc(p.Rules, Rule.restrictsFixedPath) {
				return nil, errors.New("is relative, and the policy has no root")
			}
			meanings = append(meanings, filepath.Clean(path))
			continue
		}
		if !filepath.IsAbs(path) {
			path = p.RealRoot + "/" + path
		}
		clean := filepath.Clean(path)
		meanings = append(meanings, p.underRealRoot(clean))
		for _, route := range slices.Compact([]string{clean, path}) {
			target, err := p.resolve(route)
			if err != nil {
				return nil, err
			}
			meanings = append(meanings, target)
		}
	}
	return meanings, nil
}

func (r Rule) restrictsFixedPath() bool {
	return r.Action != Allow && slices.ContainsFunc(r.Paths, func(pattern string) bool { return !strings.HasPrefix(pattern, "**") })
}

// spellings undoes what servers undo before they open a path: a file URL, "~", and spaces or quotes around it.
func (p *Policy) spellings(written string) ([]string, error) {
	if len(written) >= unix.PathMax {
		return nil, errors.New("is too long")
	}
	var spellings []string
	for _, path := range slices.Compact([]string{written, strings.Trim(strings.TrimSpace(written), "\"'\ufeff")}) {
		expanded := expandHome(path, p.Home)
		if isFileURL(path) {
			parsed, err := url.Parse(path)
			if err != nil || parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(path, `?#\`) {
				return nil, errors.New("is not a plain file URL")
			}
			expanded = parsed.Path
		}
		// U+FFFD is what a lone surrogate decodes to here, and a server may decode it to something else.
		if strings.ContainsAny(expanded, "\x00\ufffd") {
			return nil, errors.New("has a NUL or a broken character in it")
		}
		spellings = append(spellings, expanded)
		if expanded != path && strings.Contains(path, "..") {
			spellings = append(spellings, path) // a server that expands nothing could climb out of it
		}
	}
	return spellings, nil
}

// resolve follows links as the kernel would, as far as they lie under the root. What does not exist is kept as written.
func (p *Policy) resolve(path string) (string, error) {
	current, links := "/", 0
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == "" || name == "." {
			continue
		}
		next := filepath.Join(current, name)
		if next == p.Root {
			next = p.RealRoot
		}
		if next == "/proc" || next == "/dev/fd" {
			return "", fmt.Errorf("leads through %s, where links differ for each process", next)
		}
		target, err := p.readLink(next)
		if err != nil {
			return "", fmt.Errorf("cannot be resolved: %w", cause(err))
		}
		if target == "" {
			current = next
			continue
		}
		if links++; links > maxLinks {
			return "", errors.New("leads through too many links")
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			current = "/"
		}
	}
	return current, nil
}

// readLink returns "" for anything but a link under the root.
func (p *Policy) readLink(path string) (string, error) {
	if _, inside := under(p.RealRoot, path); !inside || path == p.RealRoot {
		return "", nil
	}
	target, err := os.Readlink(path)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return target, err
}

func under(dir, path string) (rest string, inside bool) {
	rest, inside = strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	return rest, inside && dir != "" && (rest == "" || rest[0] == '/')
}

func (p *Policy) underRealRoot(path string) string {
	if rest, inside := under(p.Root, path); inside {
		return filepath.Join(p.RealRoot, rest)
	}
	return path
}

func (p *Policy) display(path string) string {
	if rest, inside := under(p.RealRoot, path); inside && rest != "" {
		return rest[1:]
	}
	return path
}

// absolutePattern anchors a pattern. With no root, one that begins with ** stays free to match anywhere.
func (p *Policy) absolutePattern(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	pattern = expandHome(pattern, Literal(p.Home))
	if rest, inside := under(Literal(p.Root), pattern); inside {
		pattern = "." + rest
	}
	if p.Root == "" || filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(Literal(p.RealRoot), pattern)
}

// aliases finds the names that a restriction has for paths: "prod/x" for "releases/v3/x", when prod is a link.
func (p *Policy) aliases(paths, restrictions []string) (aliases []string) {
	for _, pattern := range restrictions {
		base, rest := doublestar.SplitPattern(pattern)
		if !strings.ContainsAny(rest, globSpecials) {
			base = filepath.Join(base, rest)
		}
		target, err := p.resolve(base)
		if err != nil || !filepath.IsAbs(base) || target == base {
			continue
		}
		for _, path := range paths {
			if rest, inside := under(target, path); inside && doublestar.MatchUnvalidated(pattern, base+rest) {
				aliases = append(aliases, base+rest)
			}
		}
	}
	return aliases
}

func matchesPath(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) })
}
