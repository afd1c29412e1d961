package seccomp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/sys/unix"
)

// machine is an architecture, with the 32-bit one whose calls its kernel also takes.
type machine struct{ native, compat *arch.Info }

func findMachine(goarch string, preset Preset) (machine, error) {
	switch {
	case !slices.Contains(presets, preset):
		return machine{}, unknownPreset(string(preset))
	case goarch == "amd64":
		return machine{arch.X86_64, arch.I386}, nil
	case goarch == "arm64":
		return machine{arch.AARCH64, arch.ARM}, nil
	}
	return machine{}, fmt.Errorf("no seccomp rules for %s: paddock runs on x86_64 and aarch64", goarch)
}

// callLimit is above every real system call. The x32 ABI shares its architecture's ID with x86_64,
// and all its numbers are higher: with bit 30 set or, before Linux 5.4, from 512 without it.
const callLimit = 512

// action is what the filter does with one system call.
type action struct {
	conditional []*rule    // the first of these rules whose condition holds refuses the call
	errno       unix.Errno // if none does, the call fails with errno, or is allowed if that is zero
}

func (v action) equal(other action) bool {
	return v.errno == other.errno && slices.Equal(v.conditional, other.conditional)
}

// span gives one action to the numbers from first up to the next span's.
type span struct {
	first uint32
	action
}

// spansFor applies the table to every number, in as few spans as it can.
func spansFor(abi *arch.Info, options Options) []span {
	actions := actionsFor(abi, options)
	var spans []span
	for number, v := range actions {
		if number == 0 || !v.equal(actions[number-1]) {
			spans = append(spans, span{uint32(number), v})
		}
	}
	return spans
}

// actionsFor is indexed by number. The last action stands for callLimit and all above it.
func actionsFor(abi *arch.Info, options Options) []action {
	actions := make([]action, callLimit+1)
	for number := range actions {
		if options.Preset != None || number == callLimit && abi == arch.X86_64 {
			actions[number].errno = unix.ENOSYS
		}
	}
	for i := range rules {
		rule := &rules[i]
		refuses := rule.refuses(options)
		for name := range strings.FieldsSeq(rule.calls) {
			number, exists := abi.SyscallNames[name]
			switch {
			case !exists:
			case rule.when == nil && refuses:
				actions[number].errno = rule.errno
			case rule.when == nil:
				actions[number].errno = 0
			case refuses:
				actions[number].conditional = append(actions[number].conditional, rule)
			}
		}
	}
	return actions
}
