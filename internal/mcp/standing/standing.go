// Package standing keeps standing approvals. One answers yes for every call to one tool of one server that would
// otherwise wait for the user, for an hour or always.
//
// Each is tied to a digest of the server's command line and the tool's pinned definition, and so lapses when either
// changes. An approval for an hour is an entry in standing/approvals.json in the data directory. One for always is a
// rule in the server's policy, and its entry only helps to list it.
package standing

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/approval"
	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/policy"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/scanner/secrets"
)

const (
	formatVersion = 1
	maxFileSize   = 16 << 20
)

// Term says how long an approval lasts.
type Term string

// The terms.
const (
	Once   Term = ""
	Hour   Term = "hour"
	Always Term = "always"
)

// The errors of Approve and Revoke.
var (
	ErrNotOffered = errors.New("this call can only be approved once")
	ErrUnknown    = errors.New("there is no such standing approval")
)

// Approval is a standing approval.
type Approval struct {
	ID      string    `json:"id"`
	Server  string    `json:"server"`
	Command string    `json:"command"`
	Tool    string    `json:"tool"`
	Until   time.Time `json:"until,omitzero"` // zero for always
	approval.Context
}

func (a Approval) rule() policy.Standing { return policy.StandingFor(a.Server, a.Tool, a.Pin) }

// Describe says in a few words what is allowed, and for how long.
func (a Approval) Describe() string {
	if a.Until.IsZero() {
		return fmt.Sprintf("%s.%s runs unasked, by a rule in %s", a.Server, a.Tool, a.Policy)
	}
	return fmt.Sprintf("%s.%s runs unasked until %s", a.Server, a.Tool, a.Until.Local().Format("15:04"))
}

// Store is the standing approvals of one data directory.
type Store struct{ DataDir, Home string }

// Open returns the user's store.
func Open() (Store, error) {
	dirs, err := xdg.Find()
	return Store{dirs.Data, dirs.Home}, err
}

func (s Store) path() string { return filepath.Join(s.DataDir, "standing", "approvals.json") }

// Pin returns the digest to which an approval of a tool is tied. pinsKey is "" if the server's tools are not pinned.
func (s Store) Pin(server, command, tool, pinsKey string) (digest string, err error) {
	var definition string
	if pinsKey != "" {
		definition, err = pins.Of(s.DataDir, pinsKey).Definition(tool)
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", server, secrets.Mask(command), tool, definition))), err
}

// Covering describes the standing approval that covers a call, for the audit. It returns "" if there is none.
func (s Store) Covering(call approval.Call, current *policy.Policy) (string, error) {
	if slices.Contains(current.Standing, policy.StandingFor(call.Server, call.Tool, call.Context.Pin)) {
		return "the user has approved this tool always", nil
	}
	approvals, err := s.read()
	if slices.ContainsFunc(approvals, func(a Approval) bool { return a.Pin == call.Context.Pin && time.Now().Before(a.Until) }) {
		return "the user has approved this tool for an hour", nil
	}
	return "", err
}

// List returns the approvals that are in force.
func (s Store) List() ([]Approval, error) {
	approvals, err := s.read()
	return slices.DeleteFunc(approvals, s.hasLapsed), err
}

// hasLapsed is false if a file cannot be read, since a running server may still obey what it last read there.
func (s Store) hasLapsed(a Approval) bool {
	if pin, err := s.Pin(a.Server, a.Command, a.Tool, a.PinsKey); err == nil && pin != a.Pin {
		return true
	}
	if !a.Until.IsZero() {
		return time.Now().After(a.Until)
	}
	loaded, err := policy.Load(a.Policy, s.options(a))
	return err == nil && !slices.Contains(loaded.Standing, a.rule())
}

// Approve lets a waiting call run, and later calls to its tool for the term. where says where the person decided.
func (s Store) Approve(queue *approval.Queue, id string, term Term, where string) (approval.Request, error) {
	request, err := queue.Get(id)
	if term == Once || err != nil || request.State != approval.Pending {
		return queue.Approve(id, where)
	}
	given, err := approvalOf(request, term)
	if err != nil {
		return request, err
	}
	// The approval is stored first, so that it covers a call that follows at once.
	if err := s.add(given); err != nil {
		return request, err
	}
	where += map[Term]string{Hour: ", and its tool for an hour", Always: ", and its tool always"}[term]
	if request, err = queue.Approve(id, where); err != nil {
		_, undoErr := s.Revoke(given.ID)
		return request, errors.Join(err, undoErr)
	}
	return request, nil
}

func approvalOf(request approval.Request, term Term) (Approval, error) {
	a := Approval{Server: request.Server, Command: request.Command, Tool: request.Tool, Context: request.Context}
	a.ID, a.File = fmt.Sprintf("%.4x", sha256.Sum256([]byte(a.Pin+a.Policy+string(term)))), ""
	switch {
	case a.Pin == "":
		return a, fmt.Errorf("%w: standing approvals are for tools", ErrNotOffered)
	case term == Hour:
		a.Until = time.Now().Add(time.Hour).UTC().Truncate(time.Second)
	case term != Always:
		return a, fmt.Errorf("%w, for an hour or always, and not for %q", ErrNotOffered, term)
	case a.Policy == "":
		return a, ui.Hint(fmt.Errorf("%w or for an hour: its server has a built-in policy", ErrNotOffered), "give the server a file with --policy")
	}
	return a, nil
}

func (s Store) add(given Approval) error {
	return s.update(func(approvals []Approval) ([]Approval, error) {
		approvals = append(slices.DeleteFunc(approvals, func(a Approval) bool { return a.ID == given.ID || s.hasLapsed(a) }), given)
		return approvals, s.editPolicy(given, func(text string) (string, error) {
			edited, _, err := given.rule().Add(given.Policy, text, s.options(given))
			return edited, err
		})
	})
}

// Revoke ends an approval. If it was for always, its rule is taken out of the policy.
func (s Store) Revoke(id string) (revoked Approval, err error) {
	err = s.update(func(approvals []Approval) ([]Approval, error) {
		at := slices.IndexFunc(approvals, func(a Approval) bool { return strings.EqualFold(a.ID, strings.TrimSpace(id)) })
		if at < 0 {
			return nil, ui.Hint(fmt.Errorf("%w: %q", ErrUnknown, id), "`paddock mcp approvals` lists them")
		}
		revoked = approvals[at]
		err := s.editPolicy(revoked, func(text string) (string, error) {
			return revoked.rule().Remove(revoked.Policy, text, s.options(revoked))
		})
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return slices.Delete(approvals, at, at+1), err
	})
	return revoked, err
}

type contents struct {
	Version   int        `json:"version"`
	Approvals []Approval `json:"approvals"`
}

func (s Store) read() ([]Approval, error) {
	file, err := safefile.Format[contents]{
		Version: formatVersion, MaxSize: maxFileSize, Repair: "delete it; approvals for an hour then end, and those in policies stay",
	}.Read(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return []Approval{}, nil
	}
	return file.Approvals, err
}

func (s Store) update(change func([]Approval) ([]Approval, error)) error {
	unlock, err := safefile.LockDir(filepath.Dir(s.path()))
	if err != nil {
		return err
	}
	defer unlock()
	approvals, err := s.read()
	if err == nil {
		approvals, err = change(approvals)
	}
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(contents{formatVersion, approvals}, "", " ")
	if err != nil {
		return err
	}
	return safefile.Write(s.path(), data, 0o600)
}
