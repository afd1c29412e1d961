package seccomp

import (
	"fmt"
	"runtime"
	"slices"

	elastic "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// Notifier is a preset whose refusals go to a listener, which must answer each as Decide says.
// With no listener the kernel answers ENOSYS, so a refused call never runs.
type Notifier struct {
	Filter []unix.SockFilter

	machine machine
	options Options
	actions map[*arch.Info][]action
	fixes   map[*action]string
}

// NewNotifier compiles options for this architecture.
func NewNotifier(options Options) (*Notifier, error) {
	m, err := findMachine(runtime.GOARCH, options.Preset)
	if err != nil {
		return nil, err
	}
	return newNotifier(m, options)
}

func newNotifier(m machine, options Options) (*Notifier, error) {
	preset, err := compile(m, options, func(unix.Errno) elastic.Action { return unix.SECCOMP_RET_USER_NOTIF })
	if err != nil {
		return nil, fmt.Errorf("compile seccomp preset %s: %w", options.Preset, err)
	}
	n := &Notifier{machine: m, options: options, fixes: map[*action]string{}, actions: map[*arch.Info][]action{m.native: actionsFor(m.native, options)}}
	if options.Preset == None {
		n.actions[m.compat] = actionsFor(m.compat, options)
	}
	n.Filter, err = encode(preset)
	return n, err
}

// Decision is the result of applying a preset to one call.
type Decision struct {
	Call      string
	Errno     unix.Errno // zero allows the call
	AllowedBy string     // the flag that would allow it, if there is one
	// UnlessDirectory says that Errno applies only if the call's target is not a directory.
	UnlessDirectory bool
}

// Decide applies the preset to the fields of a struct seccomp_data. It is not safe for concurrent use.
func (n *Notifier) Decide(architecture, number uint32, args [6]uint64) Decision {
	abi := n.machine.native
	if architecture == uint32(n.machine.compat.ID) {
		abi = n.machine.compat
	}
	actions, known := n.actions[abi]
	if !known || architecture != uint32(abi.ID) {
		return Decision{Call: "a 32-bit call", Errno: unix.ENOSYS, AllowedBy: "--seccomp none"}
	}
	v, name := &actions[min(number, callLimit)], abi.SyscallNumbers[int(number)]
	for _, rule := range v.conditional {
		if !slices.ContainsFunc(rule.conditions(), func(c *condition) bool { return !c.holds(args) }) {
			return Decision{name, rule.errno, rule.allowedBy(), rule.unlessDirectory}
		}
	}
	if v.errno == 0 {
		return Decision{Call: name}
	}
	if name == "" {
		name = fmt.Sprintf("call %d", number)
	}
	if _, known := n.fixes[v]; !known {
		n.fixes[v] = n.allowedBy(abi, number)
	}
	return Decision{Call: name, Errno: v.errno, AllowedBy: n.fixes[v]}
}

// allowedBy finds the least change of options that allows a call.
func (n *Notifier) allowedBy(abi *arch.Info, number uint32) string {
	for _, looser := range []struct {
		flag    string
		options Options
	}{
		{"--optional userns", Options{Preset: n.options.Preset, UserNamespaces: true, Root: n.options.Root}},
		{"--seccomp basic", Options{Preset: Basic, Root: n.options.Root}},
		{"--seccomp none", Options{Preset: None}},
	} {
		if actionsFor(abi, looser.options)[min(number, callLimit)].errno == 0 {
			return looser.flag
		}
	}
	return ""
}

func (c *condition) holds(args [6]uint64) bool {
	value := uint32(args[c.argument])
	found := slices.ContainsFunc(c.values, func(constant constant) bool {
		return value == constant.value || c.test == hasAnyOf && value&constant.value != 0
	})
	return found != (c.test == isNoneOf)
}
