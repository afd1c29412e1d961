// Package seccomp_test checks the presets against the real kernel, through paddock run.
package seccomp_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"paddock/internal/test/testbed"
)

// Copied into a project as "probe", this binary makes the calls that its arguments name and prints how each ended.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "probe" {
		testbed.Main(m)
	}
	for _, name := range os.Args[1:] {
		outcome := "ok"
		if err := probes[name](); err != nil {
			errno, _ := errors.AsType[unix.Errno](err)
			outcome = unix.ErrnoName(errno)
		}
		fmt.Printf("%s=%s\n", name, outcome)
	}
}

const (
	noFile       = ^uintptr(0)
	userModeOnly = 1 // UFFD_USER_MODE_ONLY, which needs no privilege
)

// probes touch only the probe itself. Where success would need more, they pass an argument that the kernel rejects.
var probes = map[string]func() error{
	"ptrace":            func() error { return startChild(syscall.SysProcAttr{Ptrace: true}) },
	"process_vm_readv":  call(unix.SYS_PROCESS_VM_READV, uintptr(os.Getpid())),
	"process_vm_writev": call(unix.SYS_PROCESS_VM_WRITEV, uintptr(os.Getpid())),
	"pidfd_getfd":       call(unix.SYS_PIDFD_GETFD, noFile),
	"mount":             call(unix.SYS_MOUNT),
	"umount2":           call(unix.SYS_UMOUNT2),
	"open_tree":         call(unix.SYS_OPEN_TREE, noFile),
	"fsconfig":          call(unix.SYS_FSCONFIG, noFile),
	"setns":             call(unix.SYS_SETNS, noFile),
	"chroot":            call(unix.SYS_CHROOT),
	"add_key":           call(unix.SYS_ADD_KEY),
	"clone3":            call(unix.SYS_CLONE3),
	"io_uring_enter":    call(unix.SYS_IO_URING_ENTER, noFile),
	"perf_event_open":   call(unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, noFile),
	"userfaultfd":       call(unix.SYS_USERFAULTFD, userModeOnly),
	"clone-user":        func() error { return startChild(syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}) },
	"unshare-user":      func() error { return startChild(syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWUSER}) },
	"packet-socket":     call(unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_DGRAM),
	"unix-socket":       call(unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM),
	"inet-socket":       call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM),
	"netlink-socket":    call(unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE),
	"child":             func() error { return startChild(syscall.SysProcAttr{}) },
	"shmctl":            call(unix.SYS_SHMCTL, noFile),
	"personality":       call(unix.SYS_PERSONALITY, 0xffffffff),
	"TIOCSTI":           terminalRequest(unix.TIOCSTI),
	"TIOCSTI-high":      terminalRequest(unix.TIOCSTI | 1<<32),
	"TIOCLINUX":         terminalRequest(unix.TIOCLINUX),
	"TIOCGWINSZ":        terminalRequest(unix.TIOCGWINSZ),
	"init-memory":       func() error { return openMemory("1") },
	"own-memory":        func() error { return openMemory("self") },
}

func call(number uintptr, args ...uintptr) func() error {
	return func() error {
		var a [6]uintptr
		copy(a[:], args)
		if _, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], a[4], a[5]); errno != 0 {
			return errno
		}
		return nil
	}
}

func terminalRequest(request uintptr) func() error {
	return func() error {
		buffer := [8]byte{'#'}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, 0, request, uintptr(unsafe.Pointer(&buffer))); errno != 0 {
			return errno
		}
		return nil
	}
}

func startChild(attributes syscall.SysProcAttr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child := exec.Command("/bin/true")
	child.SysProcAttr = &attributes
	if err := child.Start(); err != nil {
		return err
	}
	return child.Process.Kill()
}

// Reading takes the same permission as writing, and also works on the read-only /proc that root gets.
func openMemory(pid string) error {
	file, err := os.Open("/proc/" + pid + "/mem")
	if err != nil {
		return err
	}
	return file.Close()
}

func installProgram(bed *testbed.Bed, name string, content []byte) {
	bed.T.Helper()
	if err := os.Chmod(bed.Write(name, string(content)), 0o755); err != nil {
		bed.T.Fatal(err)
	}
}

func installProbe(bed *testbed.Bed) {
	bed.T.Helper()
	self, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		bed.T.Fatal(err)
	}
	installProgram(bed, "probe", self)
}

// outcomes maps a probe to "ok" or the name of its errno.
type outcomes map[string]string

func parseOutcomes(output string) outcomes {
	seen := outcomes{}
	for _, field := range strings.Fields(output) {
		// A terminal echoes what TIOCSTI typed.
		name, outcome, _ := strings.Cut(strings.TrimLeft(field, "#"), "=")
		seen[name] = outcome
	}
	return seen
}

func probeCommand(want outcomes, flags ...string) []string {
	args := append(append([]string{"run"}, flags...), "--", "./probe")
	for name := range want {
		args = append(args, name)
	}
	return args
}

// probe runs the probes that want names, in one sandbox.
func probe(bed *testbed.Bed, want outcomes, flags ...string) outcomes {
	bed.T.Helper()
	return parseOutcomes(bed.Paddock(probeCommand(want, flags...)...).OK().Stdout)
}

func (got outcomes) match(t *testing.T, label string, want outcomes) {
	t.Helper()
	for name, outcome := range want {
		if got[name] != outcome {
			t.Errorf("%s: %s gave %q, want %s", label, name, got[name], outcome)
		}
	}
}

// differ is the control: with no filter, each call gets the kernel's own answer, which is another.
func (got outcomes) differ(t *testing.T, label string, refusals outcomes) {
	t.Helper()
	for name, refusal := range refusals {
		if got[name] == "" || got[name] == refusal {
			t.Errorf("%s: %s gave %q, so its refusal shows nothing", label, name, got[name])
		}
	}
}
