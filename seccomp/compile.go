package seccomp

import (
	"fmt"
	"math"
	"slices"

	elastic "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
)

// refusal chooses what the kernel does with a call that the rules refuse with errno.
type refusal func(errno unix.Errno) elastic.Action

func returnErrno(errno unix.Errno) elastic.Action { return elastic.ActionErrno | elastic.Action(errno) }

// compile builds one program: a section for each architecture that may make calls, then a refusal for all others.
//
// It uses the library's assembler and not its Policy, which lets a foreign architecture through
// and loses the call's number after a condition on an argument.
func compile(m machine, options Options, refuse refusal) ([]bpf.Instruction, error) {
	abis := []*arch.Info{m.native}
	if options.Preset == None {
		abis = append(abis, m.compat)
	}
	program := []bpf.Instruction{bpf.LoadAbsolute{Off: archOffset, Size: 4}}
	for _, abi := range abis {
		section, err := assemble(spansFor(abi, options), refuse)
		if err != nil {
			return nil, err
		}
		// A conditional jump reaches no further, and the library's way around that is faulty.
		if len(section) >= math.MaxUint8 {
			return nil, fmt.Errorf("the rules for %s need %d instructions, more than a jump can cross", abi.Name, len(section))
		}
		program = append(program,
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(abi.ID), SkipFalse: uint8(len(section) + 1)},
			bpf.LoadAbsolute{Off: numberOffset, Size: 4})
		program = append(program, section...)
	}
	return append(program, bpf.RetConstant{Val: uint32(refuse(unix.ENOSYS))}), nil
}

// assembler writes a binary search for the call's number, followed by each distinct action once.
// The kernel runs a new filter for every number, to cache the answers, so a shallow one also loads faster.
type assembler struct {
	elastic.Program
	refuse  refusal
	targets []target
}

type target struct {
	action
	label elastic.Label
}

func assemble(spans []span, refuse refusal) ([]bpf.Instruction, error) {
	a := assembler{Program: elastic.NewProgram(), refuse: refuse}
	a.search(spans)
	for _, target := range a.targets {
		a.SetLabel(target.label)
		a.decide(target.action)
	}
	return a.Assemble()
}

func (a *assembler) search(spans []span) {
	if len(spans) == 1 {
		a.decide(spans[0].action)
		return
	}
	halves := [2][]span{spans[:len(spans)/2], spans[len(spans)/2:]}
	labels := [2]elastic.Label{a.labelFor(halves[0]), a.labelFor(halves[1])}
	a.JmpIf(bpf.JumpGreaterOrEqual, halves[1][0].first, labels[1], labels[0])
	for i, half := range halves {
		if len(half) > 1 {
			a.SetLabel(labels[i])
			a.search(half)
		}
	}
}

// labelFor gives the shared label of a single span's action, or a new one for a further search.
func (a *assembler) labelFor(spans []span) elastic.Label {
	if len(spans) > 1 {
		return a.NewLabel()
	}
	if i := slices.IndexFunc(a.targets, func(t target) bool { return t.equal(spans[0].action) }); i >= 0 {
		return a.targets[i].label
	}
	label := a.NewLabel()
	a.targets = append(a.targets, target{spans[0].action, label})
	return label
}

func (a *assembler) decide(v action) {
	for _, rule := range v.conditional {
		fails := a.NewLabel()
		for _, condition := range rule.conditions() {
			holds := a.NewLabel()
			a.branch(condition, holds, fails)
			a.SetLabel(holds)
		}
		if rule.unlessDirectory {
			a.Ret(unix.SECCOMP_RET_USER_NOTIF)
		} else {
			a.Ret(a.refuse(rule.errno))
		}
		a.SetLabel(fails)
	}
	if v.errno == 0 {
		a.Ret(elastic.ActionAllow)
	} else {
		a.Ret(a.refuse(v.errno))
	}
}

func (a *assembler) branch(when *condition, holds, fails elastic.Label) {
	comparison, found, missed := bpf.JumpEqual, holds, fails
	switch when.test {
	case isNoneOf:
		found, missed = fails, holds
	case hasAnyOf:
		comparison = bpf.JumpBitsSet
	}
	a.LdLo(when.argument)
	last := len(when.values) - 1
	for _, constant := range when.values[:last] {
		a.JmpIfTrue(comparison, constant.value, found)
	}
	a.JmpIf(comparison, when.values[last].value, found, missed)
}
