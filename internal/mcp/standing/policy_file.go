package standing

import (
	"bytes"
	"errors"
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
	if info.Mode()&0o200 == 0 || unix.Access(path, unix.W_OK) != nil {
		return ui.Hint(fmt.Errorf("%s is read-only", path), "make it writable; if a tool generates it, change the rules in its source")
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
	return overwrite(path, len(data), append(data[:len(data)-len(text)], edited...))
}

// overwrite changes a file in place. A new file under the old name would drop the mount that hides the policy, and a
// server that may write in its directory could put its own rules there before the mount is back.
//
// The file first grows by blank lines, so that a full disk damages nothing, and it is never shorter than a whole policy.
func overwrite(path string, oldSize int, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	blankLines := func(count int) []byte { return bytes.Repeat([]byte("\n"), max(count, 0)) }
	if _, err := file.WriteAt(blankLines(len(data)-oldSize), int64(oldSize)); err != nil {
		return err
	}
	if _, err := file.WriteAt(append(data, blankLines(oldSize-len(data))...), 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(len(data))), file.Sync())
}
