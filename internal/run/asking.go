package run

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/seccomp"
)

// asksAboutHosts reports whether a connection with no rule is held for an answer, and not refused at once.
func (r *Run) asksAboutHosts() bool {
	policy, request := r.Plan.Policy, r.request
	mode := policy.Network.Mode
	switch {
	case mode.Value == profiles.NetFull, mode.Value == profiles.NetOff && !mode.Origin.Builtin():
		return false
	case policy.Ask.Value == profiles.AskNever, policy.Environ["CI"] != "", request.Quiet, request.Locked, request.Trace, request.Internal:
		return false
	}
	// Whether paddock is in the foreground may change, so each question checks that.
	return policy.Ask.Value == profiles.AskPage || !request.Background && ui.Interactive()
}

// questionTurns returns nil, on which nothing arrives, if the run asks nothing.
func (s *supervisor) questionTurns() <-chan func(context.Context) {
	if s.asker == nil {
		return nil
	}
	return s.asker.Turns
}

// watchesConnect reports whether the supervisor is to hear of each connect call before the kernel carries it out. A
// listener can let a call continue from Linux 5.5.
func (s *supervisor) watchesConnect() bool {
	if s.asker == nil {
		return false
	}
	major, minor := kernelVersion()
	return major > 5 || major == 5 && minor >= 5
}

func kernelVersion() (major, minor int) {
	var system unix.Utsname
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major, minor
}

// beforeConnect lets the proxy listen where a TCP socket is about to connect. The call then goes on unchanged.
func (s *supervisor) beforeConnect(call seccomp.Call) seccomp.Response {
	if to, ok := call.InternetAddress(); ok && isTCP(call.PID, int32(call.Args[0])) {
		s.proxy.BeforeConnect(to)
	}
	return seccomp.Response{Continue: true}
}

// isTCP matters because resolvers connect UDP sockets to choose among addresses, and send nothing.
func isTCP(pid int, fd int32) bool {
	protocol := make([]byte, 32)
	_, err := unix.Getxattr(fmt.Sprintf("/proc/%d/fd/%d", pid, fd), "system.sockprotoname", protocol)
	return err == nil && strings.Contains(string(protocol), "TCP")
}
