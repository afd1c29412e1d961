package scanner

import (
	"os"
	"strconv"
	"strings"

	"paddock/internal/system/hostinfo"
)

// treeBuilderFacts is the cached result of probing paddock's own way of making mounts.
type treeBuilderFacts struct {
	Works bool   `toml:"works"`
	Stamp string `toml:"stamp"`
}

// TreeBuilderWorks returns what probe returns for the paths of bwrap and of paddock's binary. A probe starts a
// sandbox, so the answer is cached until either binary or the circumstances change.
func (s *System) TreeBuilderWorks(bwrap Bwrap, probe func(bwrap, self string) bool) bool {
	self, err := os.Executable()
	if err != nil {
		return false
	}
	if current := stamp([]string{bwrap.Path, self}, circumstances(hostinfo.This())...); s.known.TreeBuilder.Stamp != current {
		s.known.TreeBuilder, s.changed = treeBuilderFacts{Works: probe(bwrap.Path, self), Stamp: current}, true
	}
	return s.known.TreeBuilder.Works
}

// ForgetTreeBuilder drops the cached answer of TreeBuilderWorks.
func (s *System) ForgetTreeBuilder() { s.known.TreeBuilder, s.changed = treeBuilderFacts{}, true }

// circumstances lists what decides whether this process may create namespaces and mounts: the user, the boot (and so
// the kernel), the security settings, and the container. Several containers may share one home directory.
func circumstances(machine hostinfo.Machine) []string {
	found := []string{strconv.Itoa(machine.UID)}
	for _, file := range []string{
		"sys/kernel/random/boot_id", "sys/kernel/hostname", "self/attr/current", "self/uid_map",
		"sys/kernel/apparmor_restrict_unprivileged_userns", "sys/kernel/unprivileged_userns_clone",
		"sys/user/max_user_namespaces", "sys/user/max_mnt_namespaces",
	} {
		found = append(found, machine.Read("/proc/"+file))
	}
	for _, namespace := range []string{"user", "mnt"} {
		id, _ := os.Readlink("/proc/self/ns/" + namespace)
		found = append(found, id)
	}
	for line := range strings.Lines(machine.Read("/proc/self/status")) {
		if strings.HasPrefix(line, "Seccomp") || strings.HasPrefix(line, "CapEff") {
			found = append(found, line)
		}
	}
	return found
}
