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

	"golang.org/x/sys/unix"
	"golang.org/x/text/unicode/norm"
)

// maxSymlinks is the kernel's own limit for one path.
const maxSymlinks = 40

// pathsIn returns every file that a server could understand the call to name.
func (p *Policy) pathsIn(arguments any, pathArgs, restrictions []string) ([]value, error) {
	found := findPathArguments(nil, arguments, "", pathArgs)
	if len(found) > maxCombinations {
		return nil, fmt.Errorf("it names over %d paths", maxCombinations)
	}
	var paths, sources []string
	for _, argument := range found {
		interpretations, err := p.interpretations(argument.path)
		if err != nil {
			return nil, fmt.Errorf("the path %.200q %w", argument.path, err)
		}
		if paths = append(paths, interpretations...); argument.source {
			sources = append(sources, interpretations...)
		}
	}
	var values []value
	for _, path := range distinct(append(paths, p.symlinkAliases(paths, sources, restrictions)...)) {
		values = append(values, value{text: path, present: true})
	}
	for _, path := range distinct(sources) {
		values = append(values, value{text: path, present: true, subtree: true})
	}
	return values, nil
}

func distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// interpretations lists the files that a server could take a path to mean: the path as written, and with its symlinks
// followed. Some servers remove ".." before they follow symlinks and others after, so both are listed.
func (p *Policy) interpretations(written string) ([]string, error) {
	spellings, err := p.spellings(written)
	if err != nil {
		return nil, err
	}
	var interpretations []string
	for _, path := range spellings {
		if !filepath.IsAbs(path) && p.Root == "" {
			if slices.ContainsFunc(p.Rules, Rule.restrictsFixedPath) {
				return nil, errors.New("is relative, and the policy has no root; give it in full")
			}
			interpretations = append(interpretations, filepath.Clean(path))
			continue
		}
		if !filepath.IsAbs(path) {
			path = p.RealRoot + "/" + path
		}
		clean := filepath.Clean(path)
		interpretations = append(interpretations, p.underRealRoot(clean))
		routes := []string{clean, path}
		if rest, inside := under(p.RealRoot, p.underRealRoot(clean)); inside {
			routes = append(routes, p.RealRoot+norm.NFC.String(rest), p.RealRoot+norm.NFD.String(rest))
		}
		for _, route := range distinct(routes) {
			target, err := p.resolve(route)
			if err != nil {
				return nil, err
			}
			interpretations = append(interpretations, target)
		}
	}
	return interpretations, nil
}

func (r Rule) restrictsFixedPath() bool {
	return r.Action != Allow && slices.ContainsFunc(r.Paths, func(pattern string) bool { return !strings.HasPrefix(pattern, "**") })
}

// spellings lists what a server may turn a path into before it opens it, by decoding a file URL, expanding "~", or
// trimming spaces and quotes.
func (p *Policy) spellings(written string) ([]string, error) {
	if len(written) >= unix.PathMax {
		return nil, errors.New("is too long")
	}
	var spellings []string
	for _, path := range slices.Compact([]string{written, strings.Trim(strings.TrimSpace(written), "\"'\ufeff")}) {
		expanded := expandHome(path, p.Options.Home)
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
			spellings = append(spellings, path) // a server that expands nothing would apply ".." to the text as written
		}
	}
	return spellings, nil
}

// resolve follows symlinks as the kernel would, but only those under the root, which is all that the relay can see.
// What does not exist is kept as written.
func (p *Policy) resolve(path string) (string, error) {
	current, symlinks := "/", 0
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
			return "", fmt.Errorf("leads through %s, where symlinks differ for each process", next)
		}
		target, err := p.readSymlink(next)
		if err != nil {
			return "", fmt.Errorf("cannot be resolved: %w", cause(err))
		}
		if target == "" {
			current = next
			continue
		}
		if symlinks++; symlinks > maxSymlinks {
			return "", errors.New("leads through too many symlinks")
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			current = "/"
		}
	}
	return current, nil
}

// readSymlink returns "" for anything but a symlink under the root.
func (p *Policy) readSymlink(path string) (string, error) {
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
