package review

import (
	"fmt"
	"path"
	"slices"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// Action is what a run did to a path.
type Action string

// The actions.
const (
	actionAdded   Action = "added"
	actionChanged Action = "changed"
	actionDeleted Action = "deleted"
)

// Change is one path that differs.
type Change struct {
	Path     string `json:"path"`                  // relative to the project
	RawPath  []byte `json:"path_base64,omitempty"` // only if Path is not UTF-8
	Action   Action `json:"action"`
	Type     string `json:"type"`
	Mode     string `json:"mode,omitempty"`
	OldMode  string `json:"old_mode,omitempty"`
	Target   string `json:"target,omitempty"`
	Warning  string `json:"warning,omitempty"` // how it takes effect later, outside the sandbox
	FoldedIn string `json:"folded_in,omitempty"`

	node    *node
	urgency urgency
}

// Report is all that is staged.
type Report struct {
	Project     string    `json:"project"`
	Command     []string  `json:"command,omitempty"`
	Started     time.Time `json:"started,omitzero"`
	Interrupted bool      `json:"interrupted"` // an apply began, and did not finish
	Changes     []Change  `json:"changes"`
	Conflicts   []string  `json:"conflicts"`
}

// Report lists the staged changes, and the paths at which they conflict with the user's own edits.
func (s *Stage) Report() (*Report, error) {
	conflicts, err := s.conflicts()
	if err != nil {
		return nil, err
	}
	r := &Report{s.root, s.run.Command, s.run.Started, s.interrupted(), []Change{}, append([]string{}, conflicts...)}
	r.add(newClassifier(s), s.tree, ".", pathContext{})
	return r, nil
}

func (r *Report) add(c *classifier, n *node, name string, ctx pathContext) {
	ctx = c.descend(ctx, n, name)
	if n.changed() {
		change := describe(n, name)
		change.FoldedIn = ctx.fold
		change.Warning, change.urgency = c.warning(n, name, ctx)
		r.Changes = append(r.Changes, change)
	}
	for _, child := range n.Children {
		r.add(c, child, path.Join(name, string(child.Name)), ctx)
	}
}

func describe(n *node, name string) Change {
	c := Change{Path: name, Action: actionChanged, Type: typeName(n.New), Target: string(n.Target), node: n}
	if !utf8.ValidString(name) {
		c.RawPath = []byte(name)
	}
	if n.New.exists() {
		c.Mode = fmt.Sprintf("%04o", n.New.perm())
	} else {
		c.Action, c.Type = actionDeleted, typeName(n.Old)
	}
	if n.Old.exists() {
		c.OldMode = fmt.Sprintf("%04o", n.Old.perm())
	} else {
		c.Action = actionAdded
	}
	return c
}

func typeName(s stamp) string {
	switch s.kind() {
	case unix.S_IFREG:
		return "file"
	case unix.S_IFDIR:
		return "directory"
	case unix.S_IFLNK:
		return "link"
	case unix.S_IFIFO:
		return "pipe"
	case unix.S_IFSOCK:
		return "socket"
	}
	return "device"
}

// Narrow keeps the changes at or under the given paths of the project, and folds none of them.
func (r *Report) Narrow(paths []string) {
	outside := func(name string) bool {
		return !slices.ContainsFunc(paths, func(dir string) bool {
			return dir == "." || name == dir || len(name) > len(dir) && name[:len(dir)+1] == dir+"/"
		})
	}
	r.Changes = slices.DeleteFunc(r.Changes, func(c Change) bool { return outside(c.Path) })
	r.Conflicts = slices.DeleteFunc(r.Conflicts, outside)
	for i := range r.Changes {
		r.Changes[i].FoldedIn = ""
	}
}
