package bwrap

import (
	"errors"
	"os"
	"strconv"
	"syscall"

	"paddock/internal/launch/pid1"
)

// Input is what bwrap gets by descriptor.
type Input struct {
	For     string // the path inside
	Path    string // a file to bind or to copy, or else
	Content string
	Copied  bool
}

func (in Input) open() (int, error) {
	switch {
	case in.Path == "":
		return pid1.MemoryFile([]byte(in.Content))
	case in.Copied:
		return syscall.Open(in.Path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	}
	return hold(in.Path)
}

// hold returns a handle to a file. It fails if there is a link in path: the plan resolved every link, so another run
// has put it there since.
func hold(path string) (fd int, err error) {
	const pathOnly = 0x200000 // O_PATH
	if fd, err = syscall.Open(path, pathOnly|syscall.O_CLOEXEC, 0); err != nil {
		return -1, err
	}
	if actual, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); actual != path {
		syscall.Close(fd)
		return -1, errors.New("it was replaced while the sandbox was being built")
	}
	return fd, nil
}
