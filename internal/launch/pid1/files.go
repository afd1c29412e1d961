package pid1

import (
	"slices"
	"strconv"
	"syscall"
	"unsafe"
)

// MemoryFile returns the file descriptor of a memfd that holds content.
func MemoryFile(content []byte) (int, error) {
	name := []byte("paddock\x00")
	made, _, errno := syscall.RawSyscall(sysMemfdCreate, uintptr(unsafe.Pointer(&name[0])), memfdCloseOnExec, 0)
	if errno != 0 {
		return -1, errno
	}
	fd := int(made)
	for done := 0; done < len(content); {
		n, err := syscall.Pwrite(fd, content[done:], int64(done))
		if err != nil {
			syscall.Close(fd)
			return -1, err
		}
		done += n
	}
	return fd, nil
}

const readSize = 4096

func readAll(fd int) (data []byte, err error) {
	for {
		data = slices.Grow(data, readSize)
		n, err := syscall.Read(fd, data[len(data):cap(data)])
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
}

func readFile(path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	return readAll(fd)
}

// numbersIn lists a directory of /proc whose names are numbers.
func numbersIn(dir string) (numbers []int, err error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	entries := make([]byte, readSize)
	for {
		n, err := syscall.ReadDirent(fd, entries)
		if n <= 0 {
			return numbers, err
		}
		_, _, names := syscall.ParseDirent(entries[:n], -1, nil)
		for _, name := range names {
			number, err := strconv.Atoi(name)
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, number)
		}
	}
}
