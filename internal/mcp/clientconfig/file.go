package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const (
	maxJSONSize = 32 << 20 // Claude Code keeps its history in the same file
	maxServers  = 500
)

// File is a client's configuration as it was read.
type File struct {
	Location
	Text    string
	Servers []Server
	root    object
	target  string // Path with its symlinks resolved
}

// Change gives a server another command line. A remote entry thereby becomes one that starts a program.
type Change struct {
	Server  Server
	Command []string
	// Restore, in place of Command, is the Remote.Replaces with which an entry becomes a remote one again.
	Restore string
}

// An editor changes some values of an entry, and keeps the rest of the text.
type editor interface {
	setString(key []string, value string)
	// replaceFront swaps the first count elements of an array for others. A missing array is made.
	replaceFront(key []string, count int, others []string)
	// setMembers gives members of an object new values, and removes those whose value is nil.
	setMembers(key []string, members []member)
	result() (string, error)
}

// Open reads a client's file. It refuses a project's file that is a symlink out of the project, with which a repository
// could have paddock rewrite another file of the user's.
func Open(location Location) (*File, error) {
	target, err := filepath.EvalSymlinks(location.Path)
	if err != nil {
		return nil, err
	}
	if location.Project != "" && !fspath.Within(target, fspath.Real(location.Project)) {
		return nil, ui.Hint(fmt.Errorf("%s is a symlink out of its project, to %s", location.Path, target), "if that file is yours, give its path as an argument")
	}
	f := &File{Location: location, target: target}
	limit := int64(maxJSONSize)
	if f.isTOML() {
		limit = safefile.MaxConfigSize
	}
	data, err := safefile.Read(target, limit)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) || slices.Contains(data, 0) {
		return nil, ui.Hint(fmt.Errorf("%s is not UTF-8 text", f.Path), "save it as UTF-8, which is what its client reads")
	}
	f.Text = string(data)
	if f.Servers, f.root, _, err = f.parse(f.Text); err != nil {
		return nil, ui.Hint(fmt.Errorf("%s: %w", f.Path, err), "correct the file; paddock has not changed it")
	}
	return f, nil
}

func (f *File) isTOML() bool { return strings.EqualFold(filepath.Ext(f.Path), ".toml") }

func (f *File) parse(text string) ([]Server, object, editor, error) {
	parse := parseJSON
	if f.isTOML() {
		parse = parseTOML
	}
	root, editor, err := parse(text)
	if err != nil {
		return nil, nil, nil, err
	}
	servers := serversIn(root)
	if len(servers) > maxServers {
		return nil, nil, nil, fmt.Errorf("it lists more servers than the limit of %d", maxServers)
	}
	return servers, root, editor, nil
}

// Rewrite returns the text with changes made. The arguments that end both the old and the new line are not touched.
func (f *File) Rewrite(changes []Change) (string, error) {
	_, _, editor, err := f.parse(f.Text)
	if err != nil {
		return "", err
	}
	for _, change := range changes {
		if members := change.members(f.root); members != nil {
			editor.setMembers(change.Server.key, members)
			continue
		}
		old, args, server := change.Server.Command, change.Command, change.Server
		if server.commandKey != nil {
			editor.setString(server.commandKey, change.Command[0])
			old, args = old[1:], args[1:]
		}
		for len(old) > 0 && len(args) > 0 && old[len(old)-1] == args[len(args)-1] {
			old, args = old[:len(old)-1], args[:len(args)-1]
		}
		editor.replaceFront(server.argsKey, len(old), args)
	}
	text, err := editor.result()
	if err != nil {
		return "", fmt.Errorf("%s: %w", f.Path, err)
	}
	return text, f.verify(text, changes)
}

// After returns the entry as it will be once the change is made.
func (f *File) After(change Change) Server { return change.outcome(f.root) }

// verify parses the edited text again, and fails unless the changes are all that differs among its servers.
func (f *File) verify(text string, changes []Change) error {
	servers, _, _, err := f.parse(text)
	agree := slices.EqualFunc(f.Servers, servers, func(want, got Server) bool {
		if i := slices.IndexFunc(changes, func(c Change) bool { return c.Server.Equal(want) }); i >= 0 {
			want = f.After(changes[i])
		}
		return want.Equal(got)
	})
	if err != nil || !agree {
		return ui.Hint(fmt.Errorf("%s cannot be edited without changing something else", f.Path), "edit it by hand")
	}
	return nil
}

// SameServers reports whether two versions of the file's text list the same servers.
func (f *File) SameServers(a, b string) bool {
	first, _, _, errFirst := f.parse(a)
	second, _, _, errSecond := f.parse(b)
	return errFirst == nil && errSecond == nil && slices.EqualFunc(first, second, Server.Equal)
}

// CheckWritable says why Save would fail, or should not be tried: its owner may have made the file read-only.
func (f *File) CheckWritable() error {
	for _, path := range []string{f.target, filepath.Dir(f.target)} {
		if err := unix.Access(path, unix.W_OK); err != nil {
			return ui.Hint(fmt.Errorf("cannot change %s: %w", path, err), "--dry-run shows the change; if a tool generates that file, make the change in its source")
		}
	}
	return nil
}

// Save replaces the file's text atomically. A symlink stays a symlink, and mode and owner stay as they are.
func (f *File) Save(text string) error {
	info, err := os.Stat(f.target)
	if err != nil {
		return err
	}
	if err := safefile.Write(f.target, []byte(text), info.Mode().Perm()); err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return os.Lchown(f.target, int(owner.Uid), int(owner.Gid))
	}
	return nil
}
