package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// rule says which presets refuse a group of system calls.
type rule struct {
	name   string
	reason string
	// calls are the kernel's names, between spaces. An architecture that lacks one skips it.
	calls string
	// when narrows the rule to some arguments. The call is also in a rule without one, for the other arguments.
	when *condition
	// and is a second condition that must also hold.
	and *condition
	// from is the loosest preset that refuses the calls, with errno. Empty, every preset allows them.
	from  Preset
	errno unix.Errno
	// liftedByUserns drops the rule under Options.UserNamespaces.
	liftedByUserns bool
	// onlyRoot drops the rule without Options.Root. Its calls are also in a rule for every user, earlier in the table.
	onlyRoot bool
	// unlessDirectory passes the call to the listener, because a filter cannot tell a directory from a file.
	unlessDirectory bool
}

// condition tests the low 32 bits of an argument. The kernel ignores the high bits of an int,
// so a test of all 64 could be dodged by setting one of them.
type condition struct {
	argument uint32
	test     test
	values   []constant
}

type test string

const (
	isOneOf  test = "is"
	isNoneOf test = "is not"
	hasAnyOf test = "has"
)

type constant struct {
	name  string
	value uint32
}

// rules is the whole policy. Under Basic and Strict, a call that it does not name gets ENOSYS,
// as on an older kernel: a new call is closed until someone has reviewed it.
var rules = []rule{
	{
		name: "terminal input", reason: "would type commands into the shell outside",
		from: None, errno: unix.EPERM, calls: "ioctl",
		when: &condition{1, isOneOf, []constant{{"TIOCSTI", unix.TIOCSTI}, {"TIOCLINUX", unix.TIOCLINUX}}},
	},
	{
		name: "line disciplines", reason: "load rarely used drivers, and outlast the run on its terminal",
		from: Basic, errno: unix.EPERM, calls: "ioctl",
		when: &condition{1, isOneOf, []constant{{"TIOCSETD", unix.TIOCSETD}}},
	},
	{
		name: "other processes", reason: "read or change another process",
		from: Basic, errno: unix.EPERM,
		calls: "ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd",
	},
	{
		name: "user namespaces", reason: "give capabilities, and with them much more of the kernel",
		from: Basic, errno: unix.EPERM, liftedByUserns: true, calls: "clone unshare",
		when: &condition{0, hasAnyOf, []constant{{"CLONE_NEWUSER", unix.CLONE_NEWUSER}}},
	},
	{
		name: "root directory", reason: "is of use only in a new user namespace",
		from: Basic, errno: unix.EPERM, liftedByUserns: true, calls: "chroot",
	},
	{
		// Not lifted: the kernel lets a process rename a mount point once its own namespace has dropped the mount.
		name: "mounts", reason: "could free a read-only or hidden path",
		from: Basic, errno: unix.EPERM,
		calls: `mount umount2 pivot_root setns open_tree open_tree_attr move_mount fsopen fsconfig fsmount fspick
			mount_setattr open_by_handle_at`,
	},
	{
		name: "unfilterable", reason: "keep their arguments where a filter cannot look; programs fall back to older calls",
		from: Basic, errno: unix.ENOSYS,
		calls: "clone3 io_uring_setup io_uring_enter io_uring_register",
	},
	{
		name: "keyrings", reason: "hold the user's secrets, and are shared with programs outside the sandbox",
		from: Basic, errno: unix.EPERM,
		calls: "add_key request_key keyctl",
	},
	{
		name: "kernel internals", reason: "are common steps of kernel exploits",
		from: Basic, errno: unix.EPERM,
		calls: "bpf perf_event_open userfaultfd modify_ldt syslog",
	},
	{
		name: "rare sockets", reason: "reach past the network namespace (AF_VSOCK) or into rarely used code (AF_ALG)",
		from: Basic, errno: unix.EAFNOSUPPORT, calls: "socket socketpair",
		when: &condition{0, isNoneOf, []constant{
			{"AF_UNIX", unix.AF_UNIX}, {"AF_INET", unix.AF_INET}, {"AF_INET6", unix.AF_INET6}, {"AF_NETLINK", unix.AF_NETLINK},
		}},
	},
	{
		name: "administration", reason: "change the whole machine",
		from: Basic, errno: unix.EPERM,
		calls: `kexec_load kexec_file_load reboot init_module finit_module delete_module swapon swapoff acct
			quotactl quotactl_fd settimeofday clock_settime sethostname setdomainname iopl ioperm vhangup`,
	},

	{
		name: "System V and queues", reason: "are used by databases and X11, and by little else",
		from: Strict, errno: unix.ENOSYS,
		calls: `shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
			mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr`,
	},
	{
		name: "special I/O", reason: "have plainer calls that do the same",
		from: Strict, errno: unix.ENOSYS,
		calls: `io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents vmsplice tee
			fanotify_init fanotify_mark name_to_handle_at setxattrat getxattrat listxattrat removexattrat`,
	},
	{
		name: "special memory", reason: "place pages, or show which are cached",
		from: Strict, errno: unix.ENOSYS,
		calls: `mbind get_mempolicy set_mempolicy set_mempolicy_home_node migrate_pages move_pages
			remap_file_pages mincore cachestat memfd_secret process_mrelease`,
	},
	{
		name: "special queries", reason: "serve debuggers, emulators and system tools",
		from: Strict, errno: unix.ENOSYS,
		calls: `personality kcmp get_robust_list set_thread_area get_thread_area adjtimex clock_adjtime
			statmount listmount lsm_get_self_attr lsm_set_self_attr lsm_list_modules`,
	},

	{
		name: "files",
		calls: `open openat openat2 creat close close_range read readv pread64 preadv preadv2
			write writev pwrite64 pwritev pwritev2 lseek dup dup2 dup3 pipe pipe2 fcntl ioctl flock
			sendfile splice copy_file_range truncate ftruncate fallocate fadvise64 readahead
			fsync fdatasync sync syncfs sync_file_range memfd_create`,
	},
	{
		name: "directories",
		calls: `getcwd chdir fchdir getdents getdents64 mkdir mkdirat rmdir mknod mknodat rename renameat renameat2
			link linkat symlink symlinkat readlink readlinkat unlink unlinkat`,
	},
	{
		name: "file attributes",
		calls: `stat lstat fstat fstatat newfstatat statx statfs fstatfs access faccessat faccessat2 umask
			chmod fchmod fchmodat fchmodat2 chown lchown fchown fchownat utime utimes futimesat utimensat
			getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr
			removexattr lremovexattr fremovexattr`,
	},
	{
		name: "memory",
		calls: `brk mmap munmap mremap mprotect madvise msync mseal membarrier map_shadow_stack
			mlock mlock2 munlock mlockall munlockall pkey_alloc pkey_free pkey_mprotect`,
	},
	{
		name: "processes",
		calls: `clone fork vfork unshare execve execveat exit exit_group wait4 waitid pidfd_open
			getpid getppid gettid getpgrp getpgid setpgid getsid setsid prctl arch_prctl
			getrlimit setrlimit prlimit64 getrusage times uname sysinfo getrandom uretprobe`,
	},
	{
		name: "threads and scheduling",
		calls: `futex futex_wait futex_waitv futex_wake futex_requeue set_robust_list set_tid_address rseq getcpu
			sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam sched_getattr sched_setattr
			sched_getscheduler sched_setscheduler sched_get_priority_min sched_get_priority_max sched_rr_get_interval
			getpriority setpriority ioprio_get ioprio_set`,
	},
	{
		name: "identity and self-restriction",
		calls: `getuid geteuid getresuid getgid getegid getresgid getgroups
			setuid setreuid setresuid setfsuid setgid setregid setresgid setfsgid setgroups capget capset
			seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self`,
	},
	{
		name: "signals",
		calls: `kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend
			rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause restart_syscall`,
	},
	{
		name: "time",
		calls: `time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep alarm getitimer setitimer
			timer_create timer_delete timer_gettime timer_settime timer_getoverrun
			timerfd_create timerfd_gettime timerfd_settime`,
	},
	{
		name: "events",
		calls: `select pselect6 poll ppoll epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
			eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch`,
	},
	{
		name: "sockets",
		calls: `socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername
			getsockopt setsockopt sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg`,
	},

	// The mode is a different argument in different calls, so refusing root a setuid file takes several rules.
	{
		name: "setuid modes", reason: setuidReason, calls: "chmod fchmod", when: setsSetuid(1),
		from: Basic, errno: unix.EPERM, onlyRoot: true, unlessDirectory: true,
	},
	{
		name: "setuid modes", reason: setuidReason, calls: "fchmodat fchmodat2", when: setsSetuid(2),
		from: Basic, errno: unix.EPERM, onlyRoot: true, unlessDirectory: true,
	},
	{
		name: "new setuid files", reason: setuidReason, calls: "creat mknod", when: setsSetuid(1),
		from: Basic, errno: unix.EPERM, onlyRoot: true,
	},
	{
		name: "new setuid files", reason: setuidReason, calls: "mknodat", when: setsSetuid(2),
		from: Basic, errno: unix.EPERM, onlyRoot: true,
	},
	{
		name: "new setuid files", reason: setuidReason, calls: "open", when: createsFile(1), and: setsSetuid(2),
		from: Basic, errno: unix.EPERM, onlyRoot: true,
	},
	{
		name: "new setuid files", reason: setuidReason, calls: "openat", when: createsFile(2), and: setsSetuid(3),
		from: Basic, errno: unix.EPERM, onlyRoot: true,
	},
	{
		name: "unfilterable modes", reason: "keeps a new file's mode where a filter cannot look; programs fall back to openat",
		from: Basic, errno: unix.ENOSYS, onlyRoot: true, calls: "openat2",
	},
	{
		// The kernel gives the same errno for as long as paddock's own listener is open.
		name: "second listener", reason: "could approve a setuid mode in paddock's place",
		from: Basic, errno: unix.EBUSY, onlyRoot: true, calls: "seccomp",
		when: &condition{1, hasAnyOf, []constant{{"SECCOMP_FILTER_FLAG_NEW_LISTENER", unix.SECCOMP_FILTER_FLAG_NEW_LISTENER}}},
	},
}

const setuidReason = "would leave a program that makes any user root"

func setsSetuid(modeArgument uint32) *condition {
	return &condition{modeArgument, hasAnyOf, []constant{{"S_ISUID", unix.S_ISUID}, {"S_ISGID", unix.S_ISGID}}}
}

// createsFile tests the flags of open. Without one of these the kernel ignores the mode, which may then hold anything.
func createsFile(flagsArgument uint32) *condition {
	return &condition{flagsArgument, hasAnyOf, []constant{{"O_CREAT", unix.O_CREAT}, {"O_TMPFILE", unix.O_TMPFILE &^ unix.O_DIRECTORY}}}
}

// conditions returns those that must all hold for the rule to apply to a call.
func (r *rule) conditions() []*condition {
	return slices.DeleteFunc([]*condition{r.when, r.and}, func(c *condition) bool { return c == nil })
}

// refuses reports whether the rule is in force under options.
func (r *rule) refuses(options Options) bool {
	return r.from != "" && options.Preset.atLeast(r.from) && (!r.liftedByUserns || !options.UserNamespaces) && (!r.onlyRoot || options.Root)
}
