// Package agenthome fills a coding agent's private home.
//
// An agent has one home for each project, because much of what it writes there runs later. Two things still have to
// come from elsewhere. The user's own settings are copied in, without their credentials (settings.go). A login is shared
// by the agent's homes for all projects, so that the user signs in once (logins.go).
package agenthome

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"paddock/internal/document"
	"paddock/internal/safefile"
)

// Copy is a file that stands in for another: a path below a directory that the agent can write.
type Copy struct{ Dir, Name string }

func (c Copy) String() string { return filepath.Join(c.Dir, c.Name) }

func (c Copy) open() (*os.Root, error) {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(c.Dir) // the agent's symlinks must not lead paddock out of the directory
}

// read returns nil for a file that does not exist.
func (c Copy) read() ([]byte, error) {
	root, err := c.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(c.Name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > document.Largest {
		return nil, fmt.Errorf("it is not a file of at most %d MiB", document.Largest>>20)
	}
	return io.ReadAll(io.LimitReader(file, document.Largest))
}

// write replaces the file atomically. nil removes it.
func (c Copy) write(data []byte) error {
	root, err := c.open()
	if err != nil {
		return err
	}
	defer root.Close()
	if data == nil {
		return root.RemoveAll(c.Name)
	}
	if err := root.MkdirAll(filepath.Dir(c.Name), 0o700); err != nil {
		return err
	}
	draft := c.Name + "." + rand.Text()
	if err := root.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return root.Rename(draft, c.Name)
}

func (c Copy) readTable() (document.Table, error) {
	data, err := c.read()
	if err != nil {
		return nil, err
	}
	return document.Parse(c.Name, data)
}

func (c Copy) writeTable(table document.Table) error {
	data, err := document.Encode(c.Name, table)
	if err != nil {
		return err
	}
	return c.write(data)
}

// Record is the directory in which paddock notes what it last put into one home. Comparing with that tells the agent's
// changes from those that come from outside.
type Record string

type notes struct {
	Version int               `json:"version"`
	Last    map[string]string `json:"last"`
}

// update lets change read and edit the notes, while no other run does.
func (r Record) update(change func(last map[string]string) error) error {
	unlock, err := safefile.LockDir(string(r))
	if err != nil {
		return err
	}
	defer unlock()
	path, known := filepath.Join(string(r), "copied.json"), notes{1, map[string]string{}}
	before, err := safefile.Read(path, document.Largest)
	if err == nil {
		err = json.Unmarshal(before, &known)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) || known.Version != 1 || known.Last == nil {
		return fmt.Errorf("%s is damaged, or was written by a newer paddock", path)
	}
	err = change(known.Last)
	if after, _ := json.Marshal(known); string(after) != string(before) {
		err = errors.Join(err, safefile.Write(path, after, 0o600))
	}
	return err
}
