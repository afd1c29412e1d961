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

// tree reaches files only through an os.Root, which no ".." or link can leave.
type tree struct {
	names []string // the absolute paths of root
	root  *os.Root
}

// local turns a client's path into a clean one relative to the root. It refuses the spellings that a policy reads
// as another place than the kernel would.
func (t tree) local(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(strings.ToLower(path), "file:") {
		return "", fmt.Errorf("%q is not a plain path; give one relative to the root", path)
	}
	name := filepath.Clean(path)
	for _, dir := range t.names {
		if inside, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(inside) {
			name = inside
		}
	}
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is outside the root; give a path relative to it", path)
	}
	return name, nil
}

// open does not wait for a pipe that has a file's name.
func (t tree) open(path string) (*os.File, error) {
	name, err := t.local(path)
	if err != nil {
		return nil, err
	}
	return t.root.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (t tree) list(path string) (string, error) {
	dir, err := t.open(path)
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

func (t tree) read(path string) (string, error) {
	file, err := t.open(path)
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

// changeable is local for a file about to be changed. It refuses links even within the root: the policy judged the
// path minutes ago, and a link made since could lead from safe/ to prod/.
func (t tree) changeable(path string) (string, error) {
	name, err := t.local(path)
	if err != nil {
		return "", err
	}
	reached := ""
	for part := range strings.SplitSeq(name, "/") {
		reached = filepath.Join(reached, part)
		switch info, err := t.root.Lstat(reached); {
		case errors.Is(err, fs.ErrNotExist):
			return name, nil
		case err != nil:
			return "", err
		case info.Mode().Type() == fs.ModeSymlink:
			return "", fmt.Errorf("%q is a link, and a change follows none; give the path that it points to", reached)
		case reached == name && !info.Mode().IsRegular():
			return "", fmt.Errorf("%q is not a regular file", path)
		}
	}
	return name, nil
}

func (t tree) write(path, content string) (string, error) {
	name, err := t.changeable(path)
	if err == nil {
		err = t.root.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err == nil {
		err = renameio.WriteFile(name, []byte(content), 0o666, renameio.WithRoot(t.root))
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(content), name), err
}

func (t tree) delete(path string) (string, error) {
	name, err := t.changeable(path)
	if err == nil {
		err = t.root.Remove(name)
	}
	return fmt.Sprintf("Deleted %s.", name), err
}
