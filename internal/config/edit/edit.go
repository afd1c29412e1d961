// Package edit changes paddock.toml and profiles.toml for commands such as `paddock set`. An edit keeps the file's
// comments and order, holds a lock against other edits, and never writes a file that a run would refuse.
//
// The user made the edit, so a trusted file stays trusted. An untrusted file stays untrusted: otherwise a harmless
// `paddock set` in a fresh clone would approve whatever a hostile project had put in the file.
package edit

import (
	"errors"
	"fmt"

	"paddock/internal/config"
	"paddock/internal/config/trust"
	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/profiles"
)

// Result describes a finished edit.
type Result struct {
	Path    string
	Changed bool
	Pending []trust.Grant // what the project's file widens without trust
	Notes   []string      // messages for the user
}

// Project finds the project, and fails where there is none.
func Project() (*profiles.Site, error) {
	site, err := profiles.Locate()
	if err != nil {
		return nil, err
	}
	return site, site.RequireProject()
}

// edit is one change to the project's file, made while holding the trust store's lock.
type edit struct {
	*profiles.Site
	file  config.File
	found bool
	notes []string
	// imported marks text that the user did not write, whose grants the edit must not trust.
	imported bool
}

func changeProject(change func(*edit) (text string, err error)) (Result, error) {
	site, err := Project()
	if err != nil {
		return Result{}, err
	}
	unlock, err := trust.Lock(site.Dirs)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	e := &edit{Site: site}
	if e.file, e.found, err = site.ProjectFile(); err != nil {
		return Result{}, err
	}
	text, err := change(e)
	if err != nil {
		return Result{}, err
	}
	return e.commit(config.File{Path: e.file.Path, Text: text})
}

// commit checks the new file and writes it. If the old one was trusted, it carries that trust over.
func (e *edit) commit(after config.File) (Result, error) {
	result := Result{Path: after.Path, Changed: !e.found || after.Text != e.file.Text, Notes: e.notes}
	if err := checkSize(after); err != nil {
		return result, err
	}
	_, now, err := e.Assess(after)
	if err != nil {
		return result, err
	}
	plain, before, unreadable := e.Assess(e.file)
	write := func() error { return safefile.Write(after.Path, []byte(after.Text), 0o644) }
	switch wasTrusted := !e.found || unreadable == nil && len(plain.Pending) == 0; {
	case !result.Changed:
	case wasTrusted && !e.imported:
		err = e.carryTrust(before, now, write)
	default:
		err = write()
	}
	if err != nil {
		return result, err
	}
	plain, _, err = e.Assess(after)
	result.Pending = plain.Pending
	return result, err
}

// carryTrust trusts the grants that the edit added, and forgets those that it took out. While write runs, the
// record covers both the old file and the new, so that a crash leaves neither untrusted.
func (e *edit) carryTrust(before, now trust.Assessment, write func() error) error {
	record, err := trust.Load(e.Dirs, e.Project)
	if err != nil {
		return err
	}
	had, has := trust.Settings(before.Grants), trust.Settings(now.Grants)
	added := trust.Without(has, had)
	if !e.found {
		added = append(added, trust.WholeProject(e.Project))
	}
	record.Grants = append(record.Grants, trust.Without(added, record.Grants)...)
	record.Restrictions = trust.Without(record.Restrictions, trust.Without(record.Restrictions, now.Restrictions))
	if err := record.Save(e.Dirs); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	record.Grants = trust.Without(record.Grants, trust.Without(had, has))
	record.Restrictions = now.Restrictions
	return record.Save(e.Dirs)
}

func checkSize(file config.File) error {
	if len(file.Text) > safefile.MaxConfigSize {
		return ui.Hint(fmt.Errorf("%s would be over the limit of %d MiB", file.Path, safefile.MaxConfigSize>>20), "name directories, not each file")
	}
	return nil
}

// errChanged means that the file changed after it was read, so replacing it would lose that change.
var errChanged = errors.New("was changed by something else meanwhile")

// Import writes text from elsewhere in place of original. Its grants stay untrusted.
func Import(original, text string) (Result, error) { return replace(original, text, true) }

// replace writes text to the project's file, if that still holds original. Text that is not imported was typed by the user.
func replace(original, text string, imported bool) (Result, error) {
	return changeProject(func(e *edit) (string, error) {
		if e.imported = imported; e.file.Text != original {
			return "", fmt.Errorf("%s %w", e.file.Path, errChanged)
		}
		return text, nil
	})
}
