package seccomp

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Follow traces with ptrace the command that the process init is about to start, and all its descendants. It calls
// observe for each call at which a filter from StopAt stops, and then lets the call run. done is closed when no traced
// process is left.
//
// A listener would be simpler, but a signal ends a caller's wait for it, and so open or stat fail with EINTR, which
// programs do not expect of them. No signal interrupts a ptrace stop.
func Follow(init int, observe func(Call)) (done <-chan struct{}, err error) {
	machine, err := findMachine(runtime.GOARCH, None)
	if err != nil {
		return nil, err
	}
	attached, finished := make(chan error), make(chan struct{})
	go func() {
		defer close(finished)
		// The kernel takes requests only from the thread that attached.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := ptrace(unix.PTRACE_SEIZE, init, followCommand)
		if attached <- err; err == nil {
			(&follower{init, machine.native.SyscallNumbers, observe}).run()
		}
	}()
	return finished, <-attached
}

// init's own threads are not followed, and the command's are.
const (
	followCommand = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
	followAll     = followCommand | unix.PTRACE_O_TRACECLONE
)

type follower struct {
	init    int // 0 once it is no longer traced
	names   map[int]string
	observe func(Call)
}

// run ignores the errors of ptrace, which mean that the thread was killed while it was stopped.
func (f *follower) run() {
	for {
		thread, status, err := waitForTracee(-1)
		if err != nil {
			return
		}
		if !status.Stopped() {
			continue
		}
		request := unix.PTRACE_CONT
		switch event := status >> 16; {
		case event == unix.PTRACE_EVENT_SECCOMP:
			f.report(thread)
		case event == unix.PTRACE_EVENT_EXEC && f.init != 0:
			_ = ptrace(unix.PTRACE_SETOPTIONS, thread, followAll)
			f.releaseInit()
		case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
			request = unix.PTRACE_LISTEN // job control has stopped it, and it stays stopped until SIGCONT
		}
		_ = ptrace(request, thread, signalOwed(status))
	}
}

// releaseInit comes before the command's first instruction, because a traced pid 1 loses its immunity to SIGSTOP from
// inside the sandbox.
func (f *follower) releaseInit() {
	_ = ptrace(unix.PTRACE_INTERRUPT, f.init, 0)
	if _, status, err := waitForTracee(f.init); err == nil {
		_ = ptrace(unix.PTRACE_DETACH, f.init, signalOwed(status))
	}
	f.init = 0
}

// signalOwed returns the signal that a stopped thread was about to receive, or 0 if it stopped for an event.
func signalOwed(status unix.WaitStatus) int {
	if status>>16 != 0 {
		return 0
	}
	return int(status.StopSignal())
}

func (f *follower) report(thread int) {
	var info struct { // the kernel's struct ptrace_syscall_info
		_      [3]uint64
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno == 0 {
		f.observe(Call{PID: thread, Name: f.names[int(info.number)], Args: info.args})
	}
}

// waitForTracee leaves paddock's own children to those who started them. With these flags the kernel reports the
// tracees of this thread, and no child that os/exec has started.
func waitForTracee(pid int) (thread int, status unix.WaitStatus, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		thread, err = unix.Wait4(pid, &status, unix.WCLONE|unix.WNOTHREAD, nil)
	}
	return thread, status, err
}

func ptrace(request, thread, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
