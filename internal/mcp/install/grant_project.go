package install

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
)

// isKnownToNeedProject reports whether the server is one of those that work on the directory their client has open.
func (g *grants) isKnownToNeedProject() bool {
	return slices.Contains(strings.Fields("eslint git filesystem serena repomix nx angular next-devtools shadcn task-master-ai "+
		"prisma semgrep tree-sitter language code-index"), strings.Join(g.nameWords(), "-"))
}

// takesProject reports whether a tool's definition shows that it works on the project.
func (t Tool) takesProject() bool {
	description := strings.ToLower(t.Description)
	return strings.Contains(description, "current working directory") || strings.Contains(description, "current directory") ||
		slices.ContainsFunc(t.Parameters, func(name string) bool {
			words := wordsOf(name)
			return hasWord(words, "cwd") || len(words) == 2 && hasWord(words[:1], "repo repository project workspace working") &&
				hasWord(words[1:], "root dir directory folder") || slices.Equal(words, []string{"repo", "path"})
		})
}

// addProject grants the client's current project, unless the entry or the user has named the server's directories.
func (g *grants) addProject() error {
	for path, writable := range g.writable {
		if writable && path != g.codeDir && !g.dataDirs[path] {
			return nil
		}
	}
	switch {
	case g.usersPaths != nil:
	case g.Dir != "" && !g.isTooBroad(g.dir):
		return g.addPath(g.dir, true)
	case g.location.Client == "Claude Desktop" || g.Dir != "" || g.isTooBroad(g.workspace):
		return errors.New("it works on a project, and is not started in one; name its directories with --server " + g.Name + " --rw DIR")
	case !g.anyWorkspace:
		return g.addPath(g.workspace, true)
	default:
		g.project = true
		g.note("it gets the project that its client starts it in")
	}
	return nil
}

// needsOwnWorkdir reports whether the trial must start where the client would, and cannot use a decoy.
func (g *grants) needsOwnWorkdir() bool {
	for path := range g.writable {
		if fspath.Within(path, g.workspace) || fspath.Within(g.workspace, path) {
			return true
		}
	}
	return g.Dir != "" || g.project
}

// decoy is a small project of paddock's own, in which a trial starts. It shows whether the server looks at its current
// directory, without showing it the user's files.
type decoy struct {
	dir     string
	inotify int
}

func newDecoy() (*decoy, error) {
	dir, err := os.MkdirTemp("", "paddock-decoy-")
	if err != nil {
		return nil, err
	}
	d := &decoy{dir, -1}
	// paddock itself lists the directory, and npx reads package.json, so only the use of other files counts.
	for _, name := range []string{"README.md", "index.js", "main.py", "tsconfig.json", "AGENTS.md"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte("{}\n"), 0o600))
	}
	if err == nil {
		d.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	}
	if err == nil {
		_, err = unix.InotifyAddWatch(d.inotify, dir, unix.IN_OPEN|unix.IN_CREATE)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// wasUsed reports whether a file in the decoy was opened or created, other than a log.
func (d *decoy) wasUsed() bool {
	buffer := make([]byte, 64<<10)
	count, _ := unix.Read(d.inotify, buffer)
	for events := buffer[:max(count, 0)]; len(events) >= unix.SizeofInotifyEvent; {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		if name != "" && !hasWord(wordsOf(name), "log logs") {
			return true
		}
		events = events[end:]
	}
	return false
}

func (d *decoy) close() {
	unix.Close(d.inotify)
	os.RemoveAll(d.dir)
}
