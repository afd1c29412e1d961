package approval

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"paddock/internal/safefile"
)

const maxDiffedFile = 1 << 20

// fileWrite is a call that gives one file new content, or replaces texts in it.
type fileWrite struct {
	path    string
	content *string
	edits   []edit
}

type edit struct{ old, new string }

// arguments is a JSON object. Its keys are exact, while Go would fill a struct's field from "Content" too, which a
// server may ignore.
type arguments map[string]json.RawMessage

// takeText removes and returns the first of the named arguments that is there, if it is a string.
func (a arguments) takeText(names ...string) (text *string) {
	for _, name := range names {
		if value, given := a[name]; given && json.Unmarshal(value, &text) == nil {
			delete(a, name)
			return text
		}
	}
	return nil
}

func (a arguments) takeEdit() (e edit, ok bool) {
	old, replacement := a.takeText("oldText", "old_string", "old_str"), a.takeText("newText", "new_string", "new_str")
	if old == nil || replacement == nil || *old == "" {
		return e, false
	}
	return edit{*old, *replacement}, len(a) == 0
}

// fileWrite reads a call as a write, under the names that servers commonly use. A diff that is wrong would be worse
// than none, so it gives up on any other argument, and on a tool whose name does not say that it replaces text.
func (c Call) fileWrite() (write fileWrite, ok bool) {
	nameHasAny := func(words string) bool {
		return slices.ContainsFunc(strings.Fields(words), func(word string) bool { return strings.Contains(strings.ToLower(c.Tool), word) })
	}
	var args arguments
	if !nameHasAny("write edit create save update replace") || nameHasAny("append prepend insert") || json.Unmarshal(c.Args, &args) != nil {
		return write, false
	}
	write.path = *cmp.Or(args.takeText("path", "file_path", "filePath"), new(""))
	maps.DeleteFunc(args, func(name string, value json.RawMessage) bool {
		return slices.Contains([]string{`dryRun=false`, `mode="rewrite"`, `mode="overwrite"`}, name+"="+string(value))
	})
	if write.content = args.takeText("content", "file_text"); write.content != nil {
		return write, len(args) == 0
	}
	edits := []arguments{args}
	if listed, given := args["edits"]; given {
		if edits = nil; len(args) > 1 || json.Unmarshal(listed, &edits) != nil || len(edits) > maxFields {
			return write, false
		}
	}
	for _, args := range edits {
		e, ok := args.takeEdit()
		if write.edits = append(write.edits, e); !ok {
			return write, false
		}
	}
	return write, true
}

// WrittenPath returns the path that a call writes, as the agent gave it, or "".
func (c Call) WrittenPath() string {
	if write, ok := c.fileWrite(); ok {
		return write.path
	}
	return ""
}

// FileChange is what a call would do to a file, as that is now.
type FileChange struct {
	File  string `json:"file"`
	IsNew bool   `json:"new"`
	Diff  string `json:"diff"` // the hunks of a unified diff; "" if nothing would change
}

// FileChange returns nil unless the request waits, and writes a text file of this machine in a way that can be foreseen.
func (r Request) FileChange() *FileChange {
	write, ok := r.fileWrite()
	if !ok || r.State != Pending || r.Context.File == "" {
		return nil
	}
	before, err := safefile.Read(r.Context.File, maxDiffedFile)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isNew || !utf8.Valid(before) || slices.Contains(before, 0) {
		return nil
	}
	after := *cmp.Or(write.content, new(string(before)))
	for _, e := range write.edits {
		// Servers differ in what they do with a text that is there twice, or not exactly.
		if strings.Count(after, e.old) != 1 {
			return nil
		}
		after = strings.Replace(after, e.old, e.new, 1)
	}
	if len(after) > maxDiffedFile {
		return nil
	}
	change := &FileChange{File: r.Context.File, IsNew: isNew}
	if _, hunks, differs := strings.Cut(string(diff.Diff("old", before, "new", []byte(after))), "\n@@"); differs {
		change.Diff = "@@" + hunks
	}
	return change
}
