package trace

import (
	"cmp"
	"fmt"
	"maps"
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

// Filter returns the run's seccomp filter. It passes each call that it refuses to Answer, and stops each other path call
// and connect for Follow.
func (t *Tracer) Filter(options seccomp.Options) (filter []unix.SockFilter, err error) {
	if t.notifier, err = seccomp.NewNotifier(options); err != nil {
		return nil, err
	}
	return seccomp.StopAt(t.notifier.Filter, append(slices.Sorted(maps.Keys(t.calls)), "connect"))
}

// Follow observes the command that the sandbox's pid 1 is about to start, and also shows each stopped call to next.
// Once the sandbox has ended, the caller must call finish.
func (t *Tracer) Follow(initPID int, next func(seccomp.Call)) (finish func(), err error) {
	if t.paths.root, err = unix.Open(fmt.Sprintf("/proc/%d/root", initPID), unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return nil, err
	}
	t.initPID = initPID
	done, err := seccomp.Follow(initPID, func(call seccomp.Call) {
		t.observe(call)
		next(call)
	})
	if err != nil {
		unix.Close(t.paths.root)
		return nil, err
	}
	return func() {
		<-done
		unix.Close(t.paths.root)
	}, nil
}

// Answer refuses a call as the preset would have, and records it.
func (t *Tracer) Answer(call seccomp.Call) seccomp.Response {
	outcome := t.notifier.Decide(call.Architecture, call.Number, call.Args)
	if outcome.UnlessDirectory {
		if response := rootuser.ChmodDirectory(call); response.Errno != outcome.Errno {
			return response
		}
	}
	t.noteCall(outcome, process{seccomp.Thread(call.PID)})
	return seccomp.Response{Errno: outcome.Errno}
}

func (t *Tracer) observe(call seccomp.Call) {
	caller := process{seccomp.Thread(call.PID)}
	if call.Name == "connect" {
		t.noteConnect(caller, call.Args[1], call.Args[2])
	}
	for _, argument := range t.calls[call.Name] {
		dir, use := int32(unix.AT_FDCWD), argument.use
		if argument.at {
			dir = int32(call.Args[argument.index-1])
		}
		switch next := call.Args[argument.index+1]; use {
		case opens:
			use = useOfOpen(next)
		case opensHow:
			use = useOfOpen(caller.ReadUint64(next))
		}
		if path := caller.Absolute(caller.ReadString(call.Args[argument.index]), dir); path != "" {
			t.paths.observe(attempt{path, use, argument.noFollow, caller})
		}
	}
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
