package run

import (
	"errors"
	"fmt"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/run/advice"
	"paddock/internal/ui"
	"paddock/profiles"
)

// planWithConsent is plan. If the command needs a place outside the project that the repository points at, it asks for
// that place by name, and stores a yes.
func (r *Run) planWithConsent() error {
	for asked := map[string]bool{}; ; {
		err := r.plan()
		refusal, refused := errors.AsType[*advice.GitError](err)
		if !refused || !refusal.IsPointer || asked[refusal.Flag()] || !r.Plan.Policy.TakesGrants || !r.canAsk() {
			return err
		}
		asked[refusal.Flag()] = true
		ui.Say("%s", refusal.Why)
		ui.DiscardTypeahead()
		if !ui.Confirm(fmt.Sprintf("allow %s for this project?", ui.Escape(refusal.Flag()))) {
			return err
		}
		place := grants.ForProject(r.Plan.Policy.Dirs, r.Plan.Policy.Project)
		setting := config.Setting{Key: "filesystem." + refusal.Grant.Name, Value: refusal.Grant.Value}
		if err := profiles.StoreGrants(place, []config.Setting{setting.Portable(place.Base, r.Plan.Policy.Dirs.Home)}); err != nil {
			return ui.Hint(fmt.Errorf("cannot remember the answer: %w", err), "%s answers for one run", refusal.Flag())
		}
	}
}

// askedForGit reports whether the user opened git for this very run, and so should hear at once if it stays closed.
// Other runs, most of which never start git, say so after a failure.
func (r *Run) askedForGit() bool { return r.Plan.Policy.Defaults.OpensGit() }
