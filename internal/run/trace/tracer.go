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

	"golang.org/x/sys/unix"

	"paddock/internal/launch/rootuser"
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

// Serve answers the listener until done is readable. initPID is the sandbox's pid 1.
func (t *Tracer) Serve(listener, done *os.File, initPID int) error {
	root, err := unix.Open(fmt.Sprintf("/proc/%d/root", initPID), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ignoreGone(err)
	}
	defer unix.Close(root)
	t.paths.root, t.initPID = root, initPID
	return seccomp.Serve(listener, done, t.answer)
}

func ignoreGone(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func (t *Tracer) answer(call seccomp.Call) seccomp.Response {
	caller := process(call.PID)
	outcome := t.notifier.Decide(call.Architecture, call.Number, call.Args)
	if outcome.UnlessDirectory {
		if response := rootuser.ChmodDirectory(call); response.Errno != outcome.Errno {
			return response
		}
	}
	if outcome.Errno != 0 {
		t.noteCall(outcome, caller)
		return seccomp.Response{Errno: outcome.Errno}
	}
	if outcome.Call == "connect" {
		t.noteConnect(caller, call.Args[1], call.Args[2])
	}
	for _, argument := range t.calls[outcome.Call] {
		dir, use := int32(unix.AT_FDCWD), argument.use
		if argument.at {
			dir = int32(call.Args[argument.index-1])
		}
		switch next := call.Args[argument.index+1]; use {
		case opens:
			use = useOfOpen(next)
		case opensHow:
			use = useOfOpen(caller.readUint64(next))
		}
		if path := caller.absolute(caller.readString(call.Args[argument.index]), dir); path != "" {
			t.paths.observe(attempt{path, use, argument.noFollow, caller})
		}
	}
	return seccomp.Response{Continue: true}
}

func (t *Tracer) noteCall(outcome seccomp.Decision, caller process) {
	// Programs try these first, and do as well without.
	if outcome.Call == "clone3" || outcome.Call == "openat2" || strings.HasPrefix(outcome.Call, "io_uring") {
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
