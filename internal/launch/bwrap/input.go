package bwrap

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"paddock/internal/launch/pid1"
)

// Input is a file that bwrap inherits as a file descriptor.
type Input struct {
	Path     string // the file to open; if it is empty, the input is a memfd that holds Content
	Content  string
	PathOnly bool // bwrap will bind the file, and not read it
}

func (in Input) open() (fd int, err error) {
	if in.Path == "" {
		return pid1.MemoryFile([]byte(in.Content))
	}
	flags := unix.O_RDONLY
	if in.PathOnly {
		flags = unix.O_PATH
	}
	if fd, err = unix.Open(in.Path, flags|unix.O_CLOEXEC, 0); err != nil {
		return -1, fmt.Errorf("cannot mount %s: %w", in.Path, err)
	}
	// Planning resolved every symlink in the path. If it now leads elsewhere, another sandbox may have planted one.
	if in.PathOnly {
		if actual, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); actual != in.Path {
			unix.Close(fd)
			return -1, fmt.Errorf("cannot mount %s: it was replaced while the sandbox was being built", in.Path)
		}
	}
	return fd, nil
}
