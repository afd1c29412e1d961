package standing

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/approval"
	"paddock/internal/mcp/policy"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

func (s Store) options(a Approval) policy.Options { return policy.Options{Home: s.Home, Root: a.Root} }

// Rule returns what an approval for always would add to the policy of a waiting call's server.
func (s Store) Rule(request approval.Request) (rule string, err error) {
	a, err := approvalOf(request, Always)
	if err != nil {
		return "", err
	}
	err = s.editPolicy(a, func(text string) (string, error) {
		_, rule, err = a.rule().Add(a.Policy, text, s.options(a))
		return text, err
	})
	return strings.TrimSpace(strings.ReplaceAll(rule, "\r", "")), err
}

// editPolicy changes the policy of an approval for always. A symlink, the file's mode and a byte order mark stay.
func (s Store) editPolicy(a Approval, edit func(text string) (string, error)) error {
	if !a.Until.IsZero() {
		return nil
	}
	path, err := filepath.EvalSymlinks(a.Policy)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode()&0o200 == 0 || unix.Access(filepath.Dir(path), unix.W_OK) != nil {
		return ui.Hint(fmt.Errorf("%s is read-only", path), "change its rules where it comes from")
	}
	data, err := safefile.Read(path, safefile.MaxConfigSize)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	edited, err := edit(text)
	if err != nil || edited == text {
		return err
	}
	return safefile.Write(path, append(data[:len(data)-len(text)], edited...), info.Mode().Perm())
}
