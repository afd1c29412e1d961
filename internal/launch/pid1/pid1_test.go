package pid1

import (
	"go/build"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestImportsNothingThatWouldDelayItsInit(t *testing.T) {
	own, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	early := []string{"errors", "runtime", "slices", "strconv", "sync", "sync/atomic", "syscall", "unsafe"}
	for _, path := range own.Imports {
		if !slices.Contains(early, path) {
			t.Errorf("importing %s lets other packages initialise before pid 1 runs", path)
		}
	}
}

func TestKernelConstants(t *testing.T) {
	for i, pair := range [][2]uintptr{
		{sysSeccomp, unix.SYS_SECCOMP},
		{sysMemfdCreate, unix.SYS_MEMFD_CREATE},
		{sysLandlockCreateRuleset, unix.SYS_LANDLOCK_CREATE_RULESET},
		{sysLandlockRestrictSelf, unix.SYS_LANDLOCK_RESTRICT_SELF},
		{landlockVersion, unix.LANDLOCK_CREATE_RULESET_VERSION},
		{landlockScopeAbstract, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET},
		{unsafe.Offsetof(landlockRuleset{}.scoped), unsafe.Offsetof(unix.LandlockRulesetAttr{}.Scoped)},
		{seccompSetFilter, unix.SECCOMP_SET_MODE_FILTER},
		{seccompSpecAllow, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW},
		{seccompNewListener, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		{seccompWaitKillable, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV},
		{memfdCloseOnExec, unix.MFD_CLOEXEC},
		{mayExecute, unix.X_OK},
		{sigBlock, unix.SIG_BLOCK},
		{sigSetMask, unix.SIG_SETMASK},
	} {
		if pair[0] != pair[1] {
			t.Errorf("constant %d is %d, want %d", i, pair[0], pair[1])
		}
	}
}

func TestCommandArrivesByteForByte(t *testing.T) {
	sent := Command{
		Mode:    Mode{Foreground: true, Listener: RequiredListener},
		Args:    []string{"echo", "", "\xff\n"},
		Search:  []string{"/bin/echo"},
		numbers: []int32{0, 63},
		Env:     []string{"A=", "B=" + string(slices.Repeat([]byte("b"), 3*readSize))},
		Filter:  []Instruction{{Code: 1, Jt: 2, Jf: 3, K: 4}, {K: 5}},
	}
	encoded, err := sent.encode()
	if err != nil {
		t.Fatal(err)
	}
	fd, err := MemoryFile(encoded)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	data, err := readAll(fd)
	if got := decodeCommand(data); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := (Command{Args: []string{"a\x00b"}}).encode(); err == nil {
		t.Error("a NUL byte was encoded")
	}
}
