package run

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"paddock/internal/config/lock"
	"paddock/internal/config/trust"
	"paddock/internal/fspath"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/scanner"
)

// resolve returns the run's policy. If paddock.toml is not trusted, it asks the user where it can.
func (r *Run) resolve() (*profiles.Policy, error) {
	request := r.request.Policy
	if len(request.Command) == 0 {
		return nil, ui.Hint(errors.New("no command to run"), "name it after --, as in: paddock run -- npm install")
	}
	policy, err := profiles.Resolve(request)
	if untrusted, ok := errors.AsType[*profiles.UntrustedError](err); ok {
		if err := r.askForTrust(untrusted); err != nil {
			return nil, err
		}
		// The file is read again, because the answer does not cover what it gained while the question was open.
		return r.resolve()
	}
	if err == nil && r.request.Locked {
		err = requireLocked(request)
	}
	return policy, err
}

func (r *Run) askForTrust(untrusted *profiles.UntrustedError) error {
	if !ui.Interactive() || r.request.DryRun {
		return refuseUntrusted(untrusted)
	}
	trust.PrintGrants(os.Stderr, untrusted.Path, untrusted.Assessment.Pending)
	if !trust.ConfirmGrants(untrusted.Assessment.Pending) {
		return ui.Hint(untrusted, "nothing was run; `paddock edit` changes the file")
	}
	dirs, err := r.dirs()
	if err != nil {
		return err
	}
	return trust.Accept(dirs, filepath.Dir(untrusted.Path), untrusted.Assessment)
}

func refuseUntrusted(untrusted *profiles.UntrustedError) error {
	var err error = untrusted
	pending := untrusted.Assessment.Pending
	for _, grant := range pending[:min(mostLines, len(pending))] {
		err = ui.Hint(err, "it would let a command %.300s", grant.Meaning)
	}
	if len(pending) > mostLines {
		err = ui.Hint(err, "and %d more", len(pending)-mostLines)
	}
	return ui.Hint(err, "review and accept it with `paddock trust`; --trust accepts it for one run")
}

// requireLocked fails if the project differs from its paddock.lock.
func requireLocked(request profiles.Request) error {
	site, err := request.Locate()
	if err != nil {
		return err
	}
	if err := site.RequireProject(); err != nil {
		return err
	}
	drift, err := lock.Verify(site, lock.TerminalProgress())
	if err == nil && len(drift) > 0 {
		return lock.DriftError(drift)
	}
	return err
}

// findBwrap never takes a bwrap that the command could have written.
func findBwrap(policy *profiles.Policy) (scanner.Bwrap, error) {
	bwrap, err := policy.System.Bwrap()
	if err == nil {
		return bwrap, nil
	}
	if path, lookErr := exec.LookPath("bwrap"); lookErr == nil && fspath.WithinAny(fspath.Real(path), policy.Search().Avoid) {
		err = ui.Hint(err, "paddock does not use %s, because a sandboxed command could write there", path)
	}
	return bwrap, err
}
