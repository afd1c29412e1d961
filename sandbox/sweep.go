package sandbox

import (
	"fmt"

	"paddock/internal/project"
	"paddock/internal/ui"
)

// sweep reports and quarantines what the run left that would run later.
func (r *run) sweep() {
	for _, baseline := range r.baselines {
		planted, err := baseline.Sweep(r.exposure)
		r.outcome.Planted = append(r.outcome.Planted, planted...)
		if err != nil {
			r.end(ExitRefused, ui.Hint(fmt.Errorf("cannot check what the command left behind: %w", err),
				"look for new hooks and editor tasks before you open the project"))
		}
	}
}

func (p *Plan) exposure(path string) project.Exposure {
	switch at := p.At(path); {
	case at.Kind != Writable || !at.ShowsHost():
		return project.Protected
	case at.overrides:
		return project.Granted
	}
	return project.Exposed
}
