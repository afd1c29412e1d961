package review

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/ui"
)

// urgency orders the warnings, so that a flood of mild ones cannot push a grave one out of sight.
type urgency int

const (
	runsUnasked urgency = iota // the gravest
	leavesProject
	runsLater
	newScript
	newProgram
	inDependency
)

// toolDirs are directories that tools fill with many files. A report folds each into one line.
var toolDirs = []string{"node_modules", ".git", ".venv", "venv", "site-packages", "__pycache__", "vendor", "target", ".gradle", ".next", ".tox"}

// maxUnfolded is how many paths a new or deleted directory may hold and still be listed in full.
const maxUnfolded = 20

// classifier decides which changes are folded into one line for their directory, and which get a warning.
type classifier struct {
	*Stage
	patterns []pattern
	nodes    map[string]*node // by absolute path
	sizes    map[*node]int    // how many paths are under each directory
}

// pattern is the part of a glob that is still to be matched. The globs name files that run later, outside the sandbox.
type pattern struct {
	parts   []string
	urgency urgency
}

// pathContext is what a path's own name and the directories above it imply about it.
type pathContext struct {
	fold      string    // the directory into whose one line this path is folded, if any
	inToolDir bool      // under one of toolDirs other than .git
	open      []pattern // patterns whose leading parts have matched
	later     bool      // the path matches a pattern of files that run later
	urgency   urgency
}

func newClassifier(s *Stage) *classifier {
	c := &classifier{Stage: s, nodes: map[string]*node{}, sizes: map[*node]int{}}
	for level, texts := range [][]string{runsUnasked: s.run.Later.Quarantined, runsLater: s.run.Later.Reported} {
		for _, text := range texts {
			c.patterns = append(c.patterns, pattern{strings.Split(text, "/"), urgency(level)})
		}
	}
	for _, name := range s.run.Later.Exact {
		// Only the root is called ".", which ties the pattern to it.
		c.patterns = append(c.patterns, pattern{strings.Split("./"+name, "/"), runsUnasked})
	}
	c.index(s.tree, s.root)
	return c
}

func (c *classifier) index(n *node, absolute string) (size int) {
	c.nodes[absolute] = n
	for _, child := range n.Children {
		size += 1 + c.index(child, absolute+"/"+string(child.Name))
	}
	if size > 0 {
		c.sizes[n] = size
	}
	return size
}

// descend returns the context of n, given that of its parent.
func (c *classifier) descend(above pathContext, n *node, name string) pathContext {
	base, here := string(n.Name), above
	here.open = nil
	isToolDir := len(n.Children) > 0 && slices.Contains(toolDirs, base)
	here.inToolDir = above.inToolDir || isToolDir && base != ".git"
	if here.fold == "" && (isToolDir || n.Old.isDir() != n.New.isDir() && c.sizes[n] > maxUnfolded) {
		here.fold = name
	}
	for _, patterns := range [][]pattern{above.open, c.patterns} {
		for _, p := range patterns {
			switch {
			case !matches(p.parts[0], base):
			case len(p.parts) > 1 && !n.New.isSymlink(): // a symlink on the way could supply the rest of the pattern
				here.open = append(here.open, pattern{p.parts[1:], p.urgency})
			case base == ".git" && n.New.isDir(): // a repository gets its warnings from the files in it
			case strings.HasSuffix(base, ".sample"): // git runs none of these
			case base == "HEAD" && !c.isBareRepository(path.Dir(name)):
			case !here.later || p.urgency < here.urgency:
				here.later, here.urgency = true, p.urgency
			}
		}
	}
	return here
}

func matches(pattern, name string) bool {
	if pattern == name || !strings.Contains(pattern, "*") {
		return pattern == name
	}
	matched, _ := path.Match(pattern, name)
	return matched
}

// isBareRepository reports whether git will take a directory that has a HEAD for a repository, and obey its config.
func (c *classifier) isBareRepository(dir string) bool {
	if path.Base(dir) == ".git" || strings.Contains("/"+dir, "/.git/") {
		return false // other patterns cover the files in there
	}
	return slices.ContainsFunc([]string{"objects", "commondir"}, func(name string) bool {
		absolute := path.Join(c.root, dir, name)
		if n, touched := c.nodes[absolute]; touched {
			return n.New.exists()
		}
		_, err := os.Lstat(absolute)
		return err == nil
	})
}

