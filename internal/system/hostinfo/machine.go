// Package hostinfo reads facts about this machine from /etc and /proc: its distribution, its kernel settings and
// whether it is a container (machine.go), and which TCP ports are listening (listening.go). From those facts it
// explains why bubblewrap could not build a sandbox, and how to fix that (diagnose.go).
package hostinfo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Machine is a computer as one user sees it. Tests point Root at a directory of fake system files.
type Machine struct {
	Root string // the root of the file system: "/", except in tests
	UID  int
}

// This returns the machine that paddock runs on.
func This() Machine { return Machine{"/", os.Getuid()} }

// Has reports whether path exists.
func (m Machine) Has(path string) bool {
	_, err := os.Stat(filepath.Join(m.Root, path))
	return err == nil
}

// Read returns a small file, trimmed, or "" if it cannot be read.
func (m Machine) Read(path string) string {
	text, _ := os.ReadFile(filepath.Join(m.Root, path))
	return strings.TrimSpace(string(text))
}

func (m Machine) sysctl(name string) string {
	return m.Read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// Kernel is the kernel's release.
func (m Machine) Kernel() string { return m.sysctl("kernel.osrelease") }

// osRelease returns one value from os-release(5).
func (m Machine) osRelease(key string) string {
	for line := range strings.Lines(cmp.Or(m.Read("/etc/os-release"), m.Read("/usr/lib/os-release"))) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			return strings.Trim(value, "\"' \r\n")
		}
	}
	return ""
}

// Distribution is the name that the system gives itself.
func (m Machine) Distribution() string {
	return cmp.Or(m.osRelease("PRETTY_NAME"), m.osRelease("ID"), "Linux")
}

// isDistroLike reports whether the distribution is one of ids, or is derived from one.
func (m Machine) isDistroLike(ids ...string) bool {
	own := strings.Fields(m.osRelease("ID") + " " + m.osRelease("ID_LIKE"))
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(own, id) })
}

// Trait is a fact about a machine that changes the advice which paddock gives there.
type Trait string

// The traits.
const (
	Docker Trait = "docker"
	Podman Trait = "podman"
	WSL1   Trait = "wsl1"
	WSL2   Trait = "wsl2"
	NixOS  Trait = "nixos"
	OSTree Trait = "ostree" // an image-based system, such as Fedora Silverblue
)

// Is reports whether the machine has a trait.
func (m Machine) Is(trait Trait) bool {
	switch trait {
	case Docker:
		return m.Has("/.dockerenv")
	case Podman:
		return m.Has("/run/.containerenv")
	case WSL1:
		return strings.HasSuffix(m.Kernel(), "-Microsoft")
	case WSL2:
		return strings.Contains(m.Kernel(), "microsoft-standard")
	case NixOS:
		return m.isDistroLike("nixos")
	case OSTree:
		return m.Has("/run/ostree-booted")
	}
	return false
}

// Traits lists the traits that the machine has.
func (m Machine) Traits() []Trait {
	return slices.DeleteFunc([]Trait{Docker, Podman, WSL1, WSL2, NixOS, OSTree}, func(trait Trait) bool { return !m.Is(trait) })
}

// InContainer reports whether the kernel and its settings belong to another system.
func (m Machine) InContainer() bool { return m.Is(Docker) || m.Is(Podman) }

// AppArmorRestricts reports whether a program needs an AppArmor profile to use a user namespace.
func (m Machine) AppArmorRestricts() bool {
	return m.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1"
}

// InstallHint says how to install a package. The package must have the same name in every distribution.
func (m Machine) InstallHint(name string) string {
	var command string
	switch {
	case m.Is(NixOS):
		return "add pkgs." + name + " to environment.systemPackages, then run: sudo nixos-rebuild switch"
	case m.Is(OSTree):
		command = "rpm-ostree install --apply-live"
	case m.isDistroLike("debian", "ubuntu"):
		command = "apt install"
	case m.isDistroLike("fedora", "rhel"):
		command = "dnf install"
	case m.isDistroLike("arch"):
		command = "pacman -S"
	case m.isDistroLike("suse", "opensuse"):
		command = "zypper install"
	case m.isDistroLike("alpine"):
		command = "apk add"
	default:
		return "install your distribution's package " + name
	}
	return "install it: " + m.sudo() + command + " " + name
}

// sudo returns the prefix for a command that needs root. Root gets none, since its container may lack sudo.
func (m Machine) sudo() string {
	if m.UID == 0 {
		return ""
	}
	return "sudo "
}

// UserNamespaces reports whether the kernel has user namespaces, and its sysctls let this user create them.
func (m Machine) UserNamespaces() bool {
	return m.Has("/proc/self/ns/user") && m.sysctl("user.max_user_namespaces") != "0" && (m.UID == 0 || m.sysctl(unprivilegedUsernsSysctl) != "0")
}
