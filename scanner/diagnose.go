package scanner

import (
	"cmp"
	"fmt"
	"strings"

	"paddock/internal/ui"
)

// Diagnose turns what bwrap wrote when it gave up into the likely cause and its fix.
func Diagnose(bwrap Bwrap, message string) error {
	err := fmt.Errorf("cannot build the sandbox: %s", cmp.Or(message, bwrap.Path+" ended without a word"))
	switch {
	case strings.Contains(message, "namespace") || strings.Contains(message, "uid map") || strings.Contains(message, "RTM_NEWADDR"):
		err = ui.Hint(err, "this system forbids user namespaces, which a sandbox needs")
		return ui.Hint(err, "allow them with the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone, "+
			"or on Ubuntu with an AppArmor profile for %s", bwrap.Path)
	case strings.Contains(message, "mount proc"):
		return ui.Hint(err, "in Docker, start the container with --security-opt systempaths=unconfined")
	}
	return ui.Hint(err, "--dry-run shows the bwrap command")
}