// warning says how a change takes effect later, outside the sandbox, if it does.
func (c *classifier) warning(n *node, name string, ctx pathContext) (string, urgency) {
	if !n.New.exists() || n.New.isDir() {
		return "", 0
	}
	base, dir := path.Base(name), path.Base(path.Dir(name))
	switch {
	case n.New.isSymlink() && c.leavesRoot(name):
		return "a link that leaves the project", leavesProject
	case n.New.isFile() && n.New.Mode&(unix.S_ISUID|unix.S_ISGID) != 0:
		return "runs with your rights, whoever starts it (setuid or setgid)", leavesProject
	case ctx.later && ctx.urgency == runsUnasked:
		return "an editor, agent or git acts on it unasked", runsUnasked
	case ctx.later && ctx.inToolDir:
		return "takes effect if its directory is opened as a project", inDependency
	case ctx.later:
		return "takes effect later, outside the sandbox", runsLater
	case dir == "site-packages" && (path.Ext(base) == ".pth" || base == "sitecustomize.py"):
		return "Python reads it at each start", newScript
	case dir == ".bin" && ctx.inToolDir && fspath.Executable("/usr/bin/"+base):
		return "takes the place of /usr/bin/" + base + " in package scripts", newScript
	case ctx.inToolDir, strings.HasSuffix(path.Dir(name), ".git/hooks") && path.Ext(base) == ".sample":
		return "", 0
	case base == "package.json":
		if scripts := c.newScripts(n, name); scripts != "" {
			return scripts, newScript
		}
	}
	if isProgram(n.New) {
		if isProgram(n.Old) {
			return "a changed executable", newProgram
		}
		return "a new executable", newProgram
	}
	return "", 0
}

func isProgram(s stamp) bool { return s.isFile() && s.Mode&0o111 != 0 }

func (c *classifier) newScripts(n *node, name string) string {
	before, _ := readScripts(c.root, name)
	after, readable := readScripts(c.path(upperDir), name)
	if !readable || !n.New.isFile() {
		return "its scripts cannot be read"
	}
	var found []string
	for _, script := range slices.Sorted(maps.Keys(after)) {
		if before[script] != after[script] {
			found = append(found, fmt.Sprintf("%.40s (%s)", script, ui.Quote(shorten(after[script]))))
		}
	}
	if len(found) == 0 {
		return ""
	}
	const maxScripts = 8
	if len(found) > maxScripts {
		found = append(found[:maxScripts], fmt.Sprintf("%d more", len(found)-maxScripts))
	}
	return "new or changed scripts: " + strings.Join(found, ", ")
}

func shorten(text string) string {
	if short := fmt.Sprintf("%.80s", text); short != text {
		return short + "..."
	}
	return text
}

// readScripts matches the key exactly, as npm does. Decoding into a struct would let "Scripts" mask "scripts".
func readScripts(dir, name string) (scripts map[string]string, readable bool) {
	text, err := readText(dir, name)
	var manifest map[string]json.RawMessage
	if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &manifest) != nil {
		return nil, false
	}
	raw, found := manifest["scripts"]
	readable = !found || json.Unmarshal(raw, &scripts) == nil
	return scripts, readable
}

// leavesRoot reports whether the symlink at name will lead out of the project once the changes are applied.
func (c *classifier) leavesRoot(name string) bool {
	const maxSymlinks = 40 // the kernel's own limit
	at, symlinks := c.root, 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		if !fspath.Within(next, c.root) && !fspath.Within(c.root, next) {
			return true
		}
		target := c.targetAt(next)
		if target == "" {
			at = next
			continue
		}
		if symlinks++; symlinks > maxSymlinks {
			return false
		}
		if rest = target + "/" + rest; path.IsAbs(target) {
			at = "/"
		}
	}
	return !fspath.Within(at, c.root)
}

// targetAt returns the target that the symlink at a path will have once the changes are applied, or "" if no symlink
// will be there.
func (c *classifier) targetAt(absolute string) string {
	for up := absolute; fspath.Within(up, c.root); up = path.Dir(up) {
		if n, touched := c.nodes[up]; touched && up == absolute {
			return string(n.Target)
		} else if touched && !n.Old.isDir() {
			return ""
		} else if touched {
			break
		}
	}
	target, _ := os.Readlink(absolute)
	return target
}
