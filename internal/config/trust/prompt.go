package trust

import (
	"fmt"
	"io"

	"paddock/internal/ui"
)

// PrintGrants says in plain words what the file at path lets a command do.
func PrintGrants(w io.Writer, path string, grants []Grant) {
	ui.Line(w, "%s lets a command:", path)
	for _, grant := range grants {
		ui.Line(w, "  - %s", grant.Meaning)
	}
}

// ConfirmGrants asks whether to trust them. It gives their number, since a long list can push a grant off the screen.
func ConfirmGrants(grants []Grant) bool {
	if len(grants) == 1 {
		return ui.Confirm("trust this?")
	}
	return ui.Confirm(fmt.Sprintf("trust these %d grants?", len(grants)))
}
