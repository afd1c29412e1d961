// Package rootuser holds what the supervisor does only when root has started paddock.
//
// The command then has no capabilities, but it is still uid 0. A setuid file that it left in the project would give
// root to any user who can reach it, so the seccomp filter refuses the setuid and setgid bits. This package makes the
// exception for directories, where those bits are harmless and in everyday use.
package rootuser

import (
	"errors"
	"runtime"

	"golang.org/x/sys/unix"
)

// WithoutCapabilities calls do with no more access to files than the command has. do must not start a goroutine.
func WithoutCapabilities(do func() error) error {
	// Capabilities belong to a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var original [2]unix.CapUserData
	if err := unix.Capget(&header, &original[0]); err != nil {
		return err
	}
	lowered := original
	lowered[0].Effective, lowered[1].Effective = 0, 0
	if lowered == original {
		return do()
	}
	if err := unix.Capset(&header, &lowered[0]); err != nil {
		return err
	}
	return errors.Join(do(), unix.Capset(&header, &original[0]))
}
