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
	runsUnasked urgency = iota
	leavesProject
	runsLater
	newScript
	newProgram
	inDependency
)

// bulkNames are directories that tools fill.
var bulkNames = []string{"node_modules", ".git", ".venv", "venv", "site-packages", "__pycache__", "vendor", "target", ".gradle", ".next", ".tox"}

// mostUnfolded is how many paths a directory that is new, or gone, may hold and still be listed in full.
const mostUnfolded = 20

// judge decides what is folded and what deserves a warning.
type judge struct {
	*Stage
	patterns []pattern
	nodes    map[string]*node // by absolute path
	sizes    map[*node]int
}

// pattern is what is left to match of one that names files which run later.
type pattern struct {
	parts   []string
	urgency urgency
}

// surroundings is what the directories above a path, and its own name, say about it.
type surroundings struct {
	fold    string
	bulk    bool
	open    []pattern // matched so far
	later   bool
	urgency urgency
}

func newJudge(s *Stage) *judge {
	j := &judge{Stage: s, nodes: map[string]*node{}, sizes: map[*node]int{}}
	for level, texts := range [][]string{runsUnasked: s.run.Later.Quarantined, runsLater: s.run.Later.Reported} {
		for _, text := range texts {
			j.patterns = append(j.patterns, pattern{strings.Split(text, "/"), urgency(level)})
		}
	}
	for _, name := range s.run.Later.Exact {
		// Only the root is called ".", which ties the pattern to it.
		j.patterns = append(j.patterns, pattern{strings.Split("./"+name, "/"), runsUnasked})
	}
	j.index(s.tree, s.root)
	return j
}

func (j *judge) index(n *node, absolute string) (size int) {
	j.nodes[absolute] = n
	for _, child := range n.Children {
		size += 1 + j.index(child, absolute+"/"+string(child.Name))
	}
	if size > 0 {
		j.sizes[n] = size
	}
	return size
}

func (j *judge) descend(above surroundings, n *node, name string) surroundings {
	base, here := string(n.Name), above
	here.open = nil
	isBulk := len(n.Children) > 0 && slices.Contains(bulkNames, base)
	here.bulk = above.bulk || isBulk && base != ".git"
	if here.fold == "" && (isBulk || n.Old.isDir() != n.New.isDir() && j.sizes[n] > mostUnfolded) {
		here.fold = name
	}
	for _, patterns := range [][]pattern{above.open, j.patterns} {
		for _, p := range patterns {
			switch {
			case !matches(p.parts[0], base):
			case len(p.parts) > 1 && !n.New.isLink(): // a link stands for whatever lies behind it
				here.open = append(here.open, pattern{p.parts[1:], p.urgency})
			case base == ".git" && n.New.isDir(): // a repository is judged by what is in it
			case strings.HasSuffix(base, ".sample"): // git runs none of these
			case base == "HEAD" && !j.isBareRepository(path.Dir(name)):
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
func (j *judge) isBareRepository(dir string) bool {
	if path.Base(dir) == ".git" || strings.Contains("/"+dir, "/.git/") {
		return false // other patterns judge what is in there
	}
	return slices.ContainsFunc([]string{"objects", "commondir"}, func(name string) bool {
		absolute := path.Join(j.root, dir, name)
		if n, touched := j.nodes[absolute]; touched {
			return n.New.exists()
		}
		_, err := os.Lstat(absolute)
		return err == nil
	})
}

// warning says how a change takes effect later, outside the sandbox, if it does.
func (j *judge) warning(n *node, name string, around surroundings) (string, urgency) {
	if !n.New.exists() || n.New.isDir() {
		return "", 0
	}
	base, dir := path.Base(name), path.Base(path.Dir(name))
	switch {
	case n.New.isLink() && j.leaves(name):
		return "a link that leaves the project", leavesProject
	case n.New.isFile() && n.New.Mode&(unix.S_ISUID|unix.S_ISGID) != 0:
		return "runs with your rights, whoever starts it (setuid or setgid)", leavesProject
	case around.later && around.urgency == runsUnasked:
		return "an editor, agent or git acts on it unasked", runsUnasked
	case around.later && around.bulk:
		return "takes effect if its directory is opened as a project", inDependency
	case around.later:
		return "takes effect later, outside the sandbox", runsLater
	case dir == "site-packages" && (path.Ext(base) == ".pth" || base == "sitecustomize.py"):
		return "Python reads it at each start", newScript
	case dir == ".bin" && around.bulk && fspath.Executable("/usr/bin/"+base):
		return "takes the place of /usr/bin/" + base + " in package scripts", newScript
	case around.bulk, strings.HasSuffix(path.Dir(name), ".git/hooks") && path.Ext(base) == ".sample":
		return "", 0
	case base == "package.json":
		if scripts := j.newScripts(n, name); scripts != "" {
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

func (j *judge) newScripts(n *node, name string) string {
	before, _ := readScripts(j.root, name)
	after, readable := readScripts(j.path(upperDir), name)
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
	const mostScripts = 8
	if len(found) > mostScripts {
		found = append(found[:mostScripts], fmt.Sprintf("%d more", len(found)-mostScripts))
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

// leaves follows a link as it would be followed once the changes are applied.
func (j *judge) leaves(name string) bool {
	const mostLinks = 40 // the kernel's own limit
	at, links := j.root, 0
	for rest := name; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(at, part)
		if !fspath.Within(next, j.root) && !fspath.Within(j.root, next) {
			return true
		}
		target := j.targetAt(next)
		if target == "" {
			at = next
			continue
		}
		if links++; links > mostLinks {
			return false
		}
		if rest = target + "/" + rest; path.IsAbs(target) {
			at = "/"
		}
	}
	return !fspath.Within(at, j.root)
}

// targetAt returns where the link at a path will point, or "" if there will be none.
func (j *judge) targetAt(absolute string) string {
	for up := absolute; fspath.Within(up, j.root); up = path.Dir(up) {
		if n, touched := j.nodes[up]; touched && up == absolute {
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
