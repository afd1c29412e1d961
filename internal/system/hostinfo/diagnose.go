package hostinfo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/ui"
)

// unprivilegedUsernsSysctl exists only in the kernels of Debian, Ubuntu and Arch.
const unprivilegedUsernsSysctl = "kernel.unprivileged_userns_clone"

// ErrAppArmor is the cause when Ubuntu's AppArmor restriction on user namespaces stopped bwrap.
var ErrAppArmor = errors.New("AppArmor forbids user namespaces to a program that has no profile")

// Diagnose turns the message that bwrap printed when it failed into the likely cause and its fix. The argument bwrap is
// the program's path, with symlinks resolved.
func (m Machine) Diagnose(bwrap, message string) error {
	mentions := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(message, text) })
	}
	message = cmp.Or(message, bwrap+" ended with no error message")
	var cause error
	switch {
	case mentions("Unknown option"):
		cause = m.TooOld(bwrap)
	case mentions("Unexpected capabilities"):
		cause = ui.Hint(errors.New("bwrap has capabilities, which it refuses"), "run: %ssetcap -r %s", m.sudo(), ui.Quote(bwrap))
	case mentions("mount proc"):
		cause = m.coveredProc()
	case mentions("new namespace", "uid map", "RTM_NEW", "make / slave", "pivot_root", "user namespace"):
		cause = m.forbiddenNamespaces(bwrap, mentions("ENOSPC"))
	default:
		return ui.Hint(fmt.Errorf("cannot build the sandbox: %s", message), "--dry-run shows the bwrap command, and `paddock doctor` examines this machine")
	}
	return fmt.Errorf("cannot build the sandbox: %w (%s)", cause, message)
}

// TooOld is the error for a bwrap that lacks an option that every run needs.
func (m Machine) TooOld(bwrap string) error {
	return ui.Hint(fmt.Errorf("%s is too old: paddock needs bubblewrap 0.5 or later", bwrap),
		"update your distribution, or build https://github.com/containers/bubblewrap and put its bwrap first on PATH")
}

// CheckSetuid refuses a setuid bwrap. Its namespaces would belong to root, so paddock could not serve their network.
func (m Machine) CheckSetuid(bwrap string) error {
	info, err := os.Stat(filepath.Join(m.Root, bwrap))
	if err != nil || info.Mode()&fs.ModeSetuid == 0 || m.UID == 0 {
		return nil
	}
	err = fmt.Errorf("%s is setuid, and paddock needs a bwrap that uses your own user namespaces", bwrap)
	if m.isDistroLike("debian", "ubuntu") {
		err = ui.Hint(err, "if `dpkg-statoverride --list` names it, run: sudo dpkg-statoverride --remove %s", ui.Quote(bwrap))
	}
	return ui.Hint(ui.Hint(err, "run: sudo chmod u-s %s", ui.Quote(bwrap)), "or put a plain copy of it first on PATH")
}

// coveredProc explains a failure to mount /proc. The kernel refuses a new one while other mounts hide parts of the old
// one, since the new one would reveal them.
func (m Machine) coveredProc() error {
	err := errors.New("parts of /proc are covered by other mounts, so the kernel refuses to mount a new /proc")
	switch {
	case m.Is(Podman):
		return ui.Hint(err, "start the container with --security-opt unmask=ALL")
	case m.Is(Docker):
		return ui.Hint(err, "start the container with %s", dockerOptions)
	}
	return ui.Hint(err, "`findmnt -R /proc` shows what covers it; in a systemd service, turn ProtectKernelTunables and ProtectKernelLogs off")
}

const dockerOptions = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"

// forbiddenNamespaces finds what stopped bwrap from creating a namespace. exhausted means that bwrap saw ENOSPC.
func (m Machine) forbiddenNamespaces(bwrap string, exhausted bool) error {
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"} {
		if name := "user.max_" + kind + "_namespaces"; m.sysctl(name) == "0" {
			return m.setSysctl(fmt.Errorf("%s is 0, which turns %s namespaces off", name, kind), name, "15000")
		}
	}
	switch {
	case m.Has("/run/paddock/paddock"):
		return ui.Hint(errors.New("this is already a paddock sandbox, which forbids user namespaces"), "run the command without paddock here, or start paddock outside this sandbox")
	case m.Is(WSL1):
		return ui.Hint(errors.New("WSL 1 has no user namespaces"), "in Windows, run: wsl --set-version DISTRIBUTION 2")
	case m.UID != 0 && m.sysctl(unprivilegedUsernsSysctl) == "0":
		return m.setSysctl(fmt.Errorf("%s is 0, which leaves user namespaces to root", unprivilegedUsernsSysctl), unprivilegedUsernsSysctl, "1")
	case exhausted:
		return ui.Hint(errors.New("user namespaces are used up, or nested too deeply"), "end other sandboxes, or raise the sysctls user.max_*_namespaces")
	case m.InContainer():
		return m.forbiddenByContainer()
	case m.AppArmorRestricts() && m.UID != 0:
		return m.allowInAppArmor(bwrap)
	case !m.Has("/proc/self/ns/user"):
		return ui.Hint(errors.New("this kernel has no user namespaces"), "boot one that was built with CONFIG_USER_NS")
	}
	return ui.Hint(errors.New("the environment that paddock runs in forbids user namespaces"),
		"run it outside any chroot, other sandbox, or systemd service with RestrictNamespaces")
}

func (m Machine) forbiddenByContainer() error {
	err := errors.New("this container forbids user namespaces")
	if m.Is(Podman) {
		err = ui.Hint(err, "start it with --security-opt seccomp=unconfined --security-opt label=disable --security-opt unmask=ALL")
	} else {
		err = ui.Hint(err, "start it with %s", dockerOptions)
	}
	if m.AppArmorRestricts() {
		err = ui.Hint(err, "its host restricts them too; there, run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0")
	}
	return err
}

// setSysctl adds to cause a hint on how to set a sysctl permanently.
func (m Machine) setSysctl(cause error, name, value string) error {
	if m.Is(NixOS) {
		return ui.Hint(cause, `set boot.kernel.sysctl."%s" = %s; in configuration.nix, then run: sudo nixos-rebuild switch`, name, value)
	}
	where := "run"
	if m.InContainer() {
		where = "on the container's host, run"
	}
	return ui.Hint(cause, "%s: echo %s=%s | sudo tee -a /etc/sysctl.d/99-namespaces.conf && sudo sysctl --system", where, name, value)
}

// allowInAppArmor returns ErrAppArmor, with one command that loads the profile which AppArmor's maintainers wrote for
// bwrap. An unconfined profile would give every local program a way to capabilities in a user namespace.
func (m Machine) allowInAppArmor(bwrap string) error {
	const profile, usual = "/etc/apparmor.d/bwrap-userns-restrict", "/usr/bin/bwrap"
	command := "sudo apparmor_parser -r " + profile
	if !m.Has(profile) { // Ubuntu 24.04 has it among the extras
		command = "sudo apt install apparmor-profiles && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && " + command
	}
	err := ui.Hint(ErrAppArmor, "run: %s", command)
	if bwrap != usual {
		err = ui.Hint(err, "that profile covers only %s: put that first on PATH, or write %s in its place in the profile and load it again", usual, ui.Quote(bwrap))
	}
	return err
}
