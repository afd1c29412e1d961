package run

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// addNamedFiles adds to files, at its own number, each inherited file descriptor that an argument names. A shell turns
// <(COMMAND) into such an argument: /dev/fd/63 in bash, and /proc/self/fd/11 in zsh. The numbers in between stay nil.
// The caller must close the files that were added.
func addNamedFiles(files []*os.File, arguments []string) []*os.File {
	taken := len(files)
	for _, argument := range arguments {
		fd, named := namedDescriptor(argument)
		if !named || fd < taken || fd < len(files) && files[fd] != nil {
			continue
		}
		// All that paddock opens is close-on-exec, so an argument cannot pick one of paddock's own files.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		if copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			files = append(files, make([]*os.File, max(0, fd+1-len(files)))...)
			files[fd] = os.NewFile(uintptr(copied), argument)
		}
	}
	return files
}

// namedDescriptor looks at the end of an argument, so that it also finds --file=/dev/fd/63 and curl's @/dev/fd/63.
func namedDescriptor(argument string) (fd int, named bool) {
	dir := strings.TrimRight(argument, "0123456789")
	fd, err := strconv.Atoi(argument[len(dir):])
	return fd, err == nil && (strings.HasSuffix(dir, "/dev/fd/") || strings.HasSuffix(dir, "/proc/self/fd/"))
}
