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

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// pathsIn returns every file that a server could understand the call to name.
func (p *Policy) pathsIn(arguments any, pathArgs, restrictions []string) ([]value, error) {
	mentions := mentionsIn(nil, arguments, "", pathArgs)
	if len(mentions) > maxReadings {
		return nil, fmt.Errorf("it names over %d paths", maxReadings)
	}
	var paths, sources []string
	for _, mention := range mentions {
		meanings, err := p.meanings(mention.path)
		if err != nil {
			return nil, fmt.Errorf("the path %.200q %w", mention.path, err)
		}
		if paths = append(paths, meanings...); mention.source {
			sources = append(sources, meanings...)
		}
	}
	var values []value
	for _, path := range distinct(append(paths, p.aliases(paths, sources, restrictions)...)) {
		values = append(values, value{text: path, present: true})
	}
	for _, path := range distinct(sources) {
		values = append(values, value{text: path, present: true, whole: true})
	}
	return values, nil
}

func distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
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
				return nil, errors.New("is relative, and the policy has no root; give it in full")
			}
			meanings = append(meanings, filepath.Clean(path))
			continue
		}
		if !filepath.IsAbs(path) {
			path = p.RealRoot + "/" + path
		}
		clean := filepath.Clean(path)
		meanings = append(meanings, p.underRealRoot(clean))
		routes := []string{clean, path}
		if rest, inside := under(p.RealRoot, p.underRealRoot(clean)); inside {
			routes = append(routes, p.RealRoot+norm.NFC.String(rest), p.RealRoot+norm.NFD.String(rest))
		}
		for _, route := range distinct(routes) {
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
