// Package hostinfo reads what kind of machine this is, and says why a sandbox cannot be built on it.
package hostinfo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Host is a machine as one user meets it.
type Host struct {
	Root string // of the file system: "/" but in tests
	UID  int
}

// This is the machine that paddock runs on.
func This() Host { return Host{"/", os.Getuid()} }

// Has reports whether path exists.
func (h Host) Has(path string) bool {
	_, err := os.Stat(filepath.Join(h.Root, path))
	return err == nil
}

// Read returns a small file, trimmed, or "" if it cannot be read.
func (h Host) Read(path string) string {
	text, _ := os.ReadFile(filepath.Join(h.Root, path))
	return strings.TrimSpace(string(text))
}

func (h Host) sysctl(name string) string {
	return h.Read("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
}

// Kernel is the kernel's release.
func (h Host) Kernel() string { return h.sysctl("kernel.osrelease") }

func (h Host) release(key string) string {
	for line := range strings.Lines(cmp.Or(h.Read("/etc/os-release"), h.Read("/usr/lib/os-release"))) {
		if value, found := strings.CutPrefix(line, key+"="); found {
			return strings.Trim(value, "\"' \r\n")
		}
	}
	return ""
}

// Distribution is the name that the system gives itself.
func (h Host) Distribution() string {
	return cmp.Or(h.release("PRETTY_NAME"), h.release("ID"), "Linux")
}

func (h Host) like(ids ...string) bool {
	own := strings.Fields(h.release("ID") + " " + h.release("ID_LIKE"))
	return slices.ContainsFunc(ids, func(id string) bool { return slices.Contains(own, id) })
}

// Trait is something about a machine that changes how it is put right.
type Trait string

// The traits.
const (
	Docker Trait = "docker"
	Podman Trait = "podman"
	WSL1   Trait = "wsl1"
	WSL2   Trait = "wsl2"
	NixOS  Trait = "nixos"
	OSTree Trait = "ostree" // Silverblue and its kin
)

// Is reports whether the machine has a trait.
func (h Host) Is(trait Trait) bool {
	switch trait {
	case Docker:
		return h.Has("/.dockerenv")
	case Podman:
		return h.Has("/run/.containerenv")
	case WSL1:
		return strings.HasSuffix(h.Kernel(), "-Microsoft")
	case WSL2:
		return strings.Contains(h.Kernel(), "microsoft-standard")
	case NixOS:
		return h.like("nixos")
	case OSTree:
		return h.Has("/run/ostree-booted")
	}
	return false
}

// Traits lists those that the machine has.
func (h Host) Traits() []Trait {
	return slices.DeleteFunc([]Trait{Docker, Podman, WSL1, WSL2, NixOS, OSTree}, func(trait Trait) bool { return !h.Is(trait) })
}

// InContainer reports whether the kernel and its settings belong to another system.
func (h Host) InContainer() bool { return h.Is(Docker) || h.Is(Podman) }

// AppArmorRestricts reports whether a program needs an AppArmor profile to use a user namespace.
func (h Host) AppArmorRestricts() bool {
	return h.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1"
}

// Install says how to install a package that has one name in every distribution.
func (h Host) Install(name string) string {
	var command string
	switch {
	case h.Is(NixOS):
		return "add pkgs." + name + " to environment.systemPackages, then run: sudo nixos-rebuild switch"
	case h.Is(OSTree):
		command = "rpm-ostree install --apply-live"
	case h.like("debian", "ubuntu"):
		command = "apt install"
	case h.like("fedora", "rhel"):
		command = "dnf install"
	case h.like("arch"):
		command = "pacman -S"
	case h.like("suse", "opensuse"):
		command = "zypper install"
	case h.like("alpine"):
		command = "apk add"
	default:
		return "install your distribution's package " + name
	}
	return "install it: " + h.sudo() + command + " " + name
}

// sudo is left out for root, whose container may not have it.
func (h Host) sudo() string {
	if h.UID == 0 {
		return ""
	}
	return "sudo "
}

// UserNamespaces reports whether the kernel has them, and its settings give them to this user.
func (h Host) UserNamespaces() bool {
	return h.Has("/proc/self/ns/user") && h.sysctl("user.max_user_namespaces") != "0" && (h.UID == 0 || h.sysctl(cloneSwitch) != "0")
}
