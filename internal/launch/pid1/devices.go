package pid1

import (
	"errors"
	"syscall"
	"unsafe"
)

// RootCapabilities are those that bwrap must leave to pid 1 when root starts a sandbox. pid 1 drops them before it
// starts the command.
func RootCapabilities() []string { return []string{"CAP_SYS_ADMIN", "CAP_SETPCAP"} }

// ownMountNamespace makes sure that root's pid 1 may change its mounts. For a group other than 0, bwrap puts it in a
// nested user namespace, which has no power over the sandbox's mount namespace, so pid 1 takes a copy of that.
// This must come before the supervisor opens any file through the sandbox's mounts.
func ownMountNamespace() error {
	if syscall.Getuid() != 0 || syscall.Getgid() == 0 {
		return nil
	}
	return syscall.Unshare(syscall.CLONE_NEWNS)
}

// protectDevices makes the mounts of device nodes read-only, and then drops RootCapabilities.
//
// The sandbox's /dev/null is the machine's own node, and root owns it, so root needs no capability to change its mode,
// group or times. A read-only mount stops that, and still lets the device be read and written. bwrap cannot make such
// a mount: whatever it makes read-only also gets nodev.
func protectDevices(paths []string) error {
	for _, path := range paths {
		// /dev/console exists only in a run on a terminal.
		if err := remountReadOnly(path); err != nil && !errors.Is(err, syscall.ENOENT) {
			return err
		}
	}
	return dropCapabilities()
}

func remountReadOnly(path string) error {
	var current syscall.Statfs_t
	if err := syscall.Statfs(path, &current); err != nil {
		return err
	}
	// A remount clears the flags that it does not repeat. statfs reports these three with the same values.
	kept := uintptr(current.Flags) & (syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC)
	return syscall.Mount("", path, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY|kept, "")
}

func dropCapabilities() error {
	// Root regains its bounding set at execve, so that goes first, on the thread that will fork the command.
	for _, capability := range []uintptr{capSysAdmin, capSetPCap} {
		if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, capability, 0); errno != 0 {
			return errno
		}
	}
	header, none := [2]uint32{capabilityVersion3}, [6]uint32{}
	_, _, errno := syscall.AllThreadsSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0)
	if errno == syscall.ENOTSUP { // a build with cgo can reach only this thread; the command cannot reach the others
		_, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
