package mount

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// ProtectDevices makes the mounts of device nodes read-only, in the sandbox whose pid 1 is pid.
//
// The sandbox's /dev/null is the machine's own node, and root owns it, so root needs no capability to change its mode,
// group or times. A read-only mount stops that, and still lets the device be read and written. bwrap cannot make such
// a mount: whatever it makes read-only also gets nodev. Nor can pid 1, to which AppArmor may deny every capability.
func ProtectDevices(pid int, paths []string) error {
	script, err := newScript(pid)
	if err != nil {
		return err
	}
	defer script.close()
	script.enter(number(script.sandbox))
	for _, path := range paths {
		var current unix.Statfs_t
		if err := unix.Statfs(fmt.Sprintf("/proc/%d/root%s", pid, path), &current); errors.Is(err, unix.ENOENT) {
			continue // /dev/console exists only in a run on a terminal
		} else if err != nil {
			return err
		}
		// A remount clears the flags that it does not repeat. statfs reports these three with the same values.
		kept := int(current.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
		script.Call(unix.SYS_MOUNT, text(""), text(path), text(""), number(unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|kept))
	}
	return script.Run()
}
