package trace

import "golang.org/x/sys/unix"

// use is what a system call does with one of its path arguments.
type use int

const (
	looks    use = iota // checks that it exists, or reads its metadata
	opens               // opens it; the next argument has the flags
	opensHow            // opens it; the next argument points to a struct open_how
	reads               // reads it, executes it or changes into it
	changes             // modifies or removes a file that must exist
	creates             // creates a file that must not exist
	writes              // creates it or modifies it
)

// pathArgument describes one path among a system call's arguments. If at is set, the argument before it is the file
// descriptor of a directory, as in openat. If noFollow is set, the call does not follow a symlink at the end of the
// path.
type pathArgument struct {
	index    int
	at       bool
	use      use
	noFollow bool
}

// pathCalls lists the calls that name paths.
func pathCalls() map[string][]pathArgument {
	plain := func(use use) []pathArgument { return []pathArgument{{use: use}} }
	at := func(use use) []pathArgument { return []pathArgument{{index: 1, at: true, use: use}} }
	entry := func(index int, at bool, use use) pathArgument { return pathArgument{index, at, use, true} }
	renameAt := []pathArgument{entry(1, true, changes), entry(3, true, writes)}
	return map[string][]pathArgument{
		"open": plain(opens), "openat": at(opens), "openat2": at(opensHow), "creat": plain(writes),
		"stat": plain(looks), "lstat": plain(looks), "newfstatat": at(looks), "fstatat": at(looks), "statx": at(looks),
		"access": plain(looks), "faccessat": at(looks), "faccessat2": at(looks),
		"execve": plain(reads), "execveat": at(reads), "chdir": plain(reads),
		"truncate": plain(changes), "chmod": plain(changes), "fchmodat": at(changes), "utimensat": at(changes),
		"unlink": {entry(0, false, changes)}, "unlinkat": {entry(1, true, changes)}, "rmdir": {entry(0, false, changes)},
		"mkdir": {entry(0, false, creates)}, "mkdirat": {entry(1, true, creates)},
		"symlink": {entry(1, false, creates)}, "symlinkat": {entry(2, true, creates)},
		"link": {entry(1, false, creates)}, "linkat": {entry(3, true, creates)},
		"rename": {entry(0, false, changes), entry(1, false, writes)}, "renameat": renameAt, "renameat2": renameAt,
	}
}

// useOfOpen classifies an open(2) by its flags.
func useOfOpen(flags uint64) use {
	switch {
	case flags&unix.O_PATH != 0:
		return looks
	case flags&unix.O_CREAT != 0:
		return writes
	case flags&unix.O_ACCMODE != unix.O_RDONLY:
		return changes
	}
	return reads
}
