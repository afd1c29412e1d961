// Package netlab gives a test a network of its own, with its own hosts file and servers, and no way to any real host.
package netlab

import (
	"cmp"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Both names resolve to the same address, as two sites behind a CDN do.
const (
	Allowed = "allowed.example.test"
	Other   = "other.example.test"
	Address = "192.0.2.1"
	// Account is the user name of testbed's ordinary user. ssh refuses to run for a uid that has no name.
	Account = "tester"
)

const (
	phaseVariable = "PADDOCK_TEST_NETLAB"
	ordinaryUID   = 4242 // as in testbed
)

// Enter moves a top-level test or benchmark into new network and mount namespaces, by running it again in a child
// process. It returns true in the child. In the parent it returns false once the child has finished, and the test must
// then return:
//
//	if !netlab.Enter(t) {
//		return
//	}
func Enter(t testing.TB) bool {
	t.Helper()
	switch os.Getenv(phaseVariable) {
	case "ready":
		return true
	case "new":
		t.Fatal(setUpAndExec(t))
	}
	args := []string{"-test.v", "-test.run=^" + t.Name() + "$"}
	benchmark, isBenchmark := t.(*testing.B)
	if isBenchmark {
		args = []string{"-test.v", "-test.run=^$", "-test.bench=^" + t.Name() + "$", "-test.benchtime=1x"}
	}
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Env = append(os.Environ(), phaseVariable+"=new", phaseVariable+"_FILES="+t.TempDir())
	cmd.SysProcAttr = newNamespaces()
	output, err := cmd.CombinedOutput()
	switch {
	case err != nil:
		t.Fatalf("in a network of its own: %v\n%s", err, output)
	case strings.Contains(string(output), "--- SKIP"):
		t.Skipf("%s", output)
	case isBenchmark:
		repeatMetrics(benchmark, string(output))
	}
	return false
}

func newNamespaces() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE}
	}
	return attributes
}

// setUpAndExec configures the new namespaces, and then executes the test again without the capabilities that this took,
// because bwrap refuses to run with them.
func setUpAndExec(t testing.TB) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	for name, content := range map[string]string{
		"hosts":         fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%s %s %s\n", Address, Allowed, Other),
		"resolv.conf":   "nameserver " + Address + "\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"passwd":        fmt.Sprintf("root:*:0:0::/root:/bin/sh\n%s:*:%d:%[2]d::/:/bin/sh\n", Account, cmp.Or(os.Getuid(), ordinaryUID)),
	} {
		path := filepath.Join(os.Getenv(phaseVariable+"_FILES"), name)
		check(t, os.WriteFile(path, []byte(content), 0o644))
		check(t, unix.Mount(path, "/etc/"+name, "", unix.MS_BIND, ""))
	}
	raiseLoopback(t)
	check(t, os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
	runtime.LockOSThread()
	check(t, unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	check(t, os.Setenv(phaseVariable, "ready")) //nolint:usetesting // t.Setenv forbids t.Parallel, and this process ends here
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}

func raiseLoopback(t testing.TB) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	check(t, err)
	defer unix.Close(fd)
	up, err := unix.NewIfreq("lo")
	check(t, err)
	up.SetUint16(unix.IFF_UP)
	check(t, unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, up))
	alias, err := unix.NewIfreq("lo:lab")
	check(t, err)
	check(t, alias.SetInet4Addr(netip.MustParseAddr(Address).AsSlice()))
	check(t, unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias))
}

// repeatMetrics copies the metrics in the child process's benchmark output to b.
func repeatMetrics(b *testing.B, output string) {
	b.ReportMetric(0, "ns/op")
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		for i := 2; strings.HasPrefix(line, b.Name()) && i+1 < len(fields); i += 2 {
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil && fields[i+1] != "ns/op" {
				b.ReportMetric(value, fields[i+1])
			}
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
