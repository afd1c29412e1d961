// Package pins records each tool's definition when it is first listed. A server that the user has come to trust could
// otherwise change a description later, to give the model new instructions. A tool that no longer matches its pin is
// withheld until the user accepts the change.
package pins

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const (
	formatVersion = 1
	maxFileSize   = 32 << 20
	// A server may describe a tool differently to each revision of the protocol, so several definitions stay accepted.
	maxAccepted = 4
)

// Pins is the file that holds one server's pins.
type Pins struct{ path string }

type contents struct {
	Version int            `json:"version"`
	Tools   map[string]pin `json:"tools"`
}

// pin holds definitions as canonical JSON.
type pin struct {
	Accepted []string `json:"accepted"` // the newest last
	Changed  string   `json:"changed,omitempty"`
}

// Change is a definition that waits for review.
type Change struct {
	Tool   string          `json:"tool"`
	Pinned json.RawMessage `json:"pinned"`
	Now    json.RawMessage `json:"now"`

	of Pins
}

func dirIn(dataDir string) string { return filepath.Join(dataDir, "pins") }

// Of returns the pins of the server with that servername.Key.
func Of(dataDir, key string) Pins { return Pins{filepath.Join(dirIn(dataDir), key+".json")} }

// Check pins the tools that are new, and returns the names of all that have changed, on this list or an earlier one.
func (p Pins) Check(tools []json.RawMessage) (withheld []string, err error) {
	seen := map[string][]string{}
	for _, tool := range tools {
		name, definition, err := canonical(tool)
		if err != nil {
			return nil, err
		}
		seen[name] = append(seen[name], definition)
	}
	err = p.update(func(pinned map[string]pin) {
		for name, definitions := range seen {
			pinned[name] = pinned[name].afterListing(definitions)
		}
		for name, pin := range pinned {
			if pin.Changed != "" {
				withheld = append(withheld, name)
			}
		}
	})
	slices.Sort(withheld)
	return withheld, err
}

// Path returns the file, which may not exist yet.
func (p Pins) Path() string { return p.path }

// Definition returns what was last accepted for a tool, and "" if the server has never listed it.
func (p Pins) Definition(tool string) (string, error) {
	pinned, err := p.read()
	if accepted := pinned[tool].Accepted; len(accepted) > 0 {
		return accepted[len(accepted)-1], nil
	}
	return "", err
}

// afterListing returns the pin after a tools/list that gave these definitions for the tool, which a hostile server may
// list twice. Any that is not accepted withholds the tool.
func (p pin) afterListing(definitions []string) pin {
	if len(p.Accepted) == 0 {
		p.Accepted = definitions[:1]
	}
	p.Changed = ""
	for _, definition := range definitions {
		if !slices.Contains(p.Accepted, definition) {
			p.Changed = definition
		}
	}
	return p
}

// canonical returns a definition as JSON with sorted keys. It covers all that a model is shown: the description, the
// title, both schemas, the annotations and any new field.
func canonical(tool json.RawMessage) (name, definition string, err error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(tool))
	decoder.UseNumber()
	if err := decoder.Decode(&fields); err != nil {
		return "", "", err
	}
	name, _ = fields["name"].(string)
	for _, key := range []string{"name", "_meta", "icons"} {
		delete(fields, key)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(fields)
	return name, strings.TrimSpace(out.String()), err
}

// Changes lists what waits for review among the servers with that name.
func Changes(dataDir, name string) ([]Change, error) {
	entries, err := os.ReadDir(dirIn(dataDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	changes, known := []Change{}, map[string]bool{}
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), ".")
		if known[owner] = true; owner != name || name == "" {
			continue
		}
		p := Pins{filepath.Join(dirIn(dataDir), entry.Name())}
		pinned, err := p.read()
		if err != nil {
			return nil, err
		}
		for _, tool := range slices.Sorted(maps.Keys(pinned)) {
			if pin := pinned[tool]; pin.Changed != "" {
				changes = append(changes, Change{tool, []byte(pin.Accepted[len(pin.Accepted)-1]), []byte(pin.Changed), p})
			}
		}
	}
	if delete(known, ""); !known[name] {
		return nil, unknownServer(name, slices.Sorted(maps.Keys(known)))
	}
	return changes, nil
}

func unknownServer(name string, known []string) error {
	err := fmt.Errorf("no server named %q has pins", name)
	if len(known) == 0 {
		return ui.Hint(err, "tools are pinned when a client first lists them through `paddock mcp run`")
	}
	return ui.Hint(err, "these servers have pins: %s", strings.Join(known, ", "))
}

// Accept pins the definition that the user was shown. If the server has changed it again since, the tool stays
// withheld.
func (c Change) Accept() error {
	return c.of.update(func(pinned map[string]pin) {
		pin := pinned[c.Tool]
		pin.Accepted = slices.Concat(pin.Accepted[max(0, len(pin.Accepted)-maxAccepted+1):], []string{string(c.Now)})
		if pin.Changed == string(c.Now) {
			pin.Changed = ""
		}
		pinned[c.Tool] = pin
	})
}

func (c contents) isWhole() bool {
	for _, pin := range c.Tools {
		if len(pin.Accepted) == 0 {
			return false
		}
	}
	return c.Tools != nil
}

func (p Pins) read() (map[string]pin, error) {
	file, err := safefile.Format[contents]{
		Version: formatVersion, MaxSize: maxFileSize, IsWhole: contents.isWhole, Repair: "delete it to pin the server's tools as they are now",
	}.Read(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]pin{}, nil
	}
	return file.Tools, err
}

func (p Pins) update(change func(map[string]pin)) error {
	unlock, err := safefile.LockDir(filepath.Dir(p.path))
	if err != nil {
		return err
	}
	defer unlock()
	before, err := p.read()
	if err != nil {
		return err
	}
	after := maps.Clone(before)
	change(after)
	if maps.EqualFunc(before, after, func(a, b pin) bool { return a.Changed == b.Changed && slices.Equal(a.Accepted, b.Accepted) }) {
		return nil
	}
	data, err := json.MarshalIndent(contents{formatVersion, after}, "", " ")
	if err != nil {
		return err
	}
	if len(data) > maxFileSize {
		return fmt.Errorf("the server's tools are over the limit of %d MiB", maxFileSize>>20)
	}
	return safefile.Write(p.path, data, 0o600)
}
