// Package seccomp turns a preset into the BPF program that filters a sandbox's system calls.
//
// What each preset refuses is the table in rules.go.
package seccomp

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// Preset names a set of rules. Each preset refuses all that the one before it does.
type Preset string

// The presets, from the loosest to the tightest.
const (
	None   Preset = "none"
	Basic  Preset = "basic"
	Strict Preset = "strict"
)

var presets = []Preset{None, Basic, Strict}

// ParsePreset reads a preset's name, in any letter case.
func ParsePreset(text string) (Preset, error) {
	preset := Preset(strings.ToLower(strings.TrimSpace(text)))
	if !slices.Contains(presets, preset) {
		return "", unknownPreset(text)
	}
	return preset, nil
}

func unknownPreset(text string) error {
	return ui.Hint(fmt.Errorf("unknown seccomp preset %q", text), "the presets are none, basic and strict")
}

// atLeast reports whether p refuses all that other does.
func (p Preset) atLeast(other Preset) bool {
	return slices.Index(presets, p) >= slices.Index(presets, other)
}

// Options is what a filter depends on.
type Options struct {
	Preset Preset
	// Terminal says that the run has a controlling terminal, which even None then guards.
	Terminal bool
	// UserNamespaces allows what a browser needs to build its own sandbox.
	UserNamespaces bool
	// Root says that the command runs as uid 0, so a setuid file that it made would give root to others.
	Root bool
}

// UsesListener reports whether Compile's program passes calls to a listener: those of the chmod family that set the
// setuid or setgid bit, which the listener may carry out on a directory. With no listener they fail with ENOSYS.
func (o Options) UsesListener() bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.unlessDirectory && r.refuses(o) })
}

// Compile returns the program for this architecture. None without Terminal needs no program.
func Compile(options Options) ([]unix.SockFilter, error) {
	machine, err := findMachine(runtime.GOARCH, options.Preset)
	if err != nil || options.Preset == None && !options.Terminal {
		return nil, err
	}
	program, err := compile(machine, options, returnErrno)
	if err != nil {
		return nil, fmt.Errorf("compile seccomp preset %s: %w", options.Preset, err)
	}
	return encode(program)
}

func encode(program []bpf.Instruction) ([]unix.SockFilter, error) {
	filter := make([]unix.SockFilter, len(program))
	for i, instruction := range program {
		raw, err := instruction.Assemble()
		if err != nil {
			return nil, fmt.Errorf("encode the seccomp filter: %w", err)
		}
		filter[i] = unix.SockFilter{Code: raw.Op, Jt: raw.Jt, Jf: raw.Jf, K: raw.K}
	}
	return filter, nil
}
