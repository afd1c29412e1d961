package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/profiles"
)

// addNodeHeaders lets node-gyp compile an addon offline. It would download the headers of the running Node.js into its
// cache, so the run's cache gets those that came with that Node.js.
//
// npm's setting nodedir would do that too, but it also overrides the headers that a build for Electron asks for. The
// cache is by version, so a build for another version misses it.
func (p *planner) addNodeHeaders() error {
	// Each mount costs time, which would show in the start of plain node.
	if command := p.Policy.PlainCommand(); len(command) == 0 || command[0] == "node" || !slices.Contains(profiles.Values(p.Policy.Tools), "node") {
		return nil
	}
	for _, headers := range p.nodeHeaderDirs() {
		version := nodeVersionIn(headers)
		cache := filepath.Join(p.home, ".cache/node-gyp", version)
		if version == "" || !p.At(headers).ShowsRealFiles() || p.At(cache).ShowsRealFiles() {
			continue
		}
		p.add(Mount{Kind: Symlink, Path: cache + "/include", Source: headers, Origin: profiles.Core})
		// node-gyp downloads again if this number is lower than that of its own layout.
		p.add(Mount{Kind: Generated, Path: cache + "/installVersion", Origin: profiles.Core, content: "99\n", copied: p.At(cache).Kind == Scratch})
	}
	return nil
}

// nodeHeaderDirs returns the include directory of the node on PATH. Behind the shim of mise, asdf or Volta the version
// is not known, so it returns those of all that they have installed.
func (p *planner) nodeHeaderDirs() (dirs []string) {
	node, found := p.onPath("node", p.hostile)
	if !found {
		return nil
	}
	if own := filepath.Join(fspath.Real(node), "../../include"); isFile(own + "/node/node_version.h") {
		return []string{own}
	}
	for _, place := range []string{"installs/node", "installs/nodejs", "tools/image/node"} {
		versions := fspath.Real(filepath.Join(node, "../..", place))
		entries, _ := os.ReadDir(versions)
		for _, entry := range entries {
			if entry.IsDir() { // the symlinks are aliases, such as lts
				dirs = append(dirs, filepath.Join(versions, entry.Name(), "include"))
			}
		}
	}
	return dirs
}

// nodeVersionIn returns a version such as 22.1.0, or "".
func nodeVersionIn(headers string) string {
	text, _ := os.ReadFile(headers + "/node/node_version.h")
	var numbers []string
	for _, part := range []string{"MAJOR", "MINOR", "PATCH"} {
		_, rest, _ := strings.Cut(string(text), "#define NODE_"+part+"_VERSION ")
		number, _, _ := strings.Cut(rest, "\n")
		if number == "" || strings.Trim(number, "0123456789") != "" {
			return ""
		}
		numbers = append(numbers, number)
	}
	return strings.Join(numbers, ".")
}
