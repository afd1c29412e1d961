package review

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// maxTextBytes bounds a file that is read into memory.
const maxTextBytes = 4 << 20

// Diff writes a unified diff of each changed file. In a folded directory it shows only the files that have a warning.
func (s *Stage) Diff(w io.Writer, r *Report) {
	folded := 0
	for _, c := range r.Changes {
		switch {
		case !c.node.Old.isFile() && !c.node.New.isFile():
		case c.FoldedIn != "" && c.Warning == "":
			folded++
		default:
			s.diffFile(w, c)
		}
	}
	if folded > 0 {
		ui.Line(w, "\nNot shown: %s in folded directories; `paddock review show --diff PATH` opens one.", count(folded, "file"))
	}
}

func (s *Stage) diffFile(w io.Writer, c Change) {
	side := func(dir, prefix string, file stamp) (label string, text []byte, err error) {
		if !file.isFile() {
			return os.DevNull, nil, nil
		}
		text, err = readText(dir, c.Path)
		return ui.Quote(prefix + c.Path), text, err
	}
	oldLabel, before, errOld := side(s.root, "a/", c.node.Old)
	newLabel, after, errNew := side(s.path(upperDir), "b/", c.node.New)
	if err := cmp.Or(errOld, errNew); err != nil {
		ui.Line(w, "\n%s is not shown: %v", ui.Quote(c.Path), err)
	} else if text := diff.Diff(oldLabel, before, newLabel, after); text != nil {
		fmt.Fprintln(w)
		for line := range strings.Lines(string(text)) {
			cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
			for i, cell := range cells {
				cells[i] = ui.Escape(cell)
			}
			fmt.Fprintln(w, strings.Join(cells, "\t"))
		}
	}
}

func readText(dir, name string) ([]byte, error) {
	root, err := dirEntry{unix.AT_FDCWD, dir}.openPath(unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(root)
	fd, err := openBeneath(root, name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is no longer a file")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxTextBytes+1))
	switch {
	case len(text) > maxTextBytes:
		return nil, fmt.Errorf("it is over %d MiB", maxTextBytes>>20)
	// One NUL in a comment must not be enough to hide a script.
	case bytes.Count(text, []byte{0}) > len(text)/1000+2:
		return nil, errors.New("it is binary")
	}
	return text, err
}
