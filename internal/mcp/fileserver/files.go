package fileserver

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

const (
	maxRead    = 4 << 20
	maxEntries = 10_000
)

// servedDir reaches files only through an os.Root, which neither ".." nor a symlink can leave.
type servedDir struct {
	names []string // the absolute paths of root
	root  *os.Root
}

// relative turns a client's path into a clean one relative to the root. It refuses "~" and file URLs, which the policy
// expands and the kernel does not, so that the file that was judged is the file that is opened.
func (d servedDir) relative(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(strings.ToLower(path), "file:") {
		return "", fmt.Errorf("%q is not a plain path; give one relative to the root", path)
	}
	name := filepath.Clean(path)
	for _, dir := range d.names {
		if inside, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(inside) {
			name = inside
		}
	}
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is outside the root; give a path relative to it", path)
	}
	return name, nil
}

// open opens a file for reading, with O_NONBLOCK so that a FIFO cannot hang the server.
func (d servedDir) open(path string) (*os.File, error) {
	name, err := d.relative(path)
	if err != nil {
		return nil, err
	}
	return d.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (d servedDir) list(path string) (string, error) {
	dir, err := d.open(path)
	if err != nil {
		return "", err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(maxEntries + 1)
	if errors.Is(err, io.EOF) {
		return "(the directory is empty)", nil
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), maxEntries)] {
		lines = append(lines, ui.Escape(entry.Name())+map[fs.FileMode]string{fs.ModeDir: "/", fs.ModeSymlink: "@"}[entry.Type()])
	}
	if slices.Sort(lines); len(entries) > maxEntries {
		lines = append(lines, fmt.Sprintf("(there are more: a listing stops at %d entries)", maxEntries))
	}
	return strings.Join(lines, "\n"), err
}

func (d servedDir) read(path string) (string, error) {
	file, err := d.open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.Join(err, fmt.Errorf("%q is not a regular file", path))
	}
	data, err := io.ReadAll(io.LimitReader(file, maxRead+1))
	switch {
	case len(data) > maxRead:
		return "", fmt.Errorf("%q is over the limit of %d MiB", path, maxRead>>20)
	case !utf8.Valid(data):
		return "", fmt.Errorf("%q is not UTF-8 text", path)
	}
	return string(data), err
}

// pathToChange is like relative, for a file that is about to be changed. It refuses symlinks even within the root: the
// call may have been judged minutes ago, and a symlink made since could lead from safe/ to prod/.
func (d servedDir) pathToChange(path string) (string, error) {
	name, err := d.relative(path)
	if err != nil {
		return "", err
	}
	reached := ""
	for part := range strings.SplitSeq(name, "/") {
		reached = filepath.Join(reached, part)
		switch info, err := d.root.Lstat(reached); {
		case errors.Is(err, fs.ErrNotExist):
			return name, nil
		case err != nil:
			return "", err
		case info.Mode().Type() == fs.ModeSymlink:
			return "", fmt.Errorf("%q is a symlink, which this server does not follow when it changes a file; give the path that it points to", reached)
		case reached == name && !info.Mode().IsRegular():
			return "", fmt.Errorf("%q is not a regular file", path)
		}
	}
	return name, nil
}

func (d servedDir) write(path, content string) (string, error) {
	name, err := d.pathToChange(path)
	if err == nil {
		err = d.root.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err == nil {
		err = renameio.WriteFile(name, []byte(content), 0o666, renameio.WithRoot(d.root))
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(content), name), err
}

func (d servedDir) delete(path string) (string, error) {
	name, err := d.pathToChange(path)
	if err == nil {
		err = d.root.Remove(name)
	}
	return fmt.Sprintf("Deleted %s.", name), err
}
