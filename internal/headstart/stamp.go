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

// stampsOf gives "" for a path that is missing, or has a link in it.
func stampsOf(paths []string) []string {
	stamps := make([]string, len(paths))
	for i, path := range paths {
		if fd, err := launch.Hold(path); err == nil {
			var info syscall.Stat_t
			if syscall.Fstat(fd, &info) == nil {
				stamps[i] = stampOf(&info)
			}
			syscall.Close(fd)
		}
	}
	return stamps
}
