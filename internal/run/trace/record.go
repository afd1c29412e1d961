package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

const (
	formatVersion = 1
	// maxFindings bounds each list of a record. Secrets are counted apart, so that noise cannot crowd them out.
	maxFindings    = 5000
	maxRecordBytes = 64 << 20
)

// Record is what one run was refused.
type Record struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Command []string  `json:"command"`
	Project string    `json:"project"`
	Secrets []Path    `json:"secrets"`
	Paths   []Path    `json:"paths"`
	Hosts   []Host    `json:"hosts"`
	Calls   []Call    `json:"calls"`
	// Truncated says that more was refused than a record holds.
	Truncated bool `json:"truncated,omitempty"`
}

// Want is what a program tried to do with a path. Each includes those before it.
type Want string

// The things that a program can want.
const (
	wantLook    Want = "look" // whether it exists
	wantRead    Want = "read"
	wantWrite   Want = "write"
	wantConnect Want = "connect"
)

func (w Want) exceeds(other Want) bool {
	const order = "look read write connect"
	return strings.Index(order, string(w)) > strings.Index(order, string(other))
}

// Path is a real path that exists outside, and was hidden or read-only inside.
type Path struct {
	Path string `json:"path"`
	// As is how the program spelled it, if that was through a symlink.
	As       string   `json:"as,omitempty"`
	Want     Want     `json:"want"`
	ReadOnly bool     `json:"read_only,omitempty"` // it was visible
	Dir      bool     `json:"dir,omitempty"`
	Unlinks  bool     `json:"unlinks,omitempty"` // it was to be removed, renamed or replaced
	Programs []string `json:"programs"`
}

// Host is a refused connection or lookup.
type Host struct {
	Host     string   `json:"host"`
	Port     uint16   `json:"port,omitempty"`
	Fix      string   `json:"fix,omitempty"`
	Programs []string `json:"programs"`
}

// Call is a refused system call.
type Call struct {
	Call     string   `json:"call"`
	Fix      string   `json:"fix,omitempty"`
	Programs []string `json:"programs"`
}

// LastPath is where the latest record is kept, which no sandbox can see.
func LastPath(dirs xdg.Dirs) string { return filepath.Join(dirs.State, "logs", "last-trace.log") }

// Save writes the record.
func (r *Record) Save(path string) error {
	var text strings.Builder
	if err := ui.JSON(&text, r); err != nil {
		return err
	}
	return safefile.Write(path, []byte(text.String()), 0o600)
}

// Load reads a record.
func Load(path string) (*Record, error) {
	const again = "make one with: paddock run --trace -- COMMAND"
	data, err := safefile.Read(path, maxRecordBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ui.Hint(fmt.Errorf("there is no trace at %s", path), again)
	} else if err != nil {
		return nil, err
	}
	var record Record
	err = json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &record)
	switch {
	case record.Version > formatVersion:
		return nil, ui.Hint(fmt.Errorf("%s has format %d, from a newer paddock", path, record.Version), "upgrade paddock, or "+again)
	case err != nil || record.Version == 0:
		return nil, ui.Hint(fmt.Errorf("%s is not a trace", path), again)
	}
	return &record, nil
}
