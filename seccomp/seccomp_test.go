package seccomp

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	elastic "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

const x32Bit = 0x40000000

// toListener stands for the errno of a call that the filter passes to its listener.
const toListener = ^unix.Errno(0)

// filter is a compiled program in x/net's interpreter.
type filter struct {
	machine
	Options
	t  *testing.T
	vm *bpf.VM
}

func newFilter(t *testing.T, goarch string, options Options, refuse refusal) filter {
	t.Helper()
	m, err := findMachine(goarch, options.Preset)
	if err != nil {
		t.Fatal(err)
	}
	program, err := compile(m, options, refuse)
	if err != nil {
		t.Fatal(err)
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	return filter{m, options, t, vm}
}

func eachFilter(t *testing.T, test func(t *testing.T, f filter)) {
	for _, goarch := range []string{"amd64", "arm64"} {
		for _, preset := range presets {
			for _, userns := range []bool{false, true} {
				for _, root := range []bool{false, true} {
					t.Run(fmt.Sprintf("%s/%s/userns=%t/root=%t", goarch, preset, userns, root), func(t *testing.T) {
						test(t, newFilter(t, goarch, Options{preset, true, userns, root}, returnErrno))
					})
				}
			}
		}
	}
}

// run lays out struct seccomp_data as on a little-endian machine, for an interpreter that reads big-endian words.
func (f filter) run(id arch.AuditArch, number uint32, args [6]uint64) elastic.Action {
	words := []uint32{number, uint32(id), 0, 0}
	for _, arg := range args {
		words = append(words, uint32(arg), uint32(arg>>32))
	}
	var data []byte
	for _, word := range words {
		data = binary.BigEndian.AppendUint32(data, word)
	}
	action, err := f.vm.Run(data)
	if err != nil {
		f.t.Fatal(err)
	}
	return elastic.Action(action)
}

func (f filter) expect(want unix.Errno, abi *arch.Info, number uint32, args ...uint64) {
	f.t.Helper()
	action := elastic.ActionAllow
	if want == toListener {
		action = unix.SECCOMP_RET_USER_NOTIF
	} else if want != 0 {
		action = unix.SECCOMP_RET_ERRNO | elastic.Action(want)
	}
	var all [6]uint64
	copy(all[:], args)
	if got := f.run(abi.ID, number, all); got != action {
		f.t.Fatalf("%s call %d (%s) with %#x: action %#x, want %#x",
			abi.Name, number, abi.SyscallNumbers[int(number)], args, uint32(got), uint32(action))
	}
}

func (f filter) expectCall(want unix.Errno, name string, args ...uint64) {
	f.t.Helper()
	number, exists := f.native.SyscallNames[name]
	if !exists {
		f.t.Fatalf("%s has no %s", f.native.Name, name)
	}
	f.expect(want, f.native, uint32(number), args...)
}

func rulesByCall() map[string][]rule {
	byCall := map[string][]rule{}
	for _, rule := range rules {
		for _, name := range strings.Fields(rule.calls) {
			byCall[name] = append(byCall[name], rule)
		}
	}
	return byCall
}

// expectedErrno reads a call's rules directly, with none of the compiler's spans and jumps.
func expectedErrno(named []rule, options Options, args [6]uint64) unix.Errno {
	if len(named) == 0 && options.Preset != None {
		return unix.ENOSYS
	}
	for _, rule := range named {
		if rule.refuses(options) && holds(rule.when, args) && holds(rule.and, args) {
			if rule.unlessDirectory {
				return toListener
			}
			return rule.errno
		}
	}
	return 0
}

func holds(when *condition, args [6]uint64) bool {
	if when == nil {
		return true
	}
	arg := uint32(args[when.argument])
	found := slices.ContainsFunc(when.values, func(c constant) bool {
		return arg == c.value || when.test == hasAnyOf && arg&c.value != 0
	})
	return found != (when.test == isNoneOf)
}

// tellingArguments puts each constant of the table, and its near misses, in each position.
func tellingArguments() [][6]uint64 {
	values := []uint64{0, math.MaxUint64}
	for _, rule := range rules {
		if rule.when == nil {
			continue
		}
		for _, constant := range rule.when.values {
			value := uint64(constant.value)
			values = append(values, value, value-1, value+1, value|1<<32, value<<32)
		}
	}
	slices.Sort(values)
	values = slices.Compact(values)
	all := [][6]uint64{{0, unix.O_CREAT, unix.S_ISUID}, {0, 0, unix.O_TMPFILE, unix.S_ISGID}}
	for _, value := range values {
		for position := range 6 {
			var args [6]uint64
			args[position] = value
			all = append(all, args)
		}
	}
	return all
}

func TestEveryNumberFollowsTheTable(t *testing.T) {
	byCall, arguments := rulesByCall(), tellingArguments()
	eachFilter(t, func(_ *testing.T, f filter) {
		for number := range callLimit {
			named := byCall[f.native.SyscallNumbers[number]]
			for _, args := range arguments {
				f.expect(expectedErrno(named, f.Options, args), f.native, uint32(number), args[:]...)
			}
		}
	})
}

func TestUnknownNumbersAndX32AreRefused(t *testing.T) {
	eachFilter(t, func(_ *testing.T, f filter) {
		want := unix.ENOSYS
		if f.Preset == None && f.native != arch.X86_64 {
			want = 0
		}
		for number := range uint32(1024) {
			for _, base := range []uint32{callLimit, x32Bit, 1 << 31, math.MaxUint32 - 1023} {
				f.expect(want, f.native, base+number)
			}
		}
	})
}

func TestForeignArchitecturesAreRefused(t *testing.T) {
	eachFilter(t, func(_ *testing.T, f filter) {
		for _, abi := range []*arch.Info{arch.X86_64, arch.I386, arch.AARCH64, arch.ARM, arch.PPC64LE, {}} {
			if abi == f.native || abi == f.compat && f.Preset == None {
				continue
			}
			for number := range uint32(1024) {
				f.expect(unix.ENOSYS, abi, number)
			}
		}
	})
}

func TestNoneRuns32BitProgramsButGuardsTheTerminal(t *testing.T) {
	for _, goarch := range []string{"amd64", "arm64"} {
		f := newFilter(t, goarch, Options{Preset: None, Terminal: true}, returnErrno)
		const ioctl, armSetTLS = 54, 0xf0005
		for number := range uint32(1024) {
			f.expect(0, f.compat, number, 0, unix.TCGETS)
		}
		f.expect(0, f.compat, armSetTLS)
		f.expect(unix.EPERM, f.compat, ioctl, 0, unix.TIOCSTI)
		f.expect(unix.EPERM, f.compat, ioctl, 0, unix.TIOCLINUX)
	}
}

// The promises are spelled out here so that an edit of the table cannot drop one unnoticed.
func TestPromises(t *testing.T) {
	eachFilter(t, func(_ *testing.T, f filter) {
		only := func(condition bool, errno unix.Errno) unix.Errno {
			if condition {
				return errno
			}
			return 0
		}
		filtered := f.Preset != None
		for _, name := range strings.Fields(`ptrace process_vm_readv process_vm_writev pidfd_getfd kexec_load kexec_file_load
			mount umount2 pivot_root setns fsopen fsconfig fsmount fspick open_tree open_tree_attr move_mount mount_setattr
			open_by_handle_at perf_event_open bpf userfaultfd add_key request_key keyctl init_module finit_module`) {
			f.expectCall(only(filtered, unix.EPERM), name)
		}
		for _, name := range []string{"clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"} {
			f.expectCall(only(filtered, unix.ENOSYS), name)
		}
		for _, high := range []uint64{0, 1 << 32} {
			f.expectCall(unix.EPERM, "ioctl", 0, high|unix.TIOCSTI)
			f.expectCall(unix.EPERM, "ioctl", 0, high|unix.TIOCLINUX)
			f.expectCall(0, "ioctl", 0, high|unix.TIOCGWINSZ)
			f.expectCall(only(filtered, unix.EAFNOSUPPORT), "socket", high|unix.AF_VSOCK)
			f.expectCall(only(filtered, unix.EAFNOSUPPORT), "socket", high|unix.AF_ALG)
			f.expectCall(0, "socket", high|unix.AF_UNIX)
		}
		nested := only(filtered && !f.UserNamespaces, unix.EPERM)
		f.expectCall(nested, "clone", unix.CLONE_NEWUSER|unix.CLONE_NEWPID|uint64(unix.SIGCHLD))
		f.expectCall(nested, "unshare", unix.CLONE_NEWUSER)
		f.expectCall(nested, "chroot")
		f.expectCall(0, "clone", unix.CLONE_VM|unix.CLONE_THREAD|unix.CLONE_SIGHAND)
		f.expectCall(0, "kill")
		asRoot := filtered && f.Root
		for _, mode := range []uint64{0o4755, 0o2755} {
			f.expectCall(only(asRoot, toListener), "fchmod", 0, mode)
			f.expectCall(only(asRoot, toListener), "fchmodat", 0, 0, mode)
			f.expectCall(only(asRoot, toListener), "fchmodat2", 0, 0, mode)
			f.expectCall(only(asRoot, unix.EPERM), "mknodat", 0, 0, unix.S_IFREG|mode)
			f.expectCall(only(asRoot, unix.EPERM), "openat", 0, 0, unix.O_CREAT, mode)
			f.expectCall(only(asRoot, unix.EPERM), "openat", 0, 0, unix.O_TMPFILE, mode)
			f.expectCall(0, "openat", 0, 0, unix.O_DIRECTORY, mode)
		}
		f.expectCall(0, "fchmodat", 0, 0, 0o1777)
		f.expectCall(only(asRoot, unix.ENOSYS), "openat2")
		f.expectCall(only(asRoot, unix.EBUSY), "seccomp", unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		f.expectCall(only(f.Preset == Strict, unix.ENOSYS), "shmget")
	})
}

func TestEveryRefusalTakesTheChosenAction(t *testing.T) {
	options := Options{Preset: Strict}
	plain := newFilter(t, "amd64", options, returnErrno)
	notifying := newFilter(t, "amd64", options, func(unix.Errno) elastic.Action { return elastic.ActionUserNotify })
	args := [6]uint64{unix.CLONE_NEWUSER, unix.TIOCSTI}
	for _, abi := range []*arch.Info{arch.X86_64, arch.I386} {
		for number := range uint32(1024) {
			want := elastic.ActionUserNotify
			if plain.run(abi.ID, number, args) == elastic.ActionAllow {
				want = elastic.ActionAllow
			}
			if got := notifying.run(abi.ID, number, args); got != want {
				t.Fatalf("%s call %d: action %#x, want %#x", abi.Name, number, uint32(got), uint32(want))
			}
		}
	}
}

func TestTableIsWellFormed(t *testing.T) {
	for _, rule := range rules {
		if refuses := rule.from != ""; refuses != (rule.errno != 0) || refuses != (rule.reason != "") {
			t.Errorf("rule %q needs all of from, errno and reason, or none", rule.name)
		}
	}
	for name, named := range rulesByCall() {
		_, onX86 := arch.X86_64.SyscallNames[name]
		_, onARM := arch.AARCH64.SyscallNames[name]
		if !onX86 && !onARM {
			t.Errorf("rule %q names %s, which neither architecture has", named[0].name, name)
		}
		if plain := slices.DeleteFunc(named, func(r rule) bool { return r.when != nil || r.onlyRoot }); len(plain) != 1 {
			t.Errorf("%s is in %d rules without a condition, want 1", name, len(plain))
		}
	}
}

// A newer library brings newer calls. This fails until each has been given a rule.
func TestTableNamesEveryLiveCall(t *testing.T) {
	dead := strings.Fields(`_sysctl afs_syscall arch_specific_syscall create_module epoll_ctl_old epoll_wait_old
		get_kernel_syms getpmsg lookup_dcookie nfsservctl putpmsg query_module security sysfs tuxcall uselib ustat vserver`)
	byCall := rulesByCall()
	for _, abi := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		for number, name := range abi.SyscallNumbers {
			only32Bit := number >= 403 && number <= 423
			if len(byCall[name]) == 0 && !only32Bit && !slices.Contains(dead, name) {
				t.Errorf("no rule names %s of %s", name, abi.Name)
			}
		}
	}
}

func TestCompile(t *testing.T) {
	for options, want := range map[Options]bool{
		{Preset: None}: false, {Preset: None, UserNamespaces: true, Root: true}: false, {Preset: None, Terminal: true}: true,
		{Preset: Basic}: true, {Preset: Strict}: true,
	} {
		if program, err := Compile(options); err != nil || (len(program) > 0) != want {
			t.Errorf("%+v: %d instructions, error %v", options, len(program), err)
		}
	}
	for _, preset := range []Preset{"", "Basic", "off"} {
		if _, err := Compile(Options{Preset: preset}); err == nil {
			t.Errorf("preset %q compiled", preset)
		}
	}
	if _, err := findMachine("riscv64", Basic); err == nil {
		t.Error("found rules for riscv64")
	}
}

func TestParsePreset(t *testing.T) {
	for text, want := range map[string]Preset{"none": None, "Basic": Basic, " STRICT\r\n": Strict, "": "", "stirct": ""} {
		got, err := ParsePreset(text)
		if got != want || (want == "") != (len(ui.Hints(err)) > 0) {
			t.Errorf("ParsePreset(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	for _, preset := range presets {
		b.Run(string(preset), func(b *testing.B) {
			var program []unix.SockFilter
			for b.Loop() {
				program, _ = Compile(Options{Preset: preset, Terminal: true})
			}
			b.ReportMetric(float64(len(program)), "instructions")
		})
	}
}
