package trace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"paddock/netproxy"
	"paddock/sandbox"
	"paddock/scanner/secrets"
	"paddock/seccomp"
)

// Tracer records one run.
type Tracer struct {
	plan     *sandbox.Plan
	notifier *seccomp.Notifier
	calls    map[string][]pathArgument
	paths    *pathRecorder
	refused  map[string]*Call
	initPID  int

	mu         sync.Mutex
	hosts      map[netproxy.Refusal]*Host
	lastCaller string // the program that last connected to something, such as the proxy or the DNS stub
	truncated  bool
}

// New prepares to trace a run of plan.
func New(plan *sandbox.Plan) *Tracer {
	return &Tracer{
		plan: plan, calls: pathCalls(), paths: newPathRecorder(plan),
		refused: map[string]*Call{}, hosts: map[netproxy.Refusal]*Host{},
	}
}

// Filter returns the run's seccomp filter, extended to notify the Tracer of path calls and of connect.
func (t *Tracer) Filter(options seccomp.Options) (filter []unix.SockFilter, err error) {
	if t.notifier, err = seccomp.NewNotifier(options, append(slices.Sorted(maps.Keys(t.calls)), "connect")); err != nil {
		return nil, err
	}
	return t.notifier.Filter, nil
}

// notification and response are the kernel's struct seccomp_notif and struct seccomp_notif_resp.
type notification struct {
	id                   uint64
	pid, _               uint32
	number, architecture uint32
	_                    uint64
	args                 [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != unix.EINTR {
			return errno
		}
	}
}

// Serve answers the listener until done is readable. initPID is the sandbox's pid 1.
func (t *Tracer) Serve(listener, done *os.File, initPID int) error {
	root, err := unix.Open(fmt.Sprintf("/proc/%d/root", initPID), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ignoreGone(err)
	}
	defer unix.Close(root)
	t.paths.root, t.initPID = root, initPID
	fd := int(listener.Fd())
	// From Linux 6.6 this flag keeps the caller and paddock on one CPU, which makes each notification several times
	// cheaper.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	events := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(done.Fd()), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(events, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || events[0].Revents&unix.POLLIN == 0 || events[1].Revents != 0 {
			return err
		}
		var call notification
		errno := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call))
		if errno == 0 {
			answer := t.answer(call)
			errno = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
		}
		if errno != 0 && errno != unix.ENOENT { // ENOENT: a signal interrupted the caller's system call
			return errno
		}
	}
}

func ignoreGone(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func (t *Tracer) answer(call notification) response {
	caller := process(call.pid)
	outcome := t.notifier.Decide(call.architecture, call.number, call.args)
	if outcome.Errno != 0 {
		t.noteCall(outcome, caller)
		return response{id: call.id, errno: -int32(outcome.Errno)}
	}
	if outcome.Call == "connect" {
		t.noteConnect(caller, call.args[1], call.args[2])
	}
	for _, argument := range t.calls[outcome.Call] {
		dir, use := int32(unix.AT_FDCWD), argument.use
		if argument.at {
			dir = int32(call.args[argument.index-1])
		}
		switch next := call.args[argument.index+1]; use {
		case opens:
			use = useOfOpen(next)
		case opensHow:
			use = useOfOpen(caller.readUint64(next))
		}
		if path := caller.absolute(caller.readString(call.args[argument.index]), dir); path != "" {
			t.paths.observe(attempt{path, use, argument.noFollow, caller})
		}
	}
	return response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

func (t *Tracer) noteCall(outcome seccomp.Decision, caller process) {
	// glibc and Node try these first, and do as well without.
	if outcome.Call == "clone3" || strings.HasPrefix(outcome.Call, "io_uring") {
		return
	}
	if t.refused[outcome.Call] == nil {
		if len(t.refused) == maxFindings {
			return
		}
		t.refused[outcome.Call] = &Call{Call: outcome.Call, Fix: outcome.AllowedBy}
	}
	addProgram(&t.refused[outcome.Call].Programs, caller.name)
}

func addProgram(programs *[]string, name func() string) {
	const limit = 4
	if len(*programs) < limit {
		if name := name(); !slices.Contains(*programs, name) {
			*programs = append(*programs, name)
		}
	}
}

// Record returns the findings, once the run has ended.
func (t *Tracer) Record() *Record {
	record := &Record{
		Version: formatVersion, Time: time.Now(), Command: secrets.MaskCommand(t.plan.Policy.Command), Project: t.plan.Policy.Project,
		Hosts: []Host{}, Calls: []Call{}, Truncated: t.truncated || t.paths.truncated,
	}
	record.Secrets, record.Paths = t.paths.findings()
	for _, host := range t.hosts {
		record.Hosts = append(record.Hosts, *host)
	}
	slices.SortFunc(record.Hosts, func(a, b Host) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Fix, b.Fix), cmp.Compare(b.Port, a.Port))
	})
	// A lookup and a connection to one host have one fix.
	record.Hosts = slices.CompactFunc(record.Hosts, func(a, b Host) bool { return a.Host == b.Host && a.Fix == b.Fix })
	for _, name := range slices.Sorted(maps.Keys(t.refused)) {
		record.Calls = append(record.Calls, *t.refused[name])
	}
	return record
}
