package headstart

import (
	"strconv"
	"syscall"

	"paddock/internal/launch"
)

// stampOf tells a file from a new one at its path, which may well get the same inode.
func stampOf(info *syscall.Stat_t) string {
	return strconv.FormatUint(info.Dev, 10) + " " + strconv.FormatUint(info.Ino, 10) + " " + strconv.FormatInt(info.Ctim.Nano(), 10)
}

// stampAt follows links. It is "" for a missing file.
func stampAt(path string) string {
	var info syscall.Stat_t
	if syscall.Stat(path, &info) != nil {
		return ""
	}
	return stampOf(&info)
}

// stampsOf fails if a path is missing, or has a link in it.
func stampsOf(paths []string) (stamps []string, ok bool) {
	for _, path := range paths {
		fd, err := launch.Hold(path)
		if err != nil {
			return nil, false
		}
		var info syscall.Stat_t
		err = syscall.Fstat(fd, &info)
		if syscall.Close(fd); err != nil {
			return nil, false
		}
		stamps = append(stamps, stampOf(&info))
	}
	return stamps, true
}
