package netproxy

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// The main thread must not be the one that enters a namespace: it would never end.
func init() { runtime.LockOSThread() }

// TestMain starts the tests again in a network namespace of their own, where no real host can be reached.
func TestMain(m *testing.M) {
	const marker = "PADDOCK_TEST_ISOLATED"
	if os.Getenv(marker) != "" {
		if err := raiseLoopback(); err != nil {
			panic(err)
		}
		os.Exit(m.Run())
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), marker+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "tests in a network namespace:", err)
		os.Exit(1)
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// threadNamespace is a real network namespace, held by one thread.
type threadNamespace struct {
	jobs chan func()
	tid  int
}

func newNamespace(t testing.TB) *threadNamespace {
	n := &threadNamespace{jobs: make(chan func())}
	go func() {
		runtime.LockOSThread()
		for job := range n.jobs {
			job()
		}
	}()
	t.Cleanup(func() { close(n.jobs) })
	var err error
	n.do(func() {
		if n.tid, err = unix.Gettid(), unix.Unshare(unix.CLONE_NEWNET); err == nil {
			err = raiseLoopback()
		}
	})
	check(t, err)
	return n
}

func (n *threadNamespace) do(job func()) {
	done := make(chan struct{})
	n.jobs <- func() { job(); close(done) }
	<-done
}

func (n *threadNamespace) Socket(domain, kind int) (fd int, err error) {
	n.do(func() { fd, err = unix.Socket(domain, kind|unix.SOCK_CLOEXEC, 0) })
	return fd, err
}

func (n *threadNamespace) PID() int { return n.tid }
